"""A team, its members and its edges, as the Teams API shows them."""

from typing import Literal

import msgspec

from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.guests import scopes
from rota_services.guests.joined import host_node_id
from rota_services.teams import shortcomings
from rota_services.teams.roster import Roster, Seat
from rota_services.teams.spec import needs_model
from rota_services.teams.status import Status, TeamStatus, status_of
from rota_services.views import View, milliseconds


class SeatSummary(View):
    name: str
    role: str
    is_lead: bool
    model: str | None
    needs_model: bool


class LocalMember(View):
    app_id: str
    member_name: str
    is_lead: bool


class TeamView(View, kw_only=True):
    id: str | None
    name: str
    description: str
    goal: str | None
    owning_space_id: str
    lead_app_id: str
    member_sourcing: Literal["manual", "ai"]
    collab_mode: Literal["free", "structured"]
    escalation_routing: Literal["user", "lead"]
    memory: bool
    status: Status
    current_epoch_id: str | None
    host_node_id: str | None = None
    ephemeral: bool
    coordinator_conversation_id: str | None
    members: list[SeatSummary]
    warnings: list[str] = []
    created_at: int
    updated_at: int


class ListedTeam(TeamView, kw_only=True):
    member_count: int
    has_waiting_user: bool
    waiting_count: int
    local_members: list[LocalMember]


class MemberView(View, kw_only=True):
    team_id: str
    app_id: str
    member_name: str
    role: str
    duty: str | None
    is_lead: bool
    ai_provisioned: bool
    is_system_coordinator: bool
    added_at: int
    origin: Literal["local", "remote"] = "local"
    owner_node_id: str = "SELF"
    owner_display_name: str | None = None
    member_identity: str | None = None
    scope_json: str | None = None
    delegated_policy: None = None
    accepts_checks: bool


class EdgeView(View):
    team_id: str
    from_app_id: str
    to_app_id: str
    sync: bool


def team_view(team: Roster, status: TeamStatus) -> TeamView:
    return TeamView(
        id=team.id,
        name=team.name,
        description=team.charter.description,
        goal=team.charter.goal,
        owning_space_id=team.space_id,
        lead_app_id=team.lead.agent_id,
        member_sourcing="ai" if team.proposed else "manual",
        collab_mode="structured" if team.structured else "free",
        escalation_routing=team.charter.escalation,
        memory=team.charter.memory,
        status=status.status,
        current_epoch_id=status.current_epoch_id,
        ephemeral=team.temporary,
        coordinator_conversation_id=team.conversation_id,
        members=[
            SeatSummary(
                name=seat.name,
                role=seat.role,
                is_lead=seat is team.lead,
                model=seat.profile.model or team.charter.model,
                needs_model=needs_model(seat.profile),
            )
            for seat in team.seats.values()
        ],
        warnings=shortcomings.warnings(team),
        created_at=milliseconds(team.created_at),
        updated_at=milliseconds(team.updated_at),
    )


def current_view(tx: Tx, team: Roster) -> TeamView:
    return team_view(team, status_of(tx, team.id))


def listed_view(team: Roster, status: TeamStatus) -> ListedTeam:
    """Its status is of all its work, conversations included."""
    if ListedTeam not in team.derived:
        team.derived[ListedTeam] = ListedTeam(
            **msgspec.structs.asdict(team_view(team, TeamStatus())),
            member_count=len(team.seats) - 1,
            has_waiting_user=False,
            waiting_count=0,
            local_members=local_members(team, scopes.seats_of(team, None)),
        )
    at_rest: ListedTeam = team.derived[ListedTeam]
    return msgspec.structs.replace(
        at_rest,
        status=status.live_status,
        current_epoch_id=status.current_epoch_id,
        has_waiting_user=bool(status.waiting_count),
        waiting_count=status.waiting_count,
    )


def local_members(team: Roster, seats: list[Seat]) -> list[LocalMember]:
    return [LocalMember(seat.agent_id, seat.name, seat is team.lead) for seat in seats]


def owner_name(seat: Seat, viewer: Actor | None) -> str | None:
    """Of a member that runs on another computer than the viewer's."""
    if scopes.is_at_home(seat, viewer):
        return None
    return seat.profile.owner.name if seat.profile.owner else "Host"


def member_view(team: Roster, seat: Seat, viewer: Actor | None = None) -> MemberView:
    is_local, owner = scopes.is_at_home(seat, viewer), seat.profile.owner
    return MemberView(
        team_id=team.id,
        app_id=seat.agent_id,
        member_name=seat.name,
        role=seat.role,
        duty=seat.duty or None,
        is_lead=seat is team.lead,
        ai_provisioned=seat.private,
        is_system_coordinator=seat is team.coordinator,
        added_at=milliseconds(seat.joined_at),
        origin="local" if is_local else "remote",
        owner_node_id="SELF" if is_local else scopes.guest_of(seat) or host_node_id(team.id),
        owner_display_name=owner_name(seat, viewer),
        member_identity=scopes.guest_of(seat),
        scope_json=msgspec.json.encode(owner.scope).decode() if owner else None,
        accepts_checks=seat.accepts_checks,
    )


def edge_views(team: Roster) -> list[EdgeView]:
    return [
        EdgeView(team_id=team.id, from_app_id=giver.agent_id, to_app_id=taker.agent_id, sync=sync)
        for giver, taker, sync in team.edges()
    ]
