"""Reads the files that a command is given."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rota.cli.here import origin_of
from rota_services.ceilings import MOST_UPLOADED
from rota_services.errors import Invalid
from rota_services.syntax_errors import explained
from rota_services.text import strict_json

if TYPE_CHECKING:
    from rota_services.teams.spec import TeamSpec

# Far above what a server accepts: it only keeps a mistaken video from filling the memory.
_MOST_BYTES = 64 * 1024 * 1024
_TEAM_FILE_ENDINGS = (".yaml", ".yml", ".json", ".toml")


@dataclass(frozen=True)
class TeamFile:
    name: str
    source: str

    @classmethod
    def read(cls, name: str) -> "TeamFile":
        return cls(name, read_text(name))

    def for_server(self) -> dict[str, object]:
        return {"source": self.source, "fileName": self.name, "origin": origin_of(self.name)}

    def parse(self) -> "TeamSpec":
        from rota_services.teams.templates import read_team

        return read_team(self.source, self.name)


def names_a_file(team: str) -> bool:
    path = Path(team)
    return path.suffix.lower() in _TEAM_FILE_ENDINGS or ("/" in team and path.exists())


def read_text(name: str) -> str:
    return _read(name, name)


def read_piped() -> str:
    return _read(0, "The input")


def ask_secrets(names: list[str]) -> list[str]:
    """Never as arguments, which other users of the machine and the shell's history would see."""
    from getpass import getpass

    if not names or sys.stdin.isatty():
        return [getpass(f"{name}: ") for name in names]
    lines = read_piped().strip().splitlines()
    if len(lines) != len(names):
        raise Invalid(f"Pipe in one line for each of: {', '.join(names)}.")
    return lines


def read_json(option: str, given: str) -> Any:
    """JSON that is written out, or in the file of that name, or piped in for `-`."""
    if given.lstrip().startswith(("{", "[", '"')):
        text, name = given, f"The value of {option}"
    else:
        text, name = (read_piped(), "The input") if given == "-" else (read_text(given), given)
    try:
        return strict_json(text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{name} is not valid JSON: {explained(error, text)}.") from None


def _read(source: str | int, name: str) -> str:
    try:
        with open(source, encoding="utf-8-sig", closefd=source != 0) as file:
            text = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise _unreadable(name, error) from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise Invalid(f"{name} is not UTF-8 text. Save or export it as UTF-8, and try again.")
    if len(text) > _MOST_BYTES:
        raise Invalid(f"{name} is too large to send. Give only the part that matters.")
    return text


def read_attachments(names: list[str]) -> dict[str, bytes]:
    """Each file under its name; where files share a name, under the paths that tell them apart."""
    paths = {os.path.abspath(name): name for name in names}  # noqa: PTH100 (links keep their names)
    files = {}
    for path, name in paths.items():
        namesakes = [Path(other).parent for other in paths if Path(other).name == Path(path).name]
        files[os.path.relpath(path, os.path.commonpath(namesakes))] = _read_attachment(name)
    if sum(map(len, files.values())) > MOST_UPLOADED:
        raise Invalid(f"A run takes {MOST_UPLOADED // 2**20} MB of files at most.")
    return files


def _read_attachment(name: str) -> bytes:
    try:
        with Path(name).open("rb") as file:
            return file.read(MOST_UPLOADED + 1)
    except OSError as error:
        raise _unreadable(name, error) from None


def _unreadable(name: str, error: OSError) -> Invalid:
    return Invalid(f"Cannot read {name}: {error.strerror}.")
