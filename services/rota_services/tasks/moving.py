"""Where a person may take a card on the board, and what that does to its task."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rota_services.actors import Actor, Right
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.tx import Tx
from rota_services.errors import Conflict
from rota_services.tasks import actions
from rota_services.tasks.queries import get_task
from rota_services.tasks.standing import shown_status
from rota_services.threads import lock_thread


class Move(NamedTuple):
    name: str
    column: TaskStatus
    right: Right
    act: Callable[[Tx, Actor, str], Task]


_cancel = partial(actions.update_task, status=TaskStatus.CANCELLED)
_approve = partial(actions.review_task, approved=True)
_reject = partial(actions.review_task, approved=False)

_PAUSE = Move("pause", TaskStatus.PAUSED, Right.WORK, actions.pause_task)
_RESUME = Move("resume", TaskStatus.PENDING, Right.WORK, actions.resume_task)
_RETRY = Move("retry", TaskStatus.PENDING, Right.WORK, actions.retry_task)
_SKIP = Move("skip", TaskStatus.COMPLETED, Right.WORK, actions.skip_task)
_CANCEL = Move("cancel", TaskStatus.FAILED, Right.WORK, _cancel)
_APPROVE = Move("approve", TaskStatus.COMPLETED, Right.DECIDE, _approve)
_REJECT = Move("reject", TaskStatus.FAILED, Right.DECIDE, _reject)

_MOVES = {
    TaskStatus.PENDING: (_PAUSE, _SKIP, _CANCEL),
    TaskStatus.PAUSED: (_RESUME, _SKIP, _CANCEL),
    TaskStatus.IN_PROGRESS: (_CANCEL,),
    TaskStatus.WAITING_REVIEW: (_APPROVE, _REJECT),
    TaskStatus.COMPLETED: (_RETRY,),
    TaskStatus.SKIPPED: (_RETRY,),
    TaskStatus.FAILED: (_RETRY, _SKIP),
    TaskStatus.CANCELLED: (_RETRY, _SKIP),
}


def moves_of(task: Task) -> tuple[Move, ...]:
    """An item has none: its stages and gates move it."""
    return () if task.stage else _MOVES[task.status]


def state_of(task: Task) -> str:
    """Differs once a move would mean something else, or approve another result."""
    return f"{task.status}.{task.attempts}.{task.decision_id or ''}"


def move_task(tx: Tx, actor: Actor, task_id: str, name: str, seen: str) -> Task:
    """`seen` is its `state_of` when the person looked."""
    lock_thread(tx, get_task(tx, actor, task_id, Right.WORK).thread_id)
    task = get_task(tx, actor, task_id, Right.WORK)
    status = shown_status(task).replace("_", " ")
    if state_of(task) != seen:
        raise Conflict(f"That task has changed, and is now {status}. Look at it again.")
    for move in moves_of(task):
        if move.name == name:
            return move.act(tx, actor, task_id)
    raise Conflict(f"That cannot be done to a task that is {status}.")
