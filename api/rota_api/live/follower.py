"""One reader of a run's events: its place in the thread's log, and its socket.

A reader that keeps up has no greenlet: whoever has frames for it writes them. It gets one only
while it must wait, for Postgres or for room in its socket.
"""

import os
import socket
from collections.abc import Callable

import gevent
import structlog

from rota_api.live.backlog import Backlog
from rota_api.live.frames import Frame
from rota_api.live.timeouts import KEEP_ALIVE_SECONDS
from rota_services.db.schema.work import Run
from rota_services.events import PAGE

log = structlog.get_logger(__name__)

_MOST_WAITING = 2000


class Follower:
    """Gets each stored event after `after`, once and in order, with live deltas between them."""

    def __init__(
        self,
        link: socket.socket,
        run: Run,
        after: int,
        backlog: Backlog,
        leave: Callable[["Follower"], None],
    ) -> None:
        self.thread_id = run.thread_id
        self._link, self._run_id, self._backlog, self._leave = link, run.id, backlog, leave
        self._position = max(after, run.first_event - 1)
        self._queued: list[Frame] = []
        self._behind = True  # It must read from Postgres before it can trust what is queued.
        self._busy = False  # A greenlet has the socket.
        self._ended = run.last_event is not None and after >= run.last_event
        self._timer = gevent.get_hub().loop.timer(KEEP_ALIVE_SECONDS, KEEP_ALIVE_SECONDS)

    def begin(self, opening: bytes) -> None:
        """Returns once it has caught up."""
        self._timer.start(self._send, b": still here\n\n")
        self._catch_up(opening)

    def offer(self, frames: list[Frame]) -> None:
        if len(self._queued) < _MOST_WAITING:
            self._queued += frames
        else:  # Too slow to keep frames for. It will catch up from the log.
            self._queued, self._behind = [], True
        self._send()

    def expect(self, last: int) -> None:
        """The log reaches this far, and all of it should have been offered by now."""
        if self._position < last and not self._busy:
            self._behind = True
            self._send()

    def end(self) -> None:
        if not self._ended:
            self._ended = True
            self._send()

    def _send(self, if_nothing_new: bytes = b"") -> None:
        """Never waits."""
        if self._busy:
            return
        unsent = self._take_queued() or if_nothing_new
        try:
            if unsent:
                unsent = unsent[os.write(self._link.fileno(), unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            unsent, self._ended = b"", True
        if unsent or (self._behind and not self._ended):
            self._busy = True
            gevent.spawn(self._catch_up, unsent)
        elif self._ended:
            self._close()

    def _catch_up(self, unsent: bytes) -> None:
        self._busy = True
        try:
            while unsent := unsent or self._take_queued() or self._take_stored():
                self._link.sendall(unsent)
                unsent = b""
        except Exception as error:
            self._ended = True
            if not isinstance(error, OSError):  # The reader has gone, or reads too slowly.
                log.exception("cannot follow a run", run_id=self._run_id)
        self._busy = False
        if self._ended:
            self._close()

    def _take_queued(self) -> bytes:
        parts = []
        for frame in self._queued:
            self._behind |= frame.seq is not None and frame.seq > self._position + 1
            if self._behind:
                break
            parts.append(self._advance(frame))
        del self._queued[: len(parts)]
        return b"".join(parts)

    def _take_stored(self) -> bytes:
        """Reads until it has something to send. With Postgres away, `expect` tries again."""
        wire = b""
        while self._behind and not (wire or self._ended):
            self._behind = False  # An overflow during the read sets it again.
            page = self._backlog.page_after(self.thread_id, self._position)
            if page is None:
                self._behind = True
                break
            self._behind |= len(page) == PAGE
            wire = b"".join(map(self._advance, page)) + self._take_queued()
        return wire

    def _advance(self, frame: Frame) -> bytes:
        """Gives nothing for a frame that it has had, or that is of another run."""
        if self._ended or (frame.seq is not None and frame.seq <= self._position):
            return b""
        self._position = frame.seq or self._position
        if frame.run_id != self._run_id:
            return b""
        self._ended = frame.ends_run
        return frame.wire

    def _close(self) -> None:
        self._timer.close()
        self._link.close()
        self._leave(self)
