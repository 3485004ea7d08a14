"""Changing one thing about a team: its settings, a member's duty, or its edges."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from rota_services.actors import Actor, Right
from rota_services.agents.apps import lock_app
from rota_services.db.schema.guests import Visibility
from rota_services.db.schema.organisation import Member, Team
from rota_services.db.tx import Tx
from rota_services.errors import Forbidden, NotFound
from rota_services.guests.scopes import is_at_home
from rota_services.outputs import usable_schema
from rota_services.teams import editing, membership, provisioning
from rota_services.teams.finding import find_team, lock_team
from rota_services.teams.roster import Roster, Seat
from rota_services.teams.spec import Cap
from rota_services.triggers.saving import check_team_goal


class TeamChanges(Struct, kw_only=True):
    """What is left unset stays as it is."""

    name: str | UnsetType = UNSET
    goal: str | UnsetType = UNSET
    structured: bool | UnsetType = UNSET
    escalation: Literal["user", "lead"] | UnsetType = UNSET
    memory: bool | UnsetType = UNSET
    lead: str | UnsetType = UNSET
    output_schema: dict[str, Any] | UnsetType | None = UNSET
    run_budget: Cap | UnsetType = UNSET


class Edge(Struct):
    giver: str
    taker: str
    sync: bool


def change_team(tx: Tx, actor: Actor, reference: str, changes: TeamChanges) -> Roster:
    """Another mode, or another lead of a structured team, brings back the default edges."""
    before, team = _locked(tx, actor, reference)
    if changes.name is not UNSET:
        team.name = editing.free_name(tx, team.space_id, changes.name, own=team.id, numbered=True)
        team.naming = None
    if changes.goal is not UNSET:
        check_team_goal(tx, before, changes.goal)
        team.charter = team.charter | {"goal": changes.goal.strip() or None}
    if changes.escalation is not UNSET:
        team.charter = team.charter | {"escalation": changes.escalation}
    if changes.memory is not UNSET:
        team.charter = team.charter | {"memory": changes.memory}
    if (schema := changes.output_schema) is not UNSET:
        team.charter = team.charter | {"output_schema": schema and usable_schema(schema)}
    if changes.run_budget is not UNSET:
        budget = team.charter.get("budget", {}) | changes.run_budget.model_dump(mode="json")
        team.charter = team.charter | {"budget": budget}
    if changes.structured is not UNSET:
        team.structured = changes.structured
    lead = before.lead if changes.lead is UNSET else member_of(before, changes.lead)
    if lead is not before.lead:
        membership.hand_over(tx, team, before, lead)
    if team.structured != before.structured or (team.structured and lead is not before.lead):
        for member in tx.find(Member, team_id=team.id):
            member.delegates_to, member.sync = None, {}
    return editing.save(tx, team)


def add_member(
    tx: Tx, actor: Actor, reference: str, agent_id: str, joining: membership.Joining
) -> tuple[Roster, Seat]:
    """The agent is looked for in the team's space, whichever the actor's own is."""
    seen = find_team(tx, actor, reference, Right.MANAGE)
    actor = actor.within(seen.space_id)
    after = membership.join_team(tx, actor, seen.id, lock_app(tx, actor, agent_id).id, joining)
    return after, after.seats[agent_id]


def add_new_member(tx: Tx, actor: Actor, reference: str, post: provisioning.Post) -> Roster:
    """With an agent that is made for it. It reports to the lead."""
    before, team = _locked(tx, actor, reference)
    member = provisioning.fill(tx, team, post)
    member.delegates_to = membership.report(tx, team, before, member.agent_id, None)
    return editing.save(tx, team)


def change_member(
    tx: Tx,
    actor: Actor,
    reference: str,
    member: str,
    *,
    role: str | None,
    duty: str | None,
    accepts_checks: bool | None,
) -> tuple[Roster, Seat]:
    """None leaves it as it is."""
    before, team = _locked(tx, actor, reference)
    seat = member_of(before, member)
    if not is_at_home(seat, actor):
        raise editing.anothers(seat.name)
    if actor.visit and actor.visit.scope.visibility is Visibility.READONLY:
        raise Forbidden("Forbidden")
    row = editing.member_row(tx, team, seat.agent_id)
    row.role, row.duty = seat.role if role is None else role, seat.duty if duty is None else duty
    if accepts_checks is not None:
        row.accepts_checks = accepts_checks
    after = editing.save(tx, team)
    return after, after.seats[seat.agent_id]


def remove_member(tx: Tx, actor: Actor, reference: str, member: str) -> Roster:
    """Unlike `leave_team`, it takes the lead too, and promotes another."""
    before, team = _locked(tx, actor, reference)
    seat = member_of(before, member)
    if seat is before.lead:
        membership.hand_over(tx, team, before, membership.successor(before))
    return membership.unseat(tx, team, before, seat)


def set_edges(tx: Tx, actor: Actor, reference: str, edges: list[Edge]) -> Roster:
    """Replaces them all. They do not bind a member of a free team that may reach anyone."""
    before, team = _locked(tx, actor, reference)
    drawn: dict[str, dict[str, bool]] = {agent_id: {} for agent_id in before.seats}
    for edge in edges:
        giver, taker = member_of(before, edge.giver), member_of(before, edge.taker)
        if giver is not taker:
            drawn[giver.agent_id][taker.agent_id] = edge.sync
    for member in tx.find(Member, team_id=team.id):
        member.sync = drawn[member.agent_id]
        if team.structured or member.delegates_to is not None:
            member.delegates_to = tuple(member.sync)
    return editing.save(tx, team)


def member_of(team: Roster, member: str) -> Seat:
    """`find_seat`, in the words that clients of the Teams API expect."""
    if seat := team.named(member):
        return seat
    raise NotFound(f"Member not found: {member}")


def _locked(tx: Tx, actor: Actor, reference: str) -> tuple[Roster, Team]:
    before = lock_team(tx, actor, reference, Right.MANAGE)
    before.require_active()
    return before, tx.get(Team, before.id)
