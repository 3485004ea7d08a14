"""Reading the board."""

import uuid

import sqlalchemy as sa

from rota_services.actors import Actor, Right
from rota_services.db.pages import Page, read_page
from rota_services.db.schema.board import Artifact, Attempt, AttemptStatus, Task, TaskStatus
from rota_services.db.schema.journal import Event
from rota_services.db.schema.work import Message
from rota_services.db.statements import Query, any_of, matching
from rota_services.db.tx import Tx
from rota_services.tasks import attempts, standing
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster

_ARTIFACTS = Query(
    Artifact, sa.select(Artifact.table).where(any_of(Artifact.table.c.task_id, "ids"))
)
_ATTEMPTS = Query(Attempt, sa.select(Attempt.table).where(any_of(Attempt.table.c.task_id, "ids")))
_OUTLINE = (
    *("id", "space_id", "team_id", "thread_id", "serial", "subject", "brief", "priority", "after"),
    *("owner_id", "owner_name", "status", "unmet", "broken", "created_at"),
)
_OUTLINES = Query(
    Task, sa.select(*Task.table.c[_OUTLINE]).where(Task.table.c.team_id == sa.bindparam("team_id"))
)
# `standing.shown_status` of a pending task, for the database.
_SHOWN_AS = {
    TaskStatus.PENDING: "unmet = 0",
    TaskStatus.BLOCKED: "unmet > 0 AND broken = 0",
    TaskStatus.UNSATISFIABLE: "unmet > 0 AND broken > 0",
}


def get_task(tx: Tx, actor: Actor, task_id: str, right: Right = Right.READ) -> Task:
    return actor.reach(tx.peek(Task, task_id), right, f"task {task_id}")


def list_tasks(
    tx: Tx, actor: Actor, reference: str, status: TaskStatus | None = None, owner: str | None = None
) -> list[Task]:
    """Of all the team's threads: the most urgent first, then the oldest."""
    whole = matching(Task, ("team_id",), ())
    return _listed(tx, whole, find_team(tx, actor, reference), status, owner)


def list_outlines(
    tx: Tx, actor: Actor, reference: str, status: TaskStatus | None, owner: str | None
) -> list[Task]:
    """The same list, much cheaper: only the fields of `_OUTLINE` are read. Ignore the rest."""
    return _listed(tx, _OUTLINES, find_team(tx, actor, reference), status, owner)


def _listed(
    tx: Tx, query: Query[Task], team: Roster, status: TaskStatus | None, owner: str | None
) -> list[Task]:
    tasks = tx.read(query, team_id=team.id)
    if status:
        tasks = [task for task in tasks if standing.shown_status(task) is status]
    if owner:
        owner_id = _owner_id(team, owner)
        tasks = [task for task in tasks if task.owner_id == owner_id]
    return sorted(
        tasks, key=lambda task: (standing.RANK[task.priority], task.created_at, task.serial)
    )


def page_of_tasks(
    tx: Tx,
    actor: Actor,
    reference: str,
    status: TaskStatus | None,
    owner: str | None,
    *,
    limit: int,
    cursor: str | None,
) -> Page[Task]:
    """Of all the team's threads, newest first."""
    team = find_team(tx, actor, reference)
    where = _SHOWN_AS.get(status, "") if status else ""
    return read_page(
        tx,
        Task,
        limit=limit,
        cursor=cursor,
        newest_first=True,
        where=where,
        team_id=team.id,
        status=TaskStatus.PENDING if where else status,
        owner_id=_owner_id(team, owner) if owner else None,
    )


def _owner_id(team: Roster, owner: str) -> str:
    return seat.agent_id if (seat := team.named(owner)) else owner


def attempt_id(attempt: Attempt) -> str:
    return derived_id(attempt.task_id, f"attempt {attempt.number}")


def derived_id(parent_id: str, name: str) -> str:
    """A stable UUID for something that has a place in its parent but no id of its own."""
    return str(uuid.UUID(bytes=uuid.uuid5(uuid.UUID(parent_id), name).bytes, version=4))


# The rest take tasks that one of the above has shown the caller to see.


def attempts_of(tx: Tx, task: Task) -> list[Attempt]:
    """Oldest first, with the one under way."""
    ended = [a for a in tx.read(_ATTEMPTS, ids=[task.id]) if a.number <= task.attempts]
    under_way = task.attempt_open and all(a.number < task.attempts for a in ended)
    return sorted(ended, key=lambda a: a.number) + ([attempts.current(task)] if under_way else [])


def blockers_of(tx: Tx, task: Task, limit: int) -> list[Task]:
    return tx.get_many(Task, task.after[:limit])


def comments_of(tx: Tx, task: Task) -> list[Message]:
    found = tx.read(matching(Message, ("task_id",), ()), task_id=task.id)
    return sorted(found, key=lambda comment: comment.serial)


def events_of(tx: Tx, task: Task) -> list[Event]:
    found = tx.read(matching(Event, ("task_id",), ()), task_id=task.id)
    return sorted(found, key=lambda event: event.seq)


def artifacts_of(tx: Tx, tasks: list[Task]) -> list[Artifact]:
    """Oldest first. An attempt that handed in none has its result as a report."""
    subjects = {task.id: task.subject for task in tasks if task.attempts}
    by_id = {task.id: task for task in tasks}
    artifacts = [each for each in tx.read(_ARTIFACTS, ids=list(subjects)) if not each.carried]
    submitted = {(artifact.task_id, artifact.attempt) for artifact in artifacts}
    artifacts += [
        Artifact(
            id=derived_id(attempt.task_id, f"report {attempt.number}"),
            space_id=attempt.space_id,
            thread_id=by_id[attempt.task_id].thread_id,
            run_id=by_id[attempt.task_id].run_id or "",
            task_id=attempt.task_id,
            attempt=attempt.number,
            agent_id=attempt.agent_id,
            kind="report",
            title=subjects[attempt.task_id],
            text=attempt.result or "",
            submitted=False,
            created_at=attempt.ended_at or attempt.started_at,
        )
        for attempt in tx.read(_ATTEMPTS, ids=list(subjects))
        if attempt.status is AttemptStatus.COMPLETED
        and (attempt.task_id, attempt.number) not in submitted
    ]
    return sorted(artifacts, key=lambda artifact: artifact.created_at)
