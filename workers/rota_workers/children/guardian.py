"""The process that starts a worker's children, and ends them if the worker cannot.

A worker has one, so a child costs neither an interpreter's start nor a fork of the large worker.
It runs as a script, on the standard library alone.

Its standard input is a socket from the worker. Each byte is a sign of life, and one that carries
descriptors announces a child: its line, its three streams, and any that are to be held for it.
On a line the worker sends {argv, env, cwd} and is sent the pid, then the exit code once the whole
process group is gone. The end of a line's input, for whatever reason, ends that group.
"""

import json
import os
import selectors
import signal
import socket
import subprocess
import time
from contextlib import suppress

SILENCE_SECONDS = 10.0
GRACE_SECONDS = 2.0
MOST_DESCRIPTORS = 64
NOT_STARTED = 127  # As a shell reports it.
_TICK_SECONDS = 0.5
_ENDING_TICK_SECONDS = 0.01
_UNREAPED_SECONDS = 1.0  # A killed orphan stays in its group until init reaps it, if ever.


class Ward:
    """One child and its process group."""

    def __init__(self, descriptors: list[int]) -> None:
        self.line = socket.socket(fileno=descriptors[0])
        self.ending_since: float | None = None
        self._streams, self._held = descriptors[1:4], descriptors[4:]
        self._request = b""
        self._process: subprocess.Popen[bytes] | None = None

    def listen(self) -> bool:
        """False once the worker has no more to say."""
        try:
            data = self.line.recv(1 << 16)
        except OSError:
            data = b""
        self._request += data
        if not data:
            self.end()
        elif data.endswith(b"\n") and self.ending_since is None:
            self._start()
        return bool(data)

    def end(self) -> None:
        if self.ending_since is None:
            self.ending_since = time.monotonic()
            self._signal(signal.SIGTERM)
            self._signal(signal.SIGCONT)  # A paused process hears nothing.

    def is_gone(self) -> bool:
        exited = self._process is not None and self._process.poll() is not None
        if exited:
            self.end()  # What it left running goes with it.
        if self.ending_since is None:
            return False
        overdue = time.monotonic() - self.ending_since - GRACE_SECONDS
        remains = self._signal(signal.SIGKILL if overdue > 0 else 0)
        return self._process is None or (exited and (not remains or overdue > _UNREAPED_SECONDS))

    def release(self) -> None:
        _close(self._streams)
        _close(self._held)
        self._tell("code", self._process.returncode if self._process else NOT_STARTED)
        self.line.close()

    def _start(self) -> None:
        request = json.loads(self._request)
        stdin, stdout, stderr = self._streams
        try:
            self._process = subprocess.Popen(
                request["argv"],
                env=request["env"],
                cwd=request["cwd"],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                preexec_fn=self._as_child,
            )
        except (OSError, ValueError) as error:
            with suppress(OSError):
                os.write(stderr, f"{error}\n".encode(errors="replace")[:512])
            self.end()
        _close(self._streams)

    def _as_child(self) -> None:
        self._tell("pid", os.getpid())  # By the child itself, so none runs unknown to the worker.
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):  # As `nohup` and `&` ignore.
            signal.signal(number, signal.SIG_DFL)
        # Out of memory, Linux then ends this before a worker or the database.
        with suppress(OSError):
            os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")

    def _signal(self, number: int) -> bool:
        """Whether the group still has a member."""
        if self._process is None:
            return False
        try:
            os.killpg(self._process.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _tell(self, what: str, value: int) -> None:
        with suppress(OSError):
            self.line.sendall(f"{what} {value}\n".encode())


class Guardian:
    def __init__(self, worker: socket.socket) -> None:
        self._worker: socket.socket | None = worker
        self._wards: set[Ward] = set()
        self._silence = 0.0
        self._selector = selectors.DefaultSelector()
        self._selector.register(worker, selectors.EVENT_READ)
        self._exits, alarm = os.pipe()
        os.set_blocking(alarm, False)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._selector.register(self._exits, selectors.EVENT_READ)

    def serve(self) -> None:
        while self._worker or self._wards:
            self._wait()
            for ward in list(self._wards):
                if self._worker is None or self._silence > SILENCE_SECONDS:
                    ward.end()
                if ward.is_gone():
                    self._wards.remove(ward)
                    with suppress(KeyError):
                        self._selector.unregister(ward.line)
                    ward.release()

    def _wait(self) -> None:
        ending = any(ward.ending_since is not None for ward in self._wards)
        began = time.monotonic()
        ready = self._selector.select(_ENDING_TICK_SECONDS if ending else _TICK_SECONDS)
        # Time in which this process was paused too, as with a whole container, is not silence.
        self._silence += min(time.monotonic() - began, 2 * _TICK_SECONDS)
        for key, _ in ready:
            if key.fd == self._exits:
                os.read(self._exits, 4096)
            elif self._worker and key.fileobj is self._worker:
                self._hear(self._worker)
            elif not key.data.listen():
                self._selector.unregister(key.fileobj)

    def _hear(self, worker: socket.socket) -> None:
        data, descriptors, _, _ = socket.recv_fds(worker, 1, MOST_DESCRIPTORS)
        self._silence = 0
        if not data:
            self._selector.unregister(worker)
            self._worker = None
        elif descriptors:
            ward = Ward(descriptors)
            self._wards.add(ward)
            self._selector.register(ward.line, selectors.EVENT_READ, ward)


def _close(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())


if __name__ == "__main__":
    _worker = socket.socket(fileno=0)
    _worker.setblocking(True)
    Guardian(_worker).serve()
