"""Threads, and the runs, messages and decisions in them."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from msgspec import Struct, field

from rota_services.db.rows import Fixed, Id, Row, belongs_to, index, table
from rota_services.db.schema.organisation import Meter
from rota_services.models.calls import Usage
from rota_services.telemetry.traces import origin


class ThreadKind(StrEnum):
    MAIN = "main"
    RUN = "run"  # Made for a run on a goal.
    CONVERSATION = "conversation"
    DIRECT = "direct"  # A person's standing chat with one member.


@table(
    "threads",
    belongs_to("teams", "team_id"),
    index("threads_team", "team_id", "created_at", "id"),
    index("threads_talk", "team_id", "kind", where="kind <> 'run'"),
)
class Thread(Row, kw_only=True):
    """The lock on every row that belongs to it."""

    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    kind: Fixed[ThreadKind]
    member_id: Fixed[str | None] = None  # The member that it is with, if it is with one.
    title: str | None = None
    last_run_id: Id | None = None
    stopped: bool = False  # A run in it was cancelled, and no person has started one since.
    active_at: datetime | None = None  # Its last event.
    archived_at: datetime | None = None
    last_event: int = 0
    last_serial: int = 0  # Orders the thread's rows, which may share a timestamp.
    created_at: Fixed[datetime]

    @property
    def last_active_at(self) -> datetime:
        return self.active_at or self.created_at


class RunKind(StrEnum):
    GOAL = "goal"
    TASK = "task"  # Opened by a task that became ready outside any run.
    CHAT = "chat"
    DIRECT = "direct"  # A message to one member, whose answer is its result.
    NAMING = "naming"
    ITEM = "item"  # Holds an item's gate, and the lead's work on it.
    SEAT = "seat"  # A dispatch from outside any run.
    CHORE = "chore"  # Work on a repository, with no model.


class RunStatus(StrEnum):
    RUNNING = "running"
    WAITING_USER = "waiting_user"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_open(self) -> bool:
        return self is RunStatus.RUNNING or self is RunStatus.WAITING_USER


class Fork(Struct, frozen=True, omit_defaults=True):
    """The run that this one repeats, and what it does differently. A retry names no step."""

    run_id: Id
    session_id: Id | None = None
    step: int | None = None
    agent_id: str | None = None
    model: str | None = None
    instructions: str | None = None
    result: str | None = None
    at: int | None = None  # That step's number in its run.


CUT_SHORT = "status IN ('failed', 'cancelled')"


@table(
    "runs",
    belongs_to("threads", "thread_id"),
    index("runs_thread", "thread_id"),
    index("runs_by_team", "team_id", "created_at", "id"),
    index("runs_by_age", "created_at", "id"),
    index("runs_open", "created_at", "id", where="ended_at IS NULL"),
    index("runs_open_of_team", "team_id", "created_at", where="ended_at IS NULL"),
    index("runs_cut_short", "status", "created_at", "id", where=CUT_SHORT),
    index("runs_standing", "team_id", "created_at", where="standing"),
    index("runs_unreported", "ended_at", where="reports_to IS NOT NULL"),
    index("runs_deadline", "deadline", where="ended_at IS NULL AND deadline IS NOT NULL"),
)
class Run(Meter, kw_only=True):
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    thread_id: Fixed[Id]
    team_name: Fixed[str]
    kind: Fixed[RunKind]
    started_by: Fixed[str]
    goal: Fixed[str]
    standing: Fixed[bool] = False  # On the team's own goal, so one of a series.
    cause: Fixed[str] = "manual"  # Or "http", "schedule", "event".
    fork: Fixed[Fork | None] = None
    labels: Fixed[dict[str, str]] = {}
    output_schema: Fixed[dict[str, Any] | None] = None
    reports_to: Id | None = None  # A thread that has yet to be told how it ended.
    item_id: Id | None = None  # The item that its goal has become.
    file_ids: Fixed[tuple[Id, ...]] = ()
    folder: Fixed[str | None] = None  # For members that have none of their own,
    machine: Fixed[str | None] = None  # and where it is.
    default_model: Fixed[str | None]
    first_event: Fixed[int]
    traceparent: Fixed[str | None] = field(default_factory=origin.get)  # Of the request behind it.
    last_event: int | None = None
    deadline: Fixed[datetime | None] = None
    fails_on_wait: Fixed[bool] = False
    needs_prices: Fixed[bool] = False  # Its USD limit was asked for, and is not the default.
    status: RunStatus = RunStatus.RUNNING
    outcome: RunStatus = RunStatus.COMPLETED  # How it will end once nothing holds it open.
    doomed_by: Id | None = None  # The task behind that outcome, which may get another chance.
    result: str | None = None
    error: str | None = None
    holds: int = 0  # Live turns, unsettled tasks, open decisions and inputs that will wake.
    active_turns: int = 0  # Live turns that are not behind a decision.
    open_decisions: int = 0
    turns_taken: int = 0
    turn_limit: int
    stalled: str | None = None  # Why some of its work cannot start, until someone acts.
    chat_wakes: int = 0
    corrected: tuple[str, ...] = ()  # Members that have been woken over a misspelt mention.
    has_files: bool = False  # Delivered ones.
    calls: int = 0
    priced_calls: int = 0
    usage: Usage = Usage()
    unpriced_tokens: int = 0
    models: tuple[str, ...] = ()
    created_at: Fixed[datetime]
    ended_at: datetime | None = None


@table(
    "labels",
    belongs_to("runs", "run_id"),
    index("labels_run", "run_id"),
    key=("pair", "created_at", "run_id"),
)
class Label(Row, kw_only=True):
    """`Run.labels`, indexed from the other end."""

    pair: str  # name=value
    created_at: datetime
    run_id: Id
    space_id: Fixed[Id]


class MessageKind(StrEnum):
    CHAT = "chat"
    NOTICE = "notice"  # From Rota, in the chat.
    COMMENT = "comment"  # On a task.
    FINDING = "finding"  # A note on the board, for the whole team.
    POST = "post"  # In the team's channel.


class PostKind(StrEnum):
    NOTE = "note"
    ASSIGN = "assign"
    HANDOFF = "handoff"
    DONE = "done"
    BLOCKER = "blocker"
    GATE = "gate"
    QUESTION = "question"


@table(
    "messages",
    belongs_to("threads", "thread_id"),
    index("messages_chat", "thread_id", "serial", where="kind IN ('chat', 'notice')"),
    index("messages_channel", "team_id", "created_at", "serial", where="kind = 'post'"),
    index("messages_item", "team_id", "item", "created_at", "serial", where="kind = 'post'"),
    index("messages_findings", "thread_id", "serial", where="kind = 'finding'"),
    index("messages_task", "task_id", where="task_id IS NOT NULL"),
    key=("thread_id", "serial"),
)
class Message(Row, kw_only=True):
    grouped_by = "thread_id"
    thread_id: Id
    serial: int
    id: Fixed[Id]
    space_id: Fixed[Id]
    run_id: Fixed[Id | None] = None
    task_id: Fixed[Id | None] = None
    kind: Fixed[MessageKind]
    team_id: Fixed[Id | None] = None  # These three are a post's.
    item: Fixed[str | None] = None
    post_kind: Fixed[PostKind | None] = None
    author: Fixed[str]  # "user", "system" or an agent's id; a person may speak for a member.
    author_name: Fixed[str]
    posted_by: Fixed[str]  # The actor that really wrote it.
    text: Fixed[str]
    created_at: Fixed[datetime]


class DecisionKind(StrEnum):
    QUESTION = "question"
    REVIEW = "review"
    BUDGET = "budget"
    BREAKER = "breaker"
    APPROVAL = "approval"
    GATE = "gate"
    # These two hold nothing up, and outlive their run.
    DELIVERY = "delivery"
    NOTICE = "notice"

    @property
    def holds_run(self) -> bool:
        return self not in (DecisionKind.DELIVERY, DecisionKind.NOTICE)


class DecisionStatus(StrEnum):
    OPEN = "open"
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"


class Answer(Struct, frozen=True, omit_defaults=True):
    choice: str | None = None
    text: str | None = None
    usd: Decimal | None = None
    tokens: int | None = None


@table(
    "decisions",
    belongs_to("runs", "run_id"),
    index("decisions_run", "run_id"),
    index("decisions_by_status", "status", "created_at", "id"),
)
class Decision(Row, kw_only=True):
    grouped_by = "run_id"
    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    thread_id: Fixed[Id]
    run_id: Fixed[Id]
    team_name: Fixed[str]
    kind: Fixed[DecisionKind]
    member: Fixed[str]
    about: Fixed[str]  # The task, turn, run or budget in question.
    question: Fixed[str]
    detail: Fixed[str | None] = None
    choices: Fixed[tuple[str, ...]]
    facts: Fixed[dict[str, Any]] = {}  # What its kind needs to act on an answer.
    waiters: int = 0  # Turns parked behind it.
    status: DecisionStatus = DecisionStatus.OPEN
    answer: Answer | None = None
    answered_by: str | None = None
    created_at: Fixed[datetime]
    closed_at: datetime | None = None
