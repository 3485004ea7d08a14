"""Work on an item's repository outside any member's turn.

A chore is a turn with no model, so it is placed, fenced and recovered like any other.
"""

from datetime import timedelta
from typing import Any

import msgspec

from rota_services.actors import SYSTEM
from rota_services.db.rows import new_id
from rota_services.db.schema.items import Item, Repository
from rota_services.db.schema.journal import Purpose
from rota_services.db.schema.organisation import Profile
from rota_services.db.schema.work import Run, RunKind
from rota_services.db.tx import Tx
from rota_services.engine import inbox, turns
from rota_services.engine.moves import Chore, MergeSeat, Ship
from rota_services.items.verb import NotYet
from rota_services.runs import opening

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
        started_by=SYSTEM.name,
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
