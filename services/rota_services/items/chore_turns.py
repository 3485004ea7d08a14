"""A chore's turn: its one errand, and what follows from the outcome."""

import msgspec

from rota_services.db.schema.items import Item
from rota_services.db.schema.journal import Session, Turn
from rota_services.db.schema.work import Run, RunKind, RunStatus
from rota_services.db.tx import Tx
from rota_services.engine import ending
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
from rota_services.runs import holds
from rota_services.text import storable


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
