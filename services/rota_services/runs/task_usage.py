"""What each of a run's tasks has used."""

from collections import defaultdict

from rota_services.actors import Actor
from rota_services.budgets.usage import Used, total_of
from rota_services.db.tx import Tx
from rota_services.runs.queries import run_turns
from rota_services.runs.turn_queries import tallies


def usage_by_task(tx: Tx, actor: Actor, run_id: str) -> dict[str | None, Used]:
    """Of one run. Under None is what was used outside any task."""
    turns = run_turns(tx, actor, run_id)
    by_turn, by_task = tallies(tx, turns), defaultdict(list)
    for turn in turns:
        if used := by_turn[turn.id].used:
            by_task[turn.task_id].append(used)
    return {task_id: total_of(parts) for task_id, parts in by_task.items()}
