"""Decisions, each with what it takes to make it."""

from decimal import Decimal

from msgspec import Struct

from rota_api.backend import backend
from rota_api.console.replies import Done, Page, Part
from rota_api.console.routes import Fields, route
from rota_api.shapes import Dollars, Prose, Tokens, exact
from rota_services.actors import Actor, Right
from rota_services.budgets import walls
from rota_services.db.schema.board import Artifact
from rota_services.db.schema.work import Answer, Decision, DecisionStatus, Run
from rota_services.db.tx import Tx
from rota_services.decisions import answering, queries
from rota_services.errors import Conflict
from rota_services.files.queries import up_for_decisions
from rota_services.views import UsageView, run_usage

_SHOWN = 25


class Listing(Fields):
    cursor: str | None = None


class Answered(Fields):
    choice: Prose | None = None
    text: Prose | None = None
    usd: Dollars | None = None
    tokens: Tokens | None = None


class Card(Struct):
    decision: Decision
    run: Run
    usage: UsageView
    artifacts: list[Artifact]
    is_whole: bool = False  # In a list, a long one shows only its beginning.
    replaces: Decision | None = None  # What the person was looking at, which is out of date.
    refused: bool = False  # Their answer came too late.

    @property
    def usual_total(self) -> Decimal:
        """For a budget that is raised with no amount given."""
        return walls.usual_total(self.decision)


def cards(tx: Tx, decisions: list[Decision]) -> list[Card]:
    parts = zip(
        decisions, queries.runs_of(tx, decisions), up_for_decisions(tx, decisions), strict=True
    )
    return [Card(decision, run, run_usage(run), artifacts) for decision, run, artifacts in parts]


@route("GET /inbox", Right.READ)
def inbox_page(tx: Tx, actor: Actor, query: Listing) -> Page:
    page = queries.list_decisions(
        tx, actor, run_id=None, status=DecisionStatus.OPEN, limit=_SHOWN, cursor=query.cursor
    )
    return Page("inbox.html", "Inbox", {"cards": cards(tx, page.rows), "cursor": page.next_cursor})


@route("GET /inbox/<decision_id>", Right.READ)
def decision_page(tx: Tx, actor: Actor, decision_id: str) -> Page:
    card = _as_it_stands(tx, actor, decision_id)
    facts = {"cards": [card], "cursor": None}
    return Page("inbox.html", "Decision", facts, card.decision.space_id)


@route("POST /inbox/<decision_id>", Right.DECIDE)
def answer_decision(actor: Actor, decision_id: str, form: Answered) -> Done:
    database = backend().database
    answer = Answer(form.choice, form.text, exact(form.usd), form.tokens)
    try:
        database.do(answering.answer_decision, actor, decision_id, answer)
        conflict = None
    except Conflict as refusal:
        conflict = refusal
    card = database.do(_as_it_stands, actor, decision_id)
    if conflict and card.decision.status is DecisionStatus.OPEN and not card.replaces:
        raise conflict  # It is the answer that is wrong, not its timing.
    card.refused = bool(conflict)
    facts = {"card": card, "note": form.text if conflict else ""}
    part = Part("parts/decision.html", facts, card.decision.space_id)
    return Done(part=part, status=409 if conflict else 200)


def _as_it_stands(tx: Tx, actor: Actor, decision_id: str) -> Card:
    seen = queries.get_decision(tx, actor, decision_id)
    newer = queries.replacement_of(tx, seen)
    (card,) = cards(tx, [newer or seen])
    card.is_whole, card.replaces = True, seen if newer else None
    return card
