"""The figures of one job at one size."""

import resource
import statistics
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench import rig
from bench.scale.interfaces import Interfaces, Use
from bench.scale.stage import Job, Stage
from rota.testing import Cluster
from rota_services.db.rows import metadata


@dataclass(frozen=True)
class Timing:
    use: Use
    ms: float
    cpu_ms: float  # Of the servers and the caller together.


@dataclass(frozen=True)
class Sample:
    figures: dict[str, float]
    timings: list[Timing]


def measure(stage: Stage, job: Job, size: int, repeats: int = 3) -> Sample:
    stage.model.reset()
    stage.script(lead="ok")
    clusters = stage.installations
    own = rig.family(*(role.pid for it in clusters for role in (*it.apis, *it.workers)))
    servers = own + rig.family(*(store.pid for it in clusters for store in (it.postgres, it.redis)))
    for process in own:
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # The peak starts afresh.
    ((since,),) = stage.cluster.sql("SELECT txid_current()")
    memory, cpu = rig.peak_rss_mb(own), rig.cpu_seconds(servers)
    start = time.monotonic()
    uses = job.do(stage, size)
    figures = {
        "wall ms": (time.monotonic() - start) * 1000,
        "CPU ms": (rig.cpu_seconds(servers) - cpu) * 1000,
        "more MB": rig.peak_rss_mb(own) - memory,
        "stored KB": _stored_bytes(stage.cluster, since) / 1024,
    }
    return Sample(
        figures, [_time(use, servers, repeats) for use in uses(Interfaces(stage.cluster))]
    )


def _time(use: Use, servers: Iterable[psutil.Process], repeats: int) -> Timing:
    def once() -> tuple[float, float]:
        served = rig.cpu_seconds(servers)
        called, start = _callers_cpu_seconds(), time.monotonic()
        use.make()
        took, called = time.monotonic() - start, _callers_cpu_seconds() - called
        return took * 1000, (called + rig.cpu_seconds(servers) - served) * 1000

    return Timing(use, *map(statistics.median, zip(*(once() for _ in range(repeats)), strict=True)))


def _callers_cpu_seconds() -> float:
    """This thread's, which leaves out the model server, and that of commands that have ended."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.thread_time() + commands.ru_utime + commands.ru_stime


def _stored_bytes(cluster: Cluster, since: int) -> int:
    """Of the rows written after that transaction, uncompressed: the test text repeats itself."""
    sums = (
        f"SELECT sum(length(CAST(t AS text))) AS n FROM {name} t "
        f"WHERE CAST(CAST(xmin AS text) AS bigint) > {since}"
        for name in metadata.tables
    )
    return int(cluster.sql(f"SELECT sum(n) FROM ({' UNION ALL '.join(sums)}) AS sizes")[0][0])
