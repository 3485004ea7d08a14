"""Tasks, and what is kept of the work on them, as REST spells them."""

from typing import Any

import msgspec

from rota_services import outputs
from rota_services.db.schema.board import (
    Artifact,
    Attempt,
    AttemptStatus,
    ExitJournal,
    Priority,
    Reviewer,
    Task,
    TaskStatus,
)
from rota_services.db.schema.journal import Event
from rota_services.db.schema.work import Message
from rota_services.tasks.queries import attempt_id
from rota_services.tasks.standing import shown_status
from rota_services.views import View, milliseconds


class TeamTaskView(View):
    id: str
    team_id: str
    thread_id: str
    run_id: str | None
    key: str | None
    subject: str
    brief: str
    owner: str | None
    owner_id: str | None
    status: TaskStatus
    priority: Priority
    parent_id: str | None
    after: tuple[str, ...]
    review: Reviewer | None
    metadata: dict[str, Any]
    attempts: int
    result: str | None
    output: Any
    error: str | None
    created_at: int
    started_at: int | None
    ended_at: int | None


class VerdictView(View):
    approved: bool
    reviewer_kind: str
    reviewer_id: str | None
    note: str | None


class AttemptView(View):
    id: str
    number: int
    agent_id: str
    status: AttemptStatus
    result: str | None
    error: str | None
    review: VerdictView | None
    started_at: int
    ended_at: int | None


class CommentView(View):
    id: str
    author: str
    text: str
    created_at: int


class TaskEventView(View):
    type: str
    at: int
    data: dict[str, Any]


class HandedInView(View):
    id: str
    agent_id: str
    attempt: int
    kind: str
    name: str
    text: str
    created_at: int


class JournalView(View):
    agent_id: str
    summary: str
    decisions: tuple[str, ...]
    artifacts: tuple[str, ...]
    next_steps: tuple[str, ...]
    confidence: int | None
    created_at: int


class TraceView(View):
    task: TeamTaskView
    attempts: list[AttemptView]
    comments: list[CommentView]
    events: list[TaskEventView]
    artifacts: list[HandedInView]
    journal: JournalView | None


def task_view(task: Task) -> TeamTaskView:
    return TeamTaskView(
        id=task.id,
        team_id=task.team_id,
        thread_id=task.thread_id,
        run_id=task.run_id,
        key=task.key,
        subject=task.subject,
        brief=task.brief,
        owner=task.owner_name,
        owner_id=task.owner_id,
        status=shown_status(task),
        priority=task.priority,
        parent_id=task.parent_id,
        after=task.after,
        review=task.terms.review,
        metadata=task.metadata,
        attempts=task.attempts,
        result=task.result,
        output=outputs.parsed(task.result, task.terms.output_schema),
        error=task.error,
        created_at=milliseconds(task.created_at),
        started_at=milliseconds(task.started_at),
        ended_at=milliseconds(task.ended_at),
    )


def attempt_view(attempt: Attempt) -> AttemptView:
    review = None
    if verdict := attempt.verdict:
        review = VerdictView(
            approved=verdict.approved,
            reviewer_kind=verdict.reviewer_kind,
            reviewer_id=verdict.reviewer_id,
            note=verdict.note,
        )
    return AttemptView(
        id=attempt_id(attempt),
        number=attempt.number,
        agent_id=attempt.agent_id,
        status=attempt.status,
        result=attempt.result,
        error=attempt.error,
        review=review,
        started_at=milliseconds(attempt.started_at),
        ended_at=milliseconds(attempt.ended_at),
    )


def comment_view(comment: Message) -> CommentView:
    return CommentView(
        id=comment.id,
        author=comment.author_name,
        text=comment.text,
        created_at=milliseconds(comment.created_at),
    )


def event_view(event: Event) -> TaskEventView:
    data = msgspec.json.decode(event.data)
    return TaskEventView(type=event.type, at=milliseconds(event.created_at), data=data)


def artifact_view(artifact: Artifact) -> HandedInView:
    return HandedInView(
        id=artifact.id,
        agent_id=artifact.agent_id,
        attempt=artifact.attempt,
        kind=artifact.kind,
        name=artifact.title,
        text=artifact.text,
        created_at=milliseconds(artifact.created_at),
    )


def journal_view(journal: ExitJournal) -> JournalView:
    return JournalView(
        agent_id=journal.agent_id,
        summary=journal.summary,
        decisions=journal.decisions,
        artifacts=journal.artifacts,
        next_steps=journal.next_steps,
        confidence=journal.confidence,
        created_at=milliseconds(journal.written_at),
    )
