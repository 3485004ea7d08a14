"""Disk work never waits on the network, so by itself it would never let other turns run."""

import hashlib
import time
from typing import BinaryIO

import gevent

_LONGEST_HOLD = 0.005
_last_pause = 0.0


def pause() -> None:
    """Cheap enough to call for every file or line."""
    global _last_pause
    if time.monotonic() - _last_pause > _LONGEST_HOLD:
        gevent.sleep(1e-6)  # With 0, sockets would not be polled.
        _last_pause = time.monotonic()


def sha256_of(file: BinaryIO) -> str:
    digest = hashlib.sha256()
    while part := file.read(2**20):
        digest.update(part)
        pause()
    return digest.hexdigest()
