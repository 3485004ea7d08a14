"""A team as each of its guests lists it."""

import msgspec

from rota_api.presenters.team_views import ListedTeam, listed_view, local_members
from rota_services.db.schema.guests import JoinedTeam
from rota_services.db.tx import Tx
from rota_services.guests import frames, joined, presence, scopes
from rota_services.teams.finding import visible_teams
from rota_services.teams.roster import Roster
from rota_services.teams.status import Status, status_of
from rota_services.views import milliseconds


def mirror_of(team: Roster, listed: ListedTeam, guest_id: str) -> frames.Mirror:
    own = scopes.seats_of(team, guest_id)
    view = msgspec.structs.replace(listed, local_members=local_members(team, own))
    return frames.Mirror(
        name=team.name,
        revision=team.revision,
        agents=[seat.profile.guest for seat in own if seat.profile.guest],
        team=msgspec.to_builtins(view),
    )


def mirrors_of(tx: Tx, team_id: str, guest_ids: list[str]) -> dict[str, frames.Mirror]:
    """For those of these guests that are still in the team."""
    if (team := visible_teams(tx, [team_id]).get(team_id)) is None:
        return {}
    present = {guest.id for guest in presence.still_in(tx, team_id)}
    listed = listed_view(team, status_of(tx, team_id))
    return {each: mirror_of(team, listed, each) for each in guest_ids if each in present}


def listed_here(team: JoinedTeam) -> ListedTeam:
    """Whatever its host says of it, it is listed: its owner must be able to see it, and leave."""
    try:
        return msgspec.convert(joined.as_joined(team, team.mirror), ListedTeam)
    except msgspec.ValidationError:
        return _bare(team)


def _bare(team: JoinedTeam) -> ListedTeam:
    return ListedTeam(
        id=team.team_id,
        name=team.name,
        description="",
        goal=None,
        owning_space_id=team.space_id,
        lead_app_id="",
        member_sourcing="manual",
        collab_mode="free",
        escalation_routing="user",
        memory=False,
        status=Status.IDLE,
        current_epoch_id=None,
        host_node_id=joined.host_node_id(team.team_id),
        ephemeral=False,
        coordinator_conversation_id=None,
        members=[],
        created_at=milliseconds(team.joined_at),
        updated_at=milliseconds(team.joined_at),
        member_count=0,
        has_waiting_user=False,
        waiting_count=0,
        local_members=[],
    )
