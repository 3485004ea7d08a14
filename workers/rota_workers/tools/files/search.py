"""Searches files in a child process, which gets their bytes and never opens one itself."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress

import gevent
from gevent.os import make_nonblocking, nb_read, nb_write

from rota_services.errors import Invalid
from rota_workers.children.child import Child
from rota_workers.tools.files import matcher

SECONDS = 10

_spare: list[Child] = []  # At most one. Starting Python takes far longer than a small search.


def search(pattern: str, files: Iterable[tuple[str, bytes]]) -> str:
    child, answer, ending = _idle_matcher(), None, None
    reading = gevent.spawn(_read_line, child.stdout.fileno())
    try:
        with gevent.Timeout(SECONDS, False):
            with suppress(BrokenPipeError):  # It leaves once it has enough.
                _send(child.stdin.fileno(), pattern, files)
            answer = reading.get()
        if answer is None:
            raise Invalid(
                f"The search took over {SECONDS} s. Simplify the pattern, or narrow the path."
            )
        if not answer:
            raise Invalid(f"The search failed ({child.wait()}).")
        ending, text = json.loads(answer)
    finally:
        if ending == matcher.WHOLE and not _spare:
            _spare.append(child)
        else:
            with child.stdin, child.stdout, child.stderr:
                child.stop()
                reading.kill()
    if ending == matcher.REFUSED:
        raise Invalid(text)
    return str(text)


def _idle_matcher() -> Child:
    if _spare:
        child = _spare.pop()
        try:
            os.read(child.stdout.fileno(), 1)
        except BlockingIOError:
            return child
        for pipe in (child.stdin, child.stdout, child.stderr):  # It was ended while it waited.
            pipe.close()
    child = Child([sys.executable, "-I", "-S", "-W", "ignore", matcher.__file__], env={}, cwd="/")
    make_nonblocking(child.stdin.fileno())
    make_nonblocking(child.stdout.fileno())
    return child


def _send(pipe: int, pattern: str, files: Iterable[tuple[str, bytes]]) -> None:
    _write_all(pipe, f"{json.dumps(pattern)}\n".encode())
    for name, data in files:
        _write_all(pipe, f"{json.dumps([name, len(data)])}\n".encode() + data)
    _write_all(pipe, b"\n")


def _write_all(pipe: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[nb_write(pipe, rest) :]


def _read_line(pipe: int) -> bytes:
    """Empty if the pipe is closed before the line ends."""
    line = b""
    while not line.endswith(b"\n"):
        if not (piece := nb_read(pipe, 1 << 16)):
            return b""
        line += piece
    return line
