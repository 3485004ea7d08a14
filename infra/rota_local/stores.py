"""Finds the Postgres or the Valkey that this home's stack has started."""

from types import ModuleType

from rota_local.home import home
from rota_services.host.files import read_text


def embedded_url(kind: ModuleType) -> str | None:
    """`kind` is the module `postgres` or `valkey`. None if the stack runs none of its own."""
    folder = home() / kind.PROGRAM[0]
    if not (folder / "process.json").exists():
        return None
    return str(kind.url_for(read_text(folder / "port"), read_text(folder / "password")))
