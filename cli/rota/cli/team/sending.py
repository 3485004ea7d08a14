"""Sends a verb to the server, as whoever is calling: a turn, a bound conversation or a person."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Raw

from rota.cli.connection import leave_running, reach
from rota.cli.team import conversation
from rota.cli.team.local_wire import LocalWire
from rota.transport import RETRY_SECONDS, SILENCE_SECONDS, Transport, locate
from rota.wire import Wire, finish, is_tls, may_use_proxy
from rota_services.errors import Conflict

_RESTART_SECONDS = 600  # A wait of hours should outlast an upgrade of the server.
_HELD_SECONDS = 20  # For which a server may keep back its answer.


class Server:
    def __init__(
        self, url: str, token: str | None, retry_seconds: float, unix_socket: str | None = None
    ) -> None:
        wire = _wire(url, unix_socket)
        self._transport = Transport(wire, url, token, retry_seconds, SILENCE_SECONDS)

    def send(self, verb: str, arguments: dict[str, Any], work_seconds: float = 0) -> Any:
        """The verb's answer. An argument that is None is left out."""
        body = {name: value for name, value in arguments.items() if value is not None}
        call = self._transport.call("POST", f"/api/team/{verb}", body, {}, work_seconds)
        return finish(call).get("data")

    def read_raw(self, verb: str, arguments: dict[str, Any]) -> Raw:
        """Still as JSON, for an answer that is too large to decode for nothing."""
        call = self._transport.call("POST", f"/api/team/{verb}", arguments, {}, 0, dict[str, Raw])
        answer: Raw = finish(call)["data"]
        return answer

    def outcome(self, answer: Any) -> Any:
        """Goes on asking for as long as the answer says what to ask next."""
        while isinstance(answer, dict) and "notYet" in answer:
            answer = self.send(answer["notYet"], answer["arguments"], _HELD_SECONDS)
        return answer


def _wire(url: str, unix_socket: str | None) -> Wire:
    if not (is_tls(url) or may_use_proxy(url)):
        return LocalWire(unix_socket)
    from rota.blocking_wire import BlockingWire

    return BlockingWire(url)


def running(
    url: str | None = None, token: str | None = None, retry_seconds: float = RETRY_SECONDS
) -> Server:
    """Starts none."""
    if path := os.environ.get("ROTA_SOCKET"):  # A turn's own, which knows who is calling.
        if not os.path.lexists(path):
            raise Conflict("The turn that this command belongs to has ended: ROTA_SOCKET is gone.")
        return Server("http://localhost", None, retry_seconds, path)
    url, token = locate(url, token)
    return Server(url, conversation.seat_token() or token, retry_seconds)


@contextmanager
def server(*, works: bool = False) -> Iterator[Server]:
    """With none running, the embedded stack is started.

    For a command that `works` it has workers, and stays up until that work is done.
    """
    if os.environ.get("ROTA_SOCKET"):
        yield running()
        return
    with reach(works=works) as (url, token):
        if works:
            leave_running()
        yield running(url, token, _RESTART_SECONDS if works else RETRY_SECONDS)


def send(verb: str, **arguments: Any) -> Any:
    with server() as reached:
        return reached.send(verb, arguments)


def send_work(verb: str, **arguments: Any) -> Any:
    """For a verb that starts work or waits for it. Gives what came of it."""
    with server(works=True) as reached:
        return reached.outcome(reached.send(verb, arguments, _HELD_SECONDS))


def have_workers() -> None:
    """After a verb that turned out to start work."""
    with server(works=True):
        pass
