"""Both ends of a process that reads untrusted bytes, which decide how long that takes.

Starting one costs far more than most readings, so it waits a while for the next. A request is a
line of JSON, with the data's size and the arguments, and then the data. So is an answer, whose
argument says whether the data is the reason for a refusal.
"""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from rota_services.host.python import python_module
from rota_services.phrases import cause_of
from rota_services.text import storable

IDLE_SECONDS = 60


class Unreadable(Exception):
    """Its text is the reason, as a clause."""


class Readers:
    """The processes of a module that calls `serve`. They get none of this process's secrets."""

    def __init__(self, module: str, *, seconds: int, at_once: int) -> None:
        self._module, self._seconds = module, seconds
        self._room = threading.BoundedSemaphore(at_once)
        self._idle: dict[subprocess.Popen[bytes], threading.Timer] = {}

    def read(self, data: bytes, *arguments: str | None) -> bytes:
        with self._room:
            process = self._take()
            try:
                result = self._ask(process, data, arguments)
            except BaseException:  # Also a cancel. Its state is then unknown.
                _end(process)
                raise
            timer = self._idle[process] = threading.Timer(IDLE_SECONDS, self._retire, [process])
            timer.daemon = True
            timer.start()
            return result

    def _take(self) -> "subprocess.Popen[bytes]":
        with suppress(KeyError):
            while True:
                process, timer = self._idle.popitem()
                timer.cancel()
                if process.poll() is None:
                    return process
                _end(process)
        env = {key: os.environ[key] for key in ("HOME", "PYTHONPATH") if key in os.environ}
        return subprocess.Popen(
            python_module(self._module, str(self._seconds)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=env | {"OPENBLAS_NUM_THREADS": "1"},
            cwd="/",
        )

    def _ask(self, process: "subprocess.Popen[bytes]", data: bytes, arguments: object) -> bytes:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            _send(process.stdin, data, arguments)
        if answer := _receive(process.stdout):
            result, refused = answer
            if refused:
                raise Unreadable(cause_of(storable(result.decode())))
            return result
        if (status := process.wait()) == -signal.SIGALRM:
            raise Unreadable(f"it takes over {self._seconds} s")
        raise Unreadable(f"its reader ended with status {status}")

    def _retire(self, process: "subprocess.Popen[bytes]") -> None:
        if self._idle.pop(process, None):
            _end(process)


def decoded(data: bytes, charset: str | None) -> str:
    """For a reader. A guess at the encoding would change letters without a word."""
    try:
        return data.decode(charset or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        wanted = f"{charset}, as it is declared to be" if charset else "UTF-8"
        raise Unreadable(f"its text is not {wanted} (at byte {error.start:,})") from None


def serve(read: Callable[..., bytes], most_memory: int) -> None:
    """`read` gets the data, and then the arguments."""
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (most_memory, most_memory))
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library may print.
    while request := _receive(sys.stdin.buffer):
        data, arguments = request
        signal.alarm(int(sys.argv[1]))  # It ends even if whoever started it has died.
        try:
            result, refused = read(data, *arguments), False
        except MemoryError:
            result, refused = f"it takes over {most_memory >> 20:,} MB of memory".encode(), True
        except Exception as error:
            result, refused = (str(error) or type(error).__name__).encode(errors="replace"), True
        _send(output, result, refused)
        signal.alarm(0)


def _send(pipe: IO[bytes], data: bytes, about: object) -> None:
    pipe.write(f"{json.dumps([len(data), about])}\n".encode())
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> tuple[bytes, Any] | None:
    """None if the other end has gone."""
    if not (line := pipe.readline()).endswith(b"\n"):
        return None
    size, about = json.loads(line)
    return (data, about) if len(data := pipe.read(size)) == size else None


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # Closes its pipes, and waits for it.
        pass
