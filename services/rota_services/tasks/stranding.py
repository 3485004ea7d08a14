"""Tasks that cannot start, because something that they need is broken."""

from rota_services.chat import talk
from rota_services.db.schema.board import Task
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.phrases import some_of
from rota_services.tasks import holding, past
from rota_services.tasks.standing import MET, UNSTARTED, announce, dependants, fate, what_befell


def strand_new(task: Task, blocker: Task) -> None:
    if not task.stranded and (_is_stuck(blocker) or task.broken):
        task.stranded, task.error = True, _need(blocker) if task.broken else blocker.error


def strand(tx: Tx, cause: Task, affected: list[Task]) -> None:
    """Tell, once, whoever waits on work that now cannot start."""
    run = tx.get(Run, cause.run_id) if cause.run_id and cause.holding else None
    told = bool(run and cause.delegator_id)
    if told:  # First, so that the run fails with the cause and not a consequence.
        holding.release(tx, cause)
    unwatched = []
    for task in (queue := list(affected)):
        stopping = task.holding and task.run_id and not tx.get(Run, task.run_id).status.is_open
        if task.stranded or task.status not in UNSTARTED or task.session_id or stopping:
            continue
        task.stranded, task.error = True, _need(cause)
        announce(tx, task)
        unwatched += [] if task.holding or not task.owner_id else [task]
        holding.release(tx, task)
        queue += dependants(tx, task)
    why = f"The task #{cause.serial} {cause.subject!r} {fate(cause)}"
    tell_of_stranded(tx, unwatched, run, why)


def tell_of_stranded(tx: Tx, tasks: list[Task], run: Run | None = None, why: str = "") -> None:
    """Have the lead hear of tasks that have an owner and cannot start."""
    if tasks:
        names = some_of([f"#{task.serial} {task.subject!r}" for task in tasks])
        text = f"These tasks cannot start: {names}. {why or tasks[0].error}"
        talk.tell_lead(tx, tasks[0].thread_id, run, text)


def _need(broken: Task) -> str:
    return f"It needs the task {broken.subject!r}, which {what_befell(broken)}."


def _is_stuck(blocker: Task) -> bool:
    return blocker.stranded and blocker.status not in MET


def unstrand(tx: Tx, affected: list[Task]) -> list[Task]:
    freed = []
    for task in (queue := list(affected)):
        if not task.stranded or task.broken:
            continue
        if not any(map(_is_stuck, tx.get_many(Task, task.after))):
            past.keep(tx, task)
            task.stranded, task.error = False, task.error if task.ended_at else None
            announce(tx, task)
            freed.append(task)
            queue += dependants(tx, task)
    return freed
