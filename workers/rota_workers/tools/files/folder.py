"""Files inside one folder.

A path is first resolved, links and all, and must end up inside. It is then opened name by name from
the folder's top, following no link, so one that is swapped in meanwhile leads nowhere.
"""

import errno
import os
import secrets
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple

import gevent

from rota_services.errors import Conflict, Invalid
from rota_services.files.kinds import could_run_unasked, is_env_file, is_git_directory
from rota_workers.tools.files.pace import pause

MOST_WALKED = 100_000
DRAFT = ".rota-"  # Starts the name of a file that is being written.
_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_NOT_WALKED = frozenset({".git", ".hg", ".venv", "node_modules", "__pycache__"})


# Told of a change before it is made, and may refuse: the real path, what is there, what will be.
Witness = Callable[[str, os.stat_result | None, os.stat_result | None], None]


class Entry(NamedTuple):
    path: str
    size: int = 0
    kind: str = "file"  # Or folder, link or special.


class Folder:
    """Takes real paths. Its methods raise Invalid, or the OSError that the disk gave."""

    def __init__(
        self,
        root: str,
        hidden: Sequence[Path] = (),
        read_only: Sequence[Path] = (),
        *,
        env_files: bool = True,
        for_review: bool = False,
        witness: Witness | None = None,
    ) -> None:
        self.root, self._env_files, self._witness = root, env_files, witness
        self._could_run = partial(could_run_unasked, for_review=for_review)
        self._hidden, self._read_only = self._within(hidden), self._within(read_only)

    def name_of(self, path: str) -> str:
        """Relative to the folder, with links resolved. The folder itself is ''."""
        real = Path(os.path.realpath(Path(self.root, path)))
        if not real.is_relative_to(self.root):
            raise Invalid(f"{path} is outside your folder.")
        name = "/".join(real.relative_to(self.root).parts)
        if self._is_secret(name):
            raise Invalid(f"{path} may hold secrets. It is closed to a member without `env_files`.")
        if _is_under(name, self._hidden):
            raise Invalid(f"{path} is private, and closed to members.")
        return name

    def open(self, path: str) -> BinaryIO:
        *above, last = self.name_of(path).split("/")
        with self._directory(above) as directory:
            _require_regular(path, os.lstat(last or ".", dir_fd=directory))  # Opening can act.
            file = os.fdopen(os.open(last, _FILE, dir_fd=directory), "rb")
        try:
            _require_regular(path, os.fstat(file.fileno()))
        except Invalid:
            file.close()
            raise
        return file

    def write(self, path: str, data: bytes) -> None:
        """Whole or not at all. An existing file keeps its mode."""
        name = self._name_to_change(path)
        *above, last = name.split("/")
        with self._directory(above, to_write=path) as directory:
            mode = None
            if old := _found(directory, last):
                _require_regular(path, old)
                if not (mode := old.st_mode & 0o777) & stat.S_IWUSR:
                    raise Invalid(f"{path} is read-only.")
            with _draft(directory, data, mode) as draft:
                self._announce(directory, name, old, _found(directory, draft))
                os.replace(draft, last, src_dir_fd=directory, dst_dir_fd=directory)

    def move(self, path: str, to: str) -> None:
        """A regular file, and never over another."""
        self.open(path).close()
        name, new_name = self._name_to_change(path), self._name_to_change(to)
        (*above, last), (*new_above, new_last) = name.split("/"), new_name.split("/")
        with (
            self._directory(above, to_write=path) as source,
            self._directory(new_above, to_write=to) as target,
        ):
            if _found(target, new_last):
                raise Conflict(f"{to} already exists. Give the file's whole new path.")
            _require_regular(path, file := os.lstat(last, dir_fd=source))
            self._announce(target, new_name, None, file)
            self._announce(source, name, file, None)
            os.rename(last, new_last, src_dir_fd=source, dst_dir_fd=target)

    def entries(self, path: str) -> list[Entry]:
        name = self.name_of(path)
        with self._directory(name.split("/")) as directory, os.scandir(directory) as found:
            entries = []
            for each in found:
                pause()
                with suppress(FileNotFoundError):
                    entries.append(_entry(name, each))
        shown = (each for each in entries if not _is_under(each.path, self._hidden))
        return sorted(each for each in shown if not self._is_secret(each.path))

    def walk(self, path: str) -> Iterator[Entry]:
        """The regular files at or below the path. Links are not followed."""
        try:
            waiting = self.entries(path)[::-1]
        except NotADirectoryError:
            with self.open(path) as file:
                waiting = [Entry(self.name_of(path), os.fstat(file.fileno()).st_size)]
        for _ in range(MOST_WALKED):
            if not waiting:
                return
            entry = waiting.pop()
            if entry.kind == "file":
                yield entry
            elif entry.kind == "folder" and PurePath(entry.path).name not in _NOT_WALKED:
                with suppress(OSError):
                    waiting += self.entries(entry.path)[::-1]
        raise Invalid(f"There are over {MOST_WALKED:,} files in {path or 'the folder'}.")

    def _name_to_change(self, path: str) -> str:
        name = self.name_of(path)
        spelled = os.path.relpath(Path(self.root, path), self.root)
        if any(map(self._could_run, (name, spelled))) or _is_under(name, self._read_only):
            raise _runs_unasked(path)
        return name

    def _announce(
        self, directory: int, name: str, old: os.stat_result | None, new: os.stat_result | None
    ) -> None:
        if self._witness:
            self._witness(str(Path(self.root, name)), old, new)
            now = _found(directory, name.rpartition("/")[2])
            if (now and version_of(now)) != (old and version_of(old)):
                raise Conflict(f"Nothing was changed: someone has just written {name}.")

    def _is_secret(self, name: str) -> bool:
        if self._env_files or not is_env_file(name.rpartition("/")[2]):
            return False
        return not Path(self.root, name).is_dir()  # Some call a virtual environment `.env`.

    @contextmanager
    def _directory(self, names: list[str], to_write: str | None = None) -> Iterator[int]:
        directory = os.open(self.root, _DIRECTORY)
        try:
            for name in (*filter(None, names), None):
                if to_write and _is_repository(directory):
                    raise _runs_unasked(to_write)
                if name is None:
                    break
                if to_write:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=directory)
                above, directory = directory, os.open(name, _DIRECTORY, dir_fd=directory)
                os.close(above)
            yield directory
        finally:
            os.close(directory)

    def _within(self, paths: Sequence[Path]) -> tuple[str, ...]:
        """Those above the folder are left out: it was given to the member all the same."""
        top = f"{self.root.rstrip('/')}/".casefold()
        folded = (f"{path}/".casefold() for path in paths)
        return tuple(path.removeprefix(top) for path in folded if path.startswith(top))


def version_of(found: os.stat_result) -> str:
    """A move keeps it."""
    return f"{found.st_ino}:{found.st_mtime_ns}:{found.st_size}"


def _found(directory: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name or ".", dir_fd=directory)
    except FileNotFoundError:
        return None


def _is_under(name: str, prefixes: tuple[str, ...]) -> bool:
    return f"{name}/".casefold().startswith(prefixes)


def _is_repository(directory: int) -> bool:
    return is_git_directory(lambda name: os.access(name, os.F_OK, dir_fd=directory))


def _runs_unasked(path: str) -> Invalid:
    return Invalid(f"{path} cannot be written: programs outside the sandbox take orders from it.")


def _require_regular(path: str, found: os.stat_result) -> None:
    if stat.S_ISDIR(found.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not stat.S_ISREG(found.st_mode):
        raise Invalid(f"{path} is not a regular file.")


def _entry(above: str, found: os.DirEntry[str]) -> Entry:
    path = f"{above}/{found.name}" if above else found.name
    if found.is_file(follow_symlinks=False):
        return Entry(path, found.stat(follow_symlinks=False).st_size)
    kind = "link" if found.is_symlink() else "folder" if found.is_dir() else "special"
    return Entry(path, kind=kind)


@contextmanager
def _draft(directory: int, data: bytes, mode: int | None) -> Iterator[str]:
    draft = f"{DRAFT}{secrets.token_hex(8)}"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=directory)
    try:
        with os.fdopen(descriptor, "wb") as file:
            if mode is not None:
                os.fchmod(descriptor, mode)
            file.write(data)
            file.flush()
            gevent.get_hub().threadpool.apply(os.fsync, (descriptor,))
        yield draft
    except BaseException:
        with suppress(OSError):
            os.unlink(draft, dir_fd=directory)
        raise
