"""Where on this machine a member works."""

import os
from collections.abc import Iterable
from pathlib import Path

from rota_services.engine.moves import ListTools
from rota_services.errors import Forbidden, Invalid
from rota_services.files.kinds import is_git_directory
from rota_services.host.private import real, usable_path
from rota_services.settings import settings

START_TAG = "start"  # In a seat's worktree: where its item's trunk was cut.


def real_folder(wanted: ListTools) -> str | None:
    """With its links resolved. Raises a Refusal if this machine lacks it."""
    if wanted.folder is None:
        return None
    folder = resolve(wanted.folder, wanted.team_folders)
    if not os.path.isdir(folder):  # noqa: PTH112 (unlike Path's, it allows a closed parent)
        raise Invalid(
            f"There is no folder {wanted.folder} on {settings().machine}. "
            f"Make it, or set the `machine` of {wanted.member}."
        )
    return str(folder)


def resolve(path: str, team_folders: Iterable[str]) -> Path:
    """A path that the operator named. Refuses one that a member may have bent with a link."""
    given, resolved = Path(path), usable_path(path)
    if resolved != given:
        for folder in map(real, team_folders):
            passes_through = any(real(step).is_relative_to(folder) for step in given.parents)
            if passes_through and not resolved.is_relative_to(folder):
                raise Forbidden(
                    f"{path} follows a link out of {folder}, where members can write. "
                    "If you made that link, name its target instead."
                )
    return resolved


def writable_paths(wanted: ListTools) -> list[str]:
    """Its folder and, for a worktree, the git directory that its commits go to."""
    folder = real_folder(wanted)
    if folder is None:
        return []
    shared = git_directory(Path(folder))
    return [folder, str(shared)] if shared and not shared.is_relative_to(folder) else [folder]


def borrowed_paths(wanted: ListTools) -> list[str]:
    """For a seat, the objects that its own git directory lacks. It may only read them."""
    worktree = wanted.profile.worktree
    if not (worktree and wanted.folder and Path(wanted.folder, ".git").is_dir()):
        return []
    checkout = Path(worktree.repository)
    objects = (git_directory(checkout) or checkout) / "objects"
    return [str(objects)] if real(objects) == objects else []


def git_directory(folder: Path) -> Path | None:
    """The one that all worktrees share, if `folder` is the top of a checkout."""
    dot_git = folder / ".git"
    if dot_git.is_symlink():
        return None
    if dot_git.is_dir():
        return dot_git
    # A member can write any path into its .git file, so the repository must point back.
    own = real(folder / _first_line(dot_git).removeprefix("gitdir: "))
    if own.is_relative_to(folder) or own.parent.name != "worktrees":
        return None
    points_back = real(own / _first_line(own / "gitdir")) == dot_git
    shared = own.parents[1]
    return shared if points_back and is_git_directory(lambda n: (shared / n).exists()) else None


def require_git_directory(folder: Path) -> Path:
    if not (directory := git_directory(folder)):
        raise Invalid(f"{folder} is not the top of a git repository on {settings().machine}.")
    return directory


def git_identity(member: str) -> dict[str, str]:
    """The sandbox hides the user's own, and commits should show who made them."""
    return {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", member), ("EMAIL", f"{member}@rota.invalid"))
    }


def _first_line(file: Path) -> str:
    if not (os.access(file, os.R_OK) and file.is_file()):
        return ""
    with file.open("rb") as opened:
        return os.fsdecode(opened.readline(4096).rstrip(b"\r\n").replace(b"\0", b""))
