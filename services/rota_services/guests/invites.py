"""Invites to a team. One that a guest makes is no wider than its own, and is revoked with it."""

import secrets
from datetime import timedelta

from msgspec import Struct

from rota_services import receipts
from rota_services.access.tokens import lasting_token
from rota_services.actors import Actor, Right, digest
from rota_services.db.rows import new_id
from rota_services.db.schema.guests import Guest, Invite, InviteScope
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Forbidden, NotFound
from rota_services.guests import departing, visits
from rota_services.guests.presence import still_in
from rota_services.secrets_at_rest import derived
from rota_services.settings import settings
from rota_services.teams.finding import find_team, lock_team, look_up

DEFAULT_LIFE, LONGEST_LIFE = timedelta(days=7), timedelta(days=90)
_MOST_OPEN = 50  # Of the host's, or of the guests of one invite.


class TeamNotFound(NotFound):
    code = "TEAM_NOT_FOUND"


class Issued(Struct):
    invite: Invite
    token: str


def make_invite(
    tx: Tx, actor: Actor, reference: str, scope: InviteScope | None, life: timedelta | None
) -> Issued:
    """Its own open one of that scope and life is given again, unless someone has left it."""
    if look_up(tx, actor, reference) is None:
        raise TeamNotFound(f"Team not found: {reference}")
    team, life = lock_team(tx, actor, reference, Right.ADMINISTER), life or DEFAULT_LIFE
    team.require_active()
    scope, parent_id = _within_own(tx, actor, scope)
    siblings = tx.find(Invite, team_id=team.id, parent_id=parent_id)
    still_open = [invite for invite in siblings if visits.is_open(tx, invite)]
    spent = {guest.invite_id for guest in tx.find(Guest, team_id=team.id) if guest.removed_at}
    receipts.keep_secret(tx)
    guest_id = actor.visit.guest_id if actor.visit else None
    token_id, person_id = _admin_behind(tx, actor, parent_id)
    for invite in still_open:
        if (invite.token_id, invite.person_id, invite.guest_id) != (token_id, person_id, guest_id):
            continue
        is_alike = (invite.scope, invite.expires_at - invite.created_at) == (scope, life)
        if is_alike and invite.id not in spent and digest(_token(invite.id)) == invite.token_hash:
            return Issued(invite, _token(invite.id))
    if len(still_open) >= _MOST_OPEN:
        raise Conflict(f"A team may have {_MOST_OPEN} open invites at most. Revoke one first.")
    token = _token(invite_id := new_id())
    invite = Invite(
        id=invite_id,
        space_id=team.space_id,
        team_id=team.id,
        token_hash=digest(token),
        scope=scope,
        parent_id=parent_id,
        guest_id=guest_id,
        created_by=actor.name,
        token_id=token_id,
        person_id=person_id,
        created_at=tx.now,
        expires_at=tx.now + life,
    )
    return Issued(tx.add(invite), token)


def list_invites(tx: Tx, actor: Actor, reference: str) -> list[Invite]:
    """Oldest first: those that are open, and those whose guests are still in the team."""
    team = find_team(tx, actor, reference, Right.ADMINISTER)
    used = {guest.invite_id for guest in still_in(tx, team.id)}
    found = tx.find(Invite, team_id=team.id, revoked_at=None)
    shown = (invite for invite in found if invite.id in used or visits.is_open(tx, invite))
    return sorted(shown, key=lambda invite: invite.created_at)


def revoke_invite(tx: Tx, actor: Actor, reference: str, invite_id: str) -> None:
    """With the invites that its guests made. All their guests are put out."""
    team = lock_team(tx, actor, reference, Right.ADMINISTER)
    revoked = departing.invite_and_offspring(tx, team.id, invite_id)
    if not revoked:
        raise NotFound(f"The team {team.name} has no invite {invite_id}.")
    for invite in revoked.values():
        invite.revoked_at = invite.revoked_at or tx.now
    present = still_in(tx, team.id)
    departing.put_out(tx, team, [guest for guest in present if guest.invite_id in revoked])


def is_shared(tx: Tx, team_id: str) -> bool:
    return bool(tx.find(Invite, team_id=team_id))


def _admin_behind(tx: Tx, actor: Actor, parent_id: str | None) -> tuple[str | None, str | None]:
    """The token and the person. A guest invites on the word of whoever let it in."""
    if parent_id:
        parent = tx.get(Invite, parent_id)
        return parent.token_id, parent.person_id
    maker = lasting_token(tx, actor)
    return maker.id if maker else None, actor.person_id


def _within_own(tx: Tx, actor: Actor, scope: InviteScope | None) -> tuple[InviteScope, str | None]:
    if (visit := actor.visit) is None:
        return scope or InviteScope(), None
    scope = scope or visit.scope
    is_out = tx.get(Guest, visit.guest_id or "").removed_at  # Just now, before the team's lock.
    if is_out or not visit.scope.can_reinvite or not visit.scope.covers(scope):
        raise Forbidden("Forbidden")
    return scope, visit.invite_id


def _token(invite_id: str) -> str:
    """Only a server with a secret key can tell the same one twice."""
    secret = derived(f"invite {invite_id}") if settings().secret_key else secrets.token_hex(24)
    return visits.INVITE_PREFIX + secret
