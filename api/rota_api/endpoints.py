"""The route table. One declaration gives an endpoint its route, its checks and its description."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Generic, TypeVar, get_type_hints

import msgspec
import msgspec.inspect
from flask import Response, request
from msgspec import Struct
from werkzeug.datastructures import MultiDict

from rota_api import admission
from rota_api.backend import backend
from rota_api.guests import forwarding, sharing
from rota_api.ignored_limits import refuse_ignored_limits
from rota_services import receipts
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.guests.permits import let_in
from rota_services.mismatches import explained
from rota_services.teams.finding import HostedElsewhere
from rota_services.text import check_depth, parse_json, storable, storable_json

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])

_MISSING = re.compile(r"Object missing required field `(\w+)`")
_encode = msgspec.json.Encoder().encode


class Input(Struct, rename="camel", kw_only=True, forbid_unknown_fields=True):
    """A request's body. An unknown field is an error: it might be a misspelt budget."""


class Params(Struct, rename="camel", kw_only=True):
    """A request's query string."""


class Paged(Struct, Generic[T]):
    items: list[T]
    next_cursor: str | None
    stale: bool = False  # Its source is away, and may have more.


@dataclass(frozen=True)
class Endpoint:
    """A handler asks, by parameter name, for `tx`, `actor`, `body`, `query` and path variables.

    With `tx` it runs in one transaction. Without `actor` it is public.
    `prepare` is slow work on the actor and the body, done first; the handler gets it as `prepared`.
    `describe` gives parts of its OpenAPI operation, where the handler reads the request by itself.
    """

    method: str
    path: str
    handler: Callable[..., Any]
    media_type: str = "application/json"
    prepare: Callable[[Actor, Any], object] | None = None
    describe: Callable[[], dict[str, Any]] = dict

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler)

    def serve(self, **path: str) -> Response:
        arguments: dict[str, Any] = {name: storable(value) for name, value in path.items()}
        if "actor" in self.hints:
            arguments["actor"] = let_in(_actor(), sharing.PERMITS.get(self.route), path.get("id"))
        if "query" in self.hints:
            arguments["query"] = from_fields(request.args, self.hints["query"])
        if "body" in self.hints:
            sent = _body()
            arguments["body"] = validated(sent, self.hints["body"], strict=True)
            refuse_ignored_limits(sent, arguments["body"])
        try:
            return self._answer(arguments)
        except HostedElsewhere as refusal:
            return forwarding.forward(refusal, arguments["actor"], self.route, path)

    def _answer(self, arguments: dict[str, Any]) -> Response:
        if self.prepare:
            arguments["prepared"] = self.prepare(arguments["actor"], arguments["body"])
        if "tx" in self.hints:
            return Response(self._transact(arguments), mimetype=self.media_type)
        result = self.handler(**arguments)
        if isinstance(result, Response):
            return result
        return Response(_success(result), mimetype=self.media_type)

    def _transact(self, arguments: dict[str, Any]) -> bytes:
        def act(tx: Tx) -> bytes:
            return _success(self.handler(tx, **arguments))

        return do_once(arguments.get("actor"), act)


def do_once(actor: Actor | None, act: Callable[[Tx], bytes]) -> bytes:
    """In a transaction. A POST that repeats an Idempotency-Key gets the first answer instead."""
    key = admission.idempotency_key()
    if not (key and actor):
        return backend().database.do(act)
    asked = f"{request.path}{actor.home if actor.focused else ''}".encode() + request.get_data()
    fingerprint = hashlib.sha256(asked).hexdigest()
    return backend().database.do(receipts.once, actor, key, fingerprint, act)


ENDPOINTS: list[Endpoint] = []


def endpoint(
    route: str,
    media_type: str = "application/json",
    prepare: Callable[[Actor, Any], object] | None = None,
    describe: Callable[[], dict[str, Any]] = dict,
) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        method, path = route.split()
        ENDPOINTS.append(Endpoint(method, path, handler, media_type, prepare, describe))
        return handler

    return register


def failure(status: int, code: str, message: str) -> Response:
    body = _encode({"success": False, "error": storable(message), "code": code})
    return Response(body, status, mimetype="application/json")


def _success(data: object) -> bytes:
    if isinstance(data, Paged):
        cursor = {"nextCursor": data.next_cursor} if data.next_cursor else {}
        stale = {"stale": True} if data.stale else {}
        return _encode({"success": True, "data": data.items, **cursor, **stale})
    return _encode({"success": True, "data": data})


def _actor() -> Actor:
    actor = admission.actor_for(admission.sent_token(), may_scrape=True, may_visit=True)
    return admission.in_chosen_space(admission.admit(actor))


def _body() -> object:
    value = parse_json(request.get_data())
    check_depth(value, "A body")
    return value


def from_fields(fields: MultiDict[str, str], shape: type[T]) -> T:
    """Of a query string or a form. A field that is empty counts as left out."""
    given = {
        name: storable_json(values if name in _repeatable(shape) else values[0])  # type: ignore[arg-type]
        for name, values in fields.lists()
        if any(values)
    }
    return validated(given, shape, strict=False)


@cache
def _repeatable(shape: type) -> set[str]:
    fields = msgspec.inspect.type_info(shape).fields  # type: ignore[attr-defined]
    return {it.encode_name for it in fields if isinstance(it.type, msgspec.inspect.ListType)}


def validated(value: object, shape: type[T], *, strict: bool) -> T:
    try:
        return msgspec.convert(value, shape, strict=strict)
    except msgspec.ValidationError as error:
        if missing := _MISSING.fullmatch(str(error)):
            what = "query parameter" if issubclass(shape, Params) else "field"
            raise Invalid(f"Missing required {what}: {missing[1]}") from None
        raise Invalid(explained(error)) from None
