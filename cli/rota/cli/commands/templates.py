"""rota templates."""

from argparse import Namespace

from rota.cli.arguments import Parser
from rota.cli.connection import connect
from rota.cli.exits import Exit
from rota.cli.inputs import TeamFile
from rota.cli.output import note, say, say_json, say_table
from rota.client import api_path, given
from rota.records import Template, TemplateChange, parse
from rota_services.errors import Invalid

_ACTIONS = {
    "list": "",
    "show": "NAME",
    "add": "FILE...",
    "remove": "NAME",
    "use": "NAME TEAM [--goal GOAL]",
}
_TEAM_NEWS = {
    "updated": "The team {0} was updated to match.",
    "kept": "The team {0} was left as it is, and is what `rota run {0}` runs.",
}


def templates_options(parser: Parser) -> None:
    parser.add_actions(_ACTIONS)
    parser.epilog = "`add` takes team files or TOML files, and `use` makes a team."
    parser.add_argument("--goal", help="the goal of the team that `use` makes")
    parser.add_json("the answer")


def templates(args: Namespace) -> Exit:
    if args.goal and args.action != "use":
        raise Invalid(f"--goal does not go with `{args.action}`.")
    {"list": _list, "show": _show, "add": _add, "remove": _remove, "use": _use}[args.action](args)
    return Exit.OK


def _list(args: Namespace) -> None:
    with connect() as client:
        data = list(client.listing("/api/templates"))
    if args.json:
        say_json(data)
        return
    rows = (
        (
            t.name,
            "built in" if t.built_in else "yours",
            str(len(t.members)),
            str(t.task_count),
            t.description,
        )
        for t in parse(data, list[Template])
    )
    say_table(("NAME", "FROM", "MEMBERS", "TASKS", "DESCRIPTION"), rows)


def _show(args: Namespace) -> None:
    with connect() as client:
        data = client.request("GET", api_path("templates", args.words[0]))
    if args.json:
        say_json(data)
    else:
        say(data["source"].removesuffix("\n"))


def _add(args: Namespace) -> None:
    files = [TeamFile.read(name) for name in args.words]
    named: dict[str, TeamFile] = {}
    for file in files:  # A mistake in one file should not leave the others half added.
        name = file.parse().name
        if named.setdefault(name, file) != file:
            raise Invalid(f"{named[name].name} and {file.name} would both be named {name}.")
    changes = []
    with connect() as client:
        for file in named.values():
            body = {"source": file.source, "fileName": file.name}
            changes.append(client.request("POST", "/api/templates", body))
            if not args.json:
                _say_change(changes[-1])
    if args.json:
        say_json(changes)


def _remove(args: Namespace) -> None:
    with connect() as client:
        data = client.request("DELETE", api_path("templates", args.words[0]))
    (say_json if args.json else _say_change)(data)


def _use(args: Namespace) -> None:
    template, name = args.words
    with connect() as client:
        body = given(name=name, goal=args.goal)
        data = client.request("POST", api_path("templates", template, "teams"), body)
    if args.json:
        say_json(data)
    else:
        say(f"Created team {data['name']} from {template}.")


def _say_change(data: object) -> None:
    change = parse(data, TemplateChange)
    if change.action == "unchanged":
        say(f"Template {change.name} is unchanged.")
    else:
        say(f"{change.action.capitalize()} template {change.name}.")
    if change.team in _TEAM_NEWS:
        note(_TEAM_NEWS[change.team].format(change.name))
