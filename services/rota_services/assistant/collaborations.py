"""Temporary teams, which the assistant starts for a conversation and a person may keep."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from rota_services import receipts
from rota_services.actors import SYSTEM, WORKING, Actor, Right
from rota_services.agents.apps import DEFAULT_TOOLS
from rota_services.assistant import TOOL_SOURCE
from rota_services.db.schema.organisation import Profile, Team
from rota_services.db.schema.work import Run
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.errors import Conflict
from rota_services.manager.tool import Arguments, Change, ManagerTool
from rota_services.runs.starting import Order, start_for
from rota_services.teams import editing, hidden, lifecycle, provisioning
from rota_services.teams.finding import lock_team
from rota_services.teams.proposals import ProposedRole
from rota_services.teams.roster import Roster, coordinator_id, roster

_RIGHTS = WORKING | {Right.MANAGE}
_COORDINATOR = "coordinator"


class Collaboration(Struct):
    team: Roster
    run: Run

    @property
    def active(self) -> bool:
        """Until its conversation has been told how it ended."""
        return self.run.reports_to is not None


class Start(Arguments):
    name: Annotated[str, Meta(min_length=1, max_length=editing.LONGEST_NAME)]
    goal: Annotated[
        str,
        Meta(min_length=1, max_length=100_000, description="Complete: it sees none of this talk."),
    ]
    members: Annotated[
        list[ProposedRole], Meta(min_length=1, max_length=provisioning.MOST_PROPOSED)
    ]


def collab_start(tx: Tx, actor: Actor, args: Start) -> Change:
    """Start a temporary team on a goal. It returns at once, and the team's result reaches you
    later as a message. A conversation has one at a time."""
    asking = tx.get(Run, actor.id.removeprefix("run:"))
    if asking.started_by == SYSTEM.name:  # Or each result could start the next, for ever.
        raise Conflict("Only a person's message can start a collaboration. Ask them first.")
    if earlier := latest(tx, asking.thread_id):
        _make_way(tx, actor, earlier)

    team = provisioning.begin_team(tx, asking.space_id, args.name, args.goal)
    team.conversation_id, team.temporary = asking.thread_id, True
    team.lead_id = coordinator_id(asking.thread_id)
    # It serves each of the conversation's collaborations in turn, so it is not this team's own.
    profile = Profile(tools=DEFAULT_TOOLS)
    agent = editing.put_agent(
        tx, team.space_id, team.lead_id, _COORDINATOR, profile, made_for=asking.team_id
    )
    editing.put_member(tx, team, agent, lent=True, role="Coordinator")
    for role in args.members:
        provisioning.fill(tx, team, role.post())
    order = Order(goal=args.goal, reports_to=asking.thread_id)
    run = start_for(tx, actor, editing.save(tx, team), order)
    team.collaboration_run_id = run.id
    return Change(f"Started the collaboration {team.name}. Its result will come as a message.")


TOOL = ManagerTool.of(collab_start)


def make_call(tx: Tx, run_id: str, name: str, arguments: dict[str, Any], call_id: str) -> str:
    """Gives what the model is told. The team, its run and the receipt commit together."""
    asking = hidden.run_with(tx, run_id, TOOL_SOURCE)
    actor, args = Actor.of_space(f"run:{run_id}", _RIGHTS, asking.space_id), TOOL.parse(arguments)

    def start(tx: Tx) -> bytes:
        hidden.calling_turn(tx, asking, name, arguments)  # Its lock lets one call in at a time.
        assert isinstance(args, Start)
        return msgspec.json.encode(tx.perform(collab_start, actor, args).summary)

    return msgspec.json.decode(receipts.once(tx, actor, call_id, name, start), type=str)


def latest(tx: Tx, conversation_id: str) -> Collaboration | None:
    teams = tx.read(matching(Team, ("conversation_id",), ()), conversation_id=conversation_id)
    team = max(teams, key=lambda team: team.created_at, default=None)
    run = tx.peek(Run, team.collaboration_run_id or "") if team else None
    return Collaboration(roster(tx, run.team_id), run) if run else None


def keep(tx: Tx, actor: Actor, reference: str, name: str | None) -> Roster:
    """A team that is not temporary stays as it is."""
    before = lock_team(tx, actor, reference, Right.MANAGE)
    before.require_active()
    if not before.temporary:
        return before
    team = tx.get(Team, before.id)
    team.temporary = False
    if name is not None:
        team.name = editing.free_name(tx, team.space_id, name, own=team.id, numbered=True)
    if not tx.get(Run, team.collaboration_run_id or "").reports_to:
        relieve_coordinator(tx, team, before)
    return editing.save(tx, team)


def relieve_coordinator(tx: Tx, team: Team, before: Roster) -> None:
    """Once a collaboration is both kept and over, it gets a lead of its own."""
    if seat := before.coordinator:
        editing.drop_member(tx, team, seat.agent_id)
        if seat is before.lead:
            provisioning.provide_lead(tx, team)


def _make_way(tx: Tx, actor: Actor, earlier: Collaboration) -> None:
    if earlier.active:
        raise Conflict(
            f"The collaboration {earlier.team.name} is still going. Wait for its result."
        )
    if earlier.run.started_by == actor.name:
        raise Conflict("This message has had its collaboration. Ask the person before another.")
    if lock_team(tx, actor, earlier.team.id, Right.MANAGE).temporary:
        lifecycle.dissolve_team(tx, actor, earlier.team.id)
