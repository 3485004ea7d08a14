"""Tasks, and what is kept of the work on them."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from rota_services.db.rows import Fixed, Id, Row, belongs_to, index, table
from rota_services.models.calls import Stored


class TaskStatus(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    WAITING_REVIEW = "waiting_review"
    PAUSED = "paused"
    COMPLETED = "completed"
    SKIPPED = "skipped"
    FAILED = "failed"
    CANCELLED = "cancelled"
    # Never stored: how a pending task reads, given its dependencies.
    BLOCKED = "blocked"
    UNSATISFIABLE = "unsatisfiable"


class Priority(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"


class Reviewer(StrEnum):
    USER = "user"
    LEAD = "lead"


class Terms(Struct, frozen=True, omit_defaults=True):
    """How a task is to be run and judged."""

    retries: int = 0
    timeout_seconds: float | None = None  # For one attempt.
    review: Reviewer | None = None
    criteria: str | None = None
    needs_evidence: bool = False  # An agent's approval must say what it checked.
    output_schema: dict[str, Any] | None = None
    verify: str | None = None  # A command that must pass on the delivery.


class ExitJournal(Struct, frozen=True):
    """What its owner last reported, for whoever takes the task up next."""

    agent_id: str
    summary: str
    decisions: tuple[str, ...]
    artifacts: tuple[str, ...]
    next_steps: tuple[str, ...]
    confidence: int | None
    written_at: datetime


@table(
    "tasks",
    belongs_to("threads", "thread_id"),
    index("tasks_thread", "thread_id", "serial"),
    index("tasks_team", "team_id", "created_at", "id"),
    index("tasks_run", "run_id", where="run_id IS NOT NULL"),
    index("tasks_deadline", "deadline", where="deadline IS NOT NULL"),
)
class Task(Row, kw_only=True):
    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    thread_id: Fixed[Id]
    serial: Fixed[int]
    key: Fixed[str | None] = None  # Set on the tasks of a plan.
    subject: str
    brief: Fixed[str]
    priority: Fixed[Priority] = Priority.NORMAL
    after: Fixed[tuple[Id, ...]] = ()
    parent_id: Fixed[Id | None] = None
    created_by: Fixed[str] = "user"  # Or an agent's id.
    stage: str | None = None  # With one it is an item, and never runs itself.
    seated: Fixed[bool] = False  # It is a dispatch on its parent item.
    terms: Terms = Terms()
    metadata: dict[str, Any] = {}
    owner_id: str | None = None
    owner_name: str | None = None
    run_id: Id | None = None  # The last that it was part of.
    holding: bool = False  # It holds that run open.
    delegator_id: Id | None = None  # The session that is told when it stops holding.
    depth: int = 0  # Delegations between it and the top.
    concludes_run: bool = False  # Its result is the run's.
    session_id: Id | None = None  # Set once it has been handed to its owner.
    budget_ids: tuple[Id, ...] = ()  # Its own and its ancestors'.
    status: TaskStatus = TaskStatus.PENDING
    stopped_by_person: bool = False  # So no member may change that status.
    has_dependants: bool = False
    unmet: int = 0  # Dependencies that are neither completed nor skipped.
    broken: int = 0  # Those of them that failed or were cancelled.
    stranded: bool = False  # Something above it is broken, and that has been told.
    attempts: int = 0
    attempt_open: bool = False
    failures: int = 0  # Since it was last started by hand.
    comments: int = 0
    failed_checks: int = 0  # Of its `verify` command, in this attempt.
    blocker: str | None = None  # What its owner has reported that it needs.
    decision_id: Id | None = None
    deadline: datetime | None = None
    result: str | None = None
    error: str | None = None
    journal: ExitJournal | None = None
    created_at: Fixed[datetime]
    started_at: datetime | None = None
    ended_at: datetime | None = None


@table(
    "past_tasks",
    belongs_to("runs", "run_id"),
    belongs_to("tasks", "task_id"),
    index("past_tasks_task", "task_id"),
    key=("run_id", "task_id"),
)
class PastTask(Row, kw_only=True):
    """A task as a run left it. Written only when the task is about to change again."""

    run_id: Id
    task_id: Id
    space_id: Fixed[Id]
    task: Task
    final: bool  # The run had ended.


@table("dependencies", belongs_to("tasks", "blocker_id"), key=("blocker_id", "task_id"))
class Dependency(Row, kw_only=True):
    """`Task.after`, indexed from the other end."""

    grouped_by = "blocker_id"
    blocker_id: Id
    task_id: Id
    space_id: Fixed[Id]


class AttemptStatus(StrEnum):
    RUNNING = "running"  # Never stored: an open attempt is read from its task.
    COMPLETED = "completed"
    FAILED = "failed"
    TIMEOUT = "timeout"
    ABANDONED = "abandoned"


class Verdict(Struct, frozen=True, omit_defaults=True):
    approved: bool
    reviewer_kind: str
    reviewer_id: str | None
    given_by: str  # The actor, who may be a person speaking for a member.
    note: str | None = None


@table("attempts", belongs_to("tasks", "task_id"), key=("task_id", "number"))
class Attempt(Row, kw_only=True):
    """One try at a task, which may span turns."""

    grouped_by = "task_id"
    task_id: Id
    number: int
    space_id: Fixed[Id]
    agent_id: Fixed[str]
    status: Fixed[AttemptStatus]
    result: Fixed[str | None] = None
    error: Fixed[str | None] = None
    verdict: Verdict | None = None
    started_at: Fixed[datetime]
    ended_at: Fixed[datetime | None]


@table(
    "artifacts",
    belongs_to("runs", "run_id"),
    index("artifacts_run", "run_id"),
    index("artifacts_task", "task_id"),
    index("artifacts_thread", "thread_id", "created_at"),
)
class Artifact(Row, kw_only=True):
    """Something that a member handed in: a document's text, or a file."""

    id: Id
    space_id: Fixed[Id]
    thread_id: Fixed[Id]
    run_id: Fixed[Id]
    task_id: Fixed[Id | None]
    attempt: Fixed[int]
    agent_id: Fixed[str]
    kind: Fixed[str]
    title: Fixed[str]
    ref: Fixed[str] = ""  # Its name in the thread, which no other piece of work can take.
    text: Fixed[str]
    content: Stored | None = None
    source: Fixed[str | None] = None  # The path that its file was taken from.
    replaced_in: Id | None = None  # The run that has a newer delivery of its work.
    rejected: bool = False  # By its reviewer, and not handed in again since.
    carried: Fixed[bool] = False  # A copy, from an earlier run for the same goal.
    followed: bool | None = None  # Whether that copy follows its source. None: not yet known.
    submitted: Fixed[bool] = True  # False, and not stored: it stands for an attempt's result.
    created_at: Fixed[datetime]
