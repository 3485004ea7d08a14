"""The Manager's tools that make and change teams. Each edit is applied as a team file is."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType

from rota_services.actors import Actor, Right
from rota_services.agents.names import fits_a_team_file
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.manager import bounds
from rota_services.manager.reading import as_keys
from rota_services.manager.tool import Arguments, Change, Destroying, OfTeam, Reference, Text
from rota_services.phrases import quoted
from rota_services.spaces import find_space
from rota_services.teams import editing, lifecycle, membership
from rota_services.teams.applying import apply_team
from rota_services.teams.changes import spec_of
from rota_services.teams.files import parse_team
from rota_services.teams.finding import find_seat, find_team, lock_team
from rota_services.teams.roster import Roster
from rota_services.teams.spec import TeamSpec
from rota_services.teams.templates import find_template

_FILE = "team file"
_Model = Annotated[str, Meta(description="As provider:name. Empty: the default.")]


class NewTeam(Arguments):
    file: Annotated[str, Meta(description="A team file's text.")] | UnsetType = UNSET
    template: Reference | UnsetType = UNSET
    name: Annotated[str, Meta(description="With template: the team's name.")] | UnsetType = UNSET


class Replacement(Destroying):
    revision: Annotated[int, Meta(description="As show_team gave it.")]
    file: str


class TeamChanges(OfTeam):
    description: Text | UnsetType = UNSET
    goal: Text | UnsetType = UNSET
    protocol: Text | UnsetType = UNSET
    model: _Model | UnsetType = UNSET
    lead: Reference | UnsetType = UNSET


class Renaming(OfTeam):
    name: str


class MemberKeys(OfTeam):
    name: Reference
    role: Text | UnsetType = UNSET
    instructions: Text | UnsetType = UNSET
    model: _Model | UnsetType = UNSET
    tools: Annotated[list[str], Meta(description="All that it is to have.")] | UnsetType = UNSET
    delegates_to: list[str] | UnsetType = UNSET


class Seating(OfTeam):
    agent: Reference
    role: Text = ""


class Removal(Destroying):
    name: Reference


class Deletion(Destroying):
    team_id: Reference


def create_team(tx: Tx, actor: Actor, args: NewTeam) -> Change:
    """Make a team, from either a team file or a template. It does not start work."""
    if args.file and not (args.template or args.name):
        spec = parse_team(args.file, _FILE)
    elif args.template and not args.file:
        spec = find_template(tx, actor, args.template).team(args.name or None)
    else:
        raise Invalid("Give either `file`, or `template` and `name`.")
    spec.name = editing.free_name(tx, find_space(tx, actor, None).id, spec.name)
    bounds.require_within_bounds(None, spec)
    applied = apply_team(tx, actor, spec, template_name=args.template or None)
    if applied.action != "created":  # Such as a name that is another team's id.
        raise Conflict(f"Another team is already known as {spec.name!r}.")
    return Change(f"Created the team {spec.name}.", applied.changes)


def replace_team(tx: Tx, actor: Actor, args: Replacement) -> Change:
    """Overwrite a team with a whole team file: whatever the file leaves out is removed. Use it to
    change a plan or to lower a budget. It waits for the person's approval."""
    team = _locked(tx, actor, args.team)
    if team.revision != args.revision:
        raise Conflict(f"{team.name} has changed since that revision. Read it again.")
    spec = parse_team(args.file, _FILE)
    if spec.name != team.name:
        raise Invalid(f"The file must keep the name {team.name!r}. To change it, use rename_team.")
    return _apply(tx, actor, team, spec, f"Replaced the team {team.name}.")


def update_team(tx: Tx, actor: Actor, args: TeamChanges) -> Change:
    """Change the given settings of a team. `model` is for the members that name none."""
    team = _locked(tx, actor, args.team)

    def edit(keys: dict[str, Any]) -> None:
        keys.update(_given(args, but=("team", "lead")))
        if args.lead:
            lead = _written(keys, team, args.lead)
            for member in keys["members"]:
                member["lead"] = member is lead

    return _edit(tx, actor, team, edit, f"Changed the team {team.name}.")


def rename_team(tx: Tx, actor: Actor, args: Renaming) -> Change:
    """Give a team another name."""
    old = find_team(tx, actor, args.team)
    new = lifecycle.rename_team(tx, actor, old.id, args.name)
    return Change(f"Renamed the team {old.name} to {new.name}.")


def add_member(tx: Tx, actor: Actor, args: MemberKeys) -> Change:
    """Add a new member to a team. Its lead can then hand it work."""
    team = _locked(tx, actor, args.team)
    if team.named(args.name):
        raise Conflict(f"The team already has a member named {args.name}.")

    def edit(keys: dict[str, Any]) -> None:
        if membership.needs_edges(team, team.lead):
            _written(keys, team, team.lead.name).setdefault("delegates_to", []).append(args.name)
        keys["members"].append(_given(args, but=("team",)))

    return _edit(tx, actor, team, edit, f"Added {args.name} to the team {team.name}.")


def update_member(tx: Tx, actor: Actor, args: MemberKeys) -> Change:
    """Change the given settings of a member. Each replaces what it had."""
    team = _locked(tx, actor, args.team)

    def edit(keys: dict[str, Any]) -> None:
        _written(keys, team, args.name).update(_given(args, but=("team", "name")))

    return _edit(tx, actor, team, edit, f"Changed {args.name} in the team {team.name}.")


def seat_agent(tx: Tx, actor: Actor, args: Seating) -> Change:
    """Have one of the existing agents join a team."""
    team = membership.join_team(
        tx, actor, args.team, args.agent, membership.Joining(role=args.role)
    )
    bounds.require_model_kept_on_joining(team, team.seats[args.agent])
    folder = team.seats[args.agent].profile.folder
    details = [f"It works in {folder}."] if folder else []
    return Change(f"Seated the agent {args.agent} in the team {team.name}.", details)


def remove_member(tx: Tx, actor: Actor, args: Removal) -> Change:
    """Take a member or an agent out of a team. It waits for the person's approval."""
    team = membership.leave_team(tx, actor, args.team, args.name)
    return Change(f"Removed {args.name} from the team {team.name}.")


def disband_team(tx: Tx, actor: Actor, args: Destroying) -> Change:
    """Stop a team's work for good, and keep its history. It waits for the person's approval."""
    team = lifecycle.disband_team(tx, actor, args.team)
    return Change(f"Disbanded the team {team.name}.", [f"Its id is {team.id}."])


def delete_team(tx: Tx, actor: Actor, args: Deletion) -> Change:
    """Erase a disbanded team with all its runs and files. Give both its name and its id. It waits
    for the person's approval."""
    team = find_team(tx, actor, args.team_id)
    if team.name != args.team:  # The name is what the person has read.
        raise Invalid(f"That id is the team {team.name}'s.")
    lifecycle.delete_team(tx, actor, team.id)
    return Change(f"Deleted the team {team.name}.")


def _locked(tx: Tx, actor: Actor, reference: str) -> Roster:
    team = lock_team(tx, actor, reference, Right.MANAGE)
    team.require_active()
    for seat in team.seats.values():
        if seat.is_written and not fits_a_team_file(seat.name):
            raise Invalid(
                f"The Manager cannot edit the team {team.name}: it edits a team as a team file, "
                f"where a member cannot be named {quoted(seat.name)}. A person can change the "
                "team through the Teams API. Nothing was changed."
            )
    return team


def _edit(
    tx: Tx, actor: Actor, team: Roster, edit: Callable[[dict[str, Any]], None], summary: str
) -> Change:
    keys = as_keys(spec_of(tx, team))
    edit(keys)
    return _apply(tx, actor, team, parse_team(json.dumps(keys), _FILE), summary)


def _apply(tx: Tx, actor: Actor, team: Roster, spec: TeamSpec, summary: str) -> Change:
    bounds.require_within_bounds(spec_of(tx, team), spec)
    bounds.require_models_kept(team, spec.model)
    applied = apply_team(tx, actor, spec)
    if applied.team.id != team.id:
        raise Conflict(f"{team.name!r} is also another team's id. Rename the team first.")
    if not applied.changes:
        raise Invalid("The team is already like that. Nothing was changed.")
    return Change(summary, applied.changes)


def _written(keys: dict[str, Any], team: Roster, name: str) -> dict[str, Any]:
    seat = find_seat(team, name)
    if not seat.is_written:
        how = "A guest brought" if seat.profile.guest else "The team itself took on"
        raise Invalid(f"{how} {seat.name}, so it can only be removed.")
    members: list[dict[str, Any]] = keys["members"]
    return next(member for member in members if member["name"] == seat.name)


def _given(args: Arguments, *, but: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in msgspec.to_builtins(args).items() if key not in but}


TOOLS = (
    *(create_team, update_team, rename_team, replace_team, disband_team, delete_team),
    *(add_member, update_member, seat_agent, remove_member),
)
