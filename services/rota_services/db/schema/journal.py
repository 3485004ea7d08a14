"""Sessions with their inputs and steps, the turns that advance them, and the event log."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from msgspec import Raw, Struct

from rota_services.db.rows import Fixed, Id, Row, belongs_to, index, table
from rota_services.db.schema.board import ExitJournal
from rota_services.db.schema.organisation import Profile
from rota_services.models.calls import Failure, Reply, Stored, Tool, ToolCall, ToolResult, Usage
from rota_services.models.prices import Tariff


class Delivery(Struct, frozen=True):
    """What a member has reported. It is handed in only once its answer has passed every check."""

    place: str  # Among the thread's files.
    documents: tuple[tuple[str, str, str], ...]  # Kind, title and text.
    files: dict[str, Stored]
    journal: ExitJournal | None
    sources: dict[str, str] = {}  # Where its files were taken from, by title,
    step: int = 0  # and the first step that could have changed them there.


class Job(Struct, frozen=True, omit_defaults=True):
    """How far a session has got with one run's work."""

    awaiting: int = 0  # Tasks it handed out that have not settled.
    rounds: int = 0  # Times it has handed out work and waited.
    wake: int | None = None  # The input that woke it in mid-turn, when its last task settled.
    concluding: bool = False  # Its rounds are used up; it must answer from its notes.
    advisors: int = 0  # Advisors that have yet to answer.
    advises_at: int = 0  # For an advisor: the member's step that reads the request.
    reviews: tuple[Id, ...] = ()  # Tasks that it has been asked to review.
    delivery: Delivery | None = None
    looked_at: int | None = None  # The step at which it last looked at an earlier run's files.
    unconfirmed: str | None = None  # A coding CLI's answer, while it is asked if the work is done.
    asked_twice: bool = False
    misfits: int = 0  # Answers that did not fit the output schema.
    hop: int = 0  # Chat replies between a person's message and this job.


class CliSession(Struct, frozen=True, omit_defaults=True):
    """Where a coding CLI's own session stands."""

    id: str
    briefing: int = 0  # A checksum of the system prompt that it has been given.
    usd: Decimal = Decimal(0)  # The running totals that it last reported.
    usage: Usage = Usage()


class Lent(Struct, frozen=True):
    """What another computer's team has given a session that works for it."""

    system: str
    tools: tuple[Tool, ...]


class Replay(Struct, frozen=True, omit_defaults=True):
    """How far a session of a fork has repeated one of the old run."""

    source_id: Id
    failed: bool = False
    after: int = -1  # The old step that it last took.
    parted: bool = False  # From there on its work is its own.


class Purpose(StrEnum):
    THREAD = "thread"
    TASK = "task"
    ADVICE = "advice"
    NAMING = "naming"
    CHORE = "chore"


@table(
    "sessions",
    belongs_to("threads", "thread_id"),
    index("sessions_thread", "thread_id", "purpose"),
)
class Session(Row, kw_only=True):
    """A member's transcript, in a thread or on a task."""

    id: Id
    space_id: Fixed[Id]
    thread_id: Fixed[Id]
    purpose: Fixed[Purpose]
    agent_id: Fixed[str]
    task_id: Fixed[Id | None] = None
    advises: Fixed[Id | None] = None  # The session that an advisor answers,
    model: Fixed[str | None] = None  # and the advisor's model.
    profile: Profile | None = None  # In place of its member's, for a seat, a chore or a fork.
    seated: Fixed[bool] = False  # As its task is.
    replay: Replay | None = None
    dropped_by_member: bool = False  # A member took its task back, as a fork's will do again.
    chore: Fixed[dict[str, Any] | None] = None  # A `GitErrand`.
    lent: Lent | None = None
    cli_session: CliSession | None = None
    heard: int = 0  # The last chat message that it has been given.
    live_turn_id: Id | None = None
    jobs: dict[Id, Job] = {}  # By run.
    next_step: int = 0
    first_step: int = 0  # Where the transcript starts, after the last compaction.
    # The size of the transcript: the last count a provider reported, and the bytes added since.
    counted_tokens: int = 0
    counted_with: str = ""  # The model and prompt that the count holds for.
    uncounted_bytes: int = 0
    total_bytes: int = 0
    uncounted_images: int = 0
    total_images: int = 0
    recent_calls: tuple[int, ...] = ()  # A checksum for each of its last replies with tool calls.


@table(
    "inputs",
    belongs_to("sessions", "session_id"),
    index("inputs_unread", "session_id", where="step IS NULL"),
    key=("session_id", "serial"),
)
class Input(Row, kw_only=True):
    """A row of a session's inbox. Once read, it is part of the transcript."""

    grouped_by = "session_id"
    session_id: Id
    serial: int
    space_id: Fixed[Id]
    run_id: Id | None  # None: left over from a cancelled run, for any later turn to read.
    text: Fixed[str]
    hop: Fixed[int | None] = None  # Set on chat messages.
    message: Fixed[int | None] = None  # The serial of the message that it brings.
    shown_at: datetime | None = None  # To people: once a cancel can no longer drop it.
    ambient: Fixed[bool] = False  # Background, which a fork need not find the same.
    opens_job: Fixed[bool] = False
    file_ids: Fixed[tuple[Id, ...]] = ()
    wakes: bool
    step: int | None = None  # The step that read it.


class TurnState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PARKED = "parked"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class StepKind(StrEnum):
    MODEL = "model"
    TOOL = "tool"
    COMPACTION = "compaction"
    CLI = "cli"  # A coding CLI's work on one prompt.
    FEE = "fee"  # For a tool call.
    VERIFY = "verify"


class Reservation(Struct, frozen=True, omit_defaults=True):
    """A model call in flight, and the worst case that is held for it."""

    step: int
    kind: StepKind
    model: str
    agent_revision: int
    input_tokens: int  # An upper bound.
    likely_input_tokens: int
    max_tokens: int
    usd: Decimal | None
    started_at: datetime
    budget_ids: tuple[Id, ...] = ()
    slot: str | None = None  # The provider, if its calls are capped.
    rates: Tariff | None = None  # If the team or the space set them, and so may change them.
    own_account: str | None = None  # If the key is the space's own.
    squeezed: bool = False  # Its output limit was lowered to fit a budget.
    reported: Usage | None = None  # By a coding CLI, so far.
    reported_usd: Decimal | None = None
    charged_as: int | None = None  # The step, once it has been charged.


class Fee(Struct, frozen=True, omit_defaults=True):
    """The most that one call of a tool costs, which is held while it runs."""

    usd: Decimal
    model: str | None = None  # If the tool calls one.
    input_tokens: int = 0
    max_tokens: int = 0
    budget_ids: tuple[Id, ...] = ()
    slot: str | None = None  # The provider whose `max_calls` it counts against.


class Trouble(Struct, frozen=True, omit_defaults=True):
    """Failed calls since the turn's last good one."""

    rounds: int = 0  # Times that every model has been tried.
    ruled_out: tuple[int, ...] = ()
    lapse: str | None = None  # Why one that had worked in this run can no longer be used.


class Compaction(Struct, frozen=True, omit_defaults=True):
    """A summary in the making, written piece by piece."""

    piece: int  # Characters that one call reads.
    covered: int = 0
    summary: str = ""
    roomy: bool = False  # A short output limit gave no summary, as when a model reasons first.


@table(
    "turns",
    belongs_to("runs", "run_id"),
    index("turns_run", "run_id"),
    index("turns_one_live", "session_id", where="ended_at IS NULL", unique=True),
    index("turns_due", "due_at", where="due_at IS NOT NULL"),
    index("turns_held", "node_id", "state", where="node_id IS NOT NULL"),
    index("turns_folder", "folder", where="folder IS NOT NULL"),
    index("turns_waiting", "waits_for", "created_at", where="waits_for IS NOT NULL"),
)
class Turn(Row, kw_only=True):
    grouped_by = "run_id"
    id: Id
    space_id: Fixed[Id]
    thread_id: Fixed[Id]
    run_id: Fixed[Id]
    session_id: Fixed[Id]
    task_id: Fixed[Id | None]
    serial: Fixed[int]
    number: Fixed[int]  # Its place among the turns of its run.
    agent_id: Fixed[str]
    member: Fixed[str]
    machine: str | None = None
    state: TurnState = TurnState.QUEUED
    due_at: datetime | None = None  # When to send it a hint, or another one.
    hints: int = 0
    not_before: datetime | None = None
    waits_for: str | None = None  # The budget or provider that has no room for it.
    decision_id: Id | None = None
    reason: str | None = None  # Why it is parked.
    node_id: Id | None = None  # The node that holds it, until that has let go.
    ran_on: Id | None = None
    celery_id: str | None = None
    token_hash: str | None = None
    crashes: int = 0  # Since its last step.
    call: Reservation | None = None
    model_index: int = 0  # Which of the agent's models it is using.
    trouble: Trouble | None = None
    compaction: Compaction | None = None
    overflows: int = 0
    open_calls: tuple[ToolCall, ...] = ()  # Tool calls that have no result yet.
    started_calls: tuple[str, ...] = ()  # Those of them that are under way outside Rota,
    approved_calls: tuple[str, ...] = ()  # and those that a person has allowed.
    warned_calls: tuple[str, ...] = ()  # Those that were put to a person with their warning.
    fees: dict[str, Fee] = {}  # By started call.
    folder: str | None = None  # The machine and path that it has to itself.
    host_calls: int = 0  # To tools that were lent to its session.
    announced: bool = False  # As started, since it last waited.
    yields: bool = False  # It has delegated, and ends when its calls are answered.
    report: str | None = None  # Its result, if it has reported one,
    blocker: str | None = None  # or what it needs from its delegator.
    fragments: tuple[str, ...] = ()  # Parts of an answer that ran into the output limit.
    cuts: int = 0  # Replies in a row that ran into it, unless a budget had lowered it.
    least_output: int = 0  # What the next call needs, after one that a budget cut short.
    error: str | None = None
    created_at: Fixed[datetime]
    started_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def under_way(self) -> tuple[ToolCall, ...]:
        return tuple(call for call in self.open_calls if call.id in self.started_calls)


@table(
    "steps",
    belongs_to("sessions", "session_id"),
    index("steps_spend", "team_id", "created_at", where="usage IS NOT NULL"),
    key=("session_id", "index"),
)
class Step(Row, kw_only=True):
    """The journal. Only the charge for a stopped call is ever corrected."""

    grouped_by = "session_id"
    session_id: Id
    index: int
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    turn_id: Fixed[Id]
    kind: Fixed[StepKind]
    agent_revision: Fixed[int | None] = None
    model: Fixed[str | None] = None
    reply: Fixed[Reply | None] = None
    failure: Fixed[Failure | None] = None
    tool: Fixed[str | None] = None
    result: Fixed[ToolResult | None] = None
    summary: Fixed[str | None] = None  # Stands in for everything before it.
    files_read: Fixed[dict[str, int] | None] = None  # Versions of the thread's files.
    files_written: Fixed[tuple[int, ...] | None] = None
    reused: Fixed[bool] = False  # From the run that this one forks, at no cost.
    usage: Usage | None = None
    usd: Decimal | None = None  # None with usage: the model has no price.
    estimated: bool = False
    created_at: Fixed[datetime]


@table("usage_days", belongs_to("teams", "team_id"), key=("team_id", "day", "agent_id", "model"))
class UsageDay(Row, kw_only=True):
    """Sums of steps, so that a team's usage is as quick to read after years as on its first day."""

    team_id: Id
    day: datetime  # In UTC.
    agent_id: str  # Empty for the advisors.
    model: str  # Empty for a tool's fee.
    space_id: Fixed[Id]
    through: datetime  # The team's steps before its latest `through` have been added.
    calls: int
    usd: Decimal | None
    unpriced_tokens: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int


@table(
    "events",
    belongs_to("threads", "thread_id"),
    index("events_task", "task_id", where="task_id IS NOT NULL"),
    key=("thread_id", "seq"),
)
class Event(Row, kw_only=True, tag=True, tag_field="is"):
    thread_id: Id
    seq: int
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    run_id: Fixed[Id | None]
    task_id: Fixed[Id | None] = None
    type: Fixed[str]
    data: Fixed[Raw]
    created_at: Fixed[datetime]
