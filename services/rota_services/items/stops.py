"""A person's pause or end of an item. No member lifts it, and the lead goes on when a person does.

A lead may pause or finish an item too, and undo that. So the task's blocker, which the next change
of status clears, says that it was a person.
"""

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.items import Item
from rota_services.db.tx import Tx
from rota_services.errors import Conflict
from rota_services.items import driving, shipping, state
from rota_services.teams.roster import Roster

_BY_A_PERSON = "A person has stopped it."
_CUT_SHORT = (TaskStatus.PAUSED, TaskStatus.CANCELLED, TaskStatus.FAILED)


def is_stopped(task: Task) -> bool:
    return task.blocker == _BY_A_PERSON


def require_not_stopped(tx: Tx, item: Item) -> None:
    """Of a member that would move the item on."""
    if is_stopped(task := tx.get(Task, item.id)):
        raise Conflict(
            f"A person has stopped {item.key}: it is {task.status}. Only a person can resume it."
        )


def mark(task: Task) -> None:
    task.blocker = _BY_A_PERSON


def after_person(tx: Tx, team: Roster, item: Item, was: TaskStatus) -> None:
    """A person has set the item's status, or restated it. The caller then calls `state.touch`."""
    task = tx.get(Task, item.id)
    if task.ended_at or task.status is TaskStatus.PAUSED:
        mark(task)
        if task.status is TaskStatus.COMPLETED:
            shipping.push_if_ungated(tx, team, item)
    # A gate or a seat wakes the lead when it ends. With no run, the lead never had the item.
    elif (
        was in _CUT_SHORT and item.run_id and not (item.pending or state.live_dispatches(tx, item))
    ):
        driving.wake(tx, team, item, f"A person has resumed {item.key}.")
