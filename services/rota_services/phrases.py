"""Parts of messages, spelled alike on every surface. Light enough for the command to import."""

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal

MOST_LISTED = 12
_MOST_NAMED = 10


def money(usd: "Decimal | float") -> str:
    """What is not free never reads as $0."""
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:,.2f}" if usd >= 1 else f"${usd:.4f}".removesuffix("00")


def enough_money(usd: "Decimal") -> str:
    """Rounded up, for a person who may type it in as a budget."""
    parts = 100 if usd >= 1 else 10_000
    return money(math.ceil(usd * parts) / parts)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some_of(names: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def cause_of(error: object) -> str:
    """Another program's complaint, to go inside a sentence."""
    return " ".join(str(error).split())[:300].rstrip(".!?")


def quoted(text: str) -> str:
    """The start of `text`, on one line, with invisible characters spelled out."""
    return repr(text if len(text) <= 70 else text[:67] + "...")


def suggestion(wrong: str, valid: Collection[str]) -> str:
    """Advice that names the nearest valid word or, if none is near, lists them."""
    import difflib

    by_folded = {word.casefold(): word for word in valid}
    if nearest := difflib.get_close_matches(wrong[:100].casefold(), by_folded, n=1):
        return f"did you mean {quoted(by_folded[nearest[0]])}?"
    listed = ", ".join(list(valid)[:MOST_LISTED])
    return f"use one of: {listed}" + (", ..." if len(valid) > MOST_LISTED else "")
