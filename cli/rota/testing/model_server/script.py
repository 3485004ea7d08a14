"""What a script is given, and what it may answer."""

import json
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from rota_services.models.calls import Usage

Json = dict[str, Any]


@dataclass(eq=False)
class Call:
    """A request that passed the server's checks.

    Each message is {role, text, tool_calls, call_id}, with `images` (their bytes) if it has any,
    and each of its tool calls is
    {id, name, arguments}, with the arguments parsed.
    """

    api: str  # chat, anthropic, responses or ollama
    model: str
    system: str
    messages: list[Json]
    tools: list[str]  # The names that the model may call.
    max_tokens: int
    body: Json = field(repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # Names are in lower case.
    path: str = ""
    port: int = 0  # The client's, which tells its connections apart.
    at: float = field(default_factory=time.monotonic)
    finished: threading.Event = field(default_factory=threading.Event, repr=False)
    aborted: threading.Event = field(default_factory=threading.Event, repr=False)
    closed_at: float | None = None  # When it finished, or the client hung up.

    @property
    def text(self) -> str:
        return "\n".join(message["text"] for message in self.messages)

    @property
    def images(self) -> list[bytes]:
        return [image for message in self.messages for image in message.get("images", ())]

    @property
    def context(self) -> str:
        """What a thinking block written in answer to this call is bound to."""
        return json.dumps([self.system, self.tools, self.messages], default=bytes.hex)

    @property
    def last(self) -> str:
        return str(self.messages[-1]["text"])


@dataclass
class Say:
    text: str
    usage: Usage | None = None  # Default: a token for four bytes, within the output limit.
    finish: str = "stop"  # stop, length, content_filter, or the API's own word.
    reasoning: str | None = None
    chunks: int = 3
    calls: ClassVar[Sequence[tuple[str, str]]] = ()


class UseTools:
    """Each call is (name, arguments); arguments given as a string are sent as they are."""

    def __init__(
        self,
        *calls: tuple[str, Json | str],
        text: str = "",
        usage: Usage | None = None,
        finish: str = "tool_calls",
        reasoning: str | None = None,
        chunks: int = 3,
    ) -> None:
        self.calls = [(n, a if isinstance(a, str) else json.dumps(a)) for n, a in calls]
        self.text = text
        self.usage = usage
        self.finish = finish
        self.reasoning = reasoning  # Later requests are refused unless it comes back.
        self.chunks = chunks


@dataclass
class Fail:
    status: int
    message: str = "failed"
    headers: dict[str, str] = field(default_factory=dict)
    code: str | None = None


@dataclass
class Hold:
    """Sends that many chunks of the reply, then waits for the gate or the client's hang-up.

    With none, not even the status line is sent.
    """

    reply: "Reply"
    gate: threading.Event = field(default_factory=threading.Event)
    after_chunks: int = 0


@dataclass
class Raw:
    """An HTTP chunk per event: a dict as JSON, a str as a data line, bytes as they are."""

    events: Iterable[Json | str | bytes]  # A generator can set the pace.
    status: int = 200
    content_type: str = "text/event-stream"
    drop: bool = False  # Close the connection without ending the body.


Reply = Say | UseTools | Fail | Hold | Raw
