"""rota canvas."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from rota.cli.arguments import Parser
from rota.cli.connection import connect
from rota.cli.exits import Exit
from rota.cli.inputs import read_text
from rota.cli.output import note, one_line, say, say_json, say_table
from rota.client import api_path
from rota.records import ImportedTask, parse
from rota_services.errors import Invalid
from rota_services.phrases import counted
from rota_services.syntax_errors import explained
from rota_services.text import strict_json


def canvas_options(parser: Parser) -> None:
    add = parser.add_argument
    parser.usage = (
        "rota canvas export TEAM [-o FILE] [--status S] [--owner MEMBER]\n"
        "       rota canvas import TEAM FILE [--dry-run] [--json]"
    )
    add("action", choices=("export", "import"))
    add("team", metavar="TEAM", help="a team's name or id")
    add("file", metavar="FILE", nargs="?", help="the .canvas file to import")
    add("-o", "--output", metavar="FILE", help="export to this file, not to standard output")
    add("--status", metavar="S", help="export only the tasks that have this status")
    add("--owner", metavar="MEMBER", help="export only this member's tasks")
    add("--dry-run", action="store_true", help="only show what would be imported")
    parser.add_json("the imported tasks")


def canvas(args: Namespace) -> Exit:
    if args.action == "export":
        if args.file or args.dry_run:
            raise Invalid("To export to a file: rota canvas export TEAM -o FILE")
        _export(args)
    else:
        if not args.file or args.output or args.status or args.owner:
            raise Invalid("To import: rota canvas import TEAM FILE [--dry-run] [--json]")
        _import(args)
    return Exit.OK


def _export(args: Namespace) -> None:
    with connect() as client:
        document = client.export_canvas(args.team, args.status, args.owner)
    if not args.output:
        say_json(document)
        return
    text = json.dumps(document, indent="\t", ensure_ascii=False) + "\n"
    try:
        Path(args.output).write_text(text, "utf-8")
    except OSError as error:
        raise Invalid(f"Cannot write {args.output}: {error.strerror}.") from None
    note(f"Wrote {counted(len(document['nodes']), 'task')} to {args.output}.")


def _import(args: Namespace) -> None:
    document = _read(args.file)
    body = {"canvas": document, "dryRun": args.dry_run}
    with connect() as client:
        data = client.request("POST", api_path("teams", args.team, "canvas"), body)
    tasks = parse(data, list[ImportedTask])
    if args.json:
        say_json(data)
    elif tasks:
        numbers = {task.node_id: str(number) for number, task in enumerate(tasks, 1)}
        rows = (
            (
                numbers[t.node_id],
                one_line(", ".join(map(numbers.__getitem__, t.after_nodes)), 30),
                t.subject,
            )
            for t in tasks
        )
        say_table(("ROW", "AFTER", "TASK"), rows)
    verb = "Would import" if args.dry_run else "Imported"
    (note if args.json else say)(f"{verb} {counted(len(tasks), 'task')}.")
    if left_out := len(document.get("nodes") or ()) - len(tasks):
        note(f"Left out {counted(left_out, 'node')}: groups, files, links and blank cards.")


def _read(name: str) -> dict[str, Any]:
    text = read_text(name)
    try:
        document = strict_json(text)
    except RecursionError:
        raise Invalid(f"{name} is nested too deeply to be a JSON Canvas.") from None
    except ValueError as error:
        raise Invalid(f"{name} is not valid JSON: {explained(error, text)}.") from None
    if not isinstance(document, dict):
        raise Invalid(f"{name} is not a JSON Canvas, which is an object with `nodes` and `edges`.")
    return document
