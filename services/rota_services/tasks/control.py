"""What can be done to a task by hand, by a person or through an agent's tools.

The caller holds the thread's lock and has checked who may. Each refuses before it changes anything.
"""

from rota_services.chat import messages
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.journal import Session
from rota_services.db.schema.work import Message, MessageKind, Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, prompts
from rota_services.errors import Invalid
from rota_services.items import by_hand
from rota_services.tasks import board, holding, past, standing
from rota_services.tasks.delegation import Delegation
from rota_services.teams.roster import Seat


def set_status(
    tx: Tx,
    task: Task,
    status: TaskStatus,
    error: str | None = None,
    by: Delegation | None = None,
) -> None:
    """From any status to any other. Whatever was working on it stops, and cannot overwrite this."""
    excuses = status is TaskStatus.SKIPPED and task.error and not error  # A member's skip.
    if status is task.status and not excuses:
        return
    if task.stage or task.seated:
        by_hand.set_status(tx, task, status, error)
        return
    _take_back(tx, task, f"The task was set to {status}.", by)
    if status not in standing.MET:
        task.result = None  # It belonged to the status that the task is leaving.
    board.move(tx, task, status, error, by or holding.plan_of(tx, task))
    go_on(tx, task)


def retry(tx: Tx, task: Task, delegation: Delegation | None = None) -> None:
    """Start again with all its retries. With `delegation`, under that run's budget."""
    by_hand.require_ordinary(task, "started again")
    _take_back(tx, task, "The task was started again.", delegation)
    task.result, task.failures = "", 0
    delegation = delegation or holding.plan_of(tx, task)
    if delegation and task.owner_id and not task.holding and not task.stranded:
        task.concludes_run = False
        holding.join(tx, task, delegation)
    board.move(tx, task, TaskStatus.PENDING, by=delegation)
    go_on(tx, task)


def pause(tx: Tx, task: Task) -> None:
    if task.status not in (TaskStatus.PENDING, TaskStatus.PAUSED):
        raise Invalid(f"Only a task that has not started can be paused; this is {task.status}.")
    set_status(tx, task, TaskStatus.PAUSED)


def resume(tx: Tx, task: Task, by: Delegation | None = None) -> None:
    if task.status is not TaskStatus.PAUSED:
        raise Invalid(f"That task is not paused; it is {standing.shown_status(task)}.")
    set_status(tx, task, TaskStatus.PENDING, by=by)


def assign(tx: Tx, task: Task, owner: Seat | str | None) -> None:
    """Work that is under way starts again with the new owner. The caller then calls `go_on`."""
    if (owner.agent_id if isinstance(owner, Seat) else owner) == task.owner_id:
        return
    if task.stage or task.seated:
        by_hand.assign(tx, task, owner)
        return
    past.keep(tx, task)
    working = task.session_id and task.status in (TaskStatus.PENDING, TaskStatus.IN_PROGRESS)
    if working:
        _take_back(tx, task, "The task was given to someone else.")
    task.session_id = None
    board.set_owner(task, owner)
    if working and task.status is TaskStatus.IN_PROGRESS:
        board.move(tx, task, TaskStatus.PENDING)


def comment(tx: Tx, task: Task, author: Seat | str, text: str, posted_by: str) -> Message:
    """An owner who is at work on the task reads it at its next step."""
    message = messages.post(
        tx, task.thread_id, MessageKind.COMMENT, author, text, posted_by, task_id=task.id
    )
    task.comments += 1
    if task.session_id and task.run_id and task.holding and message.author != task.owner_id:
        session, run = tx.get(Session, task.session_id), tx.get(Run, task.run_id)
        # Waking makes a turn that is in its last call read this before it answers.
        inbox.deliver(tx, session, run, prompts.said(message), wakes=bool(session.live_turn_id))
    return message


def _take_back(tx: Tx, task: Task, reason: str, by: Delegation | None = None) -> None:
    past.keep(tx, task)
    if by and task.session_id:
        tx.get(Session, task.session_id).dropped_by_member = True
    ending.halt(tx, task, reason)
    task.session_id = None


def go_on(tx: Tx, task: Task) -> None:
    """After a change by hand: start the task if it is ready, or deal with its standing idle."""
    board.start_ready(tx, [task])
    if not task.holding or not task.run_id:
        return
    run, stalled = tx.get(Run, task.run_id), f"The task {task.subject!r} is paused or has no owner."
    if task.session_id or task.status is TaskStatus.WAITING_REVIEW:
        run.stalled = None if run.stalled == stalled else run.stalled
    elif not task.delegator_id or (task.stranded and task.status in standing.UNSTARTED):
        # A run of its own ends. A delegator waits, unless it cannot start.
        holding.release(tx, task)
    elif task.status is TaskStatus.PAUSED or not task.owner_id:
        run.stalled = stalled
