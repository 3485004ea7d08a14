"""Runs work on real processes under a seeded schedule of faults, then checks the promises."""

import argparse
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import redis

from bench import chaos_coding, chaos_guest, chaos_manager, chaos_servers, chaos_work, rig
from rota.testing import Cluster, ModelServer, eventually
from rota_workers.children.guardian import GRACE_SECONDS
from tests.support.invariants import violations

_MOSTLY_QUEUED = {"ROTA_KEEP_TURNS": "4"}  # So that the turns of one run meet on several workers.


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    outcomes: Counter = field(default_factory=Counter)
    programs: Counter = field(default_factory=Counter)  # Shows whether faults met them at work.
    broken: dict = field(default_factory=dict)
    calls: int = 0
    calls_cut_short: int = 0


@dataclass
class Saboteur:
    cluster: Cluster
    laptop: Cluster  # Its guest.
    rng: random.Random
    longest_freeze: float

    def kill_a_worker(self):
        self.rng.choice(self.cluster.workers).kill()

    def drain_a_worker(self):
        self.rng.choice(self.cluster.workers).stop()

    def freeze_a_worker(self):
        worker = self.rng.choice(self.cluster.workers)
        worker.freeze()
        time.sleep(self.rng.choice((0.3, 1)) * self.longest_freeze)
        worker.thaw()

    def kill_an_api(self):
        self.rng.choice(self.cluster.apis).kill()

    def wipe_redis(self):
        self.cluster.wipe_redis()

    def restart_redis(self):
        self.cluster.redis.kill()
        time.sleep(self.rng.uniform(0, 2))

    def crash_postgres(self):
        self.cluster.crash_postgres()
        time.sleep(self.rng.uniform(0, 2))

    def cut_postgres_connections(self):
        """Some are cut between a commit and its acknowledgement."""
        others = "FROM pg_stat_activity WHERE application_name = 'rota'"
        for _ in range(10):
            self.cluster.sql(f"SELECT pg_terminate_backend(pid) {others} AND state <> 'idle'")

    def duplicate_messages(self):
        """Hold the workers for a moment so that messages queue up, and double them."""
        processes = [psutil.Process(worker.pid) for worker in self.cluster.workers]
        for process in processes:
            process.suspend()
        time.sleep(0.5)
        with redis.Redis.from_url(self.cluster.redis.url) as server:
            for queue in server.scan_iter("rota.*", _type="list"):
                if messages := server.lrange(queue, 0, -1):
                    server.lpush(queue, *messages)
        for process in processes:
            process.resume()

    def kill_the_guest(self):
        for child in (*self.laptop.workers, self.laptop.redis):
            child.kill()

    def kill_everything(self):
        for child in (*self.cluster.workers, *self.cluster.apis, self.cluster.redis):
            child.kill()
        self.cluster.crash_postgres()


FAULTS = [name for name, value in vars(Saboteur).items() if callable(value) and name[0] != "_"]


def strays(folder: Path, keepers: set[int]) -> list[str]:
    """The processes at work under the folder that do not descend from one of the keepers."""
    found = []
    for process in psutil.process_iter(["cwd", "cmdline"]):
        if Path(process.info["cwd"] or "/").is_relative_to(folder.resolve()):
            with suppress(psutil.NoSuchProcess):
                if not keepers & {parent.pid for parent in process.parents()}:
                    found.append(" ".join(process.info["cmdline"] or ()))
    return found


def left_behind(cluster: Cluster, coders: Path, servers: Path) -> list[str]:
    """A live worker may keep a tool server for later calls, but no CLI or command."""

    def found() -> list[str]:
        return strays(coders, set()) + strays(servers, {each.pid for each in cluster.workers})

    with suppress(TimeoutError):
        eventually(lambda: not found(), 2 * GRACE_SECONDS)
    return found()


def run(folder: Path, *, runs: int, seed: int, rounds: int, longest_freeze: float) -> Report:
    """Each round has every fault once, in a seeded order. Runs are spread evenly between faults."""
    rng, report = random.Random(seed), Report()
    schedule = [fault for _ in range(rounds) for fault in rng.sample(FAULTS, len(FAULTS))]
    (folder / "laptop").mkdir()
    with (
        ModelServer() as model,
        ModelServer() as guests_model,
        Cluster(folder / "laptop", guests_model.env) as laptop,
        Cluster(folder, model.env | _MOSTLY_QUEUED, apis=2, workers=3) as cluster,
        ThreadPoolExecutor(200) as users,
    ):
        work = chaos_work.Work(cluster, model, seed, folder)
        guest = chaos_guest.Guest(cluster, laptop, guests_model, seed)
        saboteur, done = Saboteur(cluster, laptop, rng, longest_freeze), threading.Event()
        clerk, coders = chaos_servers.Clerk(work), chaos_coding.Coders(work)
        manager, calm = chaos_manager.Manager(work), threading.Event()
        person = users.submit(work.answer_decisions, done)
        try:
            futures, boards = [], [users.submit(manager.converse, 7 * runs, calm)]
            for position, fault in enumerate(schedule):
                batch = range(position, runs, len(schedule))
                futures += [users.submit(work.use, number) for number in batch]
                boards.append(users.submit(work.use_a_board, runs + position))
                boards.append(users.submit(work.use_a_hook, 2 * runs + position))
                boards.append(users.submit(work.use_an_item, 3 * runs + position))
                boards.append(users.submit(work.use_contacts, 4 * runs + position))
                boards.append(users.submit(guest.use, work.post, 5 * runs + position))
                programs = (clerk, coders)[position % 2]  # By turns: they are costly to start.
                boards.append(users.submit(programs.use, 6 * runs + position))
                time.sleep(rng.uniform(0.1, 1.5))
                getattr(saboteur, fault)()
                report.faults[fault] += 1
                cluster.repair()
                laptop.repair()
            calm.set()
            followed = [future.result(timeout=600) for future in futures]
            for board in boards:
                board.result(timeout=600)
            eventually(lambda: not cluster.sql("SELECT FROM runs WHERE ended_at IS NULL"), 600)
        finally:
            calm.set()
            done.set()
        person.result()
        eventually(lambda: not cluster.sql("SELECT FROM turns WHERE node_id IS NOT NULL"))
        eventually(guest.is_at_rest)
        report.outcomes.update(each.run.status for each in followed)
        report.broken = work.check(followed) | guest.check() | violations(cluster.sql)
        for part in (clerk, coders, manager):
            report.broken |= part.check()
            report.programs.update(part.tally())
        report.broken["a process was left behind"] = left_behind(
            cluster, coders.folder, clerk.folder
        )
        report.broken["errors logged"] = cluster.errors_logged()
        report.calls = len(model.calls)
        ((report.calls_cut_short,),) = cluster.sql("SELECT count(*) FROM steps WHERE estimated")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=4, help="times that each fault strikes")
    parser.add_argument("--longest-freeze", type=float, default=13, help="seconds")
    options = parser.parse_args()
    rig.prepare()
    start = time.monotonic()
    with rig.scratch_folder() as folder:
        report = run(folder, **vars(options))
    print(f"{options.runs} runs in {time.monotonic() - start:.0f} s: {dict(report.outcomes)}")
    print(f"Faults: {dict(report.faults)}")
    print(f"Programs and the Manager: {dict(report.programs)}")
    print(f"Model calls: {report.calls}, of which {report.calls_cut_short} were cut short\n")
    print("| Invariant | Broken |\n|---|---|")
    for name, found in report.broken.items():
        print(f"| {name} | {len(found)} {str(found[:3]) if found else ''}|")
    sys.exit(any(report.broken.values()))


if __name__ == "__main__":
    main()
