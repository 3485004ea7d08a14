"""A reply while it streams in. Each API's subclass also writes that API's requests."""

from abc import ABC, abstractmethod
from typing import Any, Generic

import msgspec

from rota_services.models import families
from rota_services.models.calls import Finish, Request, Stored, ToolCall, Usage
from rota_services.models.catalog import ModelInfo
from rota_services.text import storable
from rota_workers.runtimes.model.events import Event, Events
from rota_workers.runtimes.model.history import Json

_MOST_TOKENS = 10**9  # A count beyond this is nonsense, and would overflow the ledger.


class ReportedError(Exception):
    """The provider put an error into an answer whose status was 200."""

    def __init__(self, error: object) -> None:
        self.error = error


class PartialCall(msgspec.Struct):
    id: str
    name: str
    arguments: bytearray = msgspec.field(default_factory=bytearray)
    echo: Any = None

    def whole(self) -> ToolCall:
        return ToolCall(storable(self.id), storable(self.name), text_of(self.arguments))


class Draft(ABC, Generic[Event]):
    """Growing text is kept as bytes: a list of small strings takes ten times the memory."""

    decoder: "msgspec.json.Decoder[Event]"
    framing: type[Events[Any]] = Events

    def __init__(self, request: Request, info: ModelInfo) -> None:
        self.request = request
        self.info = info
        self.images: dict[Stored, str] = {}  # The request's, in base64.
        self.fresh: list[str] = []  # Visible text that `take_text` has yet to see.
        self.text = bytearray()
        self.calls: list[PartialCall] = []
        self.size = 0  # Bytes of text, reasoning and arguments.
        self.opaque_size = 0  # Bytes of ids and signatures, which are kept but not billed.
        self.finish: Finish | None = None
        self.ended = False  # Nothing more is expected, not even the usage.
        self._half_pair = ""

    def image_url(self, image: Stored) -> str:
        return f"data:{image.media_type};base64,{self.images[image]}"

    @abstractmethod
    def body(self) -> Json:
        """The request, without its temperature."""

    @abstractmethod
    def absorb(self, events: list[Event]) -> None: ...

    def absorb_whole(self, answer: bytes) -> None:
        """Read the answer of a server that did not send the events that were asked for."""
        raise NotImplementedError

    @abstractmethod
    def usage(self) -> Usage | None: ...

    @abstractmethod
    def echo(self) -> Json | None: ...

    def payload(self) -> Json:
        """The request as it is sent."""
        body = self.body()
        if (temperature := self.temperature()) is not None:
            body["temperature"] = temperature
        if extra := self.info.config.extra_body:
            body = {name: value for name, value in (body | extra).items() if value is not None}
        return body

    def effort(self) -> str | None:
        asked = self.request.effort
        return asked if asked and families.takes_effort(self.info.name) else None

    def temperature(self) -> float | None:
        if not self.info.takes_temperature:
            return None
        asked = self.request.temperature
        return self.info.config.temperature if asked is None else asked

    def take_text(self, last: bool = False) -> str:
        """The storable text since the previous take, less half a surrogate pair at its end."""
        text = self._half_pair + "".join(self.fresh)
        self.fresh.clear()
        self._half_pair = ""
        if not last and "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_pair = text[:-1], text[-1]
        text = storable(text)
        self.grow(self.text, text)
        return text

    def grow(self, buffer: bytearray, piece: str) -> None:
        data = piece.encode("utf-8", "surrogatepass")
        buffer += data
        self.size += len(data)

    def open_call(self, call_id: str | None, name: str | None) -> PartialCall:
        call = PartialCall(call_id or "", name or "")
        self.calls.append(call)
        self.hold([call.id, call.name])
        return call

    def hold(self, value: object) -> None:
        """Count something that is kept, so that a reply cannot grow unseen."""
        self.opaque_size += 64 + len(repr(value))


def text_of(buffer: bytearray) -> str:
    return storable(buffer.decode("utf-8", "surrogatepass"))


def count(usage: object, *path: str) -> int:
    """A token count, or 0 where there is none to be believed."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return int(usage) if isinstance(usage, int | float) and 0 <= usage <= _MOST_TOKENS else 0


def openai_usage(reported: Json | None, sent: str, written: str) -> Usage | None:
    """Both of OpenAI's APIs report alike, but for the words for input and output."""
    input_tokens = count(reported, f"{sent}_tokens")
    if not input_tokens:  # Servers that do not count send zeroes.
        return None
    visible = count(reported, f"{written}_tokens")
    # Gemini and xAI leave reasoning out of the output, but not out of the total.
    output_tokens = max(visible, count(reported, "total_tokens") - input_tokens)
    cached = count(reported, f"{sent}_tokens_details", "cached_tokens")
    reasoning = count(reported, f"{written}_tokens_details", "reasoning_tokens")
    return Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cached or count(reported, "prompt_cache_hit_tokens"),
        cache_write_tokens=count(reported, f"{sent}_tokens_details", "cache_write_tokens"),
        reasoning_tokens=reasoning or output_tokens - visible,
    )
