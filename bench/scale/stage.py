"""What a job is, and what it is done on."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench import rig
from bench.scale.interfaces import Interfaces, Use
from rota.records import Run
from rota.testing import Cluster, ModelServer, ScriptedRota, tidying

SENTENCE = "Prices held steady in every region but the north. "  # About 12 tokens.
REPLY = SENTENCE * 20

# Called once the job's own figures are taken, so that getting ready is no part of them.
Uses = Callable[[Interfaces], list[Use]]


class Stage(ScriptedRota):
    def __init__(self, servers: ExitStack) -> None:
        self._servers, self.installations = servers, list[Cluster]()
        self.model = servers.enter_context(ModelServer())
        super().__init__(self._install(), self.model)

    @cached_property
    def laptop(self) -> Cluster:
        """A second installation, which can be a guest of the first."""
        return self._install()

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._workplace))

    def finish(self, run: Run) -> Run:
        if (run := self.client.wait(run.id)).status != "completed":
            raise rig.Failed(f"the run is {run.status}: {run.error}")
        return run

    def clear(self) -> None:
        """Lists of a whole space would otherwise hold what earlier jobs left."""
        for cluster in self.installations:
            tidying.stop_work(cluster)
            tidying.empty(cluster)

    @cached_property
    def _workplace(self) -> Path:
        return self._servers.enter_context(rig.scratch_folder())

    def _install(self) -> Cluster:
        folder = self._servers.enter_context(rig.scratch_folder())
        self.installations.append(self._servers.enter_context(Cluster(folder, self.model.env)))
        return self.installations[-1]


@dataclass(frozen=True)
class Job:
    title: str
    usual: int
    do: Callable[[Stage, int], Uses]
    prepare: Callable[[Stage, int], None] | None = None  # Untimed.
    # Its calls rightly read all that is stored, so a full database is another job for them.
    reads_everything: bool = False
