"""rota run."""

import sys
from argparse import Namespace
from collections.abc import Callable

from rota import Client, Run
from rota.cli import arguments
from rota.cli.arguments import Parser
from rota.cli.connection import leave_running
from rota.cli.exits import Exit
from rota.cli.following import follow, report
from rota.cli.here import existing_folder, this_machine
from rota.cli.ids import short
from rota.cli.inputs import read_attachments, read_json
from rota.cli.launching import apply_for_run, connect_for, note_applied, see_through
from rota.cli.output import note, say, say_json
from rota.cli.saving import check_folder, save_files
from rota.client import api_path
from rota.records import AppliedTeam
from rota_services.errors import Invalid


def run_options(parser: Parser) -> None:
    add = parser.add_argument
    add("team", metavar="TEAM", help="a team's name, a template, or a team file")
    add("goal", metavar="GOAL", nargs="?", help="what to do, in quotes; default: the team's goal")
    add(
        "--file",
        metavar="F",
        action="append",
        default=[],
        help="text, PDF, Word, Excel, CSV or an image to work on; repeatable",
    )
    add("--input", metavar="JSON", help="data for the team: JSON, a file of it, or - for stdin")
    add("--schema", metavar="JSON", help="a JSON Schema that the result must fit, given likewise")
    parser.add_labels("a label to find the run by; repeatable")
    add("--dir", metavar="D", help="the folder to work in, for members that have none")
    add("--budget", metavar="USD", type=arguments.dollars, help="most US dollars to spend")
    add("--tokens", metavar="N", type=arguments.count, help="most tokens to use")
    add(
        "--timeout",
        metavar="TIME",
        type=arguments.seconds,
        help="fail after this long: 90, 10m, 2h",
    )
    add("--on-wait", choices=("wait", "fail"), help="what to do when a person must decide")
    add_outcome_options(parser)


def add_outcome_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--out", metavar="D", help="save the files that it delivers and writes in this folder")
    add("--detach", action="store_true", help="print the run's id, and leave it running")
    parser.add_json("the run")


def run(args: Namespace) -> Exit:
    files = read_attachments(args.file)
    data = None if args.input is None else read_json("--input", args.input)
    schema = None if args.schema is None else read_json("--schema", args.schema)
    if args.schema is not None and not isinstance(schema, dict):
        raise Invalid('--schema takes a JSON object, such as {"type": "object"}.')
    check_outcome_options(args)
    folder = None if args.dir is None else existing_folder(args.dir)
    with connect_for(args.team, lacks_goal=not (args.goal or "").strip()) as (client, file):
        # The run takes the file along, so that a refusal leaves the team as it was.
        applied = apply_for_run(client, file, dry_run=True) if file else None

        def start() -> Run:
            return client.start(
                file.for_server() if file else args.team,
                args.goal,
                files,
                args.budget,
                args.tokens,
                args.timeout,
                args.on_wait,
                folder=folder,
                machine=folder and this_machine(),
                input=data,
                labels=dict(args.label),
                output_schema=schema,
            )

        return see_to_the_end(client, start, args, may_ask=args.on_wait != "fail", applied=applied)


def check_outcome_options(args: Namespace) -> None:
    if args.out is not None:
        if args.detach:
            raise Invalid("--out does not go with --detach. Afterwards, use: rota show RUN --out D")
        check_folder(args.out)


def see_to_the_end(
    client: Client,
    start: Callable[[], Run],
    args: Namespace,
    *,
    may_ask: bool = True,
    applied: AppliedTeam | None = None,
) -> Exit:
    def watch(started: Run) -> None:
        note(f"Run {short(started.id)} of {started.team_name}. Ctrl-C cancels it.")
        _note_team(client, started, applied)
        follow(client, started, may_ask=may_ask)

    started, interrupted = see_through(client, start, None if args.detach else watch)
    if args.detach and not interrupted:
        return _detach(client, started, applied, args.json)
    if any(each.kind == "chore" for each in client.runs(started.team_id, status="running")):
        leave_running()  # A stopped seat's worktree is tidied after its run has ended.
    status = report(client, started.id, as_json=args.json, saves=bool(args.out))
    saved = save_files(client, started.id, args.out) if args.out else Exit.OK
    return status if saved is Exit.OK else saved


def _note_team(client: Client, started: Run, applied: AppliedTeam | None) -> None:
    if applied:
        note_applied(client, applied)
    for warning in client.get_team(started.team_id).warnings:
        note(warning)


def _detach(client: Client, started: Run, applied: AppliedTeam | None, as_json: bool) -> Exit:
    leave_running()
    _note_team(client, started, applied)
    if as_json:
        say_json(client.request("GET", api_path("runs", started.id)))
    else:
        say(started.id)
    if sys.stderr.isatty():
        note(f"Follow it with: rota watch {short(started.id)}")
    return Exit.OK
