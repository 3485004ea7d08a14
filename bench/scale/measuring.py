"""The figures of one job at one size."""

import resource
import time
from dataclasses import dataclass
from statistics import median

import psutil

from bench import rig
from bench.scale.interfaces import Interfaces, Use
from bench.scale.stage import Job, Stage
from bench.scale.storage import Storage

ROUNDS = 5
WALL, MOCKS, MEMORY = "wall ms", "mocks' ms", "more MB"


@dataclass(frozen=True)
class Timing:
    use: Use
    ms: float
    cpu_ms: float  # Of the servers and the caller together.


@dataclass(frozen=True)
class Sample:
    figures: dict[str, float]
    timings: list[Timing]


def measure(stage: Stage, job: Job, size: int, rounds: int = ROUNDS) -> Sample:
    stage.model.reset()
    if job.prepare:
        job.prepare(stage, size)
    own = _own_processes(stage)
    rig.forget_peaks(own)
    stored = Storage(stage)
    memory, cpu = rig.peak_rss_mb(own), rig.cpu_seconds(_servers(stage))
    start, mocks = time.monotonic(), _mocks_cpu_seconds()
    uses = job.do(stage, size)
    figures = {
        WALL: (time.monotonic() - start) * 1000,
        MOCKS: max(0, _mocks_cpu_seconds() - mocks) * 1000,
        "CPU ms": (rig.cpu_seconds(_servers(stage)) - cpu) * 1000,
        MEMORY: max(0, rig.peak_rss_mb(own) - memory),
        "stored KB": max(1, stored.new_bytes() / 1024),  # Some jobs only delete.
    }
    return Sample(figures, _timings(uses(Interfaces(stage.cluster)), _servers(stage), rounds))


def _own_processes(stage: Stage) -> list[psutil.Process]:
    return rig.family(*(role.pid for role in stage.roles))


def _servers(stage: Stage) -> list[psutil.Process]:
    """Listed afresh each time, since Postgres starts a process for each new connection."""
    stores = (store.pid for it in stage.installations for store in (it.postgres, it.redis))
    return _own_processes(stage) + rig.family(*stores)


def _timings(uses: list[Use], servers: list[psutil.Process], rounds: int) -> list[Timing]:
    """Medians. The calls take turns, so that one busy moment spoils no call's every try."""
    taken = [
        [_time(use.renew() if use.renew and again else use, servers) for use in uses]
        for again in range(rounds)
    ]
    return [
        Timing(use, median(each.ms for each in tries), median(each.cpu_ms for each in tries))
        for use, *tries in zip(uses, *taken, strict=True)
    ]


def _time(use: Use, servers: list[psutil.Process]) -> Timing:
    served = rig.cpu_seconds(servers)
    called, start = _callers_cpu_seconds(), time.monotonic()
    use.make()
    took, called = time.monotonic() - start, _callers_cpu_seconds() - called
    return Timing(use, took * 1000, (called + rig.cpu_seconds(servers) - served) * 1000)


def _mocks_cpu_seconds() -> float:
    """The model server and other stand-ins are this process's other threads."""
    return time.process_time() - time.thread_time()


def _callers_cpu_seconds() -> float:
    """This thread's, which leaves out the model server, and that of commands that have ended."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.thread_time() + commands.ru_utime + commands.ru_stime
