"""Spaces, agents, teams and their budgets."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from msgspec import Raw, Struct

from rota_services.db.rows import Fixed, Id, Row, Sealed, belongs_to, index, table
from rota_services.db.schema.guests import Owner


@table("spaces", index("spaces_name", "name", unique=True))
class Space(Row, kw_only=True):
    id: Id
    name: str
    icon: str | None = None
    folder: str | None = None  # An absolute path,
    machine: str | None = None  # and where it is.
    created_at: Fixed[datetime]

    @property
    def space_id(self) -> str:
        return self.id


class Permissions(StrEnum):
    """What becomes of a coding CLI's requests for permission."""

    ASK = "ask"
    EDITS = "edits"  # Reading and editing are allowed; for the rest a person is asked.
    ALLOW = "allow"
    DENY = "deny"


class Cli(Struct, frozen=True, omit_defaults=True):
    """A coding CLI that stands in for a model."""

    harness: str  # A preset's name, or any name if there is a command.
    folder: str = ""  # Only as part of an id; see `Profile.folder`.
    session: str | None = None
    command: tuple[str, ...] = ()
    env: dict[str, str] = {}  # Secrets by reference.
    model: str | None = None
    permissions: Permissions = Permissions.EDITS
    allowance_usd: Decimal = Decimal(2)  # For one prompt.
    allowance_tokens: int = 1_000_000
    readable: tuple[str, ...] = ()  # In its sandbox, besides what its preset names.
    writable: tuple[str, ...] = ()
    wait: float = 3600  # Seconds, for a person.
    silence: float = 1800


class Worktree(Struct, frozen=True):
    repository: str
    branch: str


class Profile(Struct, frozen=True, omit_defaults=True):
    """What an agent is, in whichever team it works."""

    instructions: str = ""
    model: str | None = None
    fallbacks: tuple[str, ...] = ()
    max_tokens: int | None = None
    temperature: float | None = None
    machine: str | None = None
    tools: tuple[str, ...] = ()
    advisors: tuple[str, ...] = ()
    cli: Cli | None = None
    provider: str | None = None  # "opposite": chosen at each dispatch, in place of those.
    effort: str | None = None
    guest: str | None = None  # Its id on the guest computer, its `machine`, that does its work.
    owner: Owner | None = None
    folder: str | None = None  # An absolute path, on its machine.
    worktree: Worktree | None = None  # If Rota made its folder as one.
    network: bool = False  # For its shell.
    env_files: bool = False  # Whether it may use the `.env` files in its folder.
    approve: tuple[str, ...] = ()  # Tools whose every call a person must allow.
    skills: tuple[str, ...] = ()
    board: bool = True  # Whether it may use the board tool,
    schedules: bool = True  # and the schedule tool.

    @property
    def has_model(self) -> bool:
        """Whether Rota makes its model calls."""
        return not (self.cli or self.guest)

    @property
    def runs_no_program(self) -> bool:
        return not self.cli and {"files", "web"}.issuperset(self.tools)


@table("agents", belongs_to("spaces", "space_id"), key=("space_id", "id"))
class Agent(Row, kw_only=True):
    space_id: Id
    id: str  # A chosen name or a UUID.
    name: str
    made_for: Fixed[Id | None] = None  # The team that it is private to.
    revision: int = 1
    profile: Profile
    listing: Fixed[dict[str, Any] | None] = None  # What it was installed with, if as an app.
    app_config: Fixed[Sealed | None] = None  # Its JSON, where apps often keep a key.
    created_at: Fixed[datetime]


@table(
    "agent_revisions",
    sa.ForeignKeyConstraint(
        ["space_id", "agent_id"], ["agents.space_id", "agents.id"], ondelete="CASCADE"
    ),
    key=("space_id", "agent_id", "revision"),
)
class AgentRevision(Row, kw_only=True):
    space_id: Id
    agent_id: str
    revision: int
    profile: Fixed[Profile]
    created_at: Fixed[datetime]


class Naming(StrEnum):
    ARMED = "armed"  # Its first chat message will give it a name.
    UNDER_WAY = "under_way"


HAS_TOOL_SERVERS = "disbanded_at IS NULL AND (charter ->> 'tool_servers') <> '{}'"


@table(
    "teams",
    belongs_to("spaces", "space_id"),
    index("teams_name", "space_id", "name", "hidden", where="disbanded_at IS NULL", unique=True),
    index("teams_space", "space_id", "created_at"),
    index("teams_conversation", "conversation_id", where="conversation_id IS NOT NULL"),
    index("teams_serving", "id", where=HAS_TOOL_SERVERS),
)
class Team(Row, kw_only=True):
    """Its main thread is the lock on it and on its members."""

    id: Id
    space_id: Fixed[Id]
    name: str
    revision: int = 1  # Raised by any change to the team, its members or their agents.
    lead_id: str
    structured: bool = False  # Its edges hold for messages too, and a newcomer has none.
    proposed: Fixed[bool] = False  # A model drafted its members.
    conversation_id: Fixed[Id | None] = None  # The thread that started it as a collaboration,
    collaboration_run_id: Fixed[Id | None] = None  # the run that it was started for,
    temporary: bool = False  # and whether nobody has kept it.
    main_thread_id: Fixed[Id]
    charter: dict[str, Any]  # A `Charter`.
    self_priced: tuple[str, ...] = ()  # Those of its `prices` that the operator did not write.
    template_name: str | None = None  # Of the template that its plan is from.
    naming: Naming | None = None
    paused: bool = False  # None of its members is dispatched.
    hidden: Fixed[bool] = False  # Rota's own, such as the Manager's.
    created_at: Fixed[datetime]
    updated_at: datetime
    disbanded_at: datetime | None = None


@table(
    "members",
    belongs_to("teams", "team_id"),
    sa.ForeignKeyConstraint(["space_id", "agent_id"], ["agents.space_id", "agents.id"]),
    index("members_agent", "space_id", "agent_id"),
    key=("team_id", "agent_id"),
)
class Member(Row, kw_only=True):
    grouped_by = "team_id"
    team_id: Id
    agent_id: str
    space_id: Fixed[Id]
    name: str
    role: str
    duty: str = ""  # Instructions that hold in this team only.
    position: int
    delegates_to: tuple[str, ...] | None = None  # Its edges, as agent ids. None: any teammate.
    sync: dict[str, bool] = {}  # Kept for clients, by the agent at an edge's far end.
    asks: bool = True
    accepts_checks: bool = True
    stages: tuple[str, ...] | None = None  # Those that it is meant for. None: all.
    paused: bool = False
    about: dict[str, Any] = {}  # Kept for clients.
    added_by: str | None = None  # The member that took it on, if no person did.
    joined_at: Fixed[datetime]


class Meter(Row, kw_only=True):
    """Limits, with what is spent against them and what calls in flight have reserved."""

    id: Id
    limit_usd: Decimal | None = None
    limit_tokens: int | None = None
    spent_usd: Decimal = Decimal(0)
    spent_tokens: int = 0
    held_usd: Decimal = Decimal(0)
    held_tokens: int = 0
    contended: bool = False  # A turn has had to wait for reservations here.


class Scope(StrEnum):
    SPACE = "space"
    TEAM = "team"
    TASK = "task"


class Period(StrEnum):
    DAY = "day"
    MONTH = "month"


@table(
    "budgets",
    belongs_to("spaces", "space_id"),
    belongs_to("teams", "team_id"),
    index("budgets_team", "team_id"),
    index("budgets_owner", "owner_id", "period", unique=True),
)
class Budget(Meter, kw_only=True):
    grouped_by = "owner_id"
    space_id: Fixed[Id]
    team_id: Fixed[Id | None]
    scope: Fixed[Scope]
    owner_id: Fixed[Id]
    period: Fixed[Period | None] = None
    period_ends_at: datetime | None = None


@table("receipts", index("receipts_age", "created_at"), key=("actor_id", "key"))
class Receipt(Row, kw_only=True):
    """The answer to a request that carried an idempotency key. It is its actor's alone."""

    actor_id: str
    key: str
    fingerprint: Fixed[str]
    answer: Fixed[Raw]
    created_at: Fixed[datetime]


@table("snapshots", belongs_to("teams", "team_id"), index("snapshots_team", "team_id"))
class Snapshot(Row, kw_only=True):
    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    tag: Fixed[str]
    size: Fixed[int]
    created_at: Fixed[datetime]


@table("snapshot_contents", belongs_to("snapshots", "id"))
class SnapshotContent(Row, kw_only=True):
    id: Id
    space_id: Fixed[Id]
    content: Fixed[Raw]


@table("templates", belongs_to("spaces", "space_id"), key=("space_id", "name"))
class Template(Row, kw_only=True):
    """A user's own, as they wrote it."""

    space_id: Id
    name: str
    file_name: str
    source: str
    updated_at: datetime
