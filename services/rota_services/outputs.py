"""Results that must be JSON of a given shape."""

import functools
import json
import re
from itertools import islice
from typing import TYPE_CHECKING, Any

from rota_services.errors import Invalid
from rota_services.text import storable_json, strict_json

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_LARGEST_SCHEMA = 64 * 1024
_MOST_COMPLAINTS = 10
_FENCED = re.compile(r"```(?:json)?\s*\n(.*)\n\s*```", re.DOTALL | re.IGNORECASE)


def checked_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError, with the reason."""
    try:
        text = json.dumps(schema, allow_nan=False)
        if len(text) > _LARGEST_SCHEMA:
            raise ValueError(f"it is larger than {_LARGEST_SCHEMA // 1024} KB")
        _validator(text)
    except Exception as error:  # The library has several kinds, with no common base.
        cause = str(error).partition("\n")[0]
        raise ValueError(f"not a JSON Schema that can be used: {cause}") from None
    return schema


def usable_schema(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        return checked_schema(schema)
    except ValueError as error:
        raise Invalid(f"The output schema is {error}.") from None


def fitted(answer: str, schema: dict[str, Any]) -> str:
    """The answer as plain JSON. Raises ValueError, with what a model must change."""
    text = fenced[1] if (fenced := _FENCED.fullmatch(answer.strip())) else answer
    try:
        value = storable_json(strict_json(text))
        plain = json.dumps(value, ensure_ascii=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None
    errors = islice(_validator(json.dumps(schema)).iter_errors(value), _MOST_COMPLAINTS)
    complaints = [f"at /{'/'.join(map(str, e.instance_path))}: {e.message[:300]}" for e in errors]
    if complaints:
        raise ValueError("; ".join(complaints))
    return plain


def parsed(result: str | None, schema: dict[str, Any] | None) -> Any:
    """The value of a result that was held to a schema. One that a person set may not be JSON."""
    try:
        return None if schema is None or not result else json.loads(result)
    except (ValueError, RecursionError):
        return None


@functools.lru_cache(maxsize=256)
def _validator(schema: str) -> "Validator":
    import jsonschema_rs

    # Nothing is fetched, and patterns run in linear time: a slow one would stall a whole worker.
    return jsonschema_rs.validator_for(
        json.loads(schema), offline=True, pattern_options=jsonschema_rs.RegexOptions()
    )
