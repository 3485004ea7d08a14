"""Where Rota keeps things on this machine. Cheap to import."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder for data, logs and secrets. It may not exist yet."""
    return _folder("ROTA_HOME", "/var/lib/rota", platformdirs.user_data_dir("rota"))


def cache() -> Path:
    """The folder for downloaded programs and weights, which all homes share."""
    return _folder("ROTA_CACHE", "/var/cache/rota", platformdirs.user_cache_dir("rota"))


def cli_states() -> Path:
    """The folder for what members' coding CLIs keep, such as their sessions."""
    return cache() / "cli-states"


def repositories() -> Path:
    """The folder for clones and seats' worktrees. Not in the home, which no sandbox may show."""
    for_users = platformdirs.user_data_dir("rota-repositories")
    return _folder("ROTA_REPOSITORIES", "/var/lib/rota-repositories", for_users)


def _folder(variable: str, for_root: str, for_users: str) -> Path:
    # Postgres will not run as root, and no other user can see into root's home folder.
    default = for_root if os.geteuid() == 0 else for_users
    return Path(os.environ.get(variable) or default).expanduser().resolve()
