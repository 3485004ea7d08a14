"""The chaos run's coding CLIs. Most mend what fails `verify`; some hang until a cancel."""

import json
import random
import time
from collections import Counter
from contextlib import suppress

from bench.chaos_work import KEYS, Work
from rota import Client, RotaError
from rota.testing import eventually
from tests.coding.support import FakeCli

_HANGS_EVERY = 5
_DISTINCT_PROMPTS = 20
_PROMPTS_A_DELIVERY = 2  # The work, and the question whether it is done.
_STEPS = "SELECT count(*) FROM steps s JOIN turns t ON t.id = s.turn_id WHERE t.run_id = %s AND"
_CHARGED = f"{_STEPS} s.kind = 'cli' AND usage IS NOT NULL"
_FINISHED = f"{_CHARGED} AND failure IS NULL"
_CHECKS = f"{_STEPS} s.kind = 'verify'"
_PASSES = f"{_CHECKS} AND result->>'text' LIKE 'passed%%'"
_ASKED = "SELECT question FROM decisions WHERE run_id = %s AND kind = 'question'"
_ALLOWED = """SELECT count(*) FROM decisions
    WHERE run_id = %s AND kind = 'approval' AND status = 'answered'"""


def _alone(seconds: float) -> str:
    """A command that leaves a mark if it finds an earlier one still at work in the folder."""
    return f"flock -n -E 75 lock sleep {seconds:.2f}; [ $? != 75 ] || touch overlap"


def _prompts(cli: FakeCli) -> int:
    return len(cli.noted("prompt")) + len(cli.noted("verdict"))


class Coders:
    def __init__(self, work: Work) -> None:
        self.work, self.folder = work, work.folder / "coders"
        self.mending: dict[str, FakeCli] = {}  # By run, as is the next.
        self.hanging: dict[str, FakeCli] = {}

    def use(self, number: int) -> None:
        client, rng = self.work.client_for(number), random.Random(f"{self.work.seed} {number}")
        cli = FakeCli(client, self.folder / str(number))
        if number % _HANGS_EVERY:
            prompts = [self._prompt(index, rng) for index in range(_DISTINCT_PROMPTS)]
            self.mending[self._start(client, number, cli.member(*prompts), rng)] = cli
            return
        run = self._start(client, number, cli.member([["hang"]]), rng)
        self.hanging[run] = cli
        eventually(lambda: cli.noted("hanging"), 600)
        time.sleep(rng.uniform(0, 3))
        eventually(lambda: self._cancel(client, run), 600)

    def check(self) -> dict[str, list]:
        sql, count = self.work.cluster.sql, self._count
        ended = dict(sql("SELECT id::text, status FROM runs"))
        results = dict(sql("SELECT run_id::text, result FROM tasks WHERE key = 'mend'"))
        every = self.mending | self.hanging
        return {
            "lost: a CLI's task, or its cancel": [
                *(run for run in self.mending if (ended[run], results[run]) != ("completed", "ok")),
                *(run for run in self.hanging if ended[run] != "cancelled"),
            ],
            "a CLI's delivery did not pass `verify` exactly once": [
                run for run in self.mending if count(_PASSES, run) != 1
            ],
            "duplicated: a CLI's finished prompt was sent again": [
                run
                for run in self.mending
                if count(_FINISHED, run) != _PROMPTS_A_DELIVERY * count(_CHECKS, run)
            ],
            "a CLI's prompt was not charged": [
                run for run, cli in every.items() if _prompts(cli) > count(_CHARGED, run)
            ],
            "lost or duplicated: a CLI's call to a team tool": [
                run for run, cli in self.mending.items() if not self._asked_once(run, cli)
            ],
            "a CLI was allowed what no person allowed": [
                run
                for run, cli in self.mending.items()
                if cli.noted("permission").count("allow_once") > count(_ALLOWED, run)
            ],
            "two commands were at work in one folder": list(self.folder.glob("*/work/overlap")),
        }

    def tally(self) -> Counter:
        every = self.mending | self.hanging
        prompts = sum(map(_prompts, every.values()))
        finished = sum(self._count(_FINISHED, run) for run in self.mending)
        return Counter({"CLI prompts done": finished, "CLI prompts cut short": prompts - finished})

    def _start(self, client: Client, number: int, coder: dict, rng: random.Random) -> str:
        verify = f"{_alone(rng.uniform(0, 1))}; test -e mended && echo passed"
        keys = {
            "members": [{"name": "chief", "max_tokens": 100}, coder],
            "tasks": [{"key": "mend", "owner": "coder", "brief": "Mend it.", "verify": verify}],
        }
        job, source = f"JOB-{number}", json.dumps({"name": f"coding-{number}", **keys, **KEYS})
        team = self.work.post(client, "/api/teams/apply", {"source": source}, f"of {job}")["id"]
        return self.work.post(client, "/api/runs", {"teamId": team, "goal": job}, job)["id"]

    def _prompt(self, index: int, rng: random.Random) -> list[list]:
        """Only the first leaves the fault in. Each has its own question, to show a repeat."""
        return [
            ["team", "ask_user", {"question": f"Is try {index} wanted?"}],
            ["ask", "make", "execute"],
            ["shell", _alone(rng.uniform(0, 1)) + "; touch mended" * bool(index)],
            ["say", "ok"],
            ["end", "end_turn", {"inputTokens": 90, "outputTokens": 10, "totalTokens": 100}],
        ]

    def _asked_once(self, run: str, cli: FakeCli) -> bool:
        asked = self.work.cluster.sql(_ASKED, run)
        answers = sum("Yes" in result for result in cli.noted("team"))
        return 0 < answers <= len(asked) == len(set(asked))

    def _cancel(self, client: Client, run: str) -> bool:
        with suppress(RotaError):
            client.cancel(run)
            return True
        return False

    def _count(self, statement: str, run: str) -> int:
        return self.work.cluster.sql(statement, run)[0][0]
