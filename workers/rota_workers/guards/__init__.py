"""What in a member's folder it may not read or change, through `files`, `shell` or a CLI."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rota_services.engine.moves import ListTools
from rota_services.host.private import all_real, real, within
from rota_workers.guards import git, servers
from rota_workers.guards.survey import survey
from rota_workers.sandbox.view import guarded_paths
from rota_workers.workplace import writable_paths

_IGNORED = str(real(Path(__file__).with_name("hidden.gitignore")))
_IGNORING = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.excludesFile",
    "GIT_CONFIG_VALUE_0": _IGNORED,
}


class Guards(NamedTuple):
    """Real paths where the member can write. Some may not exist."""

    read_only: list[Path]  # Run with no sandbox: by Rota, git, an editor, or as a tool server.
    secrets: list[Path]  # Its `.env` files, unless they are granted.
    unknown: list[Path]  # Folders that the worker cannot look into.
    projects: list[Path]  # Those of `read_only` that are not Rota's own.
    names: list[str]  # The start-up files, checkouts and git's files found, with links unresolved.

    def readable(self) -> list[str]:
        return [*map(str, self.read_only), *([_IGNORED] if self.secrets else [])]

    def environment(self) -> dict[str, str]:
        return _IGNORING if self.secrets else {}

    def hidden_from_commands(self) -> list[Path]:
        """Git can show a file that it holds anyway, and cannot commit while that is hidden."""
        return [*self.unknown, *(path for path in self.secrets if not git.holds(path))]


NO_GUARDS = Guards([], [], [], [], [])


def guards_of(folder: Path, wanted: ListTools) -> Guards:
    found = survey(folder, wanted.deep_folders, for_review=bool(wanted.profile.worktree))
    checkouts = {*found.checkouts, *filter(None, [git.checkout_above(folder)])}
    roots = [folder, *map(Path, writable_paths(wanted)[1:])]

    def inside(paths: Iterable[str | Path]) -> list[Path]:
        return sorted({path for path in all_real(paths) if within(path.parent, roots)}, key=str)

    secrets = [] if wanted.profile.env_files else inside(found.env_files)
    of_git = git.own_files([*checkouts, *roots[1:]])
    # With that one mounted, no worktree could be pruned. `newcomers` checks it.
    run: list[str | Path] = [
        *found.startup,
        *(path for path in of_git if not path.endswith(git.COMMON)),
    ]
    projects = inside([*run, *git.named_by(checkouts), *servers.code(folder, wanted)])
    names = [*map(str, (*found.startup, *found.checkouts)), *of_git]
    secrets = [path for path in secrets if path.is_file()]
    return Guards([*guarded_paths(folder), *projects], secrets, found.closed, projects, names)
