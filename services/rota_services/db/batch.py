"""Lets actions that are waiting at the same moment share one transaction.

Under load a transaction's round trips and its flush to disk cost more than its rows. Nothing waits
for a batch to fill: it is whatever arrived while the last one was being committed.
"""

from collections.abc import Callable
from itertools import chain, islice, zip_longest
from typing import Any, Generic, TypeVar, cast

import gevent
from gevent.event import AsyncResult, Event

from rota_services.db.database import Database
from rota_services.db.tx import T, Tx
from rota_services.errors import Unavailable

K = TypeVar("K")
_MOST = 64
_MOST_YIELDS = 5  # Enough for a few greenlets to start one another, and no wait on the network.


class _Job(Generic[K]):
    __slots__ = ("action", "done", "group", "key", "skips")

    def __init__(self, group: str, key: K, action: Callable[[Tx], Any]) -> None:
        self.group, self.key, self.action = group, key, action
        self.done: AsyncResult[Any] = AsyncResult()
        self.skips = 0


class Batcher(Generic[K]):
    """Actions run in the batcher's greenlet, so killing a caller never cuts a transaction.

    `prepare` locks and loads what a batch's keys need, without waiting for any lock, and says for
    each key whether it can go ahead. The others are tried again shortly. An action may be run more
    than once, so it must change nothing outside its transaction.

    `invite` is called once a batch's actions have run. It gives the keys, needing no `prepare`, of
    actions that are about to arrive. Those that do so at once are committed with the batch.
    """

    def __init__(self, database: Database, prepare: Callable[[Tx, list[K]], list[bool]]) -> None:
        self._database, self._prepare = database, prepare
        self.invite: Callable[[Tx], set[K]] = lambda tx: set()
        self._waiting: dict[str, list[_Job[K]]] = {}
        self._arrived = Event()
        gevent.spawn(self._serve)

    def do(self, group: str, key: K, action: Callable[[Tx], T]) -> T:
        """Groups take turns, so a flood in one does not hold up another."""
        job = _Job(group, key, action)
        self._submit(job)
        return cast(T, job.done.get())

    def _submit(self, job: _Job[K]) -> None:
        self._waiting.setdefault(job.group, []).append(job)
        self._arrived.set()

    def _serve(self) -> None:
        while self._arrived.wait():
            self._arrived.clear()
            while self._waiting:
                self._commit(self._take())

    def _take(self) -> list[_Job[K]]:
        in_turn = chain.from_iterable(zip_longest(*self._waiting.values()))
        jobs = list(islice(filter(None, in_turn), _MOST))
        for job in jobs:
            rest = self._waiting.pop(job.group)[1:]
            if rest:
                self._waiting[job.group] = rest
        return jobs

    def _commit(self, jobs: list[_Job[K]], *, inviting: bool = True) -> None:
        invited: list[_Job[K]] = []
        try:
            results = self._database.do(self._perform, jobs, invited if inviting else None)
        except Exception as error:
            for job in invited:
                self._submit(job)
            if isinstance(error, Unavailable):
                # Those still in line would only wait for the same outage.
                jobs = [*jobs, *chain.from_iterable(self._waiting.values())]
                self._waiting.clear()
            elif invited:  # The fault may be theirs.
                self._commit(jobs, inviting=False)
                return
            elif len(jobs) > 1:  # Find the one at fault, and let the others through.
                self._commit(jobs[: len(jobs) // 2])
                self._commit(jobs[len(jobs) // 2 :])
                return
            for job in jobs:
                job.done.set_exception(error)
            return
        for job in (*jobs, *invited):
            if job in results:
                job.done.set(results[job])
            else:
                gevent.spawn_later(min(0.001 * 1.3**job.skips, 0.1), self._submit, job)
                job.skips = min(job.skips + 1, 20)

    def _perform(
        self, tx: Tx, jobs: list[_Job[K]], invited: list[_Job[K]] | None
    ) -> dict[_Job[K], Any]:
        ready = self._prepare(tx, [job.key for job in jobs])
        results = {job: tx.perform(job.action) for job, go in zip(jobs, ready, strict=True) if go}
        if invited is not None and (keys := self.invite(tx)):
            arrived = self._take_arrivals(keys)
            invited += arrived
            results |= {job: tx.perform(job.action) for job in arrived}
        return results

    def _take_arrivals(self, keys: set[K]) -> list[_Job[K]]:
        for _ in range(_MOST_YIELDS):
            gevent.sleep(0)
            arrived = [job for line in self._waiting.values() for job in line if job.key in keys]
            if len(arrived) == len(keys):
                break
        lines = ((g, [j for j in line if j.key not in keys]) for g, line in self._waiting.items())
        self._waiting = {group: line for group, line in lines if line}
        return arrived
