"""A thread's files on disk, for a command or a coding CLI. A command's changes are stored."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import gevent

from rota_services.db.schema.files import ThreadFile
from rota_services.errors import Invalid, Unavailable
from rota_services.files import contents, kinds, thread_files
from rota_services.files.bucket import BucketTrouble
from rota_services.models.calls import Stored
from rota_services.phrases import some_of
from rota_workers import scratch_folders
from rota_workers.storage import storage
from rota_workers.tools.files.folder import MOST_WALKED, Folder
from rota_workers.tools.files.pace import sha256_of

MOST_CHANGED_FILES = 2000
MOST_CHANGED_BYTES = 2**30
_PROGRAMS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe")  # Modes are not stored, so the start tells.
_OUTAGE_SECONDS = 0.5


class Scratch:
    def __init__(self, thread_id: str, path: str) -> None:
        self.path = path
        self.read: dict[str, int] = {}
        self._thread_id = thread_id
        self._copied: dict[str, Stored] = {}

    def changes(self) -> tuple[dict[str, Stored | None], str]:
        """And a note of what is not kept. Raises Invalid, having stored nothing, for too much."""
        folder = Folder(self.path)
        try:
            sizes, dropped = self._sort_out(folder)
            changed = [path for path in sizes if self._differs(folder, path, sizes[path])]
            _check(changed, sum(sizes[path] for path in changed))
            written: dict[str, Stored | None] = {p: None for p in self._copied if p not in sizes}
            for path in changed:
                with folder.open(path) as file:
                    media_type = kinds.media_type_of(path)
                    written[path] = contents.save(storage(), self._thread_id, file, media_type)
                self.read.setdefault(path, thread_files.ABSENT)
        except OSError as error:
            raise Invalid(f"Its files cannot be stored: {error.strerror}.") from None
        return written, _note(dropped)

    def fill(self) -> bool:
        """False if Postgres is away."""
        try:
            for file in storage().do(thread_files.listing, self._thread_id):
                # A disk cannot have both `a` and `a/b`. The one left out stays stored as it is.
                with suppress(FileExistsError, NotADirectoryError):
                    self._add(file)
        except BucketTrouble:
            raise
        except Unavailable:
            return False
        return True

    def _add(self, file: ThreadFile) -> None:
        assert file.content
        target = Path(self.path, file.path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as copy:
            for part in contents.parts(storage(), file.content):
                if not copy.tell() and part.startswith(_PROGRAMS):
                    os.fchmod(copy.fileno(), stat.S_IRWXU)
                copy.write(part)
        self.read[file.path], self._copied[file.path] = file.version, file.content

    def _sort_out(self, folder: Folder) -> tuple[dict[str, int], list[str]]:
        """The size of each file to keep, and what else there is."""
        sizes: dict[str, int] = {}
        dropped: list[str] = []
        stored = {str(above) for path in self._copied for above in Path(path).parents}
        waiting = folder.entries("")
        for _ in range(MOST_WALKED):
            if not waiting:
                return sizes, sorted(dropped)
            path, size, kind = waiting.pop()
            if kind == "file":
                sizes[path] = size
            elif kind != "folder":
                dropped.append(f"{path} ({'link' if kind == 'link' else 'special file'})")
            elif not (inside := folder.entries(path)):
                dropped.append(f"{path}/ (empty folder)")
            elif path not in stored and _is_cache(path, [entry.path for entry in inside]):
                dropped.append(f"{path}/ (cache or environment)")
            else:
                waiting += inside
        raise Invalid(f"Its changes were not stored: there are over {MOST_WALKED:,} files.")

    def _differs(self, folder: Folder, path: str, size: int) -> bool:
        before = self._copied.get(path)
        if before is None or before.size != size:
            return True
        with folder.open(path) as file:
            return sha256_of(file) != before.sha256


@contextmanager
def scratch_copy(thread_id: str) -> Iterator[Scratch]:
    """It waits out an outage of Postgres, which is no reason for the work to fail."""
    while True:
        with scratch_folders.new() as path:
            scratch = Scratch(thread_id, path)
            if scratch.fill():
                yield scratch
                return
        gevent.sleep(_OUTAGE_SECONDS)


def _is_cache(path: str, inside: list[str]) -> bool:
    marked = any(Path(each).name in kinds.CACHE_MARKS for each in inside)
    return marked or Path(path).name in kinds.CACHE_NAMES


def _note(dropped: list[str]) -> str:
    return f"Not kept for the next command: {some_of(dropped)}." if dropped else ""


def _check(paths: list[str], size: int) -> None:
    if len(paths) > MOST_CHANGED_FILES or size > MOST_CHANGED_BYTES:
        raise Invalid(
            f"Its changes were not stored: one command may change {MOST_CHANGED_FILES:,} files "
            f"and {MOST_CHANGED_BYTES // 2**20:,} MB at most."
        )
    for path in paths:
        if thread_files.checked_path(path) != path:
            raise Invalid(f"Its changes were not stored: {path[:100]!a} cannot name a file.")
