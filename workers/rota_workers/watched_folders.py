"""What a team's file triggers watch, as it is on this machine's disk."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rota_services.db.schema.triggers import Trigger
from rota_services.engine.moves import ListTools
from rota_services.host.private import real
from rota_services.triggers import files
from rota_services.triggers.files import Change
from rota_services.triggers.watched import concerns, place_of
from rota_workers.storage import storage
from rota_workers.tools.files.folder import DRAFT, version_of

_UNFINISHED = (".part", ".crdownload", ".tmp")
_SAME_MOMENT = 0.02  # Seconds: a file system's clock is a coarse one.


def watched_places(wanted: ListTools) -> list[Path]:
    """To be kept read-only. One that is missing is made, or a program could make it and write."""
    places = sorted({real(str(place_of(trigger))) for trigger in wanted.file_triggers})
    roots = [real(str(trigger.folder)) for trigger in wanted.file_triggers]
    above = [*filter(Path.is_dir, roots), *map(real, wanted.team_folders)]
    for place in places:
        if any(folder in place.parents for folder in above):
            with suppress(OSError):
                place.mkdir(parents=True, exist_ok=True)
    return places


def watched_in(folder: str, wanted: ListTools) -> list[str]:
    """The parts of a member's real folder that are watched."""
    places = watched_places(wanted)
    if any(Path(folder).is_relative_to(place) for place in places):
        return [folder]
    return [str(place) for place in places if place.is_relative_to(folder)]


def is_watched(trigger: Trigger, root: Path, path: str) -> bool:
    from watchfiles import Change as Kind
    from watchfiles import DefaultFilter

    relative = os.path.relpath(path, root)
    if not Path(path).is_relative_to(root) or not concerns(trigger, path, relative):
        return False
    unfinished = path.endswith(_UNFINISHED) or Path(path).name.startswith(DRAFT)
    return not unfinished and DefaultFilter()(Kind.modified, relative)


def change_of(root: Path, path: str, found: os.stat_result | None) -> Change:
    """With nothing `found`, its deletion."""
    relative = os.path.relpath(path, root)
    if found is None:
        return Change(path, relative, time.time())
    at = max([found.st_ctime, *_moves_above(root, relative)])
    return Change(path, relative, at, found.st_size, version_of(found))


def _moves_above(root: Path, relative: str) -> Iterator[float]:
    """When the folders that hold a file were moved there, which its own times do not show.

    A move sets the folder's ctime and its new parent's mtime. A new entry sets both of the folder's
    own times, and must not make its old files news.
    """
    with suppress(OSError):
        place, parent = root, root.stat()
        for name in Path(relative).parent.parts:
            folder = (place := place / name).lstat()
            if folder.st_mtime < folder.st_ctime <= parent.st_mtime + _SAME_MOMENT:
                yield folder.st_ctime
            parent = folder


def announce(
    wanted: ListTools, path: str, old: os.stat_result | None, new: os.stat_result | None
) -> None:
    """Before the team changes a file. Raises Conflict if that would hide someone else's change."""
    for trigger in wanted.file_triggers:
        root = real(str(trigger.folder))
        if is_watched(trigger, root, path):
            replaced = change_of(root, path, old) if old else None
            storage().do(files.claim_change, trigger.id, replaced, change_of(root, path, new))
