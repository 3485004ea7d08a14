"""Joining and leaving a team, one member at a time."""

from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.agents.names import checked_name, free_label, free_name_like
from rota_services.agents.queries import lock_agent, neighbours
from rota_services.db.schema.organisation import Agent, Team
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.guests import departing
from rota_services.items.owning import open_items
from rota_services.phrases import quoted, suggestion
from rota_services.tasks.board import unfinished_tasks_of
from rota_services.teams import editing
from rota_services.teams.finding import find_seat, find_team, lock_team
from rota_services.teams.roster import Roster, Seat
from rota_services.teams.status import status_of
from rota_services.teams.tool_servers import BUILT_IN_TOOLS


class WorkspaceShared(Conflict):
    code = "WORKSPACE_SHARED"


class Joining(Struct, kw_only=True):
    name: str | None = None  # In this team. Default: the agent's id.
    any_name: bool = False  # The name may be any text, and a clash gets a number.
    role: str = ""
    duty: str = ""
    reports_to: str | None = None  # Default: the lead.
    share: bool = False  # It may already work for another team.
    new_team: bool = False  # Make the team, with this agent as its lead.


def join_team(tx: Tx, actor: Actor, reference: str, agent_id: str, joining: Joining) -> Roster:
    if not joining.new_team:  # The agent must be of the team's space, whichever the actor's own is.
        actor = actor.within(find_team(tx, actor, reference, Right.MANAGE).space_id)
    agent = lock_agent(tx, actor, agent_id, Right.MANAGE)
    before = None if joining.new_team else lock_team(tx, actor, reference, Right.MANAGE)
    if before:
        before.require_active()
        if agent.id in before.seats:
            raise Conflict(f"{agent.id} is already in the team {before.name}.")
    require_unshared(tx, actor, agent, before.id if before else None, share=joining.share)
    is_taken = before.named if before else lambda _: None
    if joining.any_name:
        name = free_label(joining.name or agent.name, is_taken)
    elif is_taken(name := checked_name(joining.name or free_name_like(agent.id, is_taken))):
        raise Conflict(f"The team already has a member named {name}.")

    if before:
        team = tx.get(Team, before.id)
        edges = report(tx, team, before, agent.id, joining.reports_to)
    elif joining.reports_to:
        raise Invalid("The lead of a new team reports to nobody.")
    else:
        team = editing.new_team(
            tx, agent.space_id, editing.free_name(tx, agent.space_id, reference)
        )
        team.lead_id, edges = agent.id, None
    editing.put_member(
        tx, team, agent, name=name, role=joining.role, duty=joining.duty, delegates_to=edges
    )
    after = editing.save(tx, team)
    require_tools(after, agent)
    return after


def leave_team(tx: Tx, actor: Actor, reference: str, member: str) -> Roster:
    """The agent, its folder and what it did all stay."""
    before = lock_team(tx, actor, reference, Right.MANAGE)
    before.require_active()
    seat = find_seat(before, member)
    if seat is before.lead:
        raise Conflict(f"{seat.name} leads the team {before.name}. Make another the lead first.")
    return unseat(tx, tx.get(Team, before.id), before, seat)


def unseat(tx: Tx, team: Team, before: Roster, seat: Seat) -> Roster:
    if seat.profile.guest:  # Whatever it has yet to finish: its computer may never be back.
        return departing.remove_seat(tx, before, seat)
    require_free_to_leave(tx, before, seat)
    editing.drop_member(tx, team, seat.agent_id)
    return editing.save(tx, team)


def require_free_to_leave(tx: Tx, team: Roster, seat: Seat) -> None:
    if seat is team.lead and status_of(tx, team.id).current_epoch_id:
        raise Conflict(f"{seat.name} is leading a run. Wait for it, or pause the team.")
    for planned in team.charter.tasks:
        if team.named(planned.owner) is seat:
            raise Conflict(f"{seat.name} owns {planned.key} in the team's plan. Change that first.")
    for task in unfinished_tasks_of(tx, team.id, seat.agent_id):
        raise Conflict(
            f"{seat.name} has yet to finish {quoted(task.subject)}. "
            "Wait for it, cancel it, or give it to another."
        )
    if owned := open_items(tx, [team.id])[team.id].owned.get(seat.name):
        raise Conflict(f"{seat.name} owns the open item {owned.key}. Give it to another first.")


def successor(team: Roster) -> Seat:
    """The member of longest standing; a coding CLI, which does not chat, only if all are."""
    others = [seat for seat in team.seats.values() if seat is not team.lead]
    if not others:
        raise Conflict(f"{team.lead.name} is the only member of {team.name}. Dissolve the team.")
    return min(others, key=lambda seat: (bool(seat.profile.guest), bool(seat.profile.cli)))


def hand_over(tx: Tx, team: Team, before: Roster, heir: Seat) -> None:
    """The new lead keeps its own edges and gains the old one's, so that work reaches everyone."""
    if heir.profile.guest:
        raise Conflict(f"{heir.name} is on a guest computer, and a lead must run on the host.")
    team.lead_id, row = heir.agent_id, editing.member_row(tx, team, heir.agent_id)
    row.sync = before.lead.sync | heir.sync
    if before.lead.delegates_to is None or not needs_edges(before, heir):
        row.delegates_to = None
    else:
        reached = (*before.delegates_of(heir), *before.delegates_of(before.lead))
        row.delegates_to = tuple(dict.fromkeys(s.agent_id for s in reached if s is not heir))


def needs_edges(team: Roster, seat: Seat) -> bool:
    """Whether it can hand work to a newcomer only once it has an edge to it."""
    return seat.delegates_to is not None or (team.structured and seat is not team.lead)


def require_unshared(
    tx: Tx, actor: Actor, agent: Agent, team_id: str | None, *, share: bool
) -> None:
    """What one team leaves in a folder the other can read, so a person must ask for that."""
    if others := neighbours(tx, agent, but_team=team_id):
        if not share:
            other, own = others[0], agent.profile.folder
            overlap = "" if other.folder == own else f", and that overlaps with {own}"
            raise WorkspaceShared(
                f"{other.member} already works in {other.folder} for the team {other.team_name}"
                f"{overlap}. A person can let both teams use it, with --share."
            )
        actor.require(Right.DECIDE, agent.space_id)


def require_tools(team: Roster, agent: Agent) -> None:
    """Refuse now what would otherwise fail each of its turns."""
    known = (*BUILT_IN_TOOLS, *team.charter.tool_servers)
    for tool in agent.profile.tools:
        if tool not in known:
            raise Invalid(
                f"The team {team.name} has no tool {quoted(tool)} for {agent.id}; "
                f"{suggestion(tool, known)}"
            )


def report(
    tx: Tx, team: Team, before: Roster, agent_id: str, reports_to: str | None
) -> tuple[str, ...] | None:
    """Let its supervisor hand it work, and give its own edges: none, unless the team is free."""
    boss = find_seat(before, reports_to) if reports_to else before.lead
    if needs_edges(before, boss):
        supervisor = editing.member_row(tx, team, boss.agent_id)
        supervisor.delegates_to = (*(boss.delegates_to or ()), agent_id)
    is_free = all(seat.delegates_to is None for seat in before.seats.values())
    return None if is_free and not reports_to else ()
