"""Numbers, times and names as people read them."""

import zlib
from datetime import timedelta
from decimal import Decimal

from rota_services import phrases
from rota_services.phrases import counted
from rota_services.text import shortened

COLOURS = 8
_LABELS = {"waiting_user": "Waiting for you", "usd": "USD", "wecom": "WeCom"}
# Each is a symbol in parts/icons.html, and a colour in the style sheets. Any other state is open.
_SHAPES = {
    "held": "blocked queued",
    "paused": "paused parked off",
    "working": "running in_progress",
    "waiting": "waiting_user waiting_review suspect",
    "done": "completed online on",
    "failed": "failed unsatisfiable timeout",
    "dropped": "cancelled skipped abandoned offline",
}
_UNITS = ((86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s"))
_SHAPE_OF = {state: shape for shape, states in _SHAPES.items() for state in states.split()}


def money(usd: Decimal | float | None) -> str:
    """What has no price is unknown, and never $0."""
    return "\N{EM DASH}" if usd is None else phrases.money(usd)


def compact(number: float) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number / size:.1f}".removesuffix(".0") + letter
    return f"{number:g}"


def duration(span: timedelta) -> str:
    seconds = max(0.0, span.total_seconds())
    if seconds < 10:
        return f"{round(seconds, 1):g}s" if seconds >= 1 else f"{seconds * 1000:.0f}ms"
    whole = int(seconds)
    for size, unit, part, smaller in _UNITS:
        if whole >= size:
            rest = whole % size // part
            return f"{whole // size}{unit}" + (f" {rest}{smaller}" if rest else "")
    return f"{whole}s"


def label(state: str) -> str:
    return _LABELS.get(state) or state.replace("_", " ").capitalize()


def shape(state: str) -> str:
    return _SHAPE_OF.get(state, "open")


def short(row_id: str) -> str:
    return row_id[:8]


def colour(name: str) -> int:
    return zlib.crc32(name.encode()) % COLOURS


def exact(amount: Decimal | int | None) -> str:
    """For a field that holds it."""
    return "" if amount is None else f"{Decimal(amount).normalize():f}"


def excerpt(text: str, most: int = 160) -> str:
    return shortened(" ".join(text[: 4 * most].split()), most)


FILTERS = {
    each.__name__: each
    for each in (money, compact, counted, duration, label, shape, short, colour, exact, excerpt)
}
