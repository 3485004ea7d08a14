"""Runs a program to its end, within a deadline, and keeps a bounded part of what it prints."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import IO, NamedTuple

import gevent
from gevent.os import make_nonblocking, nb_read

from rota_workers.children.child import Child

MOST_BYTES = 2**20
MOST_COPIED = 64 * 2**20
_LAST_WORDS_SECONDS = 0.5


class Ended(NamedTuple):
    code: int | None  # None: it was stopped at the deadline.
    output: str
    errors: str  # Only if they were kept apart.


def run_to_end(
    argv: Sequence[str],
    *,
    cwd: str,
    seconds: float,
    env: Mapping[str, str] | None = None,
    lock: AbstractContextManager[Sequence[int]] | None = None,
    copy: IO[bytes] | None = None,
    errors_apart: bool = False,
) -> Ended:
    """Leaves only once the whole process group is gone, also if its greenlet is killed.

    `copy` is given all the output or, past `MOST_COPIED` bytes, that much and the end.
    """
    with lock or nullcontext(()) as holds:
        child = Child(argv, env=env or {}, cwd=cwd, holds=holds, merged=not errors_apart)
    child.stdin.close()
    output = _Output(copy)
    errors = _Output(None)
    kept = ((output, child.stdout), (errors, child.stderr))
    readers = [gevent.spawn(each.drain, pipe.fileno()) for each, pipe in kept]
    code = None
    try:
        with gevent.Timeout(seconds, False):
            code = child.wait()
    finally:
        try:
            child.stop()
            child.wait()
            gevent.joinall(readers, timeout=_LAST_WORDS_SECONDS)  # A daemon may keep a pipe open.
        finally:
            gevent.killall(readers)
            child.stdout.close()
            child.stderr.close()
    output.finish_copy()
    return Ended(code, output.text(), errors.text())


class _Output:
    """The start and the end."""

    def __init__(self, copy: IO[bytes] | None) -> None:
        self._kept = bytearray()
        self._left_out = 0
        self._copy, self._copied, self._room = copy, 0, MOST_COPIED

    def drain(self, descriptor: int) -> None:
        make_nonblocking(descriptor)
        while data := nb_read(descriptor, 1 << 16):
            self._add_to_copy(data[: self._room])
            self._kept += data
            if (excess := len(self._kept) - MOST_BYTES) > 0:
                del self._kept[MOST_BYTES // 2 : MOST_BYTES // 2 + excess]
                self._left_out += excess
                gevent.sleep(0.001)  # A flood must not starve the other turns.

    def text(self) -> str:
        half = MOST_BYTES // 2
        shown = self._kept[:half] + _gap(self._left_out) + self._kept[half:]
        return shown.decode(errors="replace")

    def finish_copy(self) -> None:
        if self._copy and (missing := len(self._kept) + self._left_out - self._copied):
            end = self._kept[-min(missing, MOST_BYTES // 2) :]
            with suppress(OSError):
                self._copy.write(_gap(missing - len(end)) + _without_nul(bytes(end)))

    def _add_to_copy(self, data: bytes) -> None:
        if not (self._copy and data):
            return
        try:
            self._copy.write(_without_nul(data))
        except OSError:  # The disk is full. The pipe must still be drained.
            self._room = 0
        else:
            self._copied, self._room = self._copied + len(data), self._room - len(data)


def _gap(size: int) -> bytes:
    return f"\n[{size:,} bytes left out]\n".encode() if size else b""


def _without_nul(data: bytes) -> bytes:
    """With one, the copy would be taken for a binary file."""
    return data.replace(b"\0", b"?")
