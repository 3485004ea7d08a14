"""Loopback ports, for servers that are told where to listen and may take a while to do so."""

import random
import socket
from collections.abc import Hashable
from pathlib import Path

from rota_services.host.files import read_text, write_private

HOST = "127.0.0.1"

# Below the range that kernels lend to outgoing connections: one of those could otherwise take a
# server's port while it restarts.
_QUIET_PORTS = range(20000, 32000)
_TRIES = 1000
_claims: dict[Hashable, socket.socket] = {}


def bind_error(port: int) -> OSError | None:
    """Why a server could not listen on `port`, if it could not."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return _try_to_bind(probe, port)


def free_port(
    preferred: int | None = None, *, among: range = _QUIET_PORTS, owner: Hashable = None
) -> int:
    """A port that nobody else is given, until this process ends or `owner` asks again.

    The claim is the UDP port of the same number, which leaves the TCP port to the server.
    """
    if earlier := _claims.pop(owner, None):
        earlier.close()
    claim = socket.socket(type=socket.SOCK_DGRAM)
    others = random.SystemRandom().choices(among, k=_TRIES)  # The shared generator may be seeded.
    for port in [preferred, *others] if preferred else others:
        if not (error := bind_error(port) or _try_to_bind(claim, port)):
            _claims[owner or port] = claim
            return port
    claim.close()
    raise error or OSError("no free port")


def kept_port(path: Path, given: int | None) -> int:
    """`given`, else the port noted in `path` if it is still free, else a new one."""
    noted = read_text(path)
    port = given or free_port(int(noted) if noted.isdecimal() else None, owner=path)
    if str(port) != noted:
        write_private(path, f"{port}\n")
    return port


def _try_to_bind(endpoint: socket.socket, port: int) -> OSError | None:
    try:
        endpoint.bind((HOST, port))
    except OSError as error:
        return error
    return None
