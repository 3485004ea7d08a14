"""What a job is, and what it is done on."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

from bench import rig
from bench.scale.interfaces import Interfaces, Use
from rota.records import Run
from rota.testing import Cluster, ModelServer, ScriptedRota, UseTools, tidying
from rota.testing.cluster import Env, Role, Worker
from tests.keeping.seaweed import Seaweed
from tests.tools.support import SERVICE_KEY, results
from tests.web.site import Site

SENTENCE = "Prices held steady in every region but the north. "  # About 12 tokens.
REPLY = SENTENCE * 20
_READERS = {"rota_services.files.converter", "rota_workers.tools.web.readable"}

# Called once the job's own figures are taken, so that getting ready is no part of them.
Uses = Callable[[Interfaces], list[Use]]


ToolCall = tuple[str, dict[str, Any]]

T = TypeVar("T")
R = TypeVar("R", bound=Role)
# Starts what only one job needs, such as a worker with other settings.
Extra = Callable[["Stage"], AbstractContextManager[T]]


class Stage(ScriptedRota):
    def __init__(self, servers: ExitStack, settings: Env | None = None) -> None:
        self._servers, self.installations = servers, list[Cluster]()
        self.buckets, self._extra_roles = list[Seaweed](), list[Role]()
        self.model = servers.enter_context(ModelServer())
        self.site = servers.enter_context(Site())  # Its pages, and its search service.
        self._settings = {
            **self.model.env,
            "ROTA_WEB__SEARXNG_URL": self.site.url,
            "SERVICE_KEY": SERVICE_KEY,
            **(settings or {}),
        }
        super().__init__(self._install(), self.model)
        self._extras, self._of_extras = dict[Extra[Any], Any](), servers.enter_context(ExitStack())

    @property
    def roles(self) -> list[Role]:
        usual = (role for it in self.installations for role in (*it.apis, *it.workers))
        return [*usual, *self._extra_roles]

    @cached_property
    def laptop(self) -> Cluster:
        """A second installation, which can be a guest of the first."""
        return self._install()

    @cached_property
    def with_bucket(self) -> "Stage":
        """Another, whose files are in S3."""
        store = Seaweed(self.new_folder() / "seaweed")
        self._servers.callback(store.kill)
        store.start()
        self.buckets.append(store)
        other = Stage(self._servers, store.env)
        self.installations += other.installations
        return other

    def extra(self, start: Extra[T]) -> T:
        """Started once, and kept for each size of the job."""
        if start not in self._extras:
            self._extras[start] = self._of_extras.enter_context(start(self))
        return self._extras[start]

    def end_extras(self) -> None:
        """They would add to the next job's figures."""
        self._extras.clear()
        self._of_extras.close()

    @contextmanager
    def running(self, role: R) -> Iterator[R]:
        """One more of Rota's processes, whose CPU time and memory count."""
        role.start()
        self._extra_roles.append(role)
        try:
            yield role
        finally:
            self._extra_roles.remove(role)
            role.stop()

    @contextmanager
    def labelled_worker(self, label: str, settings: Env) -> Iterator[str]:
        """Gives the `machine` by which a member picks it."""
        with self.running(Worker(self.cluster, label, {"ROTA_LABELS": label, **settings})):
            yield label

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._workplace))

    def folder_of(self, name: str) -> Path:
        """The same each time, so that a job finds what was prepared for it."""
        return self._workplace / name

    def finish(self, run: Run) -> Run:
        if (run := self.client.wait(run.id)).status != "completed":
            raise rig.Failed(f"the run is {run.status}: {run.error}")
        return run

    def call_tools(self, team: str, calls: Iterable[ToolCall], gives: str, **order: Any) -> Run:
        """The lead makes one call a reply, and each result must have `gives` in it."""
        self.script(lead=[*map(UseTools, calls), REPLY])
        run = self.finish(self.client.start(team, "Go on.", **order))
        self.check_results(gives)
        return run

    def check_results(self, gives: str) -> None:
        """A tool that fails is quick, and its run still completes."""
        found = results(self.model)
        if wrong := [text for text in found or ["nothing"] if gives not in text]:
            raise rig.Failed(f"a tool gave {wrong[0][:500]!r}, without {gives!r}")

    def finishing(self, form: Use) -> Use:
        """A form that leads to a new run's page, and the wait for that run."""

        def make() -> Run:
            return self.finish(self.client.get_run(form.make()["to"].rpartition("/")[2]))

        return replace(form, make=make)

    def end_readers(self) -> None:
        """The processes that wait for a further page or document."""
        roles = rig.family(*(role.pid for role in (*self.cluster.apis, *self.cluster.workers)))
        readers = [process for process in roles if not _READERS.isdisjoint(process.cmdline())]
        for reader in readers:
            reader.kill()
        psutil.wait_procs(readers)

    def clear(self) -> None:
        """Lists of a whole space would otherwise hold what earlier jobs left."""
        for cluster in self.installations:
            tidying.stop_work(cluster)
            tidying.empty(cluster)

    def empty_inbox(self) -> None:
        """Where history must stay: the inbox would otherwise show earlier jobs' decisions too."""
        self.cluster.sql(
            "UPDATE decisions SET status = 'withdrawn', closed_at = now() WHERE status = 'open'"
        )

    @cached_property
    def _workplace(self) -> Path:
        return self._servers.enter_context(rig.scratch_folder())

    def _install(self) -> Cluster:
        folder = self._servers.enter_context(rig.scratch_folder())
        self.installations.append(self._servers.enter_context(Cluster(folder, self._settings)))
        return self.installations[-1]


@dataclass(frozen=True)
class Job:
    """It can be done again in the same database, so the names that it makes are fresh."""

    title: str
    usual: int
    do: Callable[[Stage, int], Uses]
    prepare: Callable[[Stage, int], object] | None = None  # Untimed.
    # Its calls rightly read all that is stored, so a full database is another job for them.
    reads_everything: bool = False

    @classmethod
    def with_reader(cls, title: str, usual: int, do: Callable[[Stage, int], Uses]) -> Self:
        """Each sample gets a reader that has started, and holds no memory from earlier work."""

        def prepare(stage: Stage, size: int) -> None:
            stage.end_readers()
            do(stage, 1)

        return cls(title, usual, do, prepare)

    @classmethod
    def with_extra(
        cls, title: str, usual: int, do: Callable[[Stage, int, T], Uses], start: Extra[T]
    ) -> Self:
        """Each sample finds the extra started, and used once."""

        def given_extra(stage: Stage, size: int) -> Uses:
            return do(stage, size, stage.extra(start))

        return cls(title, usual, given_extra, lambda stage, size: given_extra(stage, 1))
