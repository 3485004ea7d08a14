"""Teams that are shared between computers: first the host's rows, then a guest's own."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from rota_services.db.rows import Fixed, Id, Row, Sealed, belongs_to, index, table
from rota_services.models.calls import Stored


class Visibility(StrEnum):
    FULL = "full"
    ASSIGNED = "assigned"
    READONLY = "readonly"


class Contactable(StrEnum):
    ALL = "all"
    LEAD_ONLY = "lead-only"


class InviteScope(Struct, frozen=True, rename="camel"):
    visibility: Visibility = Visibility.FULL
    contactable: Contactable = Contactable.ALL
    discoverable: bool = True
    can_reinvite: bool = True

    @property
    def sees_all(self) -> bool:
        return self.visibility is Visibility.FULL and self.discoverable

    def covers(self, other: "InviteScope") -> bool:
        return (
            self.visibility in (Visibility.FULL, other.visibility)
            and self.contactable in (Contactable.ALL, other.contactable)
            and self.discoverable >= other.discoverable
        )


class Owner(Struct, frozen=True):
    """The guest that brought a member."""

    name: str
    scope: InviteScope


@table(
    "invites",
    belongs_to("teams", "team_id"),
    index("invites_team", "team_id"),
    index("invites_token", "token_hash", unique=True),
)
class Invite(Row, kw_only=True):
    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    token_hash: Fixed[str]
    scope: Fixed[InviteScope]
    parent_id: Fixed[Id | None] = None  # The invite of the guest that made it,
    guest_id: Fixed[Id | None] = None  # and that guest.
    created_by: Fixed[str]
    token_id: Fixed[Id | None] = None  # It takes newcomers only while these are still admins.
    person_id: Fixed[Id | None] = None
    created_at: Fixed[datetime]
    expires_at: datetime  # For joining.
    revoked_at: datetime | None = None


@table(
    "guests",
    belongs_to("invites", "invite_id"),
    index("guests_team", "team_id"),
    index("guests_token", "token_hash", unique=True),
)
class Guest(Row, kw_only=True):
    """Its id is the `node_id` of the turns that it holds. No reaper knows it, so it keeps them."""

    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]
    invite_id: Fixed[Id]
    token_hash: Fixed[str]
    name: Fixed[str]
    link_id: Id | None = None  # Its newest connection, while that lasts.
    seen_at: datetime
    joined_at: Fixed[datetime]
    removed_at: datetime | None = None


@table(
    "joined_teams",
    belongs_to("spaces", "space_id"),
    index("joined_teams_team", "team_id", where="left_at IS NULL", unique=True),
)
class JoinedTeam(Row, kw_only=True):
    id: Id
    space_id: Fixed[Id]
    team_id: Fixed[Id]  # On the host.
    url: Fixed[str]
    token: Sealed
    agents: dict[str, Id]  # Each that was brought, and the hidden team that runs it here.
    name: str = ""
    revision: int = 0  # The team's, when an agent was last brought.
    mirror: dict[str, Any] = {}  # What the host last said of the team.
    node_id: Id | None = None  # The worker that keeps its link.
    joined_at: Fixed[datetime]
    left_at: datetime | None = None  # The host has yet to be told.


@table("host_answers", belongs_to("joined_teams", "joined_id"), key=("joined_id", "target"))
class HostAnswer(Row, kw_only=True):
    """The last answer to a read, for when the host is away."""

    joined_id: Id
    target: str
    space_id: Fixed[Id]
    body: dict[str, Any]
    saved_at: datetime


@table(
    "assignments",
    belongs_to("joined_teams", "joined_id"),
    belongs_to("runs", "run_id"),
    index("assignments_run", "run_id"),
    key=("joined_id", "key"),
)
class Assignment(Row, kw_only=True):
    """One prompt of the host's, done here as a run. It stays until the host has its outcome."""

    joined_id: Id
    key: str
    space_id: Fixed[Id]
    thread_id: Fixed[Id]
    run_id: Fixed[Id]
    files: dict[str, Stored] = {}  # What the call that waits for the host delivers.
