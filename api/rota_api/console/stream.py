"""A page's event stream. It says only that something changed, and carries replies being written.

The page then reads itself again, so there is nothing to resume and any process can serve it.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated

import gevent
import msgspec
from flask import Response
from gevent.event import Event as Signal
from markupsafe import Markup
from msgspec import Meta, Struct

from rota_api.backend import backend
from rota_api.console.routes import Fields, route
from rota_api.live.timeouts import KEEP_ALIVE_SECONDS
from rota_services.actors import Actor, Right
from rota_services.db.schema.journal import Event, Turn
from rota_services.errors import Refusal
from rota_services.spaces import find_space
from rota_services.threads import get_thread

MOST_DRAFTS = 12
_FOR_EVERY_PAGE = ("decision.", "run.", "team.")
_PER_STEP = 10**8  # More characters than any reply has.
_TICK_SECONDS = 0.08
_CHECK_SECONDS = 0.2
_ELSEWHERE_SECONDS = 1


class Wanted(Fields):
    space: str
    team: str | None = None
    thread: str | None = None
    turns: Annotated[list[str], Meta(max_length=MOST_DRAFTS)] = []


class Written(Struct):
    """A reply so far."""

    turn: str
    version: int  # Grows with each step and character, so that a page can keep the later of two.
    html: Markup


def draft_of(turn: Turn) -> Written:
    """A call that has said nothing yet still outdates the words of the one before."""
    silent = Written(turn.id, turn.call.step * _PER_STEP if turn.call else 0, Markup())
    return _written(turn.thread_id, turn.id) or silent


def _written(thread_id: str, turn_id: str, since: int = 0) -> Written | None:
    from rota_api.console.prose import markdown

    draft = backend().hub.drafts.of(thread_id, turn_id)
    if draft is None or (version := draft.step * _PER_STEP + draft.length) == since:
        return None
    return Written(turn_id, version, markdown(draft.text, remember=False))


class _Reader:
    def __init__(self, actor: Actor, wanted: Wanted) -> None:
        self.actor: Actor | None = actor
        self._wanted = wanted
        self._changed = Signal()
        self._changed_elsewhere = False  # Told less often, since a busy space never rests.
        self._versions = dict.fromkeys(wanted.turns, 0)

    def hear(self, event: Event) -> None:
        wanted = self._wanted
        if event.space_id != wanted.space:
            return
        if event.team_id == wanted.team or event.thread_id == wanted.thread:
            self._changed.set()
        elif event.type.startswith(_FOR_EVERY_PAGE):
            self._changed_elsewhere = True

    def frames(self) -> Iterator[bytes]:
        hub, spoke_at, quiet_until = backend().hub, time.monotonic(), 0.0
        assert self.actor
        with hub.feeds.listen(self), ExitStack() as held:
            held.callback(backend().keyring.hold(self.actor, self._change_actor))
            yield b"event: change\ndata: since the page was read\n\n"
            while self.actor and not hub.closed:
                began = time.monotonic()
                news = self._drafts()
                if self._changed.is_set() or (self._changed_elsewhere and began > quiet_until):
                    self._changed.clear()
                    self._changed_elsewhere, quiet_until = False, began + _ELSEWHERE_SECONDS
                    news += b"event: change\ndata: now\n\n"
                effort = time.monotonic() - began
                if news or began - spoke_at > KEEP_ALIVE_SECONDS:
                    spoke_at = began
                    yield news or b"event: alive\ndata: yes\n\n"
                gevent.sleep(max(_TICK_SECONDS, 10 * effort))  # A tenth of the process at most.
                if not self._versions:
                    self._changed.wait(_CHECK_SECONDS)

    def _drafts(self) -> bytes:
        frames = []
        for turn_id, version in self._versions.items():
            if written := _written(self._wanted.thread or "", turn_id, version):
                self._versions[turn_id] = written.version
                fields = msgspec.structs.asdict(written) | {"html": str(written.html)}
                frames.append(b"event: draft\ndata: %b\n\n" % msgspec.json.encode(fields))
        return b"".join(frames)

    def _change_actor(self, news: Actor | Refusal) -> None:
        allowed = isinstance(news, Actor) and news.may(Right.READ, self._wanted.space)
        self.actor = self.actor if allowed else None


@route("GET /live", Right.READ)
def live(actor: Actor, query: Wanted) -> Response:
    if query.thread:
        query.space = backend().database.do(get_thread, actor, query.thread).space_id
    else:
        query.space = backend().database.do(find_space, actor, query.space).id
    frames = _Reader(actor, query).frames()
    return Response(frames, mimetype="text/event-stream", headers={"X-Accel-Buffering": "no"})
