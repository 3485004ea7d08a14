"""Makes text from outside fit to store and to send."""

import json
import math
from typing import Any

from rota_services.errors import Invalid

DEEPEST = 64


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which Postgres and UTF-8 cannot hold."""
    if not text.isascii():
        # The round trip also joins the halves of a pair that arrived in separate chunks.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def storable_json(value: Any) -> Any:
    """`storable` for every string of a JSON value, keys included."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list):
        return [storable_json(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): storable_json(item) for key, item in value.items()}
    return value


def shortened(text: str, most: int) -> str:
    """An ellipsis marks a cut, and counts towards `most`."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def strict_json(text: str | bytes) -> Any:
    """Python reads NaN and 1e999, which could be neither stored nor sent on."""
    return json.loads(text, parse_constant=_not_json, parse_float=_finite)


def parse_json(body: bytes) -> Any:
    try:
        return storable_json(strict_json(body) if body.strip() else {})
    except RecursionError:
        raise Invalid("The body is nested too deeply.") from None
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}.") from None


def check_depth(value: Any, what: str) -> None:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(DEEPEST):
        inner = (it.values() if type(it) is dict else it for it in level)
        level = [each for values in inner for each in values if type(each) in (dict, list)]
        if not level:
            return
    raise Invalid(f"{what} may be nested {DEEPEST} deep at most.")


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is not a number")


def _finite(word: str) -> float:
    if math.isinf(number := float(word)):
        raise ValueError(f"the number {word[:40]} is too large")
    return number
