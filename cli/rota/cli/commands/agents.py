"""rota agents."""

import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from rota import RotaError
from rota.agents import Agent, Settings
from rota.cli.arguments import Parser
from rota.cli.connection import connect
from rota.cli.exits import Exit
from rota.cli.here import existing_folder, this_machine
from rota.cli.inputs import read_text
from rota.cli.output import note, one_line, say, say_records, say_table
from rota_services.errors import Invalid, Refusal

_SETTINGS = ("model", "instructions", "instructions_file", "tools", "skill")


def agents_options(parser: Parser) -> None:
    parser.add_actions({name: action.usage for name, action in _ACTIONS.items()})
    parser.add_json("the answer")
    add = parser.add_argument_group("settings, for add and set").add_argument
    add("--model", help="the folder's default, as provider:name; `default` for the team's")
    add("--instructions", metavar="TEXT", help="how it should work, in every team")
    add("--instructions-file", metavar="FILE", help="the same, from a file")
    add("--tools", metavar="A,B", help="all that it is to have, or `none`; at first: files,shell")
    add("--skill", metavar="PATH", action="append", help="repeatable; or `none`")
    add = parser.add_argument_group("add").add_argument
    add("--id", help="default: the directory's name")
    add("--machine", help="the machine that has DIR, if not this one")
    add = parser.add_argument_group("join and import").add_argument
    add("--name", help="its name in the team; default: its id")
    add("--role", help="what it is for; its teammates see this")
    add("--reports-to", metavar="MEMBER", help="who hands it work; default: the lead")
    add("--new", action="store_true", help="make the team, with this agent as its lead")
    add("--share", action="store_true", help="allow a folder that another team already uses")
    add("--confirm", action="store_true", help="import; without it, only preview")
    add("--fingerprint", metavar="HASH", help="import only what had this fingerprint in a preview")


def agents(args: Namespace) -> Exit:
    action = _ACTIONS[args.action]
    used = {name for name, value in vars(args).items() if value not in (None, False)}
    if stray := used - {"action", "words", "json", "space", *action.options}:
        raise Invalid(f"--{min(stray).replace('_', '-')} does not go with `{args.action}`.")
    action.perform(args, *args.words)
    return Exit.OK


def _list(args: Namespace) -> None:
    with connect() as client:
        found = client.agents.all()
    if args.json:
        say_records(found)
    elif found:
        rows = ((a.id, a.model or "-", _teams(a) or "-", _place(a) or "-") for a in found)
        say_table(("ID", "MODEL", "TEAMS", "FOLDER"), rows)
    else:
        note("There are no agents yet. Make a directory one with: rota agents add DIR")


def _show(args: Namespace, id: str) -> None:
    with connect() as client:
        agent = client.agents.get(id)
    facts = {
        "Agent": agent.id if agent.name == agent.id else f"{agent.id} ({agent.name})",
        "Folder": _place(agent),
        "Model": agent.model or "each team's",
        "Tools": ", ".join(agent.tools),
        "Skills": ", ".join(agent.skills),
        "Teams": _teams(agent),
    }
    lines = [f"{label + ':':<8}{one_line(text) or 'none'}" for label, text in facts.items()]
    _report(args, agent, "\n".join((*lines, "", agent.instructions)).rstrip())


def _add(args: Namespace, directory: str) -> None:
    machine = args.machine or this_machine()
    is_here = machine == this_machine()
    folder, settings = existing_folder(directory) if is_here else directory, _settings(args)
    with connect() as client:
        agent = client.agents.add(folder, machine=machine, id=args.id, **settings)
    _report(args, agent, f"Added the agent {agent.id}, in {_place(agent)}.")
    if not args.json:
        note(f"Give it a team of its own with: rota agents join {agent.id} TEAM --new")


def _set(args: Namespace, id: str) -> None:
    if not (settings := _settings(args)):
        raise Invalid("Say what to set: --model, --instructions, --tools or --skill.")
    with connect() as client:
        agent = client.agents.set(id, **settings)
    _report(args, agent, f"Set the {', '.join(settings)} of {agent.id}.")


def _remove(args: Namespace, id: str) -> None:
    with connect() as client:
        agent = client.agents.remove(id)
    kept = f" {agent.folder} is untouched." if agent.folder else ""
    _report(args, agent, f"Removed the agent {agent.id}.{kept}")


def _join(args: Namespace, id: str, reference: str) -> None:
    with connect() as client:
        team = client.agents.join(
            id,
            reference,
            name=args.name,
            role=args.role,
            reports_to=args.reports_to,
            share=args.share,
            new_team=args.new,
        )
    _report(args, team, f"{id} {'leads the new' if args.new else 'joined the'} team {team.name}.")


def _leave(args: Namespace, id: str, reference: str) -> None:
    with connect() as client:
        team = client.agents.leave(id, reference)
    _report(args, team, f"{id} left the team {team.name}.")


def _import(args: Namespace, root: str) -> None:
    if not args.confirm and (args.share or args.fingerprint is not None):
        raise Invalid("--share and --fingerprint go with --confirm.")
    try:
        _preview_or_import(args, root)
    except (Refusal, RotaError) as error:  # Any failure exits 1, with a code for scripts.
        raise Refusal(f"{error.code}: {error}") from None


def _preview_or_import(args: Namespace, root: str) -> None:
    from rota_services.agents import legacy

    preview = legacy.preview(root)
    if args.fingerprint is not None:
        preview.fingerprint = args.fingerprint.strip()  # The server checks it against the rest.
    if not args.confirm:
        say_records(preview)
        confirm = f"To import exactly this, add: --confirm --fingerprint {preview.fingerprint}"
        note(f"Nothing was imported. {'Fix the errors first.' if preview.errors else confirm}")
        return
    with connect() as client:
        team = client.agents.import_team(
            msgspec.to_builtins(preview), machine=this_machine(), share=args.share
        )
    say_records(team)
    if team.action == "unchanged":
        note(f"It had been imported before. The team {team.name} was left as it is.")


def _settings(args: Namespace) -> Settings:
    settings: Settings = {}
    if args.model is not None:
        settings["model"] = None if args.model == "default" else args.model
    if args.instructions is not None and args.instructions_file is not None:
        raise Invalid("Give --instructions or --instructions-file, not both.")
    if args.instructions is not None:
        settings["instructions"] = args.instructions
    if args.instructions_file is not None:
        settings["instructions"] = read_text(args.instructions_file)
    if args.tools is not None:
        settings["tools"] = [] if args.tools == "none" else args.tools.replace(",", " ").split()
    if args.skill:
        settings["skills"] = [] if args.skill == ["none"] else [_skill(p) for p in args.skill]
    return settings


def _skill(path: str) -> str:
    """A full path may be another machine's."""
    if path and os.path.exists(path):  # noqa: PTH110 (unlike Path's, it allows a closed parent)
        return str(Path(path).resolve())
    if not Path(path).is_absolute():
        raise Invalid(f"There is no skill at {path!r}. Give a SKILL.md, or its folder.")
    return path


def _report(args: Namespace, record: object, text: str) -> None:
    if args.json:
        say_records(record)
    else:
        say(text)


def _place(agent: Agent) -> str:
    return " on ".join(filter(None, (agent.folder, agent.machine)))


def _teams(agent: Agent) -> str:
    return ", ".join(seat.team_name for seat in agent.teams)


class _Action(NamedTuple):
    perform: Callable[..., None]
    usage: str
    options: tuple[str, ...] = ()


_ACTIONS = {
    "list": _Action(_list, ""),
    "show": _Action(_show, "ID"),
    "add": _Action(_add, "DIR [--id ID] [settings]", ("id", "machine", *_SETTINGS)),
    "set": _Action(_set, "ID [settings]", _SETTINGS),
    "remove": _Action(_remove, "ID"),
    "join": _Action(
        _join, "ID TEAM [--new] [--share]", ("name", "role", "reports_to", "new", "share")
    ),
    "leave": _Action(_leave, "ID TEAM"),
    "import": _Action(
        _import,
        "ROOT [--confirm [--fingerprint HASH] [--share]]",
        ("confirm", "fingerprint", "share"),
    ),
}
