"""The Teams API on a WebSocket: `auth`, `ping`, subscriptions and channels."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gevent
import msgspec
from msgspec import Struct

from rota_api.admission import check_subscriptions
from rota_api.backend import backend
from rota_api.guests.news import Onlooker, hearing_hosts
from rota_api.guests.overhearing import Overhearing
from rota_api.live.agent_output import Conversation
from rota_api.live.connection import Close, Connection
from rota_api.live.team_channels import Audience, relay
from rota_services.actors import Actor, Right
from rota_services.db.schema.guests import JoinedTeam
from rota_services.db.schema.journal import Event
from rota_services.db.tx import Tx
from rota_services.errors import Invalid, Refusal, Unauthenticated
from rota_services.guests import permits, veiled
from rota_services.history.epochs import find_thread
from rota_services.signals import Delta
from rota_services.teams.finding import HostedElsewhere, find_team
from rota_services.text import storable

_MOST_AT_HOSTS = 32  # Each takes a socket.
_LONGEST_FRAME = 4096
_ID_FORM = "app-chat:<appId>:team:<teamId>:<epochId>"


class Payload(Struct, rename="camel"):
    token: str = ""
    conversation_id: str = ""


class Request(Struct):
    type: str
    payload: Payload | None = None
    method: None = None  # With one, it is JSON-RPC.


def parse(message: str | bytes) -> Request | None:
    try:
        return (
            msgspec.json.decode(message, type=Request) if len(message) <= _LONGEST_FRAME else None
        )
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


class TeamDialect:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._conversations: dict[str, Conversation] = {}
        self._at_hosts: dict[str, Overhearing] = {}
        self._audience: Audience = connection

    @property
    def actor(self) -> Actor | None:
        actor = self._connection.actor
        return actor and permits.let_in(actor, permits.READ_TEAM)

    @contextmanager
    def attending(self) -> Iterator[None]:
        with backend().hub.feeds.listen(self), hearing_hosts(self._connection):
            try:
                yield
            finally:
                self._stop_overhearing(*self._at_hosts)

    def hear(self, event: Event) -> None:
        if (actor := self._connection.actor) and actor.visit:
            if not permits.keeps_to_its_team(actor, event.team_id):
                return
            if event.type == "team.changed":  # Its invite may have been revoked.
                gevent.spawn(self._check_token)
        relay().offer(event, self._audience)
        for conversation in self._conversations.values():
            for frame in conversation.frames_of(event):
                self._connection.push(frame)

    def overhear(self, delta: Delta) -> None:
        for conversation in self._conversations.values():
            may_read = self.actor and self.actor.may(Right.READ, conversation.space_id)
            if may_read and (frame := conversation.frame_of_delta(delta)):
                self._connection.push(frame)

    def receive(self, message: str | bytes) -> None:
        try:
            if (request := parse(message)) is None:
                raise Invalid(f"Send a JSON object with a `type`, in {_LONGEST_FRAME} characters.")
            self._serve(request.type, request.payload or Payload())
        except Refusal as refusal:
            self._reply("error", error=str(refusal))

    def _check_token(self) -> None:
        with suppress(Refusal):
            self._connection.current_actor()

    def _serve(self, kind: str, payload: Payload) -> None:
        if kind == "ping":
            self._reply("pong")
        elif kind == "auth":
            self._sign_in(payload.token)
        elif kind == "subscribe":
            self._subscribe(self._connection.current_actor(), storable(payload.conversation_id))
        elif kind == "unsubscribe":
            self._conversations.pop(payload.conversation_id, None)
            self._stop_overhearing(payload.conversation_id)
            self._tap()
        else:
            raise Invalid("`type` must be auth, ping, subscribe or unsubscribe.")

    def _sign_in(self, token: str) -> None:
        self._conversations = {}  # They were another token's.
        self._stop_overhearing(*self._at_hosts)
        self._tap()
        try:
            self._connection.sign_in(token, may_visit=True)
        except Unauthenticated as refusal:
            self._reply("auth:failed", error=str(refusal))
            self._connection.close(Close.POLICY, "Not signed in.")
        else:
            visit = self._connection.actor and self._connection.actor.visit
            self._audience = Onlooker(self._connection, visit.scope) if visit else self._connection
            self._reply("auth:success")

    def _subscribe(self, actor: Actor, conversation_id: str) -> None:
        check_subscriptions(len(self._conversations.keys() | {conversation_id}))
        try:
            found = backend().database.do(_find, actor, conversation_id)
        except HostedElsewhere as joined:
            self._overhear_host(joined.team, conversation_id)
        else:
            self._conversations[conversation_id] = found
            self._tap()
        self._reply("subscribed", conversationId=conversation_id)

    def _overhear_host(self, team: JoinedTeam, conversation_id: str) -> None:
        self._stop_overhearing(conversation_id)
        if len(self._at_hosts) >= _MOST_AT_HOSTS:
            raise Invalid(f"A connection may have {_MOST_AT_HOSTS} subscriptions at hosts at most.")
        self._at_hosts[conversation_id] = Overhearing(self._connection, team, conversation_id)

    def _stop_overhearing(self, *conversation_ids: str) -> None:
        for conversation_id in conversation_ids:
            if overhearing := self._at_hosts.pop(conversation_id, None):
                overhearing.close()

    def _tap(self) -> None:
        threads = {conversation.thread_id for conversation in self._conversations.values()}
        backend().hub.feeds.tap(self, threads, self.overhear)

    def _reply(self, kind: str, **fields: Any) -> None:
        self._connection.reply(msgspec.json.encode({"type": kind, **fields}))


def _find(tx: Tx, actor: Actor, conversation_id: str) -> Conversation:
    match conversation_id.rsplit(":", 3):
        case [app, "team", team_id, epoch_id] if app.startswith("app-chat:"):
            team = find_team(tx, permits.let_in(actor, permits.READ_TEAM, team_id), team_id)
            seat = veiled.readable_member(team, actor, app.removeprefix("app-chat:"))
            thread_id = find_thread(tx, team, epoch_id).id
            return Conversation(conversation_id, team.space_id, thread_id, seat.agent_id, seat.name)
    raise Invalid(f"A `conversationId` has the form {_ID_FORM}.")
