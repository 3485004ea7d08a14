"""The work that a run has lost. Its lead may answer all the same, and so complete it."""

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.tx import Tx


def failed_tasks(tx: Tx, run_id: str) -> list[Task]:
    """In the order they failed, less those whose brief a later task has completed."""
    failed = tx.find(Task, run_id=run_id, status=TaskStatus.FAILED)
    failed.sort(key=lambda task: (task.ended_at or tx.now, task.serial))
    completed = tx.find(Task, run_id=run_id, status=TaskStatus.COMPLETED) if failed else []
    for task in sorted(completed, key=lambda task: task.serial):
        if redone := next((each for each in failed if _redoes(task, each)), None):
            failed.remove(redone)
    return failed


def _redoes(task: Task, failed: Task) -> bool:
    """Not by its owner alone: a member's next task may be other work."""
    is_later = failed.ended_at is not None and task.created_at >= failed.ended_at
    if task.seated and failed.seated:  # The subject names the item and its stage.
        return is_later and (task.subject, task.owner_id) == (failed.subject, failed.owner_id)
    return is_later and task.brief == failed.brief
