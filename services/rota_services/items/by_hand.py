"""What the board's other surfaces may do to an item or to a seat's task. None passes a gate."""

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.items import Item
from rota_services.db.tx import Tx
from rota_services.engine import ending
from rota_services.errors import Conflict
from rota_services.items import gates, stages, state, stops
from rota_services.tasks import board, standing
from rota_services.teams.roster import Seat, roster


def require_ordinary(task: Task, what: str) -> None:
    if task.stage:
        raise Conflict(
            f"An item cannot be {what}: its lead moves it, and a person decides its gates."
        )
    if task.seated:
        raise Conflict(f"A seat's task cannot be {what}. Cancel it, or dispatch the member again.")


def set_status(tx: Tx, task: Task, status: TaskStatus, error: str | None) -> None:
    if task.seated and status is TaskStatus.CANCELLED and not task.ended_at:
        ending.cancel_task(tx, task, error or "A person cancelled it.")
        return
    if task.seated:
        require_ordinary(task, f"set to {status}")
    item, team = tx.get(Item, task.id), roster(tx, task.team_id)
    if status is not TaskStatus.CANCELLED:
        gates.require_none_pending(item)
    if status in standing.MET:
        stages.require_passed(team.charter, item.passed, stages.end(team.charter), "Finishing it")
    gates.withdraw(tx, item)
    was, task.blocker = task.status, None
    board.move(tx, task, status, error)
    stops.after_person(tx, team, item, was)
    for live in state.live_dispatches(tx, item) if status is TaskStatus.CANCELLED else ():
        ending.cancel_task(tx, tx.get(Task, live.id), "Its item was cancelled.")
    state.touch(tx, team, item, state.USER)


def assign(tx: Tx, task: Task, owner: Seat | str | None) -> None:
    if task.seated:
        require_ordinary(task, "given to another")
    item, team = tx.get(Item, task.id), roster(tx, task.team_id)
    state.set_owner(tx, team, item, owner.name if isinstance(owner, Seat) else owner)
    state.touch(tx, team, item, state.USER)


def require_deletable(tx: Tx, task: Task) -> None:
    """An item that has been worked on or decided keeps its record, and its branches their names."""
    if task.seated:
        require_ordinary(task, "deleted")
    if task.stage:
        item = tx.get(Item, task.id)
        if (
            item.pending
            or item.decided
            or tx.find(Task, thread_id=task.thread_id, parent_id=task.id)
        ):
            raise Conflict(f"{item.key} has gates or runs on record. Cancel it instead.")
