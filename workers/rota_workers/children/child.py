"""Starts a program under the guardian. For greenlets of the main thread."""

import json
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from socket import SHUT_WR, send_fds, socket, socketpair

import gevent
from gevent.event import Event
from gevent.lock import Semaphore
from gevent.subprocess import DEVNULL, Popen

from rota_workers.children import guardian
from rota_workers.children.environment import child_environment

_BEAT_SECONDS = 1.0


class Child:
    """A program in a process group of its own. The caller closes the three pipes.

    The group ends with it, so only a sandbox ends a daemon that has left the group.
    One that cannot be started acts as in a shell: it says why on stderr, and its code is 127.
    `holds` are descriptors, such as a folder's lock, that stay open until the whole group is gone,
    even if the worker dies first. The program does not get them. If `merged`, its stderr goes to
    `stdout` too.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        cwd: str,
        holds: Sequence[int] = (),
        merged: bool = False,
    ) -> None:
        request = json.dumps({"argv": list(argv), "env": child_environment(env), "cwd": cwd})
        with ExitStack() as theirs, ExitStack() as ours:
            self._line, line = socketpair()
            ours.enter_context(self._line)
            descriptors = [theirs.enter_context(line).fileno()]
            pipes = []
            for mode in ("wb", "rb", "rb"):
                read_end, write_end = os.pipe()
                near, far = (write_end, read_end) if mode == "wb" else (read_end, write_end)
                theirs.callback(os.close, far)
                descriptors.append(far)
                pipes.append(ours.enter_context(os.fdopen(near, mode, buffering=0)))
            if merged:  # One pipe keeps the order of the two streams.
                descriptors[-1] = descriptors[-2]
            self._guardian = _link.announce([*descriptors, *holds])
            self._line.sendall(f"{request}\n".encode())
            ours.pop_all()
        self.stdin, self.stdout, self.stderr = pipes
        self._code = -int(signal.SIGKILL)
        self._gone = Event()
        gevent.spawn(self._follow)

    def stop(self) -> None:
        """Have the group sent SIGTERM, and SIGKILL after the grace period. Returns at once."""
        with suppress(OSError):
            self._line.shutdown(SHUT_WR)

    def wait(self) -> int:
        """The exit code, or minus the signal, once the whole group is gone."""
        self._gone.wait()
        return self._code

    def _follow(self) -> None:
        told: dict[bytes, int] = {}
        with suppress(OSError), self._line, self._line.makefile("rb") as reports:
            for what, value in map(bytes.split, reports):
                told[what] = int(value)
        if b"code" in told:
            self._code = told[b"code"]
        else:  # The guardian itself was killed. Its socket may take a moment longer to close.
            _link.forget(self._guardian)
            with suppress(KeyError, ProcessLookupError, PermissionError):
                os.killpg(told[b"pid"], signal.SIGKILL)
        self._gone.set()


class _GuardianLink:
    """Starts the guardian when it is first needed, and again if it has been killed."""

    def __init__(self) -> None:
        self._socket: socket | None = None
        self._sending = Semaphore()

    def announce(self, descriptors: list[int]) -> socket:
        with self._sending:
            if link := self._socket:
                with suppress(ConnectionError):
                    send_fds(link, [b"+"], descriptors)
                    return link
            link = self._socket = self._start()
            send_fds(link, [b"+"], descriptors)
            return link

    def forget(self, link: socket) -> None:
        if self._socket is link:
            self._socket = None

    def _start(self) -> socket:
        ours, theirs = socketpair()
        with theirs:
            Popen(
                [sys.executable, "-I", "-S", guardian.__file__],
                stdin=theirs.fileno(),
                stdout=DEVNULL,
                env=child_environment({}),
                cwd="/",
                start_new_session=True,  # What kills the worker's group must spare it.
            )
        gevent.spawn(self._keep_beating, ours)
        return ours

    def _keep_beating(self, link: socket) -> None:
        with link, suppress(ConnectionError):
            while True:
                gevent.sleep(_BEAT_SECONDS)
                with self._sending:
                    link.sendall(b".")
        self.forget(link)


_link = _GuardianLink()
