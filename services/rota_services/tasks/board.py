"""Tasks: making them, starting them when they are ready, and passing on how they ended."""

from typing import Any

from rota_services.chat import talk
from rota_services.db.rows import new_id
from rota_services.db.schema.board import Dependency, Priority, Task, TaskStatus
from rota_services.db.schema.journal import Session
from rota_services.db.schema.work import Run, RunKind, RunStatus, Thread, ThreadKind
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.engine import inbox, journal, prompts
from rota_services.errors import Conflict, Invalid
from rota_services.events import emit_in
from rota_services.forks import pairing
from rota_services.items import closing
from rota_services.phrases import some_of
from rota_services.runs import holds
from rota_services.runs.opening import open_like, open_run
from rota_services.tasks import briefing, carrying, past
from rota_services.teams.roster import Seat, roster
from rota_services.threads import next_serial

MET = frozenset({TaskStatus.COMPLETED, TaskStatus.SKIPPED})
BROKEN = frozenset({TaskStatus.FAILED, TaskStatus.CANCELLED})
UNDER_WAY = frozenset({TaskStatus.IN_PROGRESS, TaskStatus.WAITING_REVIEW})
# With no session, a task is in progress only because a person has set it so.
UNSTARTED = frozenset({TaskStatus.PENDING, TaskStatus.IN_PROGRESS})
RANK = {priority: rank for rank, priority in enumerate(Priority)}

Delegation = tuple[Run, Session]


def add(
    tx: Tx,
    thread_id: str,
    owner: Seat | str | None,
    delegation: Delegation | None = None,
    **fields: Any,
) -> Task:
    """The caller starts it. An owner that is no member fails the task when it starts."""
    thread = tx.get(Thread, thread_id)
    if delegation:
        fields["created_by"] = delegation[1].agent_id
    serial = None
    if delegation and delegation[0].fork and isinstance(owner, Seat):
        serial = pairing.serial_for(tx, delegation[0], owner.agent_id, fields)
    task = Task(
        id=fields.pop("id", None) or new_id(),
        space_id=thread.space_id,
        team_id=thread.team_id,
        thread_id=thread_id,
        serial=serial or next_serial(tx, thread_id),
        created_at=tx.now,
        **fields,
    )
    set_owner(task, owner)
    for blocker in tx.get_many(Task, task.after):
        blocker.has_dependants = True
        task.unmet += blocker.status not in MET
        task.broken += blocker.status in BROKEN
        if not task.stranded and (_is_stuck(blocker) or task.broken):
            task.stranded, task.error = True, _need(blocker) if task.broken else blocker.error
        tx.add(Dependency(blocker_id=blocker.id, task_id=task.id, space_id=task.space_id))
    if delegation:
        join(tx, task, delegation)
    announce(
        tx, task, "task.created", parentId=task.parent_id, after=task.after, by=task.created_by
    )
    return tx.add(task)


def set_owner(task: Task, owner: Seat | str | None) -> None:
    if isinstance(owner, Seat) and owner.only_reads:
        raise Invalid(f"{owner.name} was invited only to read, and takes no tasks.")
    named = (owner.agent_id, owner.name) if isinstance(owner, Seat) else (owner, owner)
    task.owner_id, task.owner_name = named


def join(tx: Tx, task: Task, delegation: Delegation) -> None:
    """Make a task part of a run, and have a session wait for it."""
    run, delegator = delegation
    past.enter(tx, task, run)
    task.delegator_id = delegator.id
    job = journal.update_job(delegator, run, awaiting=journal.job_of(delegator, run).awaiting + 1)
    holds.count(tx, run, holds=1)
    if job.wake:  # Its other tasks settled between two calls of one reply: the round is not over.
        early = inbox.hush(tx, delegator, run, job.wake)
        journal.update_job(delegator, run, wake=None, rounds=job.rounds - early)


def start_ready(tx: Tx, tasks: list[Task]) -> None:
    ready = [
        task
        for task in tasks
        if task.status in UNSTARTED
        and task.owner_id
        and not (task.unmet or task.session_id or task.stage or _is_shut(tx, task.thread_id))
    ]
    for task in sorted(ready, key=lambda task: (RANK[task.priority], task.serial)):
        run = ensure_run(tx, task)
        if run.fork and pairing.was_excused(tx, run, task):
            move(tx, task, TaskStatus.SKIPPED)
        else:
            briefing.hand_over(tx, task, run)


def _is_shut(tx: Tx, thread_id: str) -> bool:
    thread = tx.get(Thread, thread_id)
    return bool(thread.archived_at or roster(tx, thread.team_id).disbanded_at)


def ensure_run(tx: Tx, task: Task) -> Run:
    """The run that the task holds open; if there is none, one of its own."""
    last = tx.get(Run, task.run_id) if task.run_id else None
    if last and task.holding:
        return last
    run = (last and _further_run(tx, task, last)) or _own_run(tx, task, last)
    if run.kind is RunKind.GOAL:  # A rework, whose result is the lead's to give.
        task.concludes_run = False
        join(tx, task, (run, inbox.thread_session(tx, run, roster(tx, run.team_id).lead.agent_id)))
        return run
    past.enter(tx, task, run)
    task.delegator_id, task.concludes_run = None, True
    holds.count(tx, run, holds=1)
    return run


def _further_run(tx: Tx, task: Task, last: Run) -> Run | None:
    """What is redone for a goal has one budget and one delivery, unless it owes a typed result."""
    if not _serves_goal(tx, task) or (task.concludes_run and last.output_schema is not None):
        return None
    for run in tx.find(Run, thread_id=task.thread_id, ended_at=None):
        fits = run.kind is RunKind.GOAL or (run.kind is RunKind.TASK and run.output_schema is None)
        is_further = run.goal == last.goal and run.created_at > task.created_at
        if fits and is_further and run.status.is_open:
            return run
    return None


def _serves_goal(tx: Tx, task: Task) -> bool:
    return bool(task.key or task.depth) and tx.get(Thread, task.thread_id).kind is ThreadKind.RUN


def _own_run(tx: Tx, task: Task, last: Run | None) -> Run:
    cause = f"task:{task.id}"
    if last and (task.key or task.depth):  # Planned or delegated, it still serves that goal.
        schema = last.output_schema if task.concludes_run else None
        run = open_like(tx, last, RunKind.TASK, started_by=cause, output_schema=schema)
        if _serves_goal(tx, task):
            carrying.carry_over(tx, run)
        return run
    place = {"folder": last.folder, "machine": last.machine} if last else {}
    return open_run(tx, task.thread_id, RunKind.TASK, task.subject, None, started_by=cause, **place)


def plan_of(tx: Tx, task: Task) -> Delegation | None:
    """For a task of a plan that is still running, whoever then moves it."""
    if not (task.key and task.run_id and task.delegator_id):
        return None
    run = tx.get(Run, task.run_id)
    return (run, tx.get(Session, task.delegator_id)) if run.status.is_open else None


def unfinished_tasks_of(tx: Tx, team_id: str, owner_id: str) -> list[Task]:
    """As this transaction has left them, and not to be changed."""
    unfinished = matching(Task, ("team_id", "owner_id"), ("ended_at",))
    stored = tx.read(unfinished, team_id=team_id, owner_id=owner_id)
    tasks = [*(task for task in stored if not tx.tracked(Task, task.id)), *tx.all_tracked(Task)]
    return [t for t in tasks if (t.team_id, t.owner_id, t.ended_at) == (team_id, owner_id, None)]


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


def move(
    tx: Tx, task: Task, status: TaskStatus, error: str | None = None, by: Delegation | None = None
) -> None:
    """The one place where a task changes status. Any work on it has been ended or halted.

    `by`: a member does it, so the work that this sets free joins that member's run.
    """
    met = (status in MET) - (task.status in MET)
    broken = (status in BROKEN) - (task.status in BROKEN)
    ended = status in MET or status in BROKEN
    task.status, task.error, task.ended_at = status, error, tx.now if ended else None
    task.stopped_by_person = False
    if status is TaskStatus.IN_PROGRESS:
        task.started_at = tx.now
    summary = (task.result or "")[:500] if status is TaskStatus.COMPLETED else ""
    announce(tx, task, moved=True, summary=summary or None)
    affected = dependants(tx, task) if met or broken else []
    for dependant in affected:
        if dependant.stranded:
            past.keep(tx, dependant)
        dependant.unmet -= met
        dependant.broken += broken
    freed = _unstrand(tx, affected) if broken < 0 or met > 0 else []
    if by:
        _take_on(tx, [task, *freed], by)
    if met > 0:
        start_ready(tx, affected)
    if broken > 0 or (met < 0 and task.stranded):
        _strand(tx, task, affected)
    if ended and task.seated:
        closing.begin(tx, task)
    if ended:
        release(tx, task)


def require_not_stopped(task: Task, name: str) -> None:
    """Of a member that would move the task on."""
    if task.stopped_by_person:
        raise Conflict(
            f"A person has stopped {name}: it is {task.status}. Only a person can resume it."
        )


def dependants(tx: Tx, task: Task) -> list[Task]:
    links = tx.find(Dependency, blocker_id=task.id) if task.has_dependants else []
    return tx.get_many(Task, [link.task_id for link in links])


def release(tx: Tx, task: Task) -> None:
    """Stop holding the run. The delegator is woken once: by the last of its tasks."""
    if not task.holding or not task.run_id:
        return
    task.holding, run = False, tx.get(Run, task.run_id)
    holds.count(tx, run, holds=-1)
    if not run.status.is_open:
        return
    if (task.status not in MET or task.error) and (task.key or task.concludes_run):
        _doom(run, task)
    if task.concludes_run and task.status is TaskStatus.COMPLETED:
        run.result = task.result
    elif task.delegator_id and run.id in (delegator := tx.get(Session, task.delegator_id)).jobs:
        job = journal.update_job(delegator, run, awaiting=delegator.jobs[run.id].awaiting - 1)
        if not job.awaiting:
            journal.update_job(delegator, run, rounds=job.rounds + 1)
        woken = inbox.deliver(tx, delegator, run, prompts.task_result(task), wakes=not job.awaiting)
        if not (job.awaiting or woken):
            journal.update_job(delegator, run, wake=inbox.unread(tx, delegator, run)[-1].serial)


def _doom(run: Run, task: Task) -> None:
    outcome = RunStatus.FAILED if task.status is TaskStatus.FAILED else RunStatus.CANCELLED
    cause = f"The task {task.key or repr(task.subject)} {_fate(task)}"
    holds.doom(run, outcome if run.kind is RunKind.TASK else RunStatus.FAILED, cause, task.id)


def _fate(task: Task) -> str:
    return f"{_what(task)}: {task.error}" if task.error else f"{_what(task)}."


def _what(task: Task) -> str:
    if task.stranded and task.status in UNSTARTED:
        return "cannot start"
    return "failed" if task.status is TaskStatus.FAILED else f"was {task.status}"


def _strand(tx: Tx, cause: Task, affected: list[Task]) -> None:
    """Tell, once, whoever waits on work that now cannot start."""
    run = tx.get(Run, cause.run_id) if cause.run_id and cause.holding else None
    told = bool(run and cause.delegator_id)
    if told:
        release(tx, cause)  # First, so that the run fails with the cause and not a consequence.
    unwatched = []
    for task in (queue := list(affected)):
        stopping = task.holding and task.run_id and not tx.get(Run, task.run_id).status.is_open
        if task.stranded or task.status not in UNSTARTED or task.session_id or stopping:
            continue
        task.stranded, task.error = True, _need(cause)
        announce(tx, task)
        unwatched += [] if task.holding or not task.owner_id else [task]
        release(tx, task)
        queue += dependants(tx, task)
    why = f"The task #{cause.serial} {cause.subject!r} {_fate(cause)}"
    tell_of_stranded(tx, unwatched, run, why)


def tell_of_stranded(tx: Tx, tasks: list[Task], run: Run | None = None, why: str = "") -> None:
    """Have the lead hear of tasks that have an owner and cannot start."""
    if tasks:
        names = some_of([f"#{task.serial} {task.subject!r}" for task in tasks])
        text = f"These tasks cannot start: {names}. {why or tasks[0].error}"
        talk.tell_lead(tx, tasks[0].thread_id, run, text)


def _need(broken: Task) -> str:
    return f"It needs the task {broken.subject!r}, which {_what(broken)}."


def _is_stuck(blocker: Task) -> bool:
    return blocker.stranded and blocker.status not in MET


def _take_on(tx: Tx, tasks: list[Task], by: Delegation) -> None:
    """A task that a person made opens its own run, as it would have anyway."""
    run = by[0]
    for task in tasks:
        can_start = task.owner_id and task.status in UNSTARTED and not task.stranded
        if (task.key or task.depth) and can_start and not task.holding:
            task.concludes_run &= task.run_id == run.id
            join(tx, task, by)
    mended = (task for task in tasks if task.key and (task.holding or not _spoils_plan(task)))
    if any(holds.reprieve(run, task.id) for task in mended):
        # Only the first cause was kept, and the plan may have others.
        for task in sorted(tx.find(Task, run_id=run.id), key=lambda task: task.serial):
            if task.key and _spoils_plan(task):
                _doom(run, task)


def _spoils_plan(task: Task) -> bool:
    """A member's skip leaves an error. Only a person's excuses the task."""
    return bool(task.error) if task.status in MET else task.status in BROKEN or task.stranded


def _unstrand(tx: Tx, affected: list[Task]) -> list[Task]:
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
