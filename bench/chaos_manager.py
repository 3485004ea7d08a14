"""The chaos run's conversation with the Manager, which changes one team after another."""

import json
import threading
from collections import Counter

from bench.chaos_effects import Effect, calling_once
from bench.chaos_work import REFUSE, Work

_RUNS = "SELECT r.id FROM runs r JOIN teams t ON t.id = team_id WHERE hidden AND name = 'Manager'"


class Manager:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.told: dict[str, list[str]] = {}
        self._teams: dict[str, str] = {}
        work.parts["Manager"] = calling_once(self._calls, self.told)

    def converse(self, number: int, calm: threading.Event) -> None:
        """It takes one message at a time, so it gets as many as fit between the faults."""
        members = [{"name": name} for name in ("head", "spare")]
        while not calm.is_set():
            client, job = self.work.client_for(number), f"JOB-{number}"
            source = {"source": json.dumps({"name": job, "members": members})}
            self._teams[job] = self.work.post(client, "/api/teams/apply", source, f"of {job}")["id"]
            run = self.work.post(client, "/api/manager/chat", {"message": job}, job)
            self.work.await_end(client, run["id"])
            number += 1

    def check(self) -> dict[str, list]:
        sql, changes, refusals = self.work.cluster.sql, self._changes(), self._refusals()
        asked = f"""SELECT id FROM runs r WHERE id IN ({_RUNS}) AND (status <> 'completed' OR 2 <> (
            SELECT count(*) FROM decisions WHERE run_id = r.id AND kind = 'approval'))"""
        notices = sql(f"SELECT FROM decisions WHERE kind = 'notice' AND run_id IN ({_RUNS})")
        made = sum(each.times for each in changes)
        return {
            "lost or duplicated: a change by the Manager": [c for c in changes if not c.is_once],
            "the Manager made a change that a person refused": [
                each for each in refusals if not each.is_refused
            ],
            "lost or duplicated: the Manager's run, or an approval": sql(asked),
            "lost or duplicated: the Manager's notice": [len(notices)] * (len(notices) != made),
        }

    def tally(self) -> Counter:
        return Counter(
            "Manager's changes of unknown outcome" if each.is_unknown else "Manager's changes done"
            for each in self._changes()
        )

    def _changes(self) -> list[Effect]:
        tasks = "SELECT count(*) FROM tasks WHERE team_id = %s"
        removed = "SELECT 2 - count(*) FROM members WHERE team_id = %s"
        return self._effects(0, tasks, "Created") + self._effects(1, removed, "Removed")

    def _refusals(self) -> list[Effect]:
        return self._effects(2, "SELECT count(disbanded_at) FROM teams WHERE id = %s", "Disbanded")

    def _effects(self, position: int, counting: str, success: str) -> list[Effect]:
        effects = []
        for job, team in self._teams.items():
            ((times,),) = self.work.cluster.sql(counting, team)
            told = self.told[job][position] if job in self.told else ""
            effects.append(Effect(job, times, told, success))
        return effects

    def _calls(self, job: str) -> list[tuple]:
        return [
            ("create_task", {"team": job, "subject": "Tally"}),
            ("remove_member", {"team": job, "name": "spare", "reason": "Idle."}),
            ("disband_team", {"team": job, "reason": REFUSE}),
        ]
