"""Tokens, people, roles and the audit log."""

from typing import Any
from urllib.parse import urlencode

from rota.calls.base import Calls, Mode, api_path, call, given
from rota.records import Record


class SpaceRole(Record, frozen=True):
    id: str
    name: str
    role: str


class Caller(Record, frozen=True):
    name: str
    operator: bool
    spaces: list[SpaceRole]
    space_id: str | None = None
    """Where names are looked up and things are made."""
    person_id: str | None = None
    token_id: str | None = None
    expires_at: int | None = None


class Token(Record, frozen=True):
    id: str
    name: str
    operator: bool
    roles: dict[str, str]
    """By a space's id."""
    created_by: str
    created_at: int
    token: str | None = None
    """The secret, which only `make_token` gives."""
    space_id: str | None = None
    person_id: str | None = None
    rate_limit: int | None = None
    expires_at: int | None = None
    warnings: list[str] = []
    """From `make_token`: a space's first token ends its free use of the operator's providers."""


class SignInLink(Record, frozen=True):
    path: str
    """To follow the server's address."""
    expires_at: int


class Person(Record, frozen=True):
    id: str
    name: str
    operator: bool
    disabled: bool
    created_at: int
    email: str | None = None
    groups: list[str] = []


class Grant(Record, frozen=True):
    """The role of a group, or else of a person."""

    space_id: str
    role: str
    group: str | None = None
    person_id: str | None = None
    name: str | None = None
    email: str | None = None
    warnings: list[str] = []
    """From `give_role`: a space's first role ends its free use of the operator's providers."""


class AuditEntry(Record, frozen=True):
    id: str
    by: str
    actor_id: str
    action: str
    facts: dict[str, Any]
    created_at: int
    space_id: str | None = None
    person_id: str | None = None


class Access(Calls[Mode]):
    """A person is named by email address or id, and a space by name or id."""

    @call
    async def whoami(self) -> Caller:
        return await self._get(Caller, "/api/me")

    @call
    async def make_token(
        self,
        name: str,
        role: str = "member",
        space: str | None = None,
        *,
        other_roles: dict[str, str] | None = None,
        person: str | None = None,
        expires_in: float | None = None,
        never_expires: bool = False,
        rate_limit: int | None = None,
    ) -> Token:
        """`role` is viewer, runner, member, admin or operator. `expires_in` is in seconds."""
        body = given(
            name=name,
            role=role,
            spaceId=space,
            otherRoles=other_roles,
            person=person,
            expiresInSeconds=expires_in,
            rateLimit=rate_limit,
        )
        if never_expires:
            body["expiresInSeconds"] = None
        return await self._send(Token, "POST", "/api/tokens", body)

    @call
    async def tokens(self) -> list[Token]:
        return await self._list(Token, "/api/tokens")

    @call
    async def revoke_token(self, token_id: str) -> Token:
        return await self._send(Token, "DELETE", api_path("tokens", token_id))

    @call
    async def sign_in_link(self, person: str | None = None) -> SignInLink:
        """For the console. The operator may make one for any `person`."""
        return await self._send(SignInLink, "POST", "/api/sign-in-links", given(person=person))

    @call
    async def people(self) -> list[Person]:
        return await self._list(Person, "/api/people")

    @call
    async def add_person(
        self, email: str, name: str | None = None, *, operator: bool = False
    ) -> Person:
        body = given(email=email, name=name, operator=operator)
        return await self._send(Person, "POST", "/api/people", body)

    @call
    async def change_person(
        self,
        person: str,
        *,
        name: str | None = None,
        operator: bool | None = None,
        disabled: bool | None = None,
    ) -> Person:
        body = given(name=name, operator=operator, disabled=disabled)
        return await self._send(Person, "PATCH", api_path("people", person), body)

    @call
    async def remove_person(self, person: str) -> Person:
        return await self._send(Person, "DELETE", api_path("people", person))

    @call
    async def roles(self, space: str | None = None) -> list[Grant]:
        return await self._list(Grant, await self._roles_path(space))

    @call
    async def give_role(
        self,
        role: str,
        *,
        person: str | None = None,
        group: str | None = None,
        space: str | None = None,
    ) -> Grant:
        body = given(role=role, person=person, group=group)
        return await self._send(Grant, "PUT", await self._roles_path(space), body)

    @call
    async def take_role(
        self, *, person: str | None = None, group: str | None = None, space: str | None = None
    ) -> Grant:
        holder = urlencode(given(person=person, group=group), errors="replace")
        return await self._send(Grant, "DELETE", f"{await self._roles_path(space)}?{holder}")

    @call
    async def audit(
        self,
        space: str | None = None,
        *,
        person_id: str | None = None,
        token_id: str | None = None,
        limit: int | None = 100,
    ) -> list[AuditEntry]:
        """Newest first."""
        query = {"spaceId": space, "personId": person_id, "tokenId": token_id}
        return await self._list(AuditEntry, "/api/audit", limit, **query)

    async def _roles_path(self, space: str | None) -> str:
        return api_path("spaces", await self._space(space), "roles")
