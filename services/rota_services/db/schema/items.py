"""Items, which move through stages and gates, and the seats that are dispatched on them."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from msgspec import Struct

from rota_services.db.rows import Fixed, Id, Row, belongs_to, index, table


class GateState(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REDIRECTED = "redirected"


class Gate(Struct, frozen=True, omit_defaults=True):
    name: str
    state: GateState
    by: str | None = None
    at: datetime | None = None
    note: str | None = None
    actor: str | None = None  # Which person it was.
    commit: str | None = None  # The trunk as they saw it.


class Repository(Struct, frozen=True, omit_defaults=True):
    """Where an item's branches live: a checkout on one machine, or a remote that any can clone."""

    folder: str | None = None  # As the operator named it.
    path: str | None = None  # The checkout, which must stay inside that folder. None: it itself.
    machine: str | None = None
    url: str | None = None
    credentials: str | None = None  # A secret, by reference.


@table(
    "items",
    belongs_to("tasks", "id"),
    index("items_key", "team_id", "key", unique=True),
    index("items_gated", "team_id", where="pending"),
)
class Item(Row, kw_only=True):
    """The rest of a task that has a stage. It has that task's id, and its thread is the lock."""

    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    thread_id: Fixed[Id]
    key: Fixed[str]
    budget_id: Fixed[Id]
    branches: Fixed[str]  # What the names of its branches start with.
    repository: Fixed[Repository | None] = None  # In place of its team's.
    owner: tuple[str, ...] | str | None = None  # Members' names, in the shape they were given.
    fields: dict[str, Any] = {}  # Whatever else was put, such as `title`, `path` and `project`.
    gate: Gate | None = None  # The latest,
    pending: bool = False  # and whether that waits for a person.
    decided: tuple[Gate, ...] = ()  # Every decision, oldest first.
    passed: tuple[str, ...] = ()  # The gates whose approval still stands.
    decision_id: Id | None = None
    run_id: Id | None = None  # The last that carried its gate, or its lead's work on it.
    backed: bool = False  # A person chose to spend its budget.
    builders: dict[str, tuple[str, ...]] = {}  # Members, by provider.
    codex_runs: int = 0
    head: str | None = None  # Of its trunk,
    depth: int = 0  # and the commits that it has gained.
    changes: str = ""  # What its trunk has changed, for whoever decides a gate.
    set_aside: tuple[str, ...] = ()  # Where files that git ignored in its worktrees are kept.
    shipped: str | None = None  # The commit that was last pushed.
    changed_by: str
    changed_at: datetime  # Whole milliseconds, and later with each change.


class DispatchStatus(StrEnum):
    OPENING = "opening"  # Its worktree is yet to be made.
    WORKING = "working"
    CLOSING = "closing"  # Its task has ended; its commits are yet to be merged or held.
    OK = "ok"
    FAILED = "failed"
    KILLED = "killed"
    BLOCKED = "blocked"
    REFUSED = "refused"  # By its repository, before any work. It counts as no run.


@table(
    "dispatches",
    belongs_to("teams", "team_id"),
    index("dispatches_seat", "team_id", "item", "member", "started_at"),
    index("dispatches_member", "team_id", "member", "ended_at"),
    index("dispatches_live", "team_id", where="ended_at IS NULL"),
)
class Dispatch(Row, kw_only=True):
    """One member's run on one item. It has its task's id, unless it was imported."""

    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    item: Fixed[str]  # Its key.
    item_id: Fixed[Id | None] = None
    run_id: Fixed[Id | None] = None
    opened_run: Fixed[bool] = False  # The lead, once woken in that run, may dispatch others in it.
    budget_id: Fixed[Id | None] = None  # Its share of the item's budget.
    capped: Fixed[bool] = False  # That share was asked for, and is not just all that was left.
    backed: Fixed[bool] = False  # As its item was.
    member: Fixed[str]
    stage: Fixed[str | None] = None
    provider: Fixed[str | None] = None
    model: Fixed[str | None] = None
    effort: Fixed[str | None] = None
    repository: Fixed[Repository | None] = None
    imported: Fixed[dict[str, Any] | None] = None  # The row as it was read.
    status: DispatchStatus
    machine: str | None = None
    worktree: str | None = None  # Until it has been removed.
    base: str | None = None
    head: str | None = None
    commits: int | None = None
    merged: bool | None = None
    posted: str | None = None  # The kind of its last post.
    session: str | None = None
    usd: Decimal | None = None
    error: str | None = None
    started_at: Fixed[datetime]
    ended_at: datetime | None = None
