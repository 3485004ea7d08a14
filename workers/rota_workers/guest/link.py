"""The one WebSocket to a joined team's host, dialled again for as long as the team is joined."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import gevent
import msgspec
import redis
import structlog
from gevent.event import Event as Signal
from gevent.lock import Semaphore
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection

from rota_services.bus.connect import channel, client, live_channel
from rota_services.bus.subscriber import Subscriber
from rota_services.db.database import Database
from rota_services.db.schema.guests import JoinedTeam
from rota_services.db.schema.journal import Event
from rota_services.errors import Refusal
from rota_services.guests import frames, host_socket, joined, joining, pace
from rota_services.signals import Delta
from rota_services.text import check_depth
from rota_workers.guest.relay import Relay

log = structlog.get_logger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0
_STEADY_SECONDS = 10  # A link that lasted this long is dialled again at once.
_SEND_SECONDS = 60
_SETBACKS = (OSError, WebSocketException, Refusal, msgspec.DecodeError, RecursionError)
_decode_frame = msgspec.json.Decoder(frames.FromHost).decode
_decode_live = msgspec.json.Decoder(list[Event | Delta]).decode


class HostLink:
    """It is never killed, since it may be in the middle of a commit: `close` asks it to end."""

    def __init__(self, database: Database, joined_id: str) -> None:
        self._database, self._id = database, joined_id
        self._closing = Signal()
        self._call: _Call | None = None
        self._setback = ""
        gevent.spawn(self._keep)

    def close(self) -> None:
        self._closing.set()
        if self._call:
            self._call.cut()

    def _keep(self) -> None:
        subscription, pause = Subscriber(live_channel(), self._hear), _FIRST_PAUSE
        while not self._closing.is_set():
            began = time.monotonic()
            try:
                self._dial()
            except _SETBACKS as error:
                if str(error) != self._setback and not self._closing.is_set():
                    log.warning("no link to a team's host", joined_id=self._id, error=str(error))
                self._setback = str(error)
            except Exception:
                log.exception("link to a team's host failed", joined_id=self._id)
            was_steady = time.monotonic() - began > _STEADY_SECONDS
            pause = _FIRST_PAUSE if was_steady else min(2 * pause, _LONGEST_PAUSE)
            self._closing.wait(random.uniform(pause / 2, pause))
        subscription.close()

    def _dial(self) -> None:
        team = self._database.do(joined.look_up, self._id)
        if team is None:
            self._closing.set()
        elif team.left_at:
            joining.say_goodbye(self._database, team)
        else:
            with host_socket.dial(
                team, open_seconds=5, pong_seconds=frames.SUSPECT_SECONDS
            ) as wire:
                self._call = _Call(self._database, team, wire)
                try:
                    if not self._closing.is_set():
                        self._call.hold()
                finally:
                    self._call = None

    def _hear(self, message: bytes) -> None:
        if call := self._call:
            call.hear(_decode_live(message))


class _Call:
    """One connection. Whatever goes wrong ends it: both sides say all that is owed on the next."""

    def __init__(self, database: Database, team: JoinedTeam, wire: ClientConnection) -> None:
        self._database, self._team, self._wire = database, team, wire
        self._relay = Relay(database, team.id, self._send)
        self._pace = pace.kept()
        self._busy = Semaphore()
        self._over = Signal()
        self._failure: Exception | None = None
        self._is_welcome = False

    def hold(self) -> None:
        self._send(frames.Hello(token=joining.token_of(self._team), version=frames.VERSION))
        helpers = [gevent.spawn(self._beat), gevent.spawn(self._sweep)]
        try:
            while not self._over.is_set():
                frame = _decode_frame(self._wire.recv())
                with self._busy:
                    self._receive(frame)
                gevent.sleep(0)  # A host that never pauses must not keep the worker to itself.
        except ConnectionClosed as closed:
            if closed.rcvd and closed.rcvd.code == frames.OTHER_VERSION:
                self._tell_status("update-required")
            raise self._failure or closed from None
        finally:
            self.cut()
            gevent.joinall(helpers)
            with self._busy:
                if self._is_welcome:
                    self._tell_status("paused")

    def cut(self) -> None:
        self._over.set()
        host_socket.cut(self._wire)

    def hear(self, items: list[Event | Delta]) -> None:
        if own := [item for item in items if self._relay.follows(item)]:
            with self._alone():
                if not self._over.is_set():
                    self._relay.hear(own)

    def _receive(self, frame: frames.FromHost) -> None:
        if isinstance(frame, frames.Mirror):
            check_depth(frame.team, "A team")
            self._database.do(joined.note_mirror, self._team.id, frame)
        elif isinstance(frame, frames.News):
            check_depth(frame.data, "An event")
            self._tell(frame)
        elif isinstance(frame, frames.Bye):
            self._leave()
        else:
            self._relay.receive(frame)
            if isinstance(frame, frames.Welcome):
                self._is_welcome = True
                self._tell_status("resumed")

    def _leave(self) -> None:
        self._database.do(joined.quit_team, self._team.id, host_knows=True)
        self._is_welcome = False
        self._tell_status("access-lost")
        gone = {"removed": True, "removedReason": "dissolved-remote"}
        self._tell(frames.News(channel="team:updated", data=gone))
        self._over.set()

    def _beat(self) -> None:
        with suppress(ConnectionClosed):
            while not self._over.wait(frames.BEAT_SECONDS):
                self._wire.pong()

    def _sweep(self) -> None:
        while not self._over.wait(1):
            with self._alone():
                self._relay.sweep()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self._busy:
            try:
                yield
            except Exception as error:
                self._failure = self._failure or error
                self.cut()

    def _send(self, frame: frames.Hello | frames.FromGuest) -> None:
        self._pace.wait()
        stuck = gevent.spawn_later(_SEND_SECONDS, self.cut)
        try:
            self._wire.send(msgspec.json.encode(frame))
        finally:
            stuck.kill(block=False)

    def _tell_status(self, kind: str) -> None:
        self._tell(frames.News(channel="team:office-status", data={"kind": kind}))

    def _tell(self, news: frames.News) -> None:
        """To this computer's own sockets. A host speaks of its one team alone."""
        news.data["teamId"] = self._team.team_id
        if isinstance(view := news.data.get("team"), dict):
            news.data["team"] = joined.as_joined(self._team, view)
        with suppress(redis.RedisError):
            local = frames.LocalNews(self._team.space_id, news)
            client().publish(channel("news"), msgspec.json.encode(local))
