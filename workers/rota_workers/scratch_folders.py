"""Temporary folders for copies of a thread's files. Each is locked while its worker lives."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "rota-scratch-"


@contextmanager
def new() -> Iterator[str]:
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as path,
        _locked(Path(path), fcntl.LOCK_SH),
    ):
        yield os.path.realpath(path)


def sweep() -> None:
    """Delete what dead workers have left. An empty one may be about to be locked."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            is_filled = folder.lstat().st_uid == os.geteuid() and any(folder.iterdir())
            if is_filled:
                with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
