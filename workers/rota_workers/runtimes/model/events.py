"""Decodes a stream of events, a whole socket read at a time."""

import json
import re
from typing import Generic, TypeVar

import msgspec

from rota_workers.runtimes.model.exchange import Broken

Event = TypeVar("Event")

MOST_EVENT_BYTES = 16 * 1024 * 1024
# Older llama.cpp servers send an error in a field of its own.
_DATA = re.compile(rb"\n(?:data|error):([^\n]*)")
_DONE = b"[DONE]"


class Events(Generic[Event]):
    """Server-sent events."""

    def __init__(self, decoder: "msgspec.json.Decoder[Event]") -> None:
        self.done = False
        self._decoder = decoder
        self._pending = bytearray()

    def feed(self, data: bytes, last: bool) -> list[Event]:
        if b"\r" in data:
            data = data.replace(b"\r", b"")
        if self._pending:
            # Joined only once it can end an event, so that a long one is not copied at each read.
            self._pending += data
            if len(self._pending) > MOST_EVENT_BYTES:
                raise Broken("one of its events has no end")
            if not last and b"\n" not in data:
                return []
            data = bytes(self._pending)
            self._pending.clear()
        if not last and not data.endswith(b"\n\n"):
            data, _, rest = data.rpartition(b"\n\n")
            self._pending += rest
        payloads = _DATA.findall(b"\n" + data)
        if payloads and payloads[-1].strip() == _DONE:
            self.done = True
            payloads.pop()
        try:
            return list(map(self._decoder.decode, payloads))
        except (ValueError, RecursionError):
            return self._decode_with_care(data)

    def _decode_with_care(self, data: bytes) -> list[Event]:
        events = []
        for block in data.split(b"\n\n"):
            payload = b"\n".join(_DATA.findall(b"\n" + block)).strip()
            if payload == _DONE:
                self.done = True
                break
            if payload.startswith((b"{", b"[")):  # Anything else is a keep-alive.
                events.append(decode_leniently(payload, self._decoder))
        return events


class Lines(Events[Event]):
    """A JSON value on each line, read by giving each the frame of a server-sent event."""

    def __init__(self, decoder: "msgspec.json.Decoder[Event]") -> None:
        super().__init__(decoder)
        self._pending += b"data:"

    def feed(self, data: bytes, last: bool) -> list[Event]:
        if last and not data.endswith(b"\n"):
            data += b"\n"
        return super().feed(data.replace(b"\n", b"\n\ndata:"), last=False)


def decode_leniently(payload: bytes, decoder: "msgspec.json.Decoder[Event]") -> Event:
    """Unlike msgspec, this takes half a surrogate pair, bad UTF-8 and raw control characters."""
    try:
        value = json.loads(payload.decode("utf-8", "replace"), strict=False)
        # Gemini wraps an error in a list.
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        event: Event = msgspec.convert(value, decoder.type, strict=False)
    except (ValueError, RecursionError) as error:
        raise Broken(f"it is not in the API's format: {error}") from None
    return event
