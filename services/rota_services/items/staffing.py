"""`pause`, `resume`, `set`, `member` and `init`: a person's changes to a team."""

from importlib.resources import files
from typing import Annotated, Any, Literal

from msgspec import Meta, json

from rota_services.actors import Actor, Right
from rota_services.agents.queries import active_teams, lock_agent
from rota_services.contacts import activation
from rota_services.db.schema.organisation import Team
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.items import finding, presets, state
from rota_services.items.overview import roster_row
from rota_services.items.roster_rows import member_row
from rota_services.items.verb import Arguments, OfTeam, Word, verb
from rota_services.phrases import quoted
from rota_services.spaces import find_space
from rota_services.teams import applying, editing, membership
from rota_services.teams.changes import stored_spec
from rota_services.teams.files import parse_team
from rota_services.teams.finding import find_seat
from rota_services.teams.roster import Roster, Seat

_SETTERS = {
    "provider": presets.with_provider,
    "model": presets.with_model,
    "effort": presets.with_effort,
}
_EXAMPLE = "example_team.yaml"
_Path = Annotated[str, Meta(min_length=1, max_length=4000)]


class Pausing(OfTeam, kw_only=True):
    member: Word | None = None


class OfMember(OfTeam, kw_only=True):
    member: Word


class Setting(OfMember, kw_only=True):
    key: Literal["provider", "model", "effort"]
    value: Word


class Adding(OfTeam, kw_only=True):
    agent: Word
    share: bool = False


class Seeding(Arguments, kw_only=True):
    team: Word = "example"
    harness: Literal["claude", "codex"] = "claude"  # The caller's coding CLI,
    conversation: Word | None = None  # and its conversation.
    repo: _Path | None = None
    workspaces: _Path | None = None
    machine: Word | None = None


@verb("pause")
def pause(tx: Tx, actor: Actor, arguments: Pausing) -> dict[str, Any]:
    """Stop new dispatches of a team, or of one member. Live seats go on."""
    return _set_paused(tx, actor, arguments, paused=True)


@verb("resume")
def resume(tx: Tx, actor: Actor, arguments: Pausing) -> dict[str, Any]:
    """Undo `pause`."""
    return _set_paused(tx, actor, arguments, paused=False)


@verb("set")
def set_member(tx: Tx, actor: Actor, arguments: Setting) -> dict[str, Any]:
    """Change a member's provider, model or effort, from its next dispatch."""
    seen = finding.team_for(tx, actor, arguments.team, Right.MANAGE)
    actor.require(Right.DECIDE, seen.space_id)  # Which only people have.
    agent_id = _own_agent(tx, actor, seen, find_seat(seen, arguments.member))
    before = finding.lock_in(tx, seen, seen.main_thread_id)
    seat = find_seat(before, agent_id)
    wanted = _SETTERS[arguments.key](before, seat, arguments.value)
    if not seat.private and wanted.profile != seat.profile and arguments.key != "effort":
        actor.require_operator()  # A shared agent's keys are in no team file to compare.
    team = tx.get(Team, before.id)
    editing.put_agent(tx, team.space_id, agent_id, seat.name, wanted.profile)
    editing.member_row(tx, team, agent_id).about = wanted.about
    after = editing.save(tx, team)
    applying.check_host_access(actor, stored_spec(before, []), stored_spec(after, []))
    return member_row(after, after.seats[agent_id])


@verb("member-add")
def add_member(tx: Tx, actor: Actor, arguments: Adding) -> dict[str, Any]:
    """Seat one of the space's agents."""
    team = finding.team_for(tx, actor, arguments.team, Right.MANAGE)
    name = arguments.agent.lower().removeprefix(f"{team.name.lower()}-")
    joining = membership.Joining(name=name, role="Member", share=arguments.share)
    team = membership.join_team(tx, actor, team.id, arguments.agent, joining)
    return member_row(team, find_seat(team, name))


@verb("member-remove")
def remove_member(tx: Tx, actor: Actor, arguments: OfMember) -> dict[str, Any]:
    """Take a member off the team. Its posts, runs and branches stay."""
    team = finding.team_for(tx, actor, arguments.team, Right.MANAGE)
    return roster_row(membership.leave_team(tx, actor, team.id, arguments.member))


@verb("init")
def init(tx: Tx, actor: Actor, arguments: Seeding) -> dict[str, Any]:
    """Make the example team, and offer its lead's seat to the caller's conversation."""
    if not state.PLAIN_NAME.fullmatch(name := arguments.team):
        raise Invalid(
            f"A team's id must match {state.PLAIN_NAME.pattern}; {quoted(name)} does not."
        )
    editing.free_name(tx, find_space(tx, actor, None, Right.MANAGE).id, name)
    source = files(__package__).joinpath(_EXAMPLE).read_text("utf-8")
    keys = {"name": name, "repo": arguments.repo, "workspaces": arguments.workspaces}
    keys["workspaces_machine"] = arguments.workspaces and arguments.machine
    lines = (f"{key}: {json.encode(value).decode()}" for key, value in keys.items() if value)
    spec = parse_team(source.replace("HARNESS", arguments.harness) + "\n".join(lines), "init")
    team = applying.apply_team(tx, actor, spec).team
    return roster_row(team) | (activation.offer(tx, actor, team, arguments.conversation) or {})


def _set_paused(tx: Tx, actor: Actor, arguments: Pausing, *, paused: bool) -> dict[str, Any]:
    seen = finding.team_for(tx, actor, arguments.team, Right.DECIDE)
    before = finding.lock_in(tx, seen, seen.main_thread_id)
    team = tx.get(Team, before.id)
    if arguments.member:
        seat = find_seat(before, arguments.member)
        editing.member_row(tx, team, seat.agent_id).paused = paused
    else:
        team.paused = paused
    return roster_row(editing.save(tx, team))


def _own_agent(tx: Tx, actor: Actor, team: Roster, seat: Seat) -> str:
    """Refuses a change that would reach beyond this one member."""
    if seat.added_by:
        raise Conflict(f"{seat.name} runs as the member that took it on does. Set that one.")
    if not seat.private:
        agent = lock_agent(tx, actor.within(team.space_id), seat.agent_id, Right.MANAGE)
        for other in active_teams(tx, agent):
            if other.team_id != team.id:
                raise Conflict(
                    f"{seat.name} is the agent {agent.id}, which also works for {other.team_name}. "
                    "Change it for both with `rota agents set`."
                )
    return seat.agent_id
