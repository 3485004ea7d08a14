"""The holder of an invite, or a guest, as an actor. It has no rights until it is let in."""

from rota_services.access.identity import invalid_token, still_administer
from rota_services.actors import Actor, Visit, digest
from rota_services.db.schema.guests import Guest, Invite
from rota_services.db.statements import matching
from rota_services.db.tx import Tx

INVITE_PREFIX, GUEST_PREFIX = "invite_", "guest_"
_RATE_LIMIT = 100
_PRESENT = matching(Guest, ("token_hash",), ("removed_at",))


def is_visitors(token: str) -> bool:
    return token.startswith((INVITE_PREFIX, GUEST_PREFIX))


def invite_with(tx: Tx, token: str) -> Invite | None:
    return next(iter(tx.find(Invite, token_hash=digest(token))), None)


def guest_with(tx: Tx, token: str) -> Guest | None:
    """Not to be changed."""
    return next(iter(tx.read(_PRESENT, token_hash=digest(token))), None)


def is_open(tx: Tx, invite: Invite) -> bool:
    if invite.revoked_at or invite.expires_at <= tx.now:
        return False
    return still_administer(tx, invite.space_id, invite.token_id, invite.person_id)


def authenticate(tx: Tx, token: str) -> Actor:
    if guest := guest_with(tx, token):
        return actor_of(tx.get(Invite, guest.invite_id), guest)
    if (invite := invite_with(tx, token)) and is_open(tx, invite):
        return actor_of(invite)
    raise invalid_token()


def actor_of(invite: Invite, guest: Guest | None = None) -> Actor:
    return Actor(
        id=f"guest:{guest.id}" if guest else f"invite:{invite.id}",
        name=f"{guest.name} (guest)" if guest else f"{invite.id[:8]} (invite)",
        home=invite.space_id,
        visit=Visit(invite.team_id, invite.id, invite.scope, guest.id if guest else None),
        rate_limit=_RATE_LIMIT,
    )
