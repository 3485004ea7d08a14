"""What in a member's folder it may not read or change, through `files`, `shell` or a CLI."""

from pathlib import Path
from typing import NamedTuple

from rota_services.engine.moves import ListTools
from rota_services.host.private import all_real, real, within
from rota_workers.guards import git, servers
from rota_workers.guards.survey import survey
from rota_workers.sandbox.view import guarded_paths

_IGNORED = str(real(Path(__file__).with_name("hidden.gitignore")))
_IGNORING = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.excludesFile",
    "GIT_CONFIG_VALUE_0": _IGNORED,
}


class Guards(NamedTuple):
    """Real paths inside the folder. Some may not exist."""

    read_only: list[Path]  # Run with no sandbox: by Rota, git, an editor, or as a tool server.
    secrets: list[Path]  # Its `.env` files, unless they are granted.
    unknown: list[Path]  # Folders that the worker cannot look into.

    def readable(self) -> list[str]:
        return [*map(str, self.read_only), *([_IGNORED] if self.secrets else [])]

    def environment(self) -> dict[str, str]:
        return _IGNORING if self.secrets else {}

    def hidden_from_commands(self) -> list[Path]:
        """Git can show a file that it holds anyway, and cannot commit while that is hidden."""
        return [*self.unknown, *(path for path in self.secrets if not git.holds(path))]


def guards_of(folder: Path, wanted: ListTools) -> Guards:
    found = survey(folder, wanted.deep_folders)
    checkouts = {*found.checkouts, *filter(None, [git.checkout_above(folder)])}
    run = [*guarded_paths(folder), *found.startup, *git.orders(checkouts)]
    run += servers.code(folder, wanted)

    def inside(paths: list[Path]) -> list[Path]:
        return sorted({path for path in all_real(paths) if within(path.parent, [folder])}, key=str)

    secrets = [] if wanted.profile.env_files else inside(found.env_files)
    return Guards(inside(run), [path for path in secrets if path.is_file()], found.closed)
