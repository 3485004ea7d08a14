"""Keeps what a dead worker left running in a folder from overlapping with the next turn.

The engine decides whose turn it is. These locks only show where processes still are: each holds a
shared lock that says "in this folder", and one that says "below" for every folder above it.
"""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import gevent

from rota_services.errors import Invalid
from rota_services.host.files import make_folder, open_private, try_lock
from rota_services.host.places import cache

_POLL_SECONDS = 0.05


@contextmanager
def folder_lock(path: str) -> Iterator[list[int]]:
    """Descriptors for `Child(holds=…)`. Leave the block as soon as the child has them."""
    marks = [("in", Path(path)), *(("below", parent) for parent in Path(path).parents)]
    with ExitStack() as stack:
        descriptors = [stack.enter_context(open_mark(*mark)).fileno() for mark in marks]
        for descriptor in descriptors:
            fcntl.flock(descriptor, fcntl.LOCK_SH)  # Others hold it alone only for an instant.
        yield descriptors


def await_leftovers(path: str) -> None:
    """Return once no guarded process is left in this folder, in one above it or in one below."""
    marks = [("below", Path(path)), *(("in", each) for each in (Path(path), *Path(path).parents))]
    for mark in marks:
        while not _is_free(*mark):
            gevent.sleep(_POLL_SECONDS)


@contextmanager
def sole_use(path: Path) -> Iterator[list[int]]:
    """Waits for any other user on this machine. Gives descriptors for `Child(holds=…)`."""
    with open_mark("alone", path) as file:
        while not try_lock(file):
            gevent.sleep(_POLL_SECONDS)
        yield [file.fileno()]


def _is_free(kind: str, folder: Path) -> bool:
    with open_mark(kind, folder) as file:
        return try_lock(file)


def mark_of(kind: str, folder: Path) -> Path:
    """A file about the folder, which no member can reach."""
    return cache() / "locks" / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]}.{kind}"


def open_mark(kind: str, folder: Path) -> IO[str]:
    file = mark_of(kind, folder)
    try:
        if not file.parent.is_dir():
            make_folder(cache(), 0o755)
            make_folder(file.parent, 0o700)
        return open_private(file)
    except OSError as error:
        raise Invalid(
            f"Cannot write to {file.parent}: {error.strerror}. Set ROTA_CACHE to another folder."
        ) from None
