"""What each of a run's tasks has used."""

from collections import defaultdict

from rota_services.actors import Actor
from rota_services.budgets.usage import Used, total_of
from rota_services.db.schema.journal import StepKind
from rota_services.db.tx import Tx
from rota_services.runs.queries import run_steps, run_turns


def usage_by_task(tx: Tx, actor: Actor, run_id: str) -> dict[str | None, Used]:
    """Of one run. Under None is what was used outside any task."""
    task_of = {turn.id: turn.task_id for turn in run_turns(tx, actor, run_id)}
    calls = defaultdict(list)
    for step in run_steps(tx, actor, run_id):
        if usage := step.usage:
            unpriced = usage.tokens if step.usd is None else 0
            count = int(step.kind is not StepKind.FEE)
            calls[task_of.get(step.turn_id)].append(Used(count, step.usd, unpriced, usage))
    return {task_id: total_of(parts) for task_id, parts in calls.items()}
