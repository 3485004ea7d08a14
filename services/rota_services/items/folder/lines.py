"""Reads JSON Lines, one at a time, so that a bad line costs only itself."""

import codecs
import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from rota_services.errors import Invalid
from rota_services.items.state import in_milliseconds
from rota_services.phrases import quoted
from rota_services.syntax_errors import explained
from rota_services.text import parse_json

T = TypeVar("T")

MOST_LINES = 500_000
MOST_SKIPPED = 10_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ARRAY = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*\{")
_UNSTORABLE = re.compile(rb"\\u(0000|[dD][89a-fA-F])")  # As a text that was cut may have.


class Remark(Struct):
    file: str
    line: int | None
    reason: str
    skipped: bool = False


class Line(Struct):
    file: str
    number: int
    row: dict[str, Any]
    at: datetime  # Its `ts`, or else that of the line before.
    remarks: list[Remark]

    def remark(self, reason: str) -> None:
        self.remarks.append(Remark(self.file, self.number, reason))

    def typed(self, shape: type[T]) -> T:
        """A null counts as left out, and a number may be in quotes."""
        given = {key: value for key, value in self.row.items() if value is not None}
        return msgspec.convert(given, shape, strict=False)


def read(file: str, data: bytes, take: Callable[[Line], T], remarks: list[Remark]) -> list[T]:
    if max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES:
        raise Invalid(f"{file} may have {MOST_LINES:,} lines at most.")
    if _ARRAY.match(data):
        raise Invalid(
            f"{file} is one JSON array; save it with one object on each line, and no commas"
        )
    taken, skipped, at = [], list[Remark](), _EPOCH
    for number, text in enumerate(data.splitlines(), 1):
        if not (text := text.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        try:
            line = Line(file, number, _object(text), at, remarks)
            if (ts := line.row.get("ts")) is not None and not (stated := instant(ts)):
                line.remark(f"ts {quoted(str(ts))} is no ISO time; that of the line before is used")
            elif ts is not None and stated:
                at = line.at = stated
            taken.append(take(line))
        except (Invalid, msgspec.ValidationError) as error:
            reason = str(error).replace("`$.", "`").removesuffix(".")
            skipped.append(Remark(file, number, reason, skipped=True))
            if len(skipped) > MOST_SKIPPED:
                break
    if len(skipped) > (MOST_SKIPPED if taken else 1):  # One alone may be a torn first line.
        raise Invalid(
            f"{file}:{skipped[0].line}: {skipped[0].reason}, and {len(skipped) - 1:,} more lines "
            "are bad; save it as UTF-8, with one JSON object on each line"
        )
    remarks += skipped
    return taken


def instant(value: object) -> datetime | None:
    """With no zone, it is in UTC."""
    try:
        found = datetime.fromisoformat(str(value).strip().upper())
        return in_milliseconds(found.replace(tzinfo=found.tzinfo or UTC).astimezone(UTC))
    except (ValueError, OverflowError):
        return None


def _object(text: bytes) -> dict[str, Any]:
    try:
        row = parse_json(text) if _UNSTORABLE.search(text) else msgspec.json.decode(text)
    except UnicodeDecodeError:
        raise Invalid("it is not UTF-8 text") from None
    except (msgspec.DecodeError, RecursionError, Invalid) as error:
        raise Invalid(f"it is {_fault(text, error)}") from None
    if not isinstance(row, dict):
        raise Invalid("it is not a JSON object")
    return row


def _fault(text: bytes, error: Exception) -> str:
    if "truncated" in str(error):
        return "cut short"
    source = text.decode(errors="replace")
    try:
        json.loads(source)  # Its errors give the column.
    except (ValueError, RecursionError) as placed:
        return f"not valid JSON: {explained(placed, source).replace('line 1 ', '')}"
    return "not valid JSON: it has NaN, or a number that is too large"
