"""Reading decisions.

Each run that meets a shared budget has a decision of its own, under its thread's lock. They are one
question: lists give only the oldest, and an answer to any of them answers all.
"""

from rota_services.actors import Actor, Right
from rota_services.db.pages import Page, read_page
from rota_services.db.schema.work import Decision, DecisionKind, DecisionStatus, Run
from rota_services.db.statements import Statement, matching
from rota_services.db.tx import Tx
from rota_services.runs.queries import get_run
from rota_services.spaces import IN_LISTED_SPACES, spaces_to_list

_OPEN_BUDGETS = "FROM decisions WHERE status = 'open' AND kind = 'budget'"
_ONCE_FOR_A_BUDGET = f"""(kind <> 'budget' OR id IN (
    SELECT DISTINCT ON (about) id {_OPEN_BUDGETS} ORDER BY about, created_at, id))"""
_ASKED = Statement(f"SELECT 1 {_OPEN_BUDGETS} AND about = :id LIMIT 1")
_WAITING = Statement(f"""SELECT count(*) FROM decisions
    WHERE status = 'open' AND {IN_LISTED_SPACES} AND {_ONCE_FOR_A_BUDGET}""")
_ABOUT = matching(Decision, ("status", "kind", "about"), ())


def open_for_budget(tx: Tx, budget_id: str) -> list[Decision]:
    """Not to be changed."""
    return tx.read(_ABOUT, status=DecisionStatus.OPEN, kind=DecisionKind.BUDGET, about=budget_id)


def is_asked_about(tx: Tx, budget_id: str) -> bool:
    here = (each for each in tx.all_tracked(Decision) if each.status is DecisionStatus.OPEN)
    return any(each.about == budget_id for each in here) or bool(tx.execute(_ASKED, id=budget_id))


def get_decision(tx: Tx, actor: Actor, decision_id: str) -> Decision:
    return actor.reach(tx.peek(Decision, decision_id), Right.READ, f"decision {decision_id}")


def list_decisions(
    tx: Tx,
    actor: Actor,
    *,
    run_id: str | None,
    status: DecisionStatus,
    limit: int,
    cursor: str | None,
) -> Page[Decision]:
    return read_page(
        tx,
        Decision,
        limit=limit,
        cursor=cursor,
        newest_first=False,
        where=_ONCE_FOR_A_BUDGET if status is DecisionStatus.OPEN and not run_id else "",
        space_id=None if run_id else actor.listed_spaces(),
        run_id=get_run(tx, actor, run_id).id if run_id else None,
        status=status,
    )


def open_in_run(tx: Tx, actor: Actor, run_id: str) -> list[Decision]:
    """Oldest first."""
    found = tx.find(Decision, run_id=get_run(tx, actor, run_id).id, status=DecisionStatus.OPEN)
    return sorted(found, key=lambda decision: decision.created_at)


def runs_of(tx: Tx, decisions: list[Decision]) -> list[Run]:
    """One for each, of decisions that the caller has been shown to see."""
    return tx.get_many(Run, [decision.run_id for decision in decisions])


def count_open(tx: Tx, actor: Actor) -> int:
    """As many as `list_decisions` gives."""
    return int(tx.execute(_WAITING, space_ids=spaces_to_list(tx, actor, None))[0][0])


def replacement_of(tx: Tx, decision: Decision) -> Decision | None:
    """What is now asked about the same thing, if this was withdrawn."""
    if decision.status is not DecisionStatus.WITHDRAWN:
        return None
    found = tx.read(_ABOUT, status=DecisionStatus.OPEN, kind=decision.kind, about=decision.about)
    return found[0] if found else None
