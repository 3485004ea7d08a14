"""Finds the lines that match a model's pattern, which may take for ever. Runs as a script.

For each search, standard input has the pattern as a line of JSON; then, for each file, a line of
JSON with its name and size, and its bytes; then an empty line. The answer is one line of JSON: how
the search ended, and the text. Unless it was whole, the script then leaves with its input unread.
"""

import json
import re
import sys
from typing import BinaryIO

WHOLE, CUT_SHORT, REFUSED = "whole", "cut short", "refused"
MOST_MATCHES = 1000
_SHOWN = 300


def main() -> None:
    source, ending = sys.stdin.buffer, WHOLE
    while ending == WHOLE and (request := source.readline()):
        ending, text = _search(json.loads(request), source)
        print(json.dumps([ending, text.encode(errors="replace").decode()]), flush=True)


def _search(expression: str, source: BinaryIO) -> tuple[str, str]:
    try:
        pattern = re.compile(expression)
    except (re.error, RecursionError, OverflowError) as error:
        return REFUSED, f"The pattern is not a valid regular expression: {error}."
    found: list[str] = []
    while head := source.readline().strip():
        name, size = json.loads(head)
        text = source.read(size).decode(errors="replace").removesuffix("\n")
        for number, line in enumerate(text.split("\n"), 1):
            if match := pattern.search(line := line.removesuffix("\r")):
                if len(found) == MOST_MATCHES:
                    found.append(f"[Stopped at {MOST_MATCHES:,} matches. Narrow the search.]\n")
                    return CUT_SHORT, "".join(found)
                start = max(0, match.start() - _SHOWN // 3) if len(line) > _SHOWN else 0
                before, after = "…" * (start > 0), "…" * (len(line) > start + _SHOWN)
                found.append(f"{name}:{number}: {before}{line[start : start + _SHOWN]}{after}\n")
    return WHOLE, "".join(found)


if __name__ == "__main__":
    main()
