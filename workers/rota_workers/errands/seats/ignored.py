"""Files that git ignores are in no commit. Those that may be work outlive their worktree."""

import os
from collections.abc import Iterable
from pathlib import Path

from rota_services.errors import Conflict
from rota_services.files.kinds import is_ignored_cache
from rota_services.host.files import write_private
from rota_services.host.private import real
from rota_services.phrases import some_of
from rota_services.settings import settings
from rota_services.text import shortened, storable

_LONGEST_NAME = 200


def set_aside(tree: Path, dispatch_id: str, ignored: Iterable[str]) -> None:
    """Move them to a folder beside the worktree. One that git lists as a folder is not read."""
    if not (work := [name for name in ignored if not _is_litter(tree, Path(name))]):
        return
    folder = tree.with_name(f"{tree.name}@{dispatch_id[:8]}")
    # First, so that a try that follows a crash still tells of them all.
    if not (record := folder.with_name(f".{folder.name}.txt")).exists():
        write_private(record, _told(tree.name, work, folder))
    for name in work:
        source, target = tree / name, folder / name
        if any(real(each.parent) != each.parent for each in (source, target)):
            raise Conflict(f"{source} leads through a link. Remove that link.")
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)


def kept(worktrees: Path) -> tuple[str, ...]:
    """A line for each folder that an item's seats have left on this machine."""
    return tuple(record.read_text() for record in sorted(worktrees.glob(".*@*.txt")))


def _is_litter(tree: Path, name: Path) -> bool:
    path = tree / name
    if path.is_dir() and not path.is_symlink():
        with os.scandir(path) as entries:
            if next(entries, None) is None:
                return True
    return is_ignored_cache(tree, name)


def _told(member: str, work: list[str], folder: Path) -> str:
    names = some_of([shortened(name, _LONGEST_NAME) for name in work])
    text = (
        f"Left out of the branch, because git ignores them: {member}'s {names}. "
        f"They are kept in {folder} on {settings().machine}."
    )
    return storable(" ".join(os.fsencode(text).decode(errors="replace").split()))
