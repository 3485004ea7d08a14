"""The files that a watch knows of, by which it turns a file system's events into changes."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from rota_services.db.schema.triggers import Trigger
from rota_services.triggers.files import Change
from rota_workers.watched_folders import change_of, is_watched


class FolderContents:
    def __init__(self, trigger: Trigger, root: Path) -> None:
        self._trigger, self._root = trigger, root
        self._versions: dict[str, str] = {}  # So that a file that came and went is no deletion.

    def survey(self) -> Iterator[Change]:
        """Each file's last change."""
        return filter(None, map(self._look_at, _files_below(str(self._root))))

    def changes_at(self, paths: set[str]) -> Iterator[Change]:
        """A folder that is moved in or out is one event, for all the files in it."""
        below = {file for path in paths for file in _files_below(path)} | self._known_below(paths)
        for path in below:
            before = self._versions.get(path)
            if (change := self._look_at(path)) and change.version != before:
                yield replace(change, at=time.time())  # Its own times are from before the move.
        yield from filter(None, map(self._look_at, paths - below))

    def _known_below(self, paths: set[str]) -> set[str]:
        is_file = os.path.isfile  # Unlike Path's, it does not raise where access is denied.
        folders = {path for path in paths if not (path in self._versions or is_file(path))}
        return {file for file in self._versions if _is_in(file, folders)} if folders else set()

    def _look_at(self, path: str) -> Change | None:
        if not is_watched(self._trigger, self._root, path):
            return None
        with suppress(OSError):
            found = os.lstat(path)
            if stat.S_ISREG(found.st_mode) and os.path.realpath(path) == path:
                change = change_of(self._root, path, found)
                self._versions[path] = change.version
                return change
        return change_of(self._root, path, None) if self._versions.pop(path, None) else None


def _files_below(path: str) -> Iterator[str]:
    with suppress(OSError):
        if not Path(path).is_symlink():
            yield from (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)


def _is_in(path: str, folders: set[str]) -> bool:
    while path := path.rpartition("/")[0]:
        if path in folders:
            return True
    return False
