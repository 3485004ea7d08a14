"""What must hold between the parts of a team file, once each is valid by itself."""

import graphlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rota_services.notices.spec import check_notify
from rota_services.phrases import MOST_LISTED, quoted, suggestion
from rota_services.teams.cli_spec import NOT_WITH_CLI, cli_mistakes
from rota_services.teams.mistakes import FieldMistake, Location
from rota_services.teams.spec_parts import RESERVED_NAMES
from rota_services.teams.stage_spec import respell_stages, stage_mistakes
from rota_services.teams.tool_servers import BUILT_IN_TOOLS, ToolServer, check_server
from rota_services.triggers.spec import check_triggers

if TYPE_CHECKING:
    from rota_services.teams.spec import MemberSpec, TaskSpec, TeamSpec


def cross_check(team: "TeamSpec") -> None:
    """Also respells each reference as the member or task that it means is spelled."""
    members = _Names("members", "name", (member.name for member in team.members))
    _check_members(team.members, members)
    _check_plan(team.tasks, members)
    _check_tools(team.tool_servers, team.members)
    _check_approvals(team.members)
    respell_stages(team)
    for location, message in stage_mistakes(team):
        raise FieldMistake(location, message)
    _Names("triggers", "name", (trigger.name for trigger in team.triggers))
    check_triggers(team.triggers, team.goal)
    check_notify(team.notify)


class _Names:
    """The names of members, tasks or tool servers: unique, and found, in any letter case."""

    def __init__(self, section: str, field: str, names: Iterable[str]) -> None:
        self._section = section
        self._spellings: dict[str, str] = {}
        for index, name in enumerate(names):
            if first := self._spellings.get(name.lower()):
                why = "" if first == name else f" ({quoted(name)} differs only in letter case)"
                raise FieldMistake(
                    (section, index, field),
                    f"two {section} have the {field} {quoted(first)}{why}; rename one",
                )
            self._spellings[name.lower()] = name

    def find(self, name: str, location: Location) -> str:
        if found := self._spellings.get(name.lower()):
            return found
        advice = suggestion(name, self._spellings.values())
        if location[2] != "owner" and name.lower() in ("none", "nobody", "no", "false"):
            advice = "for none, write []"
        elif location[2] == "delegates_to" and name.lower() in ("all", "everyone", "any", "true"):
            advice = "for any teammate, leave delegates_to out"
        raise FieldMistake(
            location,
            f"{location[2]} names {quoted(name)}, not one of the {self._section}; {advice}",
        )

    def find_all(self, names: list[str], location: Location) -> list[str]:
        found = (self.find(name, (*location, index)) for index, name in enumerate(names))
        return list(dict.fromkeys(found))


def _check_members(members: list["MemberSpec"], names: _Names) -> None:
    lead = None
    for index, member in enumerate(members):
        if member.name.lower() in RESERVED_NAMES:
            raise FieldMistake(
                ("members", index, "name"),
                f"the name {quoted(member.name)} is reserved; choose another for this member",
            )
        if member.lead:
            if lead:
                raise FieldMistake(
                    ("members", index, "lead"),
                    f"both {lead} and {member.name} are set to lead; keep `lead: true` on one",
                )
            lead = member.name
        _check_cli(member, ("members", index))
        if member.delegates_to:
            location = ("members", index, "delegates_to")
            member.delegates_to = names.find_all(member.delegates_to, location)


def _check_cli(member: "MemberSpec", location: Location) -> None:
    if member.cli is None:
        return
    for key in NOT_WITH_CLI:
        if getattr(member, key) not in (None, []):
            advice = "name its model under `cli`" if key == "model" else "remove it"
            raise FieldMistake((*location, key), f"{key} does not go with cli; {advice}")
    for where, message in cli_mistakes(member.cli):
        raise FieldMistake((*location, "cli", *where), message)


def _check_tools(servers: dict[str, ToolServer], members: list["MemberSpec"]) -> None:
    for name, server in servers.items():
        check_server(name, server)
    _Names("tool_servers", "name", servers)
    names = _Names("built-in tools or `tool_servers`", "name", (*BUILT_IN_TOOLS, *servers))
    for index, member in enumerate(members):
        member.tools = names.find_all(member.tools, ("members", index, "tools"))


def _check_approvals(members: list["MemberSpec"]) -> None:
    for index, member in enumerate(members):
        for name in member.approve:
            if not any(name == tool or name.startswith(f"{tool}_") for tool in member.tools):
                advice = suggestion(name, member.tools) if member.tools else "it has none"
                raise FieldMistake(
                    ("members", index, "approve"),
                    f"approve names {quoted(name)}, not one of this member's tools; {advice}",
                )


def _check_plan(tasks: list["TaskSpec"], members: _Names) -> None:
    keys = _Names("tasks", "key", (task.key for task in tasks))
    for index, task in enumerate(tasks):
        task.owner = members.find(task.owner, ("tasks", index, "owner"))
        task.after = keys.find_all(task.after, ("tasks", index, "after"))
        if task.key in task.after:
            raise FieldMistake(
                ("tasks", index, "after"),
                f"the task {quoted(task.key)} waits for itself; remove it from its own `after`",
            )
    try:
        graphlib.TopologicalSorter({task.key: task.after for task in tasks}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        first = [task.key for task in tasks].index(cycle[0])
        if len(cycle) > MOST_LISTED:
            cycle[MOST_LISTED - 2 : -1] = ["..."]
        raise FieldMistake(
            ("tasks", first, "after"),
            f"tasks wait for each other in a cycle ({' after '.join(cycle)}); remove one link",
        ) from None
