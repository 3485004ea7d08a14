"""Tasks: making them, starting them when they are ready, and passing on how they ended."""

from typing import Any

from rota_services.db.rows import new_id
from rota_services.db.schema.board import Dependency, Task, TaskStatus
from rota_services.db.schema.work import Thread
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.forks import pairing
from rota_services.items import closing
from rota_services.tasks import briefing, holding, past, stranding
from rota_services.tasks.delegation import Delegation
from rota_services.tasks.standing import BROKEN, MET, RANK, UNSTARTED, announce, dependants
from rota_services.teams.roster import Seat, roster
from rota_services.threads import next_serial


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
        stranding.strand_new(task, blocker)
        tx.add(Dependency(blocker_id=blocker.id, task_id=task.id, space_id=task.space_id))
    if delegation:
        holding.join(tx, task, delegation)
    announce(
        tx, task, "task.created", parentId=task.parent_id, after=task.after, by=task.created_by
    )
    return tx.add(task)


def set_owner(task: Task, owner: Seat | str | None) -> None:
    if isinstance(owner, Seat) and owner.only_reads:
        raise Invalid(f"{owner.name} was invited only to read, and takes no tasks.")
    named = (owner.agent_id, owner.name) if isinstance(owner, Seat) else (owner, owner)
    task.owner_id, task.owner_name = named


def start_ready(tx: Tx, tasks: list[Task]) -> None:
    ready = [
        task
        for task in tasks
        if task.status in UNSTARTED
        and task.owner_id
        and not (task.unmet or task.session_id or task.stage or _is_shut(tx, task.thread_id))
    ]
    for task in sorted(ready, key=lambda task: (RANK[task.priority], task.serial)):
        run = holding.ensure_run(tx, task)
        if run.fork and pairing.was_excused(tx, run, task):
            move(tx, task, TaskStatus.SKIPPED)
        else:
            briefing.hand_over(tx, task, run)


def _is_shut(tx: Tx, thread_id: str) -> bool:
    thread = tx.get(Thread, thread_id)
    return bool(thread.archived_at or roster(tx, thread.team_id).disbanded_at)


def unfinished_tasks_of(tx: Tx, team_id: str, owner_id: str) -> list[Task]:
    """As this transaction has left them, and not to be changed."""
    unfinished = matching(Task, ("team_id", "owner_id"), ("ended_at",))
    stored = tx.read(unfinished, team_id=team_id, owner_id=owner_id)
    tasks = [*(task for task in stored if not tx.tracked(Task, task.id)), *tx.all_tracked(Task)]
    return [t for t in tasks if (t.team_id, t.owner_id, t.ended_at) == (team_id, owner_id, None)]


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
    freed = stranding.unstrand(tx, affected) if broken < 0 or met > 0 else []
    if by:
        holding.take_on(tx, [task, *freed], by)
    if met > 0:
        start_ready(tx, affected)
    if broken > 0 or (met < 0 and task.stranded):
        stranding.strand(tx, task, affected)
    if ended and task.seated:
        closing.begin(tx, task)
    if ended:
        holding.release(tx, task)


def require_not_stopped(task: Task, name: str) -> None:
    """Of a member that would move the task on."""
    if task.stopped_by_person:
        raise Conflict(
            f"A person has stopped {name}: it is {task.status}. Only a person can resume it."
        )
