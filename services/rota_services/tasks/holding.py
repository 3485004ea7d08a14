"""The run that a task holds open, and who hears when it lets go."""

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.journal import Session
from rota_services.db.schema.work import Run, RunKind, RunStatus, Thread, ThreadKind
from rota_services.db.tx import Tx
from rota_services.engine import inbox, journal, prompts
from rota_services.runs import holds, opening
from rota_services.tasks import carrying, past
from rota_services.tasks.delegation import Delegation
from rota_services.tasks.standing import BROKEN, MET, UNSTARTED, fate
from rota_services.teams.roster import roster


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


def _is_planned_or_delegated(task: Task) -> bool:
    return bool(task.key or task.depth)


def _serves_goal(tx: Tx, task: Task) -> bool:
    return _is_planned_or_delegated(task) and tx.get(Thread, task.thread_id).kind is ThreadKind.RUN


def _own_run(tx: Tx, task: Task, last: Run | None) -> Run:
    cause = f"task:{task.id}"
    if last and _is_planned_or_delegated(task):
        schema = last.output_schema if task.concludes_run else None
        run = opening.open_like(tx, last, RunKind.TASK, started_by=cause, output_schema=schema)
        if _serves_goal(tx, task):
            carrying.carry_over(tx, run)
        return run
    place = {"folder": last.folder, "machine": last.machine} if last else {}
    return opening.open_run(
        tx, task.thread_id, RunKind.TASK, task.subject, None, started_by=cause, **place
    )


def plan_of(tx: Tx, task: Task) -> Delegation | None:
    """For a task of a plan that is still running, whoever then moves it."""
    if not (task.key and task.run_id and task.delegator_id):
        return None
    run = tx.get(Run, task.run_id)
    return (run, tx.get(Session, task.delegator_id)) if run.status.is_open else None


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
    cause = f"The task {task.key or repr(task.subject)} {fate(task)}"
    holds.doom(run, outcome if run.kind is RunKind.TASK else RunStatus.FAILED, cause, task.id)


def take_on(tx: Tx, tasks: list[Task], by: Delegation) -> None:
    """A task that a person made opens its own run, as it would have anyway."""
    run = by[0]
    for task in tasks:
        can_start = task.owner_id and task.status in UNSTARTED and not task.stranded
        if _is_planned_or_delegated(task) and can_start and not task.holding:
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
