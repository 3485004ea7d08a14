"""File triggers, on the side of the database. The workers that have their folders watch them."""

import time
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from rota_services.cluster.placement import live_places
from rota_services.db.schema.triggers import Trigger
from rota_services.db.statements import Query, Statement, any_of
from rota_services.db.tx import Tx
from rota_services.errors import Conflict
from rota_services.files.uploads import Upload
from rota_services.teams.roster import roster
from rota_services.text import storable
from rota_services.triggers import firing
from rota_services.triggers.conditions import IS_WATCHING
from rota_services.triggers.events import REMEMBERED, Event

_STAMPS_LAG = timedelta(milliseconds=20)  # A file system's clock is a coarse one.
_SAME_DELETION_WITHIN = timedelta(seconds=30)
_triggers = Trigger.table.c
_WATCHED = Query(
    Trigger,
    sa.select(Trigger.table).where(any_of(_triggers.machine, "places"), sa.text(IS_WATCHING)),
)
_NOW = Statement("SELECT clock_timestamp()")
_CAUGHT_UP = Statement("""
    UPDATE triggers SET watched_until = greatest(watched_until, now() - interval '1 minute')
    WHERE id = ANY(ARRAY(
        SELECT id FROM triggers WHERE id = ANY(CAST(:ids AS uuid[])) FOR NO KEY UPDATE SKIP LOCKED))
    RETURNING 1
""")


class Change(Struct, frozen=True):
    path: str
    relative_path: str
    at: float  # On this machine's clock.
    size: int | None = None  # None: the file is gone.
    version: str = ""  # The same for every worker that sees this change.


def watched_at(tx: Tx, places: list[str]) -> list[Trigger]:
    return tx.read(_WATCHED, places=[place.lower() for place in places])


def note_caught_up(tx: Tx, trigger_ids: list[str]) -> None:
    tx.execute(_CAUGHT_UP, ids=trigger_ids)


def unheard(tx: Tx, triggers: list[Trigger]) -> dict[str, str]:
    """For each file trigger that no worker is there to watch, by its id: the words for that."""
    watching = [trigger for trigger in triggers if trigger.enabled and trigger.machine]
    places = live_places(tx) if watching else set()
    return {
        trigger.id: f"No worker is running on {trigger.machine}, so nothing watches the folder."
        for trigger in watching
        if trigger.machine not in places
    }


def screen_change(tx: Tx, trigger: Trigger, change: Change) -> list[str] | None:
    """None if there is no more to do. Otherwise the team's folders, for reading the file safely."""
    if not _is_news(tx, trigger, change):
        return None
    seats = roster(tx, trigger.team_id).seats.values()
    return [seat.profile.folder for seat in seats if seat.profile.folder]


def claim_change(tx: Tx, trigger_id: str, replaced: Change | None, change: Change) -> None:
    """The team is about to make it, so it is handled before any watch sees it."""
    for trigger in tx.lock(Trigger, [trigger_id]):
        path = storable(change.path)
        if replaced and trigger.enabled and _is_news(tx, trigger, replaced):
            raise Conflict(
                f"Nothing was changed: someone has just written {path}, and it is about to be "
                "handed to the team. Leave it, or try again in a few seconds."
            )
        did = "moved away" if change.size is None else "wrote"
        firing.pass_over(tx, trigger, _event(change), f"The team itself {did} {path}.")


def accept_change(tx: Tx, trigger_id: str, change: Change, file: Upload | str | None) -> None:
    """For one that has been screened. Text in place of its file says why that is not attached."""
    event = _dated_event(tx, trigger_id, change, _when(tx, change))
    if isinstance(file, Upload):
        event.payload["attachment"] = file.name
    elif file:
        event.payload["notAttached"] = storable(file)
    firing.accept(tx, trigger_id, event, file=file if isinstance(file, Upload) else None)


def _is_news(tx: Tx, trigger: Trigger, change: Change) -> bool:
    at = _when(tx, change)
    if trigger.watched_until and at + _STAMPS_LAG < trigger.watched_until:
        return False
    return not firing.is_repeat(tx, trigger.id, _dated_event(tx, trigger.id, change, at))


def _when(tx: Tx, change: Change) -> datetime:
    """On the database's clock, which this machine's need not agree with. Never too early."""
    age = timedelta(seconds=time.time() - change.at)
    now: datetime = tx.execute(_NOW)[0][0]
    return now - age


def _dated_event(tx: Tx, trigger_id: str, change: Change, at: datetime) -> Event:
    """A deletion has no version, and a file that is put back has its old one: time tells."""
    if change.size is None:
        since: datetime | None = at - _SAME_DELETION_WITHIN
    else:
        deletion = _event(Change(change.path, change.relative_path, change.at))
        since = firing.last_seen(tx, trigger_id, deletion, before=at)
    return replace(_event(change), repeats_within=tx.now - since if since else REMEMBERED)


def _event(change: Change) -> Event:
    gone, path = change.size is None, storable(change.path)
    return Event(
        key=f"{change.version}:{path}",
        redeliverable=False,  # A repeat is another worker's sight of the same change.
        payload={
            "event": "deleted" if gone else "changed",
            "path": path,
            "relativePath": storable(change.relative_path),
            "size": change.size,
            "at": datetime.fromtimestamp(change.at, UTC).isoformat(timespec="seconds"),
        },
    )
