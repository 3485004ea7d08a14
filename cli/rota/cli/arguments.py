"""The argument parser, and the kinds of value that options take."""

import argparse
import re
from typing import NoReturn

from rota_services.ceilings import MOST_DOLLARS, MOST_TIMEOUT_DAYS, MOST_TOKENS
from rota_services.errors import Invalid

_GROUPED_DIGITS = r"\d+|\d{1,3}([,_]\d{3})+"
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Parser(argparse.ArgumentParser):
    _usages: dict[str, str] | None = None

    def error(self, message: str) -> NoReturn:
        raise Invalid(f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")

    def read(self, argv: list[str]) -> argparse.Namespace:
        args, extra = self.parse_known_intermixed_args(argv)
        if flags := [word for word in extra if word.startswith("-")]:
            self.error(f"there is no option {flags[0]}")
        if extra:
            self.error(f"{' '.join(extra)!r} is left over; put text that has spaces in quotes")
        if self._usages and not _fits(args.words, self._usages[args.action]):
            self.error(
                f"write it as: {self.prog} {args.action} {self._usages[args.action]}".strip()
            )
        return args

    def add_actions(self, usages: dict[str, str]) -> None:
        """Each action, with its words and then any [options]. The first is the default."""
        self._usages = usages
        self.usage = "\n       ".join(f"{self.prog} {it} {usages[it]}".strip() for it in usages)
        hidden = argparse.SUPPRESS
        self.add_argument(
            "action", nargs="?", choices=usages, default=next(iter(usages)), help=hidden
        )
        self.add_argument("words", nargs="*", help=hidden)

    def add_labels(self, help: str) -> None:
        self.add_argument(
            "--label", metavar="NAME=VALUE", type=label, action="append", default=[], help=help
        )

    def add_space(self) -> None:
        self.add_argument("--space", metavar="NAME", help="default: ROTA_SPACE, or the token's")

    def add_json(self, what: str) -> None:
        self.add_argument("--json", action="store_true", help=f"print {what} as JSON")


def _fits(words: list[str], usage: str) -> bool:
    wanted = len(usage.partition("[")[0].split())
    return len(words) >= wanted if usage.endswith("...") else len(words) == wanted


def dollars(text: str) -> float:
    # No commas: 1,500 is a thousand times more in some countries than in others.
    match = re.fullmatch(r"\$?(\d+\.?\d*|\.\d+)", text.strip())
    if not match or float(match[1]) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not an amount above 0, such as 2 or 0.50")
    if float(match[1]) > MOST_DOLLARS:
        raise _too_much(text, f"{MOST_DOLLARS}")
    return float(match[1])


def count(text: str) -> int:
    if not re.fullmatch(_GROUPED_DIGITS, text.strip()) or not int(text.replace(",", "")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    if (number := int(text.replace(",", ""))) > MOST_TOKENS:
        raise _too_much(text, f"{MOST_TOKENS:,}")
    return number


def seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)([smhd]?)", text.strip())
    if not match or float(match[1]) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration, such as 90, 10m or 2h")
    duration = float(match[1]) * _UNIT_SECONDS[match[2]]
    if duration > MOST_TIMEOUT_DAYS * _UNIT_SECONDS["d"]:
        raise _too_much(text, f"{MOST_TIMEOUT_DAYS}d")
    return duration


def _too_much(text: str, most: str) -> argparse.ArgumentTypeError:
    return argparse.ArgumentTypeError(f"{text!r} is too much; give at most {most}")


def label(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as customer=acme")
    return name, value


def port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 65536):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)
