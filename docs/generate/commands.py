"""Every command with its options, from the parsers."""

import os
from argparse import SUPPRESS, Action
from collections.abc import Iterator
from typing import NamedTuple
from unittest.mock import patch

from docs.generate.markdown import table
from rota import cli
from rota.cli import team
from rota.cli.arguments import Parser

_HEAD = """# Commands

Every command, with its options. [The `rota` command](cli.md) says how they behave, and
[items and gates](gates.md) does so for `rota team`. All but those that run or check servers also
take `--space NAME`.
"""


class _Command(NamedTuple):
    name: str
    about: str
    usage: str
    arguments: list[tuple[str, str]]


def parsers() -> Iterator[Parser]:
    for program, group in (("rota", cli), ("rota team", team)):
        for name, (module, summary) in group.COMMANDS.items():
            if module:
                parser = Parser(prog=f"{program} {name}", description=summary, allow_abbrev=False)
                group.prepare(name, parser)
                yield parser


def page() -> str:
    with patch.dict(os.environ, PORT=""):  # It would stand as the default of `rota api --port`.
        commands = [_read(parser) for parser in parsers()]
    verbs = [it for it in commands if it.name.startswith("rota team ")]
    sections = [_section(it) for it in commands if it not in verbs]
    rows = table(("Command", "Does"), map(_row, verbs))
    return "\n".join((_HEAD, *sections, f"## rota team\n\n{rows}"))


def _section(command: _Command) -> str:
    section = f"## {command.name}\n\n{command.about}\n\n```\n{command.usage}\n```\n"
    arguments = command.arguments
    return f"{section}\n{table(('Argument', 'Meaning'), arguments)}" if arguments else section


def _row(command: _Command) -> tuple[str, str]:
    arguments = (": ".join(filter(None, argument)) for argument in command.arguments)
    return f"`{command.usage}`", "<br>".join((command.about, *arguments))


def _read(parser: Parser) -> _Command:
    actions = [it for it in parser._actions if it.dest not in ("help", "space")]
    words = [_word(it) for it in actions if not it.option_strings]
    usage = (parser.usage or " ".join((parser.prog, *words))).splitlines()
    if any(it.dest == "json" for it in actions) and not parser.usage:
        usage[0] += " [--json]"
        actions = [it for it in actions if it.dest != "json"]
    rows = [
        (f"`{_word(it)}`", _meaning(it))
        for it in actions
        if it.help != SUPPRESS and (it.help or it.option_strings)
    ]
    lines = "\n".join(line.strip() for line in usage)
    about = f"{parser.description}. {parser.epilog or ''}".strip()
    return _Command(parser.prog, about, lines, rows)


def _word(action: Action) -> str:
    value = str(action.metavar or action.dest.upper())
    if action.choices:
        value = "|".join(map(str, action.choices))
    value = {"?": f"[{value}]", "*": f"[{value}...]"}.get(str(action.nargs), value)
    return f"{', '.join(action.option_strings)} {'' if action.nargs == 0 else value}".strip()


def _meaning(action: Action) -> str:
    help = (action.help or "") % {"default": action.default}
    required = "required" if action.required and action.option_strings else ""
    return "; ".join(filter(None, (required, help)))
