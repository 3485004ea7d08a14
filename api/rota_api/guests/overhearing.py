"""On a guest: a member's live output in a joined team, from a subscription at its host."""

from typing import TYPE_CHECKING, Annotated, Any

import gevent
import msgspec
from gevent.event import AsyncResult
from gevent.event import Event as Signal
from msgspec import Meta, Struct

from rota_api.live.connection import Connection
from rota_api.live.team_channels import channel_frame
from rota_services.actors import Right
from rota_services.db.schema.guests import JoinedTeam
from rota_services.errors import Forbidden, Invalid, Refusal
from rota_services.guests import host_socket, joining
from rota_services.guests.host_api import USUAL_SECONDS, HostAway
from rota_services.text import check_depth

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

_PAUSE_SECONDS = 2.0
_LONGEST_ERROR = 300
_DOWN = "The team's host cannot be reached."


class _Heard(Struct):
    type: str
    channel: Annotated[str, Meta(max_length=100)] = ""
    data: dict[str, Any] = {}
    error: str = ""


_decode = msgspec.json.Decoder(_Heard).decode


class Overhearing:
    """The host holds it to the invite's scope. What is said while the host is away is missed."""

    def __init__(self, connection: Connection, team: JoinedTeam, conversation_id: str) -> None:
        self._connection, self._team, self._id = connection, team, conversation_id
        self._closing = Signal()
        self._wire: ClientConnection | None = None
        self._has_begun: AsyncResult[None] = AsyncResult()
        gevent.spawn(self._keep).link(lambda _: self._refuse(HostAway(_DOWN)))
        self._has_begun.get()

    def close(self) -> None:
        self._closing.set()
        if self._wire:
            host_socket.cut(self._wire)

    def _keep(self) -> None:
        while not self._closing.is_set():
            try:
                self._listen()
            except Refusal as refusal:
                self._refuse(refusal)
            self._closing.wait(_PAUSE_SECONDS)

    def _refuse(self, refusal: Refusal) -> None:
        """Once it has begun, it is tried again for as long as this computer is a guest."""
        if not self._has_begun.ready():
            self._has_begun.set_exception(refusal)
            self._closing.set()
        elif isinstance(refusal, Forbidden):
            self._closing.set()

    def _listen(self) -> None:
        from websockets.exceptions import WebSocketException

        try:
            with host_socket.dial(self._team, open_seconds=USUAL_SECONDS) as self._wire:
                self._subscribe(self._wire)
                self._has_begun.set(None)
                while not self._closing.is_set():
                    self._pass_on(_decode(self._wire.recv()))
                    gevent.sleep(0)
        except (OSError, WebSocketException, msgspec.DecodeError, RecursionError, UnicodeError):
            raise HostAway(_DOWN) from None

    def _subscribe(self, wire: "ClientConnection") -> None:
        token = joining.token_of(self._team)
        with gevent.Timeout(USUAL_SECONDS, HostAway("The team's host did not answer in time.")):
            if _ask(wire, "auth", token=token).type == "auth:failed":
                raise joining.no_longer_a_guest(self._team)
            if error := _ask(wire, "subscribe", conversationId=self._id).error:
                raise Invalid(error[:_LONGEST_ERROR])

    def _pass_on(self, heard: _Heard) -> None:
        actor = self._connection.actor
        may_read = actor and actor.may(Right.READ, self._team.space_id)
        if may_read and heard.channel.startswith("agent:") and not self._closing.is_set():
            check_depth(heard.data, "An event")
            here = {"conversationId": self._id, "spaceId": self._team.space_id}
            self._connection.push(channel_frame(heard.channel, **heard.data | here))


def _ask(wire: "ClientConnection", kind: str, **payload: str) -> _Heard:
    wire.send(msgspec.json.encode({"type": kind, "payload": payload}), text=True)
    while (heard := _decode(wire.recv())).type == "event":
        gevent.sleep(0)
    return heard
