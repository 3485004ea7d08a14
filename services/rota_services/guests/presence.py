"""Which guests are there. The API process that has a guest's link vouches for it."""

from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from rota_services.actors import Actor
from rota_services.cluster.presence import Presence
from rota_services.db.schema.guests import Guest, Invite
from rota_services.db.statements import Query, Statement
from rota_services.db.tx import Tx
from rota_services.events import emit_in
from rota_services.guests import scopes, visits
from rota_services.guests.frames import AWAY, OFFLINE_SECONDS, PLACE, SUSPECT_SECONDS
from rota_services.spaces import IN_LISTED_SPACES, spaces_to_list
from rota_services.teams.roster import Seat, roster
from rota_services.threads import lock_thread

_LISTED = Query(
    Guest,
    sa.select(Guest.table)
    .where(sa.text(f"removed_at IS NULL AND {IN_LISTED_SPACES}"))
    .order_by(Guest.table.c.joined_at),
)
_VOUCH = Statement(f"""
    WITH heard AS (
        SELECT * FROM json_to_recordset(CAST(:heard AS json)) AS h(id uuid, link uuid, ago float)),
    seen AS (
        UPDATE guests SET seen_at = clock_timestamp() - make_interval(secs => ago) FROM heard
        WHERE guests.id = heard.id AND link_id = link AND guests.id = ANY(ARRAY(
            SELECT id FROM guests WHERE id = ANY(ARRAY(SELECT id FROM heard)) AND removed_at IS NULL
            FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING guests.id)
    SELECT CAST(id AS text), NULL, NULL, false
    FROM (SELECT id FROM heard EXCEPT SELECT id FROM seen) lost
    UNION ALL
    SELECT substr(machine, {len(PLACE) + 1}), CAST(thread_id AS text), CAST(id AS text),
        state = 'running' AND (reason IS NULL OR right(reason, length(:away)) <> :away)
    FROM turns WHERE starts_with(machine, '{PLACE}') AND (
        due_at IS NOT NULL AND (state = 'queued' OR due_at <= now()) OR node_id IS NOT NULL)
""")


class Heard(msgspec.Struct):
    id: str
    link: str
    ago: float  # Seconds.


class Due(NamedTuple):
    """A turn for a guest or, with none, that its link is in doubt."""

    guest_id: str
    thread_id: str | None
    turn_id: str | None
    is_under_way: bool


def presence_of(guest: Guest, now: datetime) -> Presence:
    silence = (now - guest.seen_at).total_seconds()
    is_on_its_way = guest.seen_at == guest.joined_at
    if silence > OFFLINE_SECONDS or not (guest.link_id or is_on_its_way):
        return Presence.OFFLINE
    return Presence.ONLINE if guest.link_id and silence < SUSPECT_SECONDS else Presence.SUSPECT


def look_up_guest(tx: Tx, guest_id: str) -> Guest | None:
    """Not to be changed. None: it is a guest no longer."""
    guest = tx.peek(Guest, guest_id)
    return guest if guest and not guest.removed_at else None


def still_in(tx: Tx, team_id: str) -> list[Guest]:
    """Oldest first, of a team that the caller has been shown to see."""
    return sorted(tx.find(Guest, team_id=team_id, removed_at=None), key=lambda it: it.joined_at)


def guests_of(tx: Tx, team_id: str) -> list[tuple[Guest, Presence]]:
    return [(guest, presence_of(guest, tx.now)) for guest in still_in(tx, team_id)]


def list_guests(tx: Tx, actor: Actor) -> list[tuple[Guest, Presence]]:
    found = tx.read(_LISTED, space_ids=spaces_to_list(tx, actor, None))
    return [(guest, presence_of(guest, tx.now)) for guest in found]


def is_away(tx: Tx, seat: Seat) -> bool:
    guest_id = scopes.guest_of(seat)
    return guest_id is not None and presence_of(tx.get(Guest, guest_id), tx.now) is Presence.OFFLINE


def arrive(tx: Tx, token: str, link_id: str) -> Actor | None:
    """The newest link replaces any other. None: it is not a guest, or no longer."""
    seen = visits.guest_with(tx, token)
    guest = seen and _locked(tx, seen.team_id, seen.id)
    if guest is None:
        return None
    guest.link_id, guest.seen_at = link_id, tx.now
    _announce(tx, guest)
    return visits.actor_of(tx.get(Invite, guest.invite_id), guest)


def hang_up(tx: Tx, team_id: str, guest_id: str, link_id: str) -> None:
    if (guest := _locked(tx, team_id, guest_id)) and guest.link_id == link_id:
        guest.link_id = None
        _announce(tx, guest)


def note_silence(tx: Tx, team_id: str, heard: Heard) -> None:
    """It has become suspect, or is so no longer."""
    if (guest := _locked(tx, team_id, heard.id)) and guest.link_id == heard.link:
        guest.seen_at = tx.now - timedelta(seconds=heard.ago)
        _announce(tx, guest)


def vouch(tx: Tx, heard: list[Heard]) -> list[Due]:
    """For all of a process's guests at once. Gives what a lost signal would have told."""
    rows = tx.execute(_VOUCH, heard=msgspec.json.encode(heard).decode(), away=AWAY)
    return [Due(*row) for row in rows]


def _locked(tx: Tx, team_id: str, guest_id: str) -> Guest | None:
    lock_thread(tx, roster(tx, team_id).main_thread_id)
    return next((guest for guest in tx.lock(Guest, [guest_id]) if not guest.removed_at), None)


def _announce(tx: Tx, guest: Guest) -> None:
    emit_in(tx, roster(tx, guest.team_id).main_thread_id, "guest.seen", {"guestId": guest.id})
