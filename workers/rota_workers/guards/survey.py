"""Finds the names in a folder that need a guard, quickly enough to do so for every command."""

import functools
import os
import time
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from rota_services.files.kinds import (
    CACHE_NAMES,
    STARTUP_NAMES,
    guarded_names,
    is_env_file,
    is_git_directory,
)
from rota_workers.tools.files.pace import pause

# A depth and not a count, which a member could use up with folders of its own.
DEPTH = 3
MOST_FOLDERS = 20_000
_SETTLED_NS = 2 * 10**9  # Two changes closer than this may get one time stamp.


class Survey(NamedTuple):
    startup: list[Path]
    env_files: list[Path]
    checkouts: list[Path]  # And bare repositories.
    closed: list[Path]


class _Listing(NamedTuple):
    folders: list[str]
    startup: list[str]
    env_files: list[str]
    is_checkout: bool


def survey(folder: Path, deep: Sequence[str] = (), *, for_review: bool = False) -> Survey:
    """Down to `DEPTH`, and in the `deep` folders themselves."""
    found, guarded = Survey([], [], [], []), guarded_names(for_review=for_review)
    for _, path, listing in chain(_walk([str(folder)], DEPTH), _walk(deep, 0)):
        if listing is None:
            found.closed.append(Path(path))
            continue
        startup = map(Path, listing.startup)
        found.startup.extend(each for each in startup if each.name.casefold() in guarded)
        found.env_files.extend(map(Path, listing.env_files))
        if listing.is_checkout:
            found.checkouts.append(Path(path))
    return found


def deep_folders(folder: str) -> tuple[str, ...]:
    """Those below `DEPTH` that hold secrets. Too slow for each command: do it once a turn."""
    walked = islice(_walk([folder], MOST_FOLDERS), MOST_FOLDERS)
    deep = ((path, listing) for depth, path, listing in walked if depth > DEPTH)
    return tuple(path for path, listing in deep if listing and listing.env_files)


def _walk(level: Sequence[str], deepest: int) -> Iterator[tuple[int, str, _Listing | None]]:
    """A level at a time, with each folder's depth. No listing: the worker cannot look into it."""
    depth = 0
    while level and depth <= deepest:
        below: list[str] = []
        for path in level:
            pause()
            try:
                listing = _listing(path)
            except PermissionError:  # A command could open it again, with chmod.
                yield depth, path, None
            except OSError:
                continue
            else:
                below += listing.folders
                yield depth, path, listing
        level, depth = below, depth + 1


def _listing(path: str) -> _Listing:
    status = os.lstat(f"{path}/.")
    settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    return _remembered(path, status.st_ino, status.st_ctime_ns) if settled else _list(path)


@functools.lru_cache(maxsize=50_000)
def _remembered(path: str, inode: int, changed: int) -> _Listing:
    return _list(path)


def _list(path: str) -> _Listing:
    folders, startup, env_files, names = [], [], [], set()
    with os.scandir(path) as entries:
        for entry in entries:
            names.add(name := entry.name.casefold())
            is_folder = entry.is_dir(follow_symlinks=False)
            if name == ".git" and is_folder:  # Commits go there, so only parts are guarded.
                continue
            if name in STARTUP_NAMES:
                startup.append(entry.path)
            if is_folder and name not in CACHE_NAMES:
                folders.append(entry.path)
            elif is_env_file(name):
                env_files.append(entry.path)
    is_checkout = ".git" in names or is_git_directory(lambda name: name.casefold() in names)
    return _Listing(folders, startup, env_files, is_checkout)
