"""Sets aside guarded names that a program has made: a mount can cover only what exists."""

import json
import os
import secrets
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import gevent
import structlog
from gevent.lock import Semaphore

from rota_services.host.private import all_real, within
from rota_workers.folder_locks import mark_of, open_mark
from rota_workers.guards import Guards, git
from rota_workers.guards.survey import Survey, survey

log = structlog.get_logger(__name__)

_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_BEFORE = "before"
_MOST_TOLD = 10
# By folder. Programs that overlap share the first one's record, or one could vouch for another.
_running: Counter[str] = Counter()
_locks: defaultdict[str, Semaphore] = defaultdict(Semaphore)


class _Before(NamedTuple):
    """Kept on disk while a program runs, in case its worker dies."""

    writable: list[str]
    deep: list[str]
    present: list[str]
    missing: list[str]
    closed: list[str]
    for_review: bool


class Watch:
    """Make it before a sandboxed program starts, and `end` it once that is gone."""

    def __init__(
        self, writable: Sequence[str], deep: Sequence[str], guards: Guards, *, for_review: bool
    ) -> None:
        self._folder = folder = writable[0]
        with _locks[folder]:
            if not _running[folder]:
                _settle(folder)
                present = [_as_it_is(name) for name in guards.names if os.path.lexists(name)]
                missing = [str(path) for path in guards.projects if not os.path.lexists(path)]
                closed = list(map(str, guards.unknown))
                before = _Before(list(writable), list(deep), present, missing, closed, for_review)
                with open_mark(_BEFORE, Path(folder)) as file:
                    file.write(json.dumps(before._asdict()))
            _running[folder] += 1

    def check(self) -> str:
        """What to tell the member, if anything was set aside."""
        # In a greenlet of its own, which a cancel does not interrupt.
        told: str = gevent.spawn(settle, self._folder).get()
        return told

    def end(self) -> str:
        _running[self._folder] -= 1
        return self.check()


def settle(folder: str) -> str:
    """Also does what a dead worker left undone."""
    with _locks[folder]:
        return _settle(folder)


def _settle(folder: str) -> str:
    told = _sweep(folder)
    if not _running[folder]:
        with suppress(OSError):
            _record(folder).unlink()
    return told


def _record(folder: str) -> Path:
    return mark_of(_BEFORE, Path(folder))


def _sweep(folder: str) -> str:
    try:
        before = _Before(**json.loads(_record(folder).read_text()))
    except (OSError, ValueError):  # Half written: nothing had started.
        return ""
    roots, told = list(map(Path, before.writable)), []
    for path in sorted(set(_newcomers(before, roots)), reverse=True):
        if root := next((root for root in roots if within(path.parent, [root])), None):
            try:
                to = os.path.relpath(_set_aside(root, path, ignored=before.for_review), folder)
            except FileNotFoundError:
                continue
            except (OSError, ValueError) as error:
                to = f"could not be moved: {error}"
            log.warning("a member made a guarded path", path=str(path), now=to)
            told.append(f"{os.path.relpath(path, folder)} ({to})")
    if not told:
        return ""
    names = ", ".join(told[:_MOST_TOLD]) + (" and more" if told[_MOST_TOLD:] else "")
    return f"Set aside, since programs outside the sandbox would take orders from it: {names}."


def _newcomers(before: _Before, roots: list[Path]) -> Iterator[Path]:
    present = set(before.present)

    def is_new(path: Path) -> bool:
        return _as_it_is(path) not in present

    found = _survey(before)
    # A clone's start-up files are its project's own. Without them it would not be clean.
    clones = [top for top in found.checkouts if is_new(top) and top != roots[0]]
    yield from (path for path in found.startup if is_new(path) and not within(path, clones))
    yield from map(Path, filter(os.path.lexists, before.missing))
    for path in map(Path, git.own_files([*found.checkouts, *roots[1:]])):
        if (is_new(path) or path.name == git.COMMON) and not git.is_harmless(path, roots):
            yield path


def _as_it_is(path: str | Path) -> str:
    """No mount holds a link in place, so one that has been replaced must count as new."""
    try:
        return f"{path}\0{os.readlink(path)}"  # noqa: PTH115
    except OSError:
        return str(path)


def _survey(before: _Before) -> Survey:
    """Opens any folder that a program closed behind itself."""
    tried = set(before.closed)
    while True:
        found = survey(Path(before.writable[0]), before.deep, for_review=before.for_review)
        if not (closed := [path for path in found.closed if str(path) not in tried]):
            return found
        tried.update(map(str, closed))
        for path, resolved in zip(closed, all_real(closed), strict=True):
            with suppress(OSError):
                if path == resolved:
                    path.chmod(path.stat().st_mode | stat.S_IRWXU)


def _set_aside(root: Path, path: Path, *, ignored: bool) -> Path:
    """Into a new folder beside it. A link on the way is moved, not followed.

    A user should see that folder in `git status`, but a change must not ship it.
    """
    with ExitStack() as stack:

        def enter(name: str | Path, directory: int | None) -> int:
            stack.callback(os.close, entered := os.open(name, _DIRECTORY, dir_fd=directory))
            return entered

        above, directory = root, enter(root, None)
        for name in path.relative_to(root).parts:
            mode = os.lstat(name, dir_fd=directory).st_mode
            if stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(name, mode | stat.S_IRWXU, dir_fd=directory, follow_symlinks=False)
            if above / name == path or not stat.S_ISDIR(mode):
                break
            above, directory = above / name, enter(name, directory)
        if not (mode := os.fstat(directory).st_mode) & stat.S_IWUSR:
            os.fchmod(directory, mode | stat.S_IWUSR)
        os.mkdir(aside := f".rota-aside-{secrets.token_hex(4)}", dir_fd=directory)
        inside = enter(aside, directory)
        os.rename(name, f"{name}.off", src_dir_fd=directory, dst_dir_fd=inside)
        if ignored:
            _create(inside, ".gitignore", b"*\n")
        if name == git.COMMON and above.parent.name == "worktrees":
            _create(directory, name, b"../..\n")
    return above / aside / f"{name}.off"


def _create(directory: int, name: str, data: bytes) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with os.fdopen(os.open(name, flags, 0o666, dir_fd=directory), "wb") as file:
        file.write(data)
