"""Following a run: its stream of events, and waiting for it to stop."""

import socket
import time
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Response
from werkzeug.http import http_date

from rota_api.backend import backend
from rota_api.live.timeouts import SLOW_READER_SECONDS
from rota_services.actors import Actor
from rota_services.db.schema.work import Run, RunStatus
from rota_services.runs.queries import get_run
from rota_services.teams import proposals


def wait_for_run(
    actor: Actor, run_id: str, seconds: float, enough: Callable[[Run], bool] = lambda _: False
) -> Run:
    database, hub, deadline = backend().database, backend().hub, time.monotonic() + seconds
    with hub.watch(actor, run_id) as signal:
        while True:
            signal.clear()
            run = database.do(get_run, backend().keyring.current(actor), run_id)
            left = deadline - time.monotonic()
            if run.status is not RunStatus.RUNNING or enough(run) or left <= 0 or hub.closed:
                return run
            signal.wait(left)


def wait_for_proposal(actor: Actor, run_id: str) -> list[proposals.ProposedRole]:
    """A little longer than its run may take, so that a time-out is told with its cause."""
    return proposals.proposed_by(wait_for_run(actor, run_id, proposals.SECONDS_ALLOWED + 5))


class RunEvents(Response):
    """Takes the connection from gunicorn, which would hold a greenlet and a request for it.

    The body ends when the connection does, so it needs no framing.
    """

    def __init__(self, actor: Actor, run: Run, after: int) -> None:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(iter(()), headers=headers, mimetype="text/event-stream")
        self._actor, self._run, self._after = actor, run, after

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] == "HEAD":
            return super().__call__(environ, start_response)
        self.headers.update({"Date": http_date(), "Connection": "close"})
        link = socket.socket(fileno=environ["gunicorn.socket"].detach())
        link.settimeout(SLOW_READER_SECONDS)
        head = f"HTTP/1.1 {self.status}\r\n{self.headers}"
        opening = f"{head}retry: 500\n\n".encode()
        backend().hub.follow(link, self._actor, self._run, self._after, opening)
        raise StopIteration  # To gunicorn: there is nothing more to write or read here.
