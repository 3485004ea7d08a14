"""The method table. One declaration gives a method its name, its typed params and its result."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import Struct

from rota_services.errors import Invalid
from rota_services.mismatches import explained

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Method:
    """A handler's keyword-only parameters are the method's params."""

    name: str
    handler: Callable[..., Any]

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
        return msgspec.structs.asdict(self.taken(params))

    def taken(self, params: dict[str, Any]) -> Struct:
        """Unknown params are ignored, and a null one counts as left out."""
        given = {name: value for name, value in params.items() if value is not None}
        try:
            return msgspec.convert(given, self.params)
        except msgspec.ValidationError as error:
            raise Invalid(explained(error)) from None


METHODS: dict[str, Method] = {}


def method(*names: str) -> Callable[[Handler], Handler]:
    """The handler runs in one transaction, and takes `tx` and `actor` before its params.

    It calls an action through `tx.perform`, so that what it presents is what will be committed.
    """

    def register(handler: Handler) -> Handler:
        METHODS.update({name: Method(name, handler) for name in names})
        return handler

    return register
