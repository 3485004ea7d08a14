"""rota init, apply and schema."""

from argparse import Namespace
from pathlib import Path

from rota.cli import wording
from rota.cli.arguments import Parser
from rota.cli.connection import connect, is_remote, local_server, note_idle_triggers
from rota.cli.exits import Exit
from rota.cli.inputs import TeamFile
from rota.cli.output import note, say, say_json
from rota.client import given
from rota.records import AppliedTeam, parse
from rota_services.errors import Invalid

_DRY_RUN_VERBS = {"created": "Would create", "updated": "Would update"}


def init_options(parser: Parser) -> None:
    parser.add_argument(
        "file", metavar="FILE", nargs="?", default="team.yaml", help="default: team.yaml"
    )


def init(args: Namespace) -> Exit:
    from rota_services.teams.templates import starter

    try:
        with Path(args.file).open("x", encoding="utf-8") as file:
            file.write(starter())
    except FileExistsError:
        raise Invalid(f"{args.file} exists already. Name another file: rota init FILE") from None
    except OSError as error:
        raise Invalid(f"Cannot write {args.file}: {error.strerror}.") from None
    note(f'Wrote {args.file}. Edit it, then: rota run {args.file} "your goal"')
    return Exit.OK


def apply_options(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="a team file")
    parser.add_argument("--dry-run", action="store_true", help="only show what would change")
    parser.add_json("the team")


def apply(args: Namespace) -> Exit:
    file = TeamFile.read(args.file)
    if not (is_remote() or local_server()):
        file.parse()  # A mistake should not cost a download, or the start of a server.
    body = file.for_server() | given(dryRun=args.dry_run)
    with connect() as client:
        data = client.request("POST", "/api/teams/apply", body)
        if not args.dry_run:
            note_idle_triggers(client, data["id"])
    team = parse(data, AppliedTeam)
    for warning in team.warnings:
        note(warning)
    if args.json:
        say_json(data)
        return Exit.OK
    if team.action == "unchanged":
        say(f"Team {team.name} is unchanged.")
    else:
        verb = _DRY_RUN_VERBS[team.action] if args.dry_run else team.action.capitalize()
        say(f"{verb} team {team.name}.")
    for change in team.changes:
        say(f"  {change}")
    for made in team.new_secrets:
        say(wording.new_secret(made))
    return Exit.OK


def schema_options(parser: Parser) -> None:
    parser.add_json("it, as is done anyway,")


def schema(args: Namespace) -> Exit:
    from rota_services.teams.files import json_schema

    say_json(json_schema())
    return Exit.OK
