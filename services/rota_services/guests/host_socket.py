"""A guest's WebSocket to a joined team's host."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from rota_services.db.schema.guests import JoinedTeam
from rota_services.guests import frames

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

_library_log = logging.getLogger(f"{__name__}.wire")
_library_log.disabled = True  # It takes a link that drops for an error, with a traceback.


@contextmanager
def dial(
    team: JoinedTeam, *, open_seconds: float, pong_seconds: float = frames.PING_SECONDS
) -> Iterator["ClientConnection"]:
    from websockets.sync.client import connect

    with connect(
        f"ws{team.url.removeprefix('http')}/ws",
        logger=_library_log,
        compression=None,
        open_timeout=open_seconds,
        ping_interval=frames.PING_SECONDS,
        ping_timeout=pong_seconds,
        close_timeout=1,
        max_size=frames.LARGEST_FROM_HOST,
    ) as wire:
        yield wire


def cut(wire: "ClientConnection") -> None:
    """With no farewell, which a host that has gone silent would keep waiting."""
    with suppress(OSError):
        wire.socket.shutdown(socket.SHUT_RDWR)
