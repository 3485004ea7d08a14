"""The task board."""

from msgspec import UNSET

from rota_api.rpc import task_records as records
from rota_api.rpc.records import Json
from rota_api.rpc.table import method
from rota_services.actors import Actor
from rota_services.db.schema.board import Priority, TaskStatus
from rota_services.db.tx import Tx
from rota_services.tasks import actions, queries


@method("teams.create_task")
def create(
    tx: Tx,
    actor: Actor,
    *,
    team_id: str,
    subject: str,
    description: str = "",
    owner: str | None = None,
    priority: Priority = Priority.NORMAL,
    blocked_by: tuple[str, ...] = (),
    metadata: Json | None = None,
) -> Json:
    draft = actions.Draft(
        subject=subject,
        brief=description,
        owner=owner,
        priority=priority,
        metadata=metadata or {},
        after=list(blocked_by),
    )
    (task,) = tx.perform(actions.create_tasks, actor, team_id, [draft])
    return {"task": records.task_record(task)}


@method("teams.update_task")
def update(
    tx: Tx,
    actor: Actor,
    *,
    task_id: str,
    status: str | None = None,
    owner: str | None = None,
    result: str | None = None,
    metadata: Json | None = None,
) -> Json:
    task = tx.perform(
        actions.update_task,
        actor,
        task_id,
        status=status,
        owner=UNSET if owner is None else owner,
        result=result,
        metadata=metadata,
    )
    return {"task": records.task_record(task)}


@method("teams.list_tasks", reads=True)
def list_all(
    tx: Tx,
    actor: Actor,
    *,
    team_id: str,
    status: TaskStatus | None = None,
    owner: str | None = None,
) -> Json:
    tasks = queries.list_tasks(tx, actor, team_id, status, owner)
    return {"tasks": list(map(records.task_record, tasks))}


@method("teams.list_task_runs", reads=True)
def list_runs(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    attempts = queries.attempts_of(tx, queries.get_task(tx, actor, task_id))
    return {"runs": list(map(records.run_record, attempts))}


@method("teams.add_task_comment")
def add_comment(tx: Tx, actor: Actor, *, task_id: str, author: str, body: str) -> Json:
    comment = tx.perform(actions.comment_on_task, actor, task_id, author, body)
    return {"comment": records.comment_record(comment)}


@method("teams.list_task_comments", reads=True)
def list_comments(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    comments = queries.comments_of(tx, queries.get_task(tx, actor, task_id))
    return {"comments": list(map(records.comment_record, comments))}


@method("teams.list_task_events", reads=True)
def list_events(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    events = queries.events_of(tx, queries.get_task(tx, actor, task_id))
    return {"events": records.event_records(events)}


@method("teams.task.trace", reads=True)
def trace(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    task = queries.get_task(tx, actor, task_id)
    return {
        "task": records.task_record(task),
        "runs": list(map(records.run_record, queries.attempts_of(tx, task))),
        "comments": list(map(records.comment_record, queries.comments_of(tx, task))),
        "events": records.event_records(queries.events_of(tx, task)),
        "artifacts": list(map(records.artifact_record, queries.artifacts_of(tx, [task]))),
        "journal": records.journal_record(task),
    }


@method("teams.task.journal.get", reads=True)
def get_journal(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    return {"journal": records.journal_record(queries.get_task(tx, actor, task_id))}


@method("teams.task.journal.list", reads=True)
def list_journals(tx: Tx, actor: Actor, *, team_id: str) -> Json:
    tasks = queries.list_tasks(tx, actor, team_id)
    written = {task: task.journal.written_at for task in tasks if task.journal}
    newest_first = sorted(written, key=written.__getitem__, reverse=True)
    return {"journals": list(map(records.journal_record, newest_first))}


@method("teams.task.pause")
def pause(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    tx.perform(actions.pause_task, actor, task_id)
    return {"status": TaskStatus.PAUSED}


@method("teams.task.resume")
def resume(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    tx.perform(actions.resume_task, actor, task_id)
    return {"status": TaskStatus.PENDING}


@method("teams.task.retry", "teams.workflow.retry_step")
def retry(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    tx.perform(actions.retry_task, actor, task_id)
    return {"status": TaskStatus.PENDING}


@method("teams.task.skip")
def skip(tx: Tx, actor: Actor, *, task_id: str) -> Json:
    tx.perform(actions.skip_task, actor, task_id)
    return {"status": TaskStatus.SKIPPED}
