"""Some bodies ignore unknown fields, but none may ignore one that reads as a limit."""

import re
from typing import Any

from msgspec import Struct

from rota_services.errors import Invalid
from rota_services.phrases import quoted

_MONEY = re.compile(r"budget|usd|cost|spend|tokens|per_?(day|month)", re.IGNORECASE)
_OTHER = re.compile(
    r"^max|limit|timeout|deadline|on_?wait|schema$|polic|scope|approv",
    re.IGNORECASE,
)
_WHERE_BUDGETS_GO = (
    " A team's caps are set by PUT /api/teams/:id/budget, a space's by PUT /api/spaces/:id/budget,"
    " and a run's by the `budget` that it is started with."
)


def refuse_ignored_limits(sent: Any, taken: object) -> None:
    """`taken` is what validation has made of `sent`."""
    if isinstance(taken, list | tuple) and taken and isinstance(taken[0], Struct):
        for pair in zip(sent, taken, strict=True):
            refuse_ignored_limits(*pair)
    elif isinstance(taken, Struct) and not taken.__struct_config__.forbid_unknown_fields:
        known = dict(zip(taken.__struct_encode_fields__, taken.__struct_fields__, strict=True))
        for key, value in sent.items():
            if key in known:
                refuse_ignored_limits(value, getattr(taken, known[key]))
            elif value not in (None, [], {}) and (_MONEY.search(key) or _OTHER.search(key)):
                advice = _WHERE_BUDGETS_GO if _MONEY.search(key) else ""
                raise Invalid(
                    f"This request cannot set {quoted(key)}, so nothing was done.{advice}"
                )
