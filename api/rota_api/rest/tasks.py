"""A team's task board."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType

from rota_api.endpoints import Input, Paged, endpoint
from rota_api.presenters import task_views as views
from rota_api.presenters.task_views import AttemptView, CommentView, TeamTaskView, TraceView
from rota_api.shapes import PageParams, Prose, Reference
from rota_services.actors import Actor
from rota_services.db.schema.board import Priority, TaskStatus
from rota_services.db.tx import Tx
from rota_services.tasks import actions, queries

Line = Annotated[str, Meta(min_length=1, max_length=actions.LONGEST_SUBJECT)]


class NewTaskInput(Input):
    subject: Line
    brief: str = ""
    owner: str | None = None
    priority: Priority = Priority.NORMAL
    after: Annotated[list[Reference], Meta(max_length=1000)] = []
    metadata: dict[str, Any] = {}
    output_schema: dict[str, Any] | None = None


class TaskChangeInput(Input):
    status: actions.Settable | None = None
    owner: str | UnsetType | None = UNSET
    result: str | None = None
    metadata: dict[str, Any] | None = None


class ReviewInput(Input):
    verdict: Literal["approve", "rework", "reject"]
    note: Prose | None = None


class CommentInput(Input):
    text: Prose
    author: Line = "user"


class TasksParams(PageParams):
    status: TaskStatus | None = None
    owner: str | None = None


@endpoint("POST /api/teams/<id>/tasks")
def create_task(tx: Tx, actor: Actor, id: str, body: NewTaskInput) -> TeamTaskView:
    """Add a task. It starts once it has an owner and all that it comes after is done."""
    schema = {} if body.output_schema is None else {"output_schema": body.output_schema}
    draft = actions.Draft(
        subject=body.subject,
        brief=body.brief,
        owner=body.owner,
        priority=body.priority,
        metadata=body.metadata | schema,
        after=body.after,
    )
    (task,) = tx.perform(actions.create_tasks, actor, id, [draft])
    return views.task_view(task)


@endpoint("GET /api/teams/<id>/tasks")
def list_team_tasks(tx: Tx, actor: Actor, id: str, query: TasksParams) -> Paged[TeamTaskView]:
    """List the tasks of all a team's threads, newest first."""
    page = queries.page_of_tasks(
        tx, actor, id, query.status, query.owner, limit=query.limit, cursor=query.cursor
    )
    return Paged([views.task_view(task) for task in page.rows], page.next_cursor)


@endpoint("GET /api/tasks/<id>")
def get_task(tx: Tx, actor: Actor, id: str) -> TeamTaskView:
    """Read a task."""
    return views.task_view(queries.get_task(tx, actor, id))


@endpoint("PATCH /api/tasks/<id>")
def update_task(tx: Tx, actor: Actor, id: str, body: TaskChangeInput) -> TeamTaskView:
    """Change a task. Its metadata is merged key by key, where null deletes."""
    task = tx.perform(
        actions.update_task,
        actor,
        id,
        status=body.status,
        owner=body.owner,
        result=body.result,
        metadata=body.metadata,
    )
    return views.task_view(task)


@endpoint("DELETE /api/tasks/<id>")
def delete_task(tx: Tx, actor: Actor, id: str) -> None:
    """Delete a task that nothing depends on and no open run holds."""
    tx.perform(actions.delete_task, actor, id)


@endpoint("POST /api/tasks/<id>/pause")
def pause_task(tx: Tx, actor: Actor, id: str) -> TeamTaskView:
    """Hold back a task that has not started."""
    return views.task_view(tx.perform(actions.pause_task, actor, id))


@endpoint("POST /api/tasks/<id>/resume")
def resume_task(tx: Tx, actor: Actor, id: str) -> TeamTaskView:
    """Let a paused task start."""
    return views.task_view(tx.perform(actions.resume_task, actor, id))


@endpoint("POST /api/tasks/<id>/retry")
def retry_task(tx: Tx, actor: Actor, id: str) -> TeamTaskView:
    """Start a task again, with all its retries."""
    return views.task_view(tx.perform(actions.retry_task, actor, id))


@endpoint("POST /api/tasks/<id>/skip")
def skip_task(tx: Tx, actor: Actor, id: str) -> TeamTaskView:
    """Pass over a task, so that those after it can start."""
    return views.task_view(tx.perform(actions.skip_task, actor, id))


@endpoint("POST /api/tasks/<id>/review")
def review_task(tx: Tx, actor: Actor, id: str, body: ReviewInput) -> TeamTaskView:
    """Approve a task's last attempt, send it back with a note, or reject it for good."""
    if body.verdict == "rework":
        return views.task_view(tx.perform(actions.rework_task, actor, id, body.note))
    approved = body.verdict == "approve"
    task = tx.perform(actions.review_task, actor, id, approved=approved, note=body.note)
    return views.task_view(task)


@endpoint("POST /api/tasks/<id>/comments")
def add_comment(tx: Tx, actor: Actor, id: str, body: CommentInput) -> CommentView:
    """Comment on a task. An owner who is at work on it reads this at its next step."""
    comment = tx.perform(actions.comment_on_task, actor, id, body.author, body.text)
    return views.comment_view(comment)


@endpoint("GET /api/tasks/<id>/comments")
def list_comments(tx: Tx, actor: Actor, id: str) -> list[CommentView]:
    """List a task's comments, oldest first."""
    comments = queries.comments_of(tx, queries.get_task(tx, actor, id))
    return [views.comment_view(comment) for comment in comments]


@endpoint("GET /api/tasks/<id>/attempts")
def list_attempts(tx: Tx, actor: Actor, id: str) -> list[AttemptView]:
    """List the attempts at a task, oldest first, each with its review."""
    attempts = queries.attempts_of(tx, queries.get_task(tx, actor, id))
    return [views.attempt_view(attempt) for attempt in attempts]


@endpoint("GET /api/tasks/<id>/trace")
def trace_task(tx: Tx, actor: Actor, id: str) -> TraceView:
    """Read all that is kept of a task."""
    task = queries.get_task(tx, actor, id)
    return TraceView(
        task=views.task_view(task),
        attempts=list(map(views.attempt_view, queries.attempts_of(tx, task))),
        comments=list(map(views.comment_view, queries.comments_of(tx, task))),
        events=list(map(views.event_view, queries.events_of(tx, task))),
        artifacts=list(map(views.artifact_view, queries.artifacts_of(tx, [task]))),
        journal=views.journal_view(task.journal) if task.journal else None,
    )
