"""A task can be changed, or done again in a later run. Its earlier run keeps it as it was."""

from msgspec.structs import replace

from rota_services.db.schema.board import PastTask, Task
from rota_services.db.schema.work import Run
from rota_services.db.statements import matching
from rota_services.db.tx import Tx

_TASKS = matching(Task, ("run_id",), ())
_PAST = matching(PastTask, ("run_id",), ())


def keep(tx: Tx, task: Task) -> None:
    """Before a task that its run has done with is changed."""
    if task.holding or not task.run_id:
        return
    final, where = not tx.get(Run, task.run_id).status.is_open, _where(task)
    if not (kept := tx.find(PastTask, **where)):
        tx.add(PastTask(space_id=task.space_id, task=replace(task), final=final, **where))
    elif final and not kept[0].final:
        kept[0].task, kept[0].final = replace(task), True


def enter(tx: Tx, task: Task, run: Run) -> None:
    """From now on the task holds this run open."""
    if task.run_id != run.id:
        keep(tx, task)
    was_in_a_run, task.run_id, task.holding = bool(task.run_id), run.id, True
    for outdated in tx.find(PastTask, **_where(task)) if was_in_a_run else ():
        tx.delete(outdated)


def moved_on(tx: Tx, run_id: str) -> list[Task]:
    """Those that now belong to another run."""
    kept = tx.read(_PAST, run_id=run_id)
    now = tx.get_many(Task, [each.task_id for each in kept])
    return [each.task for each, task in zip(kept, now, strict=True) if task.run_id != run_id]


def as_left(tx: Tx, run_id: str) -> list[Task]:
    """All that took part in a run, with no change that was made after its end."""
    tasks = {task.id: task for task in tx.read(_TASKS, run_id=run_id)}
    for kept in tx.read(_PAST, run_id=run_id):
        if kept.final or kept.task_id not in tasks:
            tasks[kept.task_id] = kept.task
    return list(tasks.values())


def _where(task: Task) -> dict[str, str]:
    assert task.run_id
    return {"run_id": task.run_id, "task_id": task.id}
