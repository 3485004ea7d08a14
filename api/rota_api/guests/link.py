"""A guest on `/ws`: the dialect that opens with `guest:hello`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import gevent
import msgspec
import structlog
from gevent.lock import Semaphore

from rota_api.admission import count_request
from rota_api.backend import backend
from rota_api.guests.news import Onlooker
from rota_api.guests.relay import Relay
from rota_api.guests.switchboard import switchboard
from rota_api.live.connection import Close, Connection
from rota_services.db.rows import new_id
from rota_services.db.schema.guests import InviteScope
from rota_services.errors import Invalid, RateLimited, Refusal, Unauthenticated, Unavailable
from rota_services.guests import frames, pace, presence, visits

log = structlog.get_logger(__name__)

_LONGEST_REASON = 100  # A close frame has room for 123 bytes.
_MOST_CHAFF = 2**18  # Bytes between two pulses.
_decode = msgspec.json.Decoder(frames.FromGuest).decode


def hello_in(message: str | bytes) -> frames.Hello | None:
    # Outside a union, msgspec would take a message that has no tag at all.
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        frame = msgspec.json.decode(message, type=frames.Hello | frames.Bye)
        return frame if isinstance(frame, frames.Hello) else None
    return None


class GuestLink:
    def __init__(self, connection: Connection, hello: frames.Hello) -> None:
        self.guest_id = self.team_id = ""
        self.onlooker = Onlooker(connection, InviteScope())
        self._connection, self._hello, self._id = connection, hello, new_id()
        self._relay: Relay | None = None
        self._busy = Semaphore()
        self._looks: dict[tuple[str, str], None] = {}  # Threads and turns, in order.
        self._pace = pace.accepted()
        self._mirror: frames.Mirror | None = None
        self._chaff = 0
        self._is_suspect = self._is_closed = False

    @contextmanager
    def attending(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._is_closed = True
            if self.guest_id:
                switchboard().remove(self)
                with suppress(Refusal):  # Its silence will tell, or its team is gone.
                    backend().database.do(presence.hang_up, self.team_id, self.guest_id, self._id)

    def receive(self, message: str | bytes) -> None:
        with self._alone():
            if self._is_closed:
                return
            if self._relay is None:
                self._greet()
                return
            if not self._pace.allows():
                raise Invalid("Too many frames.")
            try:
                frame = _decode(message)
            except (msgspec.DecodeError, RecursionError, UnicodeError):
                raise Invalid("That is no frame of a guest's.") from None
            self._relay.receive(frame)

    def look(self, thread_id: str, turn_id: str) -> None:
        """Never waits."""
        if not self._looks:
            gevent.spawn(self._look_at_all)
        self._looks[thread_id, turn_id] = None

    def knows(self, turn_id: str) -> bool:
        return bool(self._relay and self._relay.knows(turn_id))

    def reflect(self, mirror: frames.Mirror | None) -> None:
        """None: it is no longer in the team."""
        if mirror is None:
            self._dismiss()
        elif mirror != self._mirror and mirror.revision >= (self._mirror or mirror).revision:
            self._mirror = mirror
            self._connection.push(msgspec.json.encode(mirror).decode())

    def give_way(self) -> None:
        self._close(Close.GOING_AWAY, "A newer link has taken its place.")

    def take_pulse(self) -> presence.Heard:
        """Never waits."""
        silence = self._connection.silence
        before, self._chaff = self._chaff, self._connection.chaff
        if backend().hub.closed:
            self._close(Close.GOING_AWAY, "This server is stopping. Connect again.")
        elif self._chaff - before > _MOST_CHAFF:
            self._close(Close.POLICY, "Too many frames.")
        elif silence > frames.OFFLINE_SECONDS:
            self._close(Close.GOING_AWAY, "Silent for too long.")
        elif (silence > frames.SUSPECT_SECONDS) != self._is_suspect:
            self._is_suspect = not self._is_suspect
            gevent.spawn(self._announce, silence)
        return presence.Heard(self.guest_id, self._id, silence)

    def check_standing(self) -> None:
        guest = backend().database.do(presence.look_up_guest, self.guest_id)
        if guest is None:
            self._dismiss()
        elif guest.link_id != self._id:
            self.give_way()

    def _greet(self) -> None:
        if self._hello.version != frames.VERSION:
            self._close(Close.OTHER_VERSION, "The host runs another version of Rota.")
            return
        database, actor = backend().database, None
        with suppress(Unauthenticated):
            count_request(database.do(visits.authenticate, self._hello.token))
            actor = database.do(presence.arrive, self._hello.token, self._id)
        if not (actor and actor.visit and actor.visit.guest_id):
            self._dismiss()
            return
        self.guest_id, self.team_id = actor.visit.guest_id, actor.visit.team_id
        self.onlooker = Onlooker(self._connection, actor.visit.scope)
        self._connection.entrust(frames.LARGEST_FROM_GUEST)
        self._relay = Relay(self.guest_id, self._send)
        switchboard().add(self)
        self._relay.begin()

    def _look_at_all(self) -> None:
        with self._alone():
            looks, self._looks = self._looks, {}
            for thread_id, turn_id in looks:
                if self._relay and not self._is_closed:
                    self._relay.look(thread_id, turn_id)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Whatever goes wrong ends the link. Both sides say all that is owed on the next."""
        with self._busy:
            try:
                yield
            except (Unavailable, RateLimited) as refusal:
                self._close(Close.GOING_AWAY, str(refusal))
            except Refusal as refusal:
                log.warning("guest dropped", guest_id=self.guest_id, error=str(refusal))
                self._close(Close.POLICY, str(refusal))
            except Exception:
                log.exception("guest's link failed", guest_id=self.guest_id)
                self._close(Close.GOING_AWAY, "Rota failed on this link. See the API's log.")

    def _announce(self, silence: float) -> None:
        with suppress(Refusal):
            heard = presence.Heard(self.guest_id, self._id, silence)
            backend().database.do(presence.note_silence, self.team_id, heard)

    def _send(self, frame: frames.FromHost) -> None:
        self._connection.reply(msgspec.json.encode(frame))

    def _dismiss(self) -> None:
        bye = frames.Bye(reason="This computer is no longer a guest of the team.")
        self._connection.push(msgspec.json.encode(bye).decode())
        self._close(Close.TOKEN_ENDED, "The token is no longer valid.")

    def _close(self, code: Close, reason: str) -> None:
        self._is_closed = True
        self._connection.close(code, reason.encode()[:_LONGEST_REASON].decode(errors="ignore"))
