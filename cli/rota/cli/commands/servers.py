"""rota up, and a command for each role: api, worker, flower and migrate."""

import os
import socket
import sys
from argparse import Namespace
from typing import NoReturn

from rota.cli import arguments
from rota.cli.arguments import Parser
from rota.cli.exits import Exit
from rota.cli.output import note, say
from rota_services.errors import Unavailable

API_PORT = "7682"
FLOWER_PORT = "5555"


def up_options(parser: Parser) -> None:
    parser.add_argument("--port", metavar="N", type=arguments.port, help=f"default: {API_PORT}")
    parser.add_argument("--workers", metavar="N", type=arguments.count, help="worker processes")
    parser.add_argument("--flower", action="store_true", help="serve Flower too")


def up(args: Namespace) -> int:
    from rota_local import supervisor

    return supervisor.up(args.port, args.workers, args.flower)


def api_options(parser: Parser) -> None:
    _add_host(parser)
    _add_port(parser, os.environ.get("PORT") or API_PORT)


def api(args: Namespace) -> NoReturn:
    _become("rota_api", "--host", args.host, "--port", str(args.port))


def worker_options(parser: Parser) -> None:
    parser.add_argument(
        "--print-env",
        metavar="NAME",
        nargs="*",
        help="instead, print the secrets that a worker elsewhere needs to join this `rota up`, "
        "and any other of its variables that you name",
    )


def worker(args: Namespace) -> Exit:
    if args.print_env is None:
        _become("rota_workers")
    from rota_local.home import running_server
    from rota_local.joining import joining

    server = running_server()
    if not server or server.on_demand:
        raise Unavailable("There is nothing to join. Start `rota up` on this machine first.")
    found = joining(server, args.print_env)
    say(found.script())
    note(f"Keep these secret: {', '.join(found.variables)}.")
    if found.left_out:
        note(
            f"The teams also use {', '.join(found.left_out)}: a turn fails on a worker that lacks "
            "one that it needs. Set them there, or print them too with:"
        )
        note(f"  rota worker --print-env {' '.join((*args.print_env, *found.left_out))}")
    if found.settings_file:
        note(f"Copy {found.settings_file} too, and set ROTA_SETTINGS to the copy.")
    if found.ports:
        note("The stack's servers listen on this machine alone. On the other, first run:")
        note(f"  {found.tunnel(socket.gethostname())}")
    return Exit.OK


def flower_options(parser: Parser) -> None:
    _add_host(parser)
    _add_port(parser, FLOWER_PORT)


def flower(args: Namespace) -> NoReturn:
    _become("rota_workers.flower", "--host", args.host, "--port", str(args.port))


def migrate(args: Namespace) -> NoReturn:
    _become("rota_services.db.migrate")


def _add_host(parser: Parser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")


def _add_port(parser: Parser, default: str) -> None:
    parser.add_argument(
        "--port", metavar="N", type=arguments.port, default=default, help="default: %(default)s"
    )


def _become(module: str, *options: str) -> NoReturn:
    """Replace this process, so that gevent patches first and signals reach the role itself."""
    # -P keeps the current folder off sys.path, where a user's file could shadow a module.
    os.execv(sys.executable, [sys.executable, "-P", "-m", module, *options])
