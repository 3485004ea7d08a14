"""The chaos run's clerk, who calls an MCP server, and a Python function that needs approval."""

import random
from collections import Counter
from pathlib import Path

from bench.chaos_effects import Effect, calling_once
from bench.chaos_work import KEYS, REFUSE, Work
from tests.support.teams import apply
from tests.tools.support import PLAIN

FUNCTIONS = Path(__file__).with_name("chaos_functions.py")
SUCCESSES = {"counted": "counted", "allowed": "paid", "refused": "paid"}  # By ledger.


class Clerk:
    def __init__(self, work: Work) -> None:
        self.work, self.folder = work, work.folder / "ledgers"
        self.folder.mkdir()
        self.told: dict[str, list[str]] = {}
        servers = {
            "plain": PLAIN,
            "till": {"python": str(FUNCTIONS), "functions": ["pay"], "approve": True},
        }
        servers = {name: keys | {"cwd": str(self.folder)} for name, keys in servers.items()}
        clerk = {"name": "clerk", "max_tokens": 100, "tools": list(servers)}
        self.team = apply(work.clients[0], clerk, tool_servers=servers, **KEYS)
        work.parts["clerk"] = calling_once(self._calls, self.told)

    def use(self, number: int) -> None:
        self.told[job := f"JOB-{number}"] = []
        body = {"teamId": self.team, "goal": job}
        self.work.post(self.work.client_for(number), "/api/runs", body, job)

    def check(self) -> dict[str, list]:
        sql = self.work.cluster.sql
        asked = """SELECT goal FROM runs r WHERE team_id = %s AND (status <> 'completed' OR 2 <> (
            SELECT count(*) FROM decisions WHERE run_id = r.id AND kind = 'approval'))"""
        return {
            "lost or duplicated: a call to an MCP server or a function": [
                each for each in self._effects("counted", "allowed") if not each.is_once
            ],
            "a function ran though a person refused it": [
                each for each in self._effects("refused") if not each.is_refused
            ],
            "lost or duplicated: a run with tool servers, or an approval": sql(asked, self.team),
        }

    def tally(self) -> Counter:
        return Counter(
            "tool server calls of unknown outcome" if each.is_unknown else "tool server calls done"
            for each in self._effects("counted", "allowed")
        )

    def _effects(self, *ledgers: str) -> list[Effect]:
        effects = []
        for job, results in self.told.items():
            told = dict(zip(SUCCESSES, results, strict=False))
            for name in ledgers:
                file = self.folder / f"{job} {name}"
                times = len(file.read_text().split()) if file.exists() else 0
                effects.append(Effect(file.name, times, told.get(name, ""), SUCCESSES[name]))
        return effects

    def _calls(self, job: str) -> list[tuple]:
        """It never repeats one, so a second line in a ledger is Rota's doing."""
        seconds = random.Random(f"{self.work.seed} {job}").uniform(0, 8)
        return [
            ("plain__count", {"file": f"{job} counted"}),
            ("till__pay", {"file": f"{job} allowed", "seconds": seconds}),
            ("till__pay", {"file": f"{job} refused", "seconds": 0, "note": REFUSE}),
        ]
