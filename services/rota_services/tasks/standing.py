"""How a task stands, as it is stored, shown and told."""

from rota_services.db.schema.board import Dependency, Priority, Task, TaskStatus
from rota_services.db.tx import Tx
from rota_services.events import emit_in

MET = frozenset({TaskStatus.COMPLETED, TaskStatus.SKIPPED})
BROKEN = frozenset({TaskStatus.FAILED, TaskStatus.CANCELLED})
UNDER_WAY = frozenset({TaskStatus.IN_PROGRESS, TaskStatus.WAITING_REVIEW})
# With no session, a task is in progress only because a person has set it so.
UNSTARTED = frozenset({TaskStatus.PENDING, TaskStatus.IN_PROGRESS})
RANK = {priority: rank for rank, priority in enumerate(Priority)}


def shown_status(task: Task) -> TaskStatus:
    if task.status is TaskStatus.PENDING and task.unmet:
        return TaskStatus.UNSATISFIABLE if task.broken else TaskStatus.BLOCKED
    return task.status


def announce(tx: Tx, task: Task, kind: str = "task.updated", /, **more: object) -> None:
    data = {
        "taskId": task.id,
        "subject": task.subject,
        "owner": task.owner_name,
        "ownerId": task.owner_id,
        "priority": task.priority,
        "status": shown_status(task),
        "error": task.error,
        **more,
    }
    run_id = task.run_id if task.holding else None
    emit_in(tx, task.thread_id, kind, data, run_id=run_id, task_id=task.id)


def dependants(tx: Tx, task: Task) -> list[Task]:
    links = tx.find(Dependency, blocker_id=task.id) if task.has_dependants else []
    return tx.get_many(Task, [link.task_id for link in links])


def fate(task: Task) -> str:
    return f"{what_befell(task)}: {task.error}" if task.error else f"{what_befell(task)}."


def what_befell(task: Task) -> str:
    if task.stranded and task.status in UNSTARTED:
        return "cannot start"
    return "failed" if task.status is TaskStatus.FAILED else f"was {task.status}"
