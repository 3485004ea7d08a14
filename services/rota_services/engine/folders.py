"""Turns that can write to the same or overlapping paths take turns, across teams and workers."""

import hashlib

import sqlalchemy as sa

from rota_services.db.schema.journal import Turn
from rota_services.db.schema.organisation import Profile
from rota_services.db.schema.work import Run
from rota_services.db.statements import Query
from rota_services.db.tx import Tx
from rota_services.engine import providers, waiters
from rota_services.errors import Invalid
from rota_services.teams.roster import Roster, Seat

_WORK_IN_FOLDERS = frozenset({"files", "shell"})
_HOLDERS = Query(Turn, sa.select(Turn.table).where(Turn.table.c.folder.is_not(None)))


def require_files(profile: Profile) -> None:
    if not can_write(profile):
        raise Invalid("You have no files to deliver. Put the text in `documents`.")


def can_write(profile: Profile) -> bool:
    return not profile.has_model or not _WORK_IN_FOLDERS.isdisjoint(profile.tools)


def reads_unasked(profile: Profile) -> bool:
    """Whether it can see what is in its folder without a person's approval."""
    unasked = {*profile.tools} - {*profile.approve}
    return bool(profile.cli) or not _WORK_IN_FOLDERS.isdisjoint(unasked)


def can_make_files(seat: Seat) -> bool:
    return can_write(seat.profile)


def writes_here(seat: Seat) -> bool:
    """A guest's member makes its files on its own computer."""
    return can_make_files(seat) and not seat.profile.guest


def folder_for(seat: Seat, run: Run) -> str | None:
    return seat.profile.folder or (run.folder if writes_here(seat) else None)


def all_of(team: Roster, run: Run) -> tuple[str, ...]:
    return tuple({*filter(None, (folder_for(seat, run) for seat in team.seats.values()))})


def machine_for(seat: Seat, run: Run) -> str | None:
    borrowed = run.machine and not seat.profile.folder and folder_for(seat, run)
    return run.machine if borrowed else seat.profile.machine


def place_of(seat: Seat, run: Run) -> tuple[str | None, str] | None:
    """Its machine and folder. None: it works on the thread's files."""
    folder = folder_for(seat, run)
    return (machine_for(seat, run), folder) if folder else None


def take(tx: Tx, turn: Turn, machine: str, path: str) -> str | None:
    """None if the turn now has the folder; otherwise what to wait for."""
    # Some file systems ignore letter case, and waiting needlessly does no harm.
    wanted = f"{machine}:{path.rstrip('/')}/".casefold()
    if turn.folder == wanted:
        return None
    release(tx, turn)
    providers.lock_shared(tx)
    stored = (other for other in tx.read(_HOLDERS) if not tx.tracked(Turn, other.id))
    for other in (*stored, *tx.all_tracked(Turn)):
        if other.folder and (wanted.startswith(other.folder) or other.folder.startswith(wanted)):
            return _key(other.folder)
    turn.folder = wanted
    return None


def release(tx: Tx, turn: Turn) -> None:
    """Not before its node has let go of it, and so has stopped its processes."""
    if turn.folder:
        providers.lock_shared(tx)
        waiters.nudge(tx, _key(turn.folder))
        turn.folder = None


def _key(folder: str) -> str:
    return f"folder:{hashlib.sha256(folder.encode()).hexdigest()}"
