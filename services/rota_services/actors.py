"""Who is acting, and what they may do."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Mapping
from enum import StrEnum
from typing import Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from pydantic import SecretStr

from rota_services.db.schema.access import Role
from rota_services.db.schema.guests import InviteScope
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.work import Thread
from rota_services.db.tx import Tx
from rota_services.errors import Forbidden, NotFound
from rota_services.settings import settings


class Right(StrEnum):
    READ = "read this"
    RUN = "start or cancel a run"
    WORK = "steer or stop work"
    DECIDE = "answer a decision"
    MANAGE = "change teams or budgets"
    ADMINISTER = "give access or read the audit log"
    OPERATE = "operate the installation"


_RUNNER = frozenset({Right.READ, Right.RUN})
WORKING = _RUNNER | {Right.WORK}
_MEMBER = WORKING | {Right.DECIDE}
RIGHTS = {
    Role.VIEWER: frozenset({Right.READ}),
    Role.RUNNER: _RUNNER,
    Role.MEMBER: _MEMBER,
    Role.ADMIN: _MEMBER | {Right.MANAGE, Right.ADMINISTER},
}


class _Owned(Protocol):
    @property
    def space_id(self) -> str: ...


Owned = TypeVar("Owned", bound=_Owned)


class Seated(Struct, frozen=True):
    """The member that a turn, or a conversation bound to a seat, speaks as."""

    team_id: str
    agent_id: str
    turn_id: str | None = None


class Visit(Struct, frozen=True):
    """What the holder of an invite, or a guest, has been let into."""

    team_id: str
    invite_id: str
    scope: InviteScope
    guest_id: str | None  # None: it has not joined.


class Actor(Struct, frozen=True, kw_only=True):
    """It has no rights as such, only rights in a space. So every check names the space."""

    id: str
    name: str  # What records show.
    rights: Mapping[str, frozenset[Right]] = {}  # By space.
    everywhere: frozenset[Right] = frozenset()
    home: str | None = None  # Where names are looked up and things are made. None: `default`.
    focused: bool = False  # Its lists cover only its home.
    seat: Seated | None = None  # With one it is no person, and has no rights but that member's.
    visit: Visit | None = None
    token_id: str | None = None
    person_id: str | None = None
    rate_limit: int | None = None

    @classmethod
    def of_space(
        cls, name: str, rights: frozenset[Right], space_id: str, seat: Seated | None = None
    ) -> "Actor":
        """One of Rota's own, to which no other space exists."""
        return cls(id=name, name=name, rights={space_id: rights}, home=space_id, seat=seat)

    @property
    def is_operator(self) -> bool:
        return Right.OPERATE in self.everywhere

    def sees(self, space_id: str) -> bool:
        return bool(self.everywhere) or space_id in self.rights

    def may(self, right: Right, space_id: str) -> bool:
        return right in self.everywhere or right in self.rights.get(space_id, ())

    def role_in(self, space_id: str) -> Role | None:
        """None for the operator too, who is above roles."""
        return next((role for role in Role if RIGHTS[role] == self.rights.get(space_id)), None)

    def require(self, right: Right, space_id: str) -> None:
        if not self.may(right, space_id):
            raise _forbidden(right)

    def require_operator(self, why: str = "") -> None:
        if not self.is_operator:
            raise Forbidden(f"{_forbidden(Right.OPERATE)} {why}".strip())

    def require_somewhere(self, right: Right) -> None:
        """For what belongs to no space, and to refuse early. It is no check on a space's things."""
        if not any(right in rights for rights in (self.everywhere, *self.rights.values())):
            raise _forbidden(right)

    def reach(self, row: Owned | None, right: Right, what: str) -> Owned:
        """Another space's rows look like rows that do not exist."""
        if row is None or not self.sees(row.space_id):
            raise NotFound(f"There is no {what}.")
        self.require(right, row.space_id)
        return row

    def listed_spaces(self, right: Right = Right.READ) -> tuple[str, ...] | None:
        """Those that a list covers, never none. None: all of them."""
        if self.focused and self.home:
            self.require(right, self.home)
            return (self.home,)
        self.require_somewhere(right)
        if right in self.everywhere:
            return None
        return tuple(space_id for space_id, rights in self.rights.items() if right in rights)

    def within(self, space_id: str) -> "Actor":
        """With the same rights, at home in that space and listing no other."""
        return replace(self, home=space_id, focused=True)

    def at_home_like(self, earlier: "Actor") -> "Actor":
        """In the space that the same token had chosen, if it had."""
        return self.within(earlier.home) if earlier.focused and earlier.home else self


def _forbidden(right: Right) -> Forbidden:
    return Forbidden(f"This token may not {right}.")


OPERATOR = Actor(id="operator", name="operator", everywhere=frozenset(Right))
SYSTEM = Actor(id="system", name="system", everywhere=WORKING)
TURN_PREFIX = "turn_"
_TURN_SIGNATURE = "turn:"


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def matches(token: str, expected: SecretStr | None) -> bool:
    """In constant time. No token matches a setting that is empty."""
    if not expected:
        return False
    return hmac.compare_digest(digest(token), digest(expected.get_secret_value()))


def new_turn_token(turn_id: str) -> str:
    return f"{TURN_PREFIX}{turn_id}_{secrets.token_hex(16)}"


def operator_for(token: str) -> Actor | None:
    """The one check that needs no database."""
    return OPERATOR if matches(token, settings().token) else None


def signature_of(turn: Turn) -> str:
    """What records show as having done something, where a member did it in this turn."""
    return f"{_TURN_SIGNATURE}{turn.id}"


def is_signed_by_turn(signature: str) -> bool:
    return signature.startswith(_TURN_SIGNATURE)


def is_unattended(signature: str) -> bool:
    """Rota itself, a task or a trigger. A name that somebody chose has a space in it."""
    return bool(re.fullmatch(rf"{SYSTEM.name}|(task|trigger):\S+", signature))


def turn_actor(tx: Tx, turn: Turn) -> Actor:
    thread = tx.tracked(Thread, turn.thread_id) or tx.peek(Thread, turn.thread_id)
    assert thread
    seat = Seated(thread.team_id, turn.agent_id, turn.id)
    return Actor.of_space(signature_of(turn), frozenset(), turn.space_id, seat)
