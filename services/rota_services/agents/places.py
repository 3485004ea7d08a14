"""Where an agent works: a real path on a machine."""

import os
import re
from pathlib import PurePosixPath

from msgspec import Struct

from rota_services.errors import Invalid
from rota_services.host.private import usable_path
from rota_services.phrases import quoted
from rota_services.text import storable

LONGEST_PATH = 2000
LONGEST_MACHINE = 253
MACHINE_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]*$"


class Place(Struct, frozen=True):
    machine: str
    folder: str


def real_directory(path: str) -> str:
    """On this machine, against this process's directory, with every link resolved."""
    if not path or not os.path.isdir(path):  # noqa: PTH112 (Path's may raise, and takes "" for ".")
        raise Invalid(f"{quoted(path)} is not a directory.")
    real = os.path.realpath(path)
    if storable(real) != real:
        raise Invalid(f"The path {quoted(real)} is not valid UTF-8. Rename it.")
    return real


def checked_place(folder: str, machine: str | None) -> Place:
    """With no machine, the folder is the server's. Of any other it can check only the form."""
    from rota_services.settings import settings  # Slow to import, and a preview does not need it.

    path = PurePosixPath(folder)
    if not path.is_absolute() or len(folder) > LONGEST_PATH:
        raise Invalid(f"A folder must be an absolute path of {LONGEST_PATH:,} characters at most.")
    if machine is None:
        return Place(settings().machine, str(usable_path(real_directory(folder))))
    if len(machine) > LONGEST_MACHINE or not re.fullmatch(MACHINE_PATTERN, machine):
        raise Invalid(f"{quoted(machine)} is not a machine's name. `rota nodes` lists them.")
    if machine == settings().machine:
        return Place(machine, str(usable_path(folder)))
    if ".." in path.parts:
        raise Invalid("Give a folder on another machine by its real path, with no `..` in it.")
    return Place(machine, "/" + str(path).lstrip("/"))
