"""What `rota team` prints. A board may have thousands of rows, so JSON is written in C."""

import json
import re
from argparse import Namespace
from typing import Any

import msgspec

from rota.cli import wording
from rota.cli.exits import Exit
from rota.cli.output import one_line, say
from rota_services.phrases import money

Row = dict[str, Any]
_BEYOND_ASCII = re.compile(r"[^\0-~]+")


def say_answer(answer: object, indent: int = 2) -> Exit:
    """As JSON in ASCII, which no terminal takes for an escape. An indent below 0: on one line."""
    text = msgspec.json.format(msgspec.json.encode(answer), indent=indent).decode()
    if not text.isascii():
        text = _BEYOND_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)
    print(text)
    return Exit.OK


def show(args: Namespace, answer: object, line: str) -> Exit:
    if args.json:
        return say_answer(answer)
    say(one_line(line))
    return Exit.OK


def cell(value: object) -> str:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return "-" if value in (None, "") else str(value)


def dollars(usd: float) -> str:
    return f"${usd:.2f}".removesuffix(".00")


def run_summary(run: Row) -> str:
    """An imported run may lack any field."""
    ms, usd, commits = run.get("ms"), run.get("usd"), run.get("commits")
    facts = [
        f"in {wording.duration(ms / 1000)}"
        if isinstance(ms, int | float)
        else "in an unknown time",
        money(usd) if isinstance(usd, int | float) else "cost unknown",
        commits and f"{commits} commit(s) {'merged' if run.get('merged') else 'held'}",
        run.get("posted") and f"posted {run['posted']}",
    ]
    who = f"{run.get('member')} on {run.get('item')} via {cell(run.get('provider'))}"
    line = f"{who}: {run.get('status')} {', '.join(filter(None, facts))}"
    return f"{line}; {run['error']}" if run.get("error") else line
