"""How a team is doing, in one read, and answering what it has asked."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from rota_api.endpoints import endpoint
from rota_api.presenters.board_views import EscalationView, escalation_view
from rota_api.presenters.epoch_views import Board, board_view
from rota_api.presenters.roster_views import RosterView, roster_views
from rota_api.presenters.team_views import (
    EdgeView,
    MemberView,
    TeamView,
    edge_views,
    member_view,
    team_view,
)
from rota_api.presenters.trigger_views import CheckView, check_view
from rota_api.shapes import Dollars, Prose, Tokens, Tolerant, exact
from rota_services.actors import Actor
from rota_services.db.schema.work import Answer
from rota_services.db.tx import Tx
from rota_services.decisions.escalations import answer_escalation
from rota_services.guests import veiled
from rota_services.guests.invites import is_shared
from rota_services.history import epochs
from rota_services.teams.finding import look_up
from rota_services.teams.status import status_of


class AnswerPart(Tolerant):
    choice: Prose | None = None
    text: Prose | None = None
    usd: Dollars | None = None
    tokens: Tokens | None = None


class RespondInput(AnswerPart):
    answers: Annotated[list[AnswerPart], Meta(max_length=1)] = []  # An entry has one question.


class DetailView(Board, kw_only=True):
    team: TeamView
    members: list[MemberView]
    edges: list[EdgeView]
    roster: list[RosterView]
    pending_escalations: list[EscalationView]
    checks: list[CheckView]
    board_epoch_id: str | None
    crosses_machines: bool


@endpoint("GET /api/teams/<id>/detail")
def get_detail(tx: Tx, actor: Actor, id: str) -> DetailView | None:
    """Read a team with its members at work, its board and what waits for a person."""
    if (team := look_up(tx, actor, id)) is None:
        return None
    status, doings = status_of(tx, team.id), veiled.doings(tx, team, actor)
    board_id = status.current_epoch_id or epochs.latest_id(tx, team)
    board = board_view(team, veiled.board(tx, team, actor, board_id)) if board_id else Board()
    return DetailView(
        **asdict(board),
        team=team_view(team, status),
        members=[member_view(team, seat, actor) for seat in team.seats.values()],
        edges=edge_views(team),
        roster=roster_views(tx, team, actor, doings),
        pending_escalations=list(map(escalation_view, doings.escalations)),
        checks=[check_view(check, team) for check in veiled.checks(tx, team, actor)],
        board_epoch_id=board_id,
        crosses_machines=is_shared(tx, team.id),
    )


@endpoint("POST /api/apps/<app>/escalation/<entry>/respond")
def respond(tx: Tx, actor: Actor, app: str, entry: str, body: RespondInput) -> None:
    """Answer a member's pending escalation."""
    given = body.answers[0] if body.answers else body
    usd, tokens = exact(given.usd or body.usd), given.tokens or body.tokens
    answer_escalation(tx, actor, app, entry, Answer(given.choice, given.text, usd, tokens))
