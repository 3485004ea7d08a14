"""The method table. One declaration gives a method its name, its typed params and its result."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import Struct

from rota_api.ignored_limits import refuse_ignored_limits
from rota_services.errors import Invalid
from rota_services.mismatches import explained

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Method:
    """A handler's keyword-only parameters are the method's params."""

    name: str
    handler: Callable[..., Any]
    writes: bool = False

    @cached_property
    def params(self) -> type[Struct]:
        hints = get_type_hints(self.handler, include_extras=True)
        fields = [
            (name, hints[name], msgspec.NODEFAULT if it.default is it.empty else it.default)
            for name, it in inspect.signature(self.handler).parameters.items()
            if it.kind is it.KEYWORD_ONLY
        ]
        return msgspec.defstruct(f"rpc.{self.name}", fields, kw_only=True)

    def arguments(self, params: dict[str, Any]) -> dict[str, Any]:
        """A null param counts as left out. Unknown ones are ignored, but not a write's limits."""
        given = {name: value for name, value in params.items() if value is not None}
        try:
            taken = msgspec.convert(given, self.params)
        except msgspec.ValidationError as error:
            raise Invalid(explained(error)) from None
        if self.writes:
            refuse_ignored_limits(given, taken)
        return msgspec.structs.asdict(taken)


METHODS: dict[str, Method] = {}


def method(*names: str, reads: bool = False) -> Callable[[Handler], Handler]:
    """The handler runs in one transaction, and takes `tx` and `actor` before its params.

    It calls an action through `tx.perform`, so that what it presents is what will be committed.
    """

    def register(handler: Handler) -> Handler:
        METHODS.update({name: Method(name, handler, writes=not reads) for name in names})
        return handler

    return register
