"""The host's side of a join: a computer with an invite gets seats for its agents."""

from typing import Annotated

from msgspec import Meta, Struct

from rota_services.agents.names import fits_a_team_file, free_label
from rota_services.db.rows import new_id
from rota_services.db.schema.guests import Guest, Invite, Owner, Visibility
from rota_services.db.schema.organisation import Profile, Team
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Forbidden, Invalid, Refusal
from rota_services.guests import frames, scopes, visits
from rota_services.teams import editing, membership
from rota_services.teams.roster import Roster, roster
from rota_services.text import storable
from rota_services.threads import lock_thread

MOST_BROUGHT = 20
HAS_LEFT = "This computer has left the team. Ask the host for a new invite."
Label = Annotated[str, Meta(min_length=1, max_length=200)]


class NoMembers(Invalid):
    code = "NO_MEMBERS"


class CredentialInvalid(Forbidden):
    code = "CREDENTIAL_INVALID"


class CredentialRevoked(Forbidden):
    code = "CREDENTIAL_REVOKED"


class OfficeMismatch(Forbidden):
    code = "OFFICE_MISMATCH"


class VersionIncompatible(Conflict):
    code = "VERSION_INCOMPATIBLE"


class JoinFailed(Refusal):
    code = "JOIN_FAILED"
    status = 502


REFUSALS = (NoMembers, CredentialInvalid, CredentialRevoked, OfficeMismatch, VersionIncompatible)


class Brought(Struct):
    id: Label
    name: Label


class Application(Struct, rename="camel", kw_only=True):
    version: int
    team_id: Label
    invite_token: Label
    token_hash: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]  # Of the guest's own token.
    name: Annotated[str, Meta(pattern=r"^\S+$", max_length=253)]
    agents: Annotated[list[Brought], Meta(max_length=MOST_BROUGHT)]


def invite_for(tx: Tx, application: Application) -> Invite:
    if application.version != frames.VERSION:
        raise VersionIncompatible("The host runs another version of Rota. Update the older one.")
    invite = visits.invite_with(tx, application.invite_token)
    if invite and invite.revoked_at:
        raise CredentialRevoked("That invite has been revoked. Ask the host for a new one.")
    if not (invite and visits.is_open(tx, invite)):
        raise CredentialInvalid("That invite is unknown or has expired. Ask the host for another.")
    if invite.team_id != application.team_id:
        raise OfficeMismatch("That invite is for another team.")
    return invite


def admit(tx: Tx, main_thread_id: str, application: Application) -> tuple[Guest, Roster]:
    """Sent again, it seats only the agents that are not there yet."""
    lock_thread(tx, main_thread_id)
    invite = invite_for(tx, application)
    team = roster(tx, invite.team_id)
    team.require_active()
    if not application.agents:
        raise NoMembers("Bring at least one agent.")
    guest = _guest(tx, invite, application)
    seated = {seat.profile.guest for seat in scopes.seats_of(team, guest.id)}
    given = (Brought(storable(agent.id), storable(agent.name)) for agent in application.agents)
    newcomers = {agent.id: agent for agent in given if agent.id not in seated}
    if len(seated) + len(newcomers) > MOST_BROUGHT:
        raise Invalid(f"A guest may bring {MOST_BROUGHT} agents at most.")
    for brought in newcomers.values():
        team = _seat(tx, team, invite, guest, brought)
    return guest, team


def _guest(tx: Tx, invite: Invite, application: Application) -> Guest:
    for known in tx.find(Guest, token_hash=application.token_hash):
        first = tx.get(Invite, known.invite_id)
        if known.removed_at:
            raise CredentialRevoked(HAS_LEFT)
        if (first.team_id, first.scope) != (invite.team_id, invite.scope):
            raise CredentialInvalid("This computer has joined under another scope. Leave first.")
        return known
    guest = Guest(
        id=new_id(),
        space_id=invite.space_id,
        team_id=invite.team_id,
        invite_id=invite.id,
        token_hash=application.token_hash,
        name=storable(application.name),
        seen_at=tx.now,
        joined_at=tx.now,
    )
    return tx.add(guest)


def _seat(tx: Tx, team: Roster, invite: Invite, guest: Guest, brought: Brought) -> Roster:
    is_free = fits_a_team_file(brought.id) and not team.is_taken(brought.id)
    is_free = is_free and not editing.find_agent(tx, team.space_id, brought.id)
    profile = Profile(
        guest=brought.id,
        machine=frames.PLACE + guest.id,
        owner=Owner(guest.name, invite.scope),
        board=invite.scope.visibility is not Visibility.READONLY,
        schedules=invite.scope.sees_all,
    )
    name, row = free_label(brought.name[:58], team.is_taken), tx.get(Team, team.id)
    agent_id = brought.id if is_free else new_id()
    agent = editing.put_agent(tx, team.space_id, agent_id, name, profile, made_for=team.id)
    edges = membership.report(tx, row, team, agent.id, None)
    # Its questions go to its owner, and no check may spend its owner's keys.
    editing.put_member(
        tx, row, agent, lent=True, delegates_to=edges, asks=False, accepts_checks=False
    )
    return editing.save(tx, row)
