"""A task's budget, which also holds for all that it delegates, goes and returns with the task."""

from decimal import Decimal

from msgspec.structs import replace

from rota_services.db.schema.board import Task
from rota_services.db.schema.organisation import Budget
from rota_services.db.statements import by_ids
from rota_services.db.tx import Tx
from rota_services.errors import Conflict


def drawn_on_by(tx: Tx, tasks: list[Task]) -> list[Budget]:
    """As stored, and not to be changed."""
    return tx.read(by_ids(Budget), ids=list({key for task in tasks for key in task.budget_ids}))


def delete_with(tx: Tx, task: Task) -> None:
    for budget in tx.find(Budget, owner_id=task.id):
        for other in tx.find(Task, thread_id=task.thread_id):
            if other is not task and budget.id in other.budget_ids:
                if other.holding:
                    raise Conflict(
                        f"The task {other.subject!r} is still at work under its budget. "
                        "Cancel that first."
                    )
                other.budget_ids = tuple(key for key in other.budget_ids if key != budget.id)
        tx.delete(budget)


def restore(tx: Tx, saved: list[Budget], tasks: list[tuple[Task, Task]]) -> None:
    """Each task is given as it is and as it was. What had been spent stays spent."""
    there = {budget.id for budget in drawn_on_by(tx, [was for _, was in tasks])}
    owners = {task.id for task, _ in tasks}
    for budget in saved:
        if budget.id not in there and budget.owner_id in owners:
            there.add(tx.add(replace(budget, held_usd=Decimal(0), held_tokens=0)).id)
    for task, was in tasks:
        earlier = (key for key in was.budget_ids if key in there)
        task.budget_ids = tuple(dict.fromkeys((*task.budget_ids, *earlier)))
