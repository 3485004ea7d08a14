"""What a worker on another machine needs to join this home's stack."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from rota_local import configuration, postgres, small_model, valkey
from rota_local.home import SECRET_KEY_FILE, Server, home
from rota_local.ports import HOST
from rota_local.stores import embedded_url
from rota_services.db.connect import database_url
from rota_services.errors import Invalid, Unavailable
from rota_services.host.files import read_text
from rota_services.settings import settings
from rota_services.teams.variables import needed_by_teams

# A worker has no use for these secrets, and the rest describe this machine.
_UNUSED = ("TOKEN", "METRICS_TOKEN", "OIDC", "FLOWER", "SPACE", "CONVERSATION")
_PLACES = ("HOME", "CACHE", "REPOSITORIES", "SETTINGS", "BUBBLEWRAP", "SANDBOX_PATHS")
_ONE_WORKERS = ("MACHINE", "LABELS", "CONCURRENCY", "ALIVE_FILE", "BUSY_FILE")
_STAYING = (*(f"ROTA_{n}" for n in _UNUSED + _PLACES + _ONE_WORKERS), "FLOWER_", "HF_", "SSL_CERT_")
_EVERY_MACHINES = {"HOME", "PATH", "USER", "LOGNAME", "SHELL", "TMPDIR"}


class Joining(NamedTuple):
    variables: dict[str, str]
    ports: list[int]  # Of the servers that listen on this machine's loopback alone.
    settings_file: str | None
    left_out: list[str]  # The names of the server's variables that teams need too.

    def script(self) -> str:
        lines = (f"export {name}={shlex.quote(value)}" for name, value in self.variables.items())
        return "\n".join(lines)

    def tunnel(self, host: str) -> str:
        forwards = " ".join(f"-L {port}:{HOST}:{port}" for port in self.ports)
        return f"ssh -fN -o ExitOnForwardFailure=yes -o ServerAliveInterval=10 {forwards} {host}"


def joining(server: Server, asked_for: Sequence[str]) -> Joining:
    """The stack's own addresses, settings and keys, and the variables that are asked for."""
    _adopt_environment(server)
    given = configuration.variables(asked_for)
    if missing := [name for name in asked_for if name not in given]:
        raise Invalid(f"The running server has no {missing[0]}. Start it again with that set.")
    variables = {n: v for n, v in given.items() if n in asked_for or not n.startswith(_STAYING)}
    for name, kind in (("DATABASE_URL", postgres), ("REDIS_URL", valkey)):
        if url := embedded_url(kind):
            variables[name] = url
    if not settings().secret_key and (key := read_text(home() / SECRET_KEY_FILE)):
        variables["ROTA_SECRET_KEY"] = key
    variables["ROTA_PUBLIC_URL"] = settings().public_url or server.url
    stores = [urlsplit(variables.get(name, "")) for name in ("DATABASE_URL", "REDIS_URL")]
    ports = [it.port for it in stores if it.hostname == HOST and it.port]
    if configuration.leaves_room_for_small_model():  # Any worker may get a turn that calls it.
        folder = home() / small_model.FOLDER
        variables |= small_model.environment(folder)
        ports.append(small_model.port_of(folder))
    database = variables.get("DATABASE_URL") or database_url()
    needed = needed_by_teams(database) - variables.keys() - _EVERY_MACHINES
    left_out = sorted(filter(os.environ.get, needed))
    return Joining(variables, ports, os.environ.get("ROTA_SETTINGS"), left_out)


def _adopt_environment(server: Server) -> None:
    """With this shell's keys, the new worker could call another model, or bill another account."""
    try:
        process = psutil.Process(server.pid)
        theirs = process.environ() | {"ROTA_HOME": str(home())}
        if named := theirs.get("ROTA_SETTINGS"):
            theirs["ROTA_SETTINGS"] = str(Path(process.cwd(), named))
    except psutil.Error:
        raise Unavailable("The server's settings cannot be read. Run this as its user.") from None
    os.environ.clear()
    os.environ.update(theirs)
    settings.cache_clear()
