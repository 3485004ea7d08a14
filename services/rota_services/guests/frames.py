"""What a host and a guest say on their WebSocket.

Each frame may be sent again, and after a reconnect all that is still owed is. A `key` names one
prompt of one turn. A guest's beat is a WebSocket pong, which is cheap and needs no answer.
"""

from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from rota_services.models.calls import Tool, Usage

VERSION = 1
BEAT_SECONDS = 3.0
PING_SECONDS = 20.0  # Only an answer shows a guest that its host is still there.
SUSPECT_SECONDS = 6.0
OFFLINE_SECONDS = 13.0
PLACE = "guest:"  # With its id, the `machine` of a guest's members.
LARGEST_FROM_GUEST, LARGEST_FROM_HOST = 4 * 2**20, 32 * 2**20
AWAY = "computer is away. Its work goes on when that is back."  # Why a turn of its waits.
OTHER_VERSION = 4002  # A close code.

Name = Annotated[str, Meta(max_length=200)]
Line = Annotated[str, Meta(max_length=2000)]
LONGEST_TEXT = 2**19
Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]


class Frame(Struct, tag=lambda name: f"guest:{name.lower()}", kw_only=True):
    pass


class Hello(Frame):
    token: Name
    version: int


class Words(Frame):
    key: Name
    text: Text


class Progress(Frame):
    key: Name
    usage: Usage | None
    usd: Decimal | None  # None: unknown.
    waiting: Line | None = None  # Why it cannot go on until its owner acts.


class Part(Frame):
    """Of a file that the next call delivers."""

    key: Name
    name: Line
    data: bytes
    last: bool


class Call(Frame):
    key: Name
    id: Name
    name: Name
    arguments: Text


class Outcome(Frame):
    key: Name
    usage: Usage | None = None
    usd: Decimal | None = None
    text: Text = ""
    error: Line | None = None
    used_up: bool = False  # It needs another allowance to go on.
    began: bool = True
    by_owner: bool = False  # Its owner stopped it, so it must not be tried again.


class Welcome(Frame):
    wanted: list[Name]  # Any other work that the guest has must stop.


class Work(Frame):
    key: Name
    agent: Name
    session: Name
    system: str
    history: str  # For a guest that does not have the session.
    prompt: str
    tools: tuple[Tool, ...]
    usd: Decimal
    tokens: Annotated[int, Meta(gt=0, le=10**12)]


class Answer(Frame):
    key: Name
    id: Name
    text: str
    is_error: bool
    yields: bool  # The turn is over once its calls are answered.


class Stop(Frame):
    key: Name


class Done(Frame):
    """The outcome is stored, and the guest may forget the work."""

    key: Name


class Mirror(Frame):
    name: Name
    revision: Annotated[int, Meta(ge=0, le=10**12)]
    agents: list[Name]  # The guest's own that have seats.
    team: dict[str, Any]  # As the API lists it.


class News(Frame, tag="event"):
    """An event of the Teams API, as any client of `/ws` gets it."""

    channel: Literal[
        "team:updated",
        "team:blackboard",
        "team:message",
        "team:presence",
        "team:office-status",
        "team:member-history",
    ]
    data: dict[str, Any]


class LocalNews(Struct):
    """On a guest, from the worker that has the link to the API processes."""

    space_id: str
    news: News


class Bye(Frame):
    """For good."""

    reason: Line


FromGuest = Words | Progress | Part | Call | Outcome
FromHost = Welcome | Work | Answer | Stop | Done | Mirror | News | Bye
