"""What on this machine no member may be given."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from rota_services.errors import Forbidden
from rota_services.host.places import cache, cli_states, home

_KEYS = (".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh")
_KEY_FILES = (".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass")
_LONGEST_SHARED = 300  # Keeps the recursion shallow.


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def all_real(paths: Iterable[str | Path]) -> list[Path]:
    """As `real`, but a folder that several of them share is looked at once."""

    @functools.cache
    def resolved(path: str) -> Path:
        folder, _, name = path.rpartition("/")
        is_plain = 0 < len(folder) < _LONGEST_SHARED and name not in ("", ".", "..")
        if is_plain and not os.path.islink(path):  # noqa: PTH114 (Path's raises for a closed folder)
            return resolved(folder) / name
        return real(path)

    return [resolved(os.fspath(path)) for path in paths]


def within(path: Path, folders: Iterable[Path]) -> bool:
    """Many times quicker than `is_relative_to`."""
    parts = path.parts
    return any(parts[: len(folder.parts)] == folder.parts for folder in folders)


def private_paths() -> list[Path]:
    """Rota's data and the user's keys: out of a member's reach, even inside its folder."""
    cached = (cache() / "locks", cache() / "sockets", cli_states())
    own = (home(), *cached, os.environ.get("ROTA_SETTINGS"), ".env")
    keys = map(Path.home().joinpath, (*_KEYS, *_KEY_FILES))
    return all_real(filter(None, (*own, *keys)))


def usable_path(path: str) -> Path:
    """With its links resolved. Raises Forbidden if it is private."""
    resolved = real(path)
    if resolved == Path("/") or any(map(resolved.is_relative_to, private_paths())):
        what = "is Rota's own" if resolved.is_relative_to(home()) else "holds keys"
        raise Forbidden(f"{path} {what}, so no member can use it. Choose another folder.")
    return resolved
