"""Runs a stack in the foreground: `rota up`."""

import contextlib
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rota_local import claim, logs, small_model
from rota_local.home import SERVER_FILE, Server, home
from rota_local.restarts import Restarter
from rota_local.spares import Spares
from rota_local.stack import FLOWER_PASSWORD_FILE, Options, Stack
from rota_services.errors import Unavailable
from rota_services.host.files import publish_locked

DEFAULT_PORT = 7682
MOST_DEFAULT_WORKERS = 4
_TICK_SECONDS, _RESTING_TICK_SECONDS = 0.25, 1.0


def up(port: int | None, workers: int | None, flower: bool = False) -> int:
    """Serve until a signal says stop. Raises a refusal if it cannot."""
    options = Options(
        port=port or DEFAULT_PORT,
        workers=workers or min(_cores(), MOST_DEFAULT_WORKERS),
        flower=flower,
        elastic=workers is None,
    )
    supervise(options, on_demand=False, on_ready=_greet)
    return 0


def supervise(options: Options, *, on_demand: bool, on_ready: Callable[[Stack], None]) -> None:
    folder = home()
    try:
        with contextlib.suppress(_Stopped), _StopSignals() as signals, claim.claimed(folder):
            with signals.interrupting():  # A download may take minutes.
                stack = Stack(folder, options, say)
            try:
                stack.start(signals.pause)
                with _published(folder, stack, on_demand):
                    on_ready(stack)
                    stack.start_the_rest()
                    _tend(folder, stack, signals)
            finally:
                if signals.count and not on_demand:
                    say("Stopping. Workers finish their steps first; Ctrl-C again cuts that short.")
                stack.stop(hurried=lambda: signals.count > 1)
    except OSError as error:
        raise Unavailable(f"Rota cannot run from {folder} ({error}). Try `rota doctor`.") from None


def say(line: str) -> None:
    with contextlib.suppress(OSError):  # The terminal may have gone.
        print(line, file=sys.stderr, flush=True)


class _Stopped(BaseException):
    """A stop signal has arrived."""


class _StopSignals:
    """Counts stop signals, and acts on them only where no child is half started."""

    def __init__(self) -> None:
        self.count = 0
        self._interrupts = False
        self._restore = contextlib.ExitStack()

    def __enter__(self) -> "_StopSignals":
        numbers = [signal.SIGTERM, signal.SIGINT]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
            numbers.append(signal.SIGHUP)
        for number in numbers:
            self._restore.callback(signal.signal, number, signal.signal(number, self._receive))
        return self

    def __exit__(self, *error: object) -> None:
        self._restore.close()

    def _receive(self, *signal_and_frame: object) -> None:
        self.count += 1
        if self._interrupts:
            raise _Stopped

    def pause(self, seconds: float) -> None:
        if self.count:
            raise _Stopped
        time.sleep(seconds)

    @contextlib.contextmanager
    def interrupting(self) -> Iterator[None]:
        self._interrupts = True
        try:
            self.pause(0)
            yield
        finally:
            self._interrupts = False


@contextlib.contextmanager
def _published(folder: Path, stack: Stack, on_demand: bool) -> Iterator[None]:
    server = Server(
        stack.api.url,
        stack.api.token,
        os.getpid(),
        has_model=bool(stack.model),
        on_demand=on_demand,
        has_workers=bool(stack.workers),
    )
    with publish_locked(folder / SERVER_FILE, json.dumps(server._asdict())):
        try:
            yield
        finally:
            (folder / SERVER_FILE).unlink(missing_ok=True)


def _tend(folder: Path, stack: Stack, signals: _StopSignals) -> None:
    restarters = {child: Restarter(child, say) for child in stack.children}
    further = [restarters[worker] for worker in stack.workers[1:]]
    spares = Spares(further, stack.busy_file) if stack.busy_file else None
    log_files = [*(folder / "logs").glob("*.log"), *(child.log for child in stack.children)]
    rotate_at = 0.0
    while True:
        with signals.interrupting():
            signals.pause(_RESTING_TICK_SECONDS if spares and spares.resting else _TICK_SECONDS)
        now = time.monotonic()
        if spares:
            spares.tend()
        for restarter in restarters.values():
            restarter.tend(now)
        if now >= rotate_at:
            rotate_at = now + 2
            for log in set(log_files):
                with contextlib.suppress(OSError):  # A full disk is no reason to stop serving.
                    logs.rotate(log)


def _greet(stack: Stack) -> None:
    small = f", a demonstration model. {small_model.ADVICE}"
    link = stack.api.sign_in_link() or stack.api.url
    say(f"Rota is ready at {stack.api.url}")
    say(f"  Console  {link}")
    say("           signs you in once, within 10 minutes; `rota console` prints another")
    model = stack.model or "no default; ROTA_MODEL sets one"
    say(f"  Model    {model}{small if stack.model == small_model.MODEL else ''}")
    resting = stack.busy_file and len(stack.workers) > 1
    say(f"  Workers  {len(stack.workers)}{', and 1 while there is no work' if resting else ''}")
    say(f"  Token    in {home() / SERVER_FILE}, where the rota command finds it")
    say(f"  Logs     {home() / 'logs'}")
    if stack.flower:
        given = os.environ.get("ROTA_FLOWER_PASSWORD")
        source = "ROTA_FLOWER_PASSWORD" if given else home() / FLOWER_PASSWORD_FILE
        say(f"  Flower   {stack.flower.url}, password in {source}")


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
