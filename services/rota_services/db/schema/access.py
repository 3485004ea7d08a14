"""People and tokens, what they may do, and what they have done."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from rota_services.db.rows import Fixed, Id, Row, Sealed, belongs_to, index, table


class Role(StrEnum):
    VIEWER = "viewer"
    RUNNER = "runner"  # For a program: it starts runs, and is no person.
    MEMBER = "member"
    ADMIN = "admin"


@table(
    "people",
    index("people_subject", "issuer", "subject", where="subject IS NOT NULL", unique=True),
    index("people_email", "email", where="email IS NOT NULL", unique=True),
)
class Person(Row, kw_only=True):
    id: Id
    name: str
    email: str | None = None
    issuer: str | None = None  # Who vouches for them at sign-in,
    subject: str | None = None  # and under which id.
    groups: tuple[str, ...] = ()  # As of their last sign-in.
    operator: bool = False
    created_at: Fixed[datetime]
    disabled_at: datetime | None = None


class Holder(StrEnum):
    PERSON = "person"
    GROUP = "group"


@table(
    "grants",
    belongs_to("spaces", "space_id"),
    index("grants_space", "space_id"),
    key=("kind", "holder", "space_id"),
)
class Grant(Row, kw_only=True):
    """A role in a space."""

    kind: Holder
    holder: str  # An id, or a group's name.
    space_id: Id
    role: Role
    created_at: Fixed[datetime]


class TokenKind(StrEnum):
    API = "api"
    COOKIE = "cookie"
    LINK = "link"  # Good for one thing, once: to be exchanged for a cookie.


@table(
    "tokens",
    belongs_to("people", "person_id"),
    belongs_to("tokens", "parent_id"),
    index("tokens_hash", "hash", unique=True),
    index("tokens_person", "person_id", where="person_id IS NOT NULL"),
    index("tokens_parent", "parent_id", where="parent_id IS NOT NULL"),
    index("tokens_expiry", "expires_at"),
)
class Token(Row, kw_only=True):
    """Revoking one deletes it, and so those that were made with it."""

    id: Id
    hash: Fixed[str]
    name: Fixed[str]
    kind: Fixed[TokenKind]
    person_id: Fixed[Id | None] = None  # It never has more rights than they have.
    parent_id: Fixed[Id | None] = None
    roles: Fixed[dict[str, Role] | None]  # By space. None: all its person's, or the operator's.
    home: Fixed[Id | None] = None  # Its default space.
    rate_limit: Fixed[int | None] = None  # Requests a second.
    created_by: Fixed[str]
    created_at: Fixed[datetime]
    expires_at: Fixed[datetime | None] = None


@table("access_revision")
class AccessRevision(Row, kw_only=True):
    """One row, which changes whenever the rights of an existing token may have."""

    id: int
    revision: Id  # Random, so that a restored database repeats none.


@table(
    "audit",
    index("audit_space", "space_id", "created_at", "id"),
    index("audit_age", "created_at", "id"),
    index("audit_person", "person_id", "created_at", "id", where="person_id IS NOT NULL"),
)
class AuditEntry(Row, kw_only=True):
    """It commits with the action, and outlives whatever it names."""

    id: Id
    space_id: Fixed[Id | None]  # None: the installation's.
    actor_id: Fixed[str]
    actor_name: Fixed[str]
    person_id: Fixed[Id | None] = None
    action: Fixed[str]
    facts: Fixed[dict[str, Any]] = {}  # Never a secret or a prompt.
    created_at: Fixed[datetime]


@table("space_policies", belongs_to("spaces", "space_id"), key=("space_id",))
class SpacePolicy(Row, kw_only=True):
    """What the operator allows a space."""

    space_id: Id
    revision: Id | None = None  # New with each change to its `Rules`, so that none is repeated.
    models: tuple[str, ...] | None = None  # Patterns. None: any.
    # The installation's, whose keys it may spend. None: all, as nobody has been let in.
    shared_providers: tuple[str, ...] | None = None
    addresses: tuple[str, ...] = ()  # Private ones that it may reach.
    default_model: str | None = None  # Its admin's choice.
    retention_days: int | None = None


@table("space_providers", belongs_to("spaces", "space_id"), key=("space_id", "name"))
class SpaceProvider(Row, kw_only=True):
    grouped_by = "space_id"
    space_id: Id
    name: str
    config: dict[str, Any]  # Without its secrets.
    secrets: dict[str, Sealed] = {}
    updated_at: datetime
