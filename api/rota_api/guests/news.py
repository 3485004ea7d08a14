"""Team channels across computers: what a visitor may hear, and what a guest's host has told it."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from rota_api.live.connection import Connection
from rota_services.actors import Right
from rota_services.bus.connect import channel
from rota_services.bus.subscriber import Subscriber
from rota_services.db.schema.guests import InviteScope
from rota_services.guests import scopes
from rota_services.guests.frames import LocalNews


class _Channelled(Struct):
    channel: str


_decode_channel = msgspec.json.Decoder(_Channelled).decode
_decode_news = msgspec.json.Decoder(LocalNews).decode


class Onlooker:
    """A visitor's socket, which gets only the channels that its scope hears."""

    def __init__(self, connection: Connection, scope: InviteScope) -> None:
        self._connection, self._scope = connection, scope

    def push(self, text: str) -> None:
        if scopes.hears(self._scope, _decode_channel(text).channel):
            self._connection.push(text)


class _HostsNews:
    def __init__(self) -> None:
        self.audience: set[Connection] = set()
        Subscriber(channel("news"), self._tell)

    def _tell(self, message: bytes) -> None:
        local = _decode_news(message)
        frame = msgspec.json.encode(local.news).decode()
        for connection in self.audience:
            if connection.actor and connection.actor.may(Right.READ, local.space_id):
                connection.push(frame)


_hosts_news = functools.cache(_HostsNews)


@contextmanager
def hearing_hosts(connection: Connection) -> Iterator[None]:
    """Of the teams that this computer has joined."""
    _hosts_news().audience.add(connection)
    try:
        yield
    finally:
        _hosts_news().audience.remove(connection)
