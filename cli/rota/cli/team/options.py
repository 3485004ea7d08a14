"""The arguments that several commands of `rota team` take."""

import re
from argparse import ArgumentTypeError
from typing import Any

from rota.cli.arguments import Parser
from rota_services.text import strict_json

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)", re.ASCII)


def add_names(parser: Parser, *names: str) -> None:
    """Of `team`, `item` and `member`, in this order on the line. Every command takes --json."""
    for name in names:
        parser.add_argument(name, metavar=name.upper())
    parser.add_json("the answer")


def add_author(parser: Parser, who: str) -> None:
    help = f"{who}; a member's token is only ever itself"
    parser.add_argument("--from", dest="author", metavar="MEMBER", help=help)


def add_expect(parser: Parser, *, required: bool) -> None:
    help = 'write only if the item still matches this, such as {"ts": "…"}'
    parser.add_argument(
        "--expect", metavar="OBJECT", type=json_object, required=required, help=help
    )


def add_timeout(parser: Parser, default: int) -> None:
    parser.add_argument(
        "--timeout-min", metavar="N", type=minutes, default=default, help="default: %(default)s"
    )


def json_object(text: str) -> dict[str, Any]:
    try:
        value = strict_json(text)
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"it is not valid JSON ({error})") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError("it must be a JSON object, in single quotes")
    return value


def amount(text: str) -> str:
    """As typed, for the server to judge exactly."""
    if not _NUMBER.fullmatch(number := text.strip().removeprefix("$")):
        raise ArgumentTypeError(f"{text!r} is not an amount, such as 20 or 0.50")
    return number


def minutes(text: str) -> float:
    if not (_NUMBER.fullmatch(text) and float(text) > 0):
        raise ArgumentTypeError(f"{text!r} is not a number of minutes above 0")
    return float(text)
