"""Ids and member names, made from whatever a folder or an agent is called."""

import itertools
import re
import unicodedata
from collections.abc import Callable

from rota_services.errors import Invalid
from rota_services.phrases import quoted
from rota_services.teams.spec_parts import RESERVED_NAMES

LONGEST_LABEL = 64
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def fits_a_team_file(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def checked_name(name: str) -> str:
    if not fits_a_team_file(name):
        raise Invalid(
            f"{quoted(name)} is not a name; use up to 64 of A-Z, a-z, 0-9, '-' and '_', "
            "and start with a letter or digit."
        )
    if name.lower() in RESERVED_NAMES:
        raise Invalid(f"The name {quoted(name)} is reserved; choose another.")
    return name


def free_name_like(text: str, is_taken: Callable[[str], object]) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^\w-]+", "-", letters).strip("-_")[:58] or "agent"
    return _numbered(stem, is_taken)


def free_label(text: str, is_taken: Callable[[str], object]) -> str:
    """A member's name in any script, as the Teams API allows. A clash gets a number."""
    stem = " ".join(text.split()).removeprefix("@")
    if not 0 < len(stem) <= LONGEST_LABEL:
        raise Invalid(f"A member's name must have 1 to {LONGEST_LABEL} characters.")
    return _numbered(stem, is_taken)


def _numbered(stem: str, is_taken: Callable[[str], object]) -> str:
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name.lower() not in RESERVED_NAMES and not is_taken(name))
