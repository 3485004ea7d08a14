"""The tables of Excel, CSV and Word as Markdown, with each value as the file has it.

MarkItDown's own converters guess at a column's type and at a file's encoding, and take
a `|` in a Word cell for the cell's end.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any, BinaryIO

from markitdown import DocumentConverter, DocumentConverterResult, StreamInfo, converters

from rota_services.files.reader_process import decoded

_SAMPLED_ROWS = 100
_BAR = re.compile(r"(?<!\\)(\\*)\|")  # With the backslashes before it.


class Csv(DocumentConverter):
    def convert(
        self, file_stream: BinaryIO, stream_info: StreamInfo, **kwargs: Any
    ) -> DocumentConverterResult:
        text = decoded(file_stream.read(), stream_info.charset)
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        delimiter = max(",;\t", key=lambda each: _fit(text, each))
        return DocumentConverterResult(_table(_records(text, delimiter)))


class Workbook(DocumentConverter):
    def convert(
        self, file_stream: BinaryIO, stream_info: StreamInfo, **kwargs: Any
    ) -> DocumentConverterResult:
        from openpyxl import load_workbook

        # One reading gives the results that were saved, and the other the formulas.
        saved, written = (
            load_workbook(file_stream, read_only=True, data_only=results, keep_links=False)
            for results in (True, False)
        )
        parts = []
        for sheet, formulas in zip(saved.worksheets, written.worksheets, strict=True):
            hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
            parts.append(f"## {sheet.title}{hidden}\n{_table(_rows(sheet, formulas))}")
        return DocumentConverterResult("\n\n".join(parts))


class Word(converters.DocxConverter):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._html_converter = _WordHtml()


class _WordHtml(converters.HtmlConverter):
    """A Word file is read by way of HTML, which has only the tags that its reader wrote."""

    def convert_string(self, html_content: str, **kwargs: Any) -> DocumentConverterResult:
        parts, depth = [], 0
        for part in re.split("(</?table>)", html_content):
            depth += (part == "<table>") - (part == "</table>")
            parts.append(_escape_bars(part) if depth else part)
        return super().convert_string("".join(parts), **kwargs)


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)


def _fit(text: str, delimiter: str) -> tuple[bool, int, bool]:
    """Whether it splits the first row, how many rows it splits alike, and who wins a tie."""
    widths = [len(row) for row in islice(filter(None, _records(text, delimiter)), _SAMPLED_ROWS)]
    width, rows = next(iter(Counter(widths).most_common(1)), (1, 0))
    alike = rows if width > 1 else 0
    # Where commas are decimal, Excel uses another delimiter, and the commas may line up too.
    return widths[:1] > [1], alike, bool(alike) and delimiter != ","


def _table(rows: Iterable[list[str]]) -> str:
    """A row is kept as one string: its cells would take many times the file's size."""
    lines: list[str] = []
    widths: list[int] = []
    for row in rows:
        if row or len(lines) > 1:  # Blank rows count only between rows of the body.
            lines.append(" | ".join(map(_cell, row)))
            widths.append(len(row))
    while widths and not widths[-1]:
        del lines[-1], widths[-1]
    if not lines:
        return ""
    widest = max(widths)
    for number, width in enumerate(widths):
        lines[number] = f"| {lines[number]}{' | ' * (widest - max(width, 1))} |"
    lines.insert(1, "|" + " --- |" * widest)
    return "\n".join(lines)


def _cell(text: str) -> str:
    return _escape_bars(text).replace("\r\n", " ").replace("\n", " ").replace("\r", " ")


def _escape_bars(text: str) -> str:
    return _BAR.sub(r"\1\1\\|", text) if "|" in text else text


def _rows(sheet: Any, formulas: Any) -> Iterator[list[str]]:
    for each in (sheet, formulas):
        each.reset_dimensions()  # Some programs state too small a size, which would hide cells.
    for cells, written in zip(sheet.rows, formulas.values, strict=True):
        row = [_shown(cell, formula) for cell, formula in zip(cells, written, strict=True)]
        while row and not row[-1]:
            row.pop()
        yield row


def _shown(cell: Any, formula: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    match value:
        case None if formula is None or cell.data_type == "str":  # The result is empty text.
            return ""
        case None:
            return str(getattr(formula, "text", formula))
        case bool():
            return str(value).upper()
        case int() if re.fullmatch("0+", cell.number_format):  # As postal codes are often kept.
            return f"{value:0{len(cell.number_format) + (value < 0)}}"
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value)
