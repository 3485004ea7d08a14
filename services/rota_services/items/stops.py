"""A person's pause or end of an item. No member lifts it; the lead goes on when a person does."""

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.items import Item
from rota_services.db.schema.work import Run, RunKind, RunStatus
from rota_services.db.tx import Tx
from rota_services.engine import ending
from rota_services.items import driving, shipping, state, wording
from rota_services.runs import holds
from rota_services.tasks import board, standing
from rota_services.teams.roster import Roster

_CUT_SHORT = (TaskStatus.PAUSED, TaskStatus.CANCELLED, TaskStatus.FAILED)


def require_not_stopped(tx: Tx, item: Item) -> None:
    board.require_not_stopped(tx.get(Task, item.id), item.key)


def after_person(tx: Tx, team: Roster, item: Item, was: TaskStatus) -> None:
    """A person has set the item's status, or restated it. The caller then calls `state.touch`."""
    task = tx.get(Task, item.id)
    tell_run(tx, team, item)
    if task.ended_at or task.status is TaskStatus.PAUSED:
        task.stopped_by_person = True
        if task.status is TaskStatus.COMPLETED:
            shipping.push_if_ungated(tx, team, item)
    # A gate or a seat wakes the lead when it ends. With no run, the lead never had the item.
    elif (
        was in _CUT_SHORT and item.run_id and not (item.pending or state.live_dispatches(tx, item))
    ):
        driving.resume(tx, team, item, f"A person has resumed {item.key}.")


def tell_run(tx: Tx, team: Roster, item: Item) -> None:
    """A run that is there for this item alone is no success if the item is cut short."""
    task, run = tx.get(Task, item.id), tx.get(Run, item.run_id) if item.run_id else None
    if not (run and run.status.is_open and (item.backed or run.kind is RunKind.ITEM)):
        return
    if task.status in standing.BROKEN:
        ending.abort(tx, run, RunStatus.CANCELLED, f"A person set {item.key} to {task.status}.")
    elif task.status is TaskStatus.PAUSED:
        paused = f"A person paused {item.key}. {wording.to_go_on(team, item)}"
        holds.doom(run, RunStatus.CANCELLED, paused, task.id)
    else:
        holds.reprieve(run, task.id)
