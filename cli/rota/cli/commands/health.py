"""rota nodes and doctor."""

from argparse import Namespace
from typing import TYPE_CHECKING

from rota import Client, RotaError
from rota.cli import wording
from rota.cli.arguments import Parser
from rota.cli.connection import is_remote
from rota.cli.exits import Exit
from rota.cli.output import note, say, say_json, say_table
from rota.records import Node, parse

if TYPE_CHECKING:
    from rota_local.doctor import Check


def nodes_options(parser: Parser) -> None:
    parser.add_argument("--all", action="store_true", help="also those that are offline")
    parser.add_json("all the nodes")


def nodes(args: Namespace) -> Exit:
    # Starting a stack here would list only the workers that were started to be listed.
    data = list(Client().listing("/api/nodes"))
    if args.json:
        say_json(data)
        return Exit.OK
    shown = [node for node in parse(data, list[Node]) if args.all or node.status != "offline"]
    if not shown:
        note("No worker is online. Start one with `rota worker`.")
    else:
        headings = ("NAME", "STATUS", "HOST", "PID", "LOAD", "VERSION", "LAST SEEN", "LABELS")
        say_table(headings, map(_node_row, shown))
    return Exit.OK


def _node_row(node: Node) -> list[str]:
    return [
        node.display_name,
        node.status,
        node.host or "",
        str(node.pid or ""),
        f"{node.load}/{node.capacity}",
        node.version,
        wording.moment(node.last_seen),
        " ".join(node.labels),
    ]


def doctor_options(parser: Parser) -> None:
    parser.add_json("the checks")


def doctor(args: Namespace) -> Exit:
    from rota_local.doctor import checks

    results = _remote_checks() if is_remote() else checks()
    if args.json:
        say_json([check._asdict() for check in results])
    else:
        for check in results:
            say(f"{'ok' if check.ok else 'FAIL':<6}{check.name}: {check.detail}")
            if check.advice:
                say(f"{'':<6}{check.advice}")
    return Exit.OK if all(check.ok for check in results) else Exit.FAILED


def _remote_checks() -> list["Check"]:
    from rota_local.doctor import Check, team_checks

    try:
        client = Client(retry_seconds=0)
        server = client.server()
        online = sum(node.status == "online" for node in client.nodes())
        warnings = [(team.name, each) for team in client.teams() for each in team.warnings]
    except RotaError as error:
        return [Check("server", False, str(error), "Check ROTA_URL and ROTA_TOKEN.")]
    model = server.default_model or "none"
    return [
        Check("server", True, f"Rota {server.version} at {client.url}, default model {model}"),
        Check("workers", online > 0, f"{online} online", "" if online else "Start `rota worker`."),
        *team_checks(warnings),
    ]
