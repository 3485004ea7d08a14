"""Work on an item's repository outside any member's turn.

A chore is a turn with no model, so it is placed, fenced and recovered like any other.
"""

from datetime import timedelta
from typing import Any

import msgspec

from rota_services.db.rows import new_id
from rota_services.db.schema.items import Item, Repository
from rota_services.db.schema.journal import Purpose, Session, Turn
from rota_services.db.schema.organisation import Profile
from rota_services.db.schema.work import Run, RunKind, RunStatus
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, turns
from rota_services.engine.moves import (
    Branch,
    CheckReady,
    Chore,
    Claim,
    CloseSeat,
    Finding,
    MergeSeat,
    Ship,
)
from rota_services.items import closing, merging, readiness, shipping
from rota_services.items.verb import NotYet
from rota_services.runs import holds, opening
from rota_services.text import storable

PATIENCE = timedelta(minutes=2)  # For a machine, where nothing is lost by giving up.
_ROTA = "rota"


def about(item: Item, repository: Repository, key: str = "") -> dict[str, Any]:
    """The fields that every errand on this item has."""
    return {
        "key": key or new_id(),
        "space_id": item.space_id,
        "repository": repository,
        "branches": item.branches,
    }


def start(tx: Tx, item: Item, errand: Chore, machine: str | None, within: Run | None = None) -> Run:
    """In that run, or in one of its own."""
    patient = isinstance(errand, Ship | MergeSeat)
    run = within or opening.open_run(
        tx,
        item.thread_id,
        RunKind.CHORE,
        f"Git work on {item.key}",
        started_by="system",
        deadline=None if patient else tx.now + PATIENCE,
    )
    chore = {"item": item.id, "errand": msgspec.to_builtins(errand)}
    session = inbox.open_session(
        tx, run, _ROTA, Purpose.CHORE, profile=Profile(machine=machine), chore=chore
    )
    turns.open_turn(tx, session, run)
    return run


def until_done(chore: Run, known: dict[str, Any]) -> NotYet:
    return NotYet("chore", {"team": chore.team_id, "id": chore.id, "known": known})


def advance(tx: Tx, turn: Turn, session: Session, claim: Claim) -> Chore | None:
    errand = _errand_of(session)
    if (finding := claim.found(errand.key)) is None:
        return errand
    ending.complete(tx, turn)
    _conclude(tx, session, tx.get(Run, turn.run_id), finding)
    return None


def abandon(tx: Tx, session: Session, run: Run, reason: str) -> None:
    """Its turn was stopped or has failed, so nobody knows how far it got."""
    _conclude(tx, session, run, Finding(_errand_of(session).key, ok=False, text=reason))


def _conclude(tx: Tx, session: Session, run: Run, finding: Finding) -> None:
    assert session.chore
    errand = _errand_of(session)
    finding = msgspec.structs.replace(finding, text=storable(finding.text))
    if run.kind is RunKind.CHORE and finding.ok:
        run.result = msgspec.json.encode(_shown(finding.branch) if finding.branch else {}).decode()
    elif run.kind is RunKind.CHORE:
        holds.doom(run, RunStatus.FAILED, finding.text)
    for item in tx.find(Item, id=session.chore["item"]):
        if isinstance(errand, CloseSeat):
            closing.conclude(tx, item, errand, finding, run)
        elif isinstance(errand, MergeSeat):
            merging.conclude(tx, item, errand, finding, run)
        elif isinstance(errand, Ship):
            shipping.conclude(tx, item, errand, finding, run)
        elif isinstance(errand, CheckReady):
            readiness.conclude(tx, item, finding, run)


def _shown(branch: Branch) -> dict[str, object]:
    return {"repo": branch.checkout, "worktree": branch.worktree, "commits": branch.commits}


def _errand_of(session: Session) -> Chore:
    assert session.chore
    errand: Chore = msgspec.convert(session.chore["errand"], Chore)
    return errand
