"""${NAME} in a team file: a variable of a server's, so that no secret is ever stored."""

import os
import re
from collections.abc import Callable

from rota_services.errors import Conflict

VARIABLE_NAME = "[A-Za-z_][A-Za-z0-9_]*"
PATTERN = rf"^\$\{{{VARIABLE_NAME}\}}$"  # Of a value that is one reference, and nothing else.
_REFERENCE = re.compile(rf"\$\$\{{|\$\{{(?:({VARIABLE_NAME})\}})?")
_ROTAS_OWN = re.compile(r"DATABASE_URL|REDIS_URL|ROTA_.*", re.IGNORECASE)
_ALWAYS_SECRET = re.compile(r"(^|[_-])(authorization|cookie|password)$", re.IGNORECASE)
_OFTEN_SECRET = re.compile(r"(^|[_-])((api)?key|token|secret)$", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_PARAMETER = re.compile(r"(?:^--|[?&])([\w-]+)=([^&#\s]+)")
SHORTEST_KEY = 8


def is_reference(text: str) -> bool:
    return bool(re.fullmatch(PATTERN, text))


def name_in(reference: str) -> str:
    return reference[2:-1]


def names_in(text: str) -> list[str]:
    return [name for name in _REFERENCE.findall(text) if name]


def look_up(reference: str, reader: str) -> str:
    """In this process's environment. `reader` is what people call such a process."""
    if value := os.environ.get(name := name_in(reference)):
        return value
    raise Conflict(f"{name} is not set for {reader}. Set it there, and restart {reader}.")


def resolve(text: str, value_of: Callable[[str], str]) -> str:
    return _REFERENCE.sub(lambda found: value_of(found[1]) if found[1] else "${", text)


def names_a_secret(name: str) -> bool:
    return bool(_ALWAYS_SECRET.search(name) or _OFTEN_SECRET.search(name))


def mistake_in(label: str, text: str) -> str | None:
    for found in _REFERENCE.finditer(text):
        if found[0] == "${":
            return f"{label} has a broken reference; write ${{NAME}}, or $${{ for a plain ${{"
        if found[1] and _ROTAS_OWN.fullmatch(found[1]):
            return f"{found[1]} is Rota's own, and no tool may have it; use another variable"
    passwords = (("password", password) for password in _PASSWORD_IN_URL.findall(text))
    if any(_is_secret(*pair) for pair in ((label, text), *passwords, *_PARAMETER.findall(text))):
        return (
            f"{label} holds a secret, which would be stored; "
            "put it in the workers' environment, and write ${NAME} here"
        )
    return None


def _is_secret(name: str, value: str) -> bool:
    if not value or any(_REFERENCE.findall(value)):
        return False
    could_be_key = len(value) >= SHORTEST_KEY and not value.startswith(("/", "~"))
    return bool(_ALWAYS_SECRET.search(name) or (could_be_key and _OFTEN_SECRET.search(name)))
