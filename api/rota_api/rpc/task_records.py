"""Tasks, and what is kept of the work on them, as this surface spells them."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

import msgspec
from msgspec import Struct

from rota_api.rpc.records import Json, present, seconds
from rota_services.db.schema.board import Artifact, Attempt, Priority, Task, TaskStatus
from rota_services.db.schema.journal import Event
from rota_services.db.schema.work import Message
from rota_services.tasks.queries import attempt_id, derived_id
from rota_services.tasks.standing import shown_status

_DISPATCHED = {"managed_by": "dispatcher"}
_ARTIFACT_TYPES = ("report", "code", "plan")


class CoordTask(Struct, gc=False):
    """A struct, where the rest are dicts: a board may list tens of thousands."""

    id: str
    team_id: str
    subject: str
    description: str
    status: TaskStatus
    owner: str | None
    priority: Priority
    result: str | None
    metadata: dict[str, Any]
    dependencies: tuple[str, ...]
    created_at: int
    started_at: int | None
    completed_at: int | None
    locked_by: str | None
    locked_at: int | None


def task_record(task: Task) -> CoordTask:
    # These two keys steer nothing here. They say what is so, whichever surface made the task.
    metadata = _DISPATCHED | task.metadata if task.owner_id else task.metadata
    if task.key:
        metadata = {"template_task_key": task.key, "team_id": task.team_id} | metadata
    if task.status is TaskStatus.PAUSED:
        metadata = metadata | {"paused_from": TaskStatus.PENDING}
    started_at = seconds(task.started_at)
    return CoordTask(
        id=task.id,
        team_id=task.team_id,
        subject=task.subject,
        description=task.brief,
        status=shown_status(task),
        owner=task.owner_id,
        priority=task.priority,
        result=outcome(task),
        metadata=metadata,
        dependencies=task.after,
        created_at=seconds(task.created_at),
        started_at=started_at,
        completed_at=seconds(task.ended_at) if task.status is TaskStatus.COMPLETED else None,
        locked_by=task.owner_id if task.attempt_open else None,
        locked_at=started_at if task.attempt_open else None,
    )


def outcome(task: Task) -> str | None:
    return task.result or task.error or task.result


def run_record(attempt: Attempt) -> Json:
    record = {
        "id": attempt_id(attempt),
        "task_id": attempt.task_id,
        "agent_id": attempt.agent_id,
        "started_at": seconds(attempt.started_at),
        "ended_at": seconds(attempt.ended_at),
        "status": attempt.status,
        "summary": attempt.result,
        "error": attempt.error,
    }
    if (verdict := attempt.verdict) is None:
        return record
    return record | present(
        review_verdict="approved" if verdict.approved else "rejected",
        reviewer_kind=verdict.reviewer_kind,
        reviewer_id=verdict.reviewer_id,
    )


def comment_record(comment: Message) -> Json:
    return {
        "id": comment.id,
        "task_id": comment.task_id,
        "author": comment.author,
        "body": comment.text,
        "created_at": seconds(comment.created_at),
    }


def journal_record(task: Task) -> Json | None:
    if (journal := task.journal) is None:
        return None
    return {
        "task_id": task.id,
        "agent_id": journal.agent_id,
        "summary": journal.summary,
        "decisions": journal.decisions,
        "artifacts_ref": journal.artifacts,
        "next_steps": journal.next_steps,
        "confidence": journal.confidence,
        "created_at": seconds(journal.written_at),
    }


def artifact_record(artifact: Artifact) -> Json:
    kind = artifact.kind
    return {
        "id": artifact.id,
        "task_id": artifact.task_id,
        "agent_id": artifact.agent_id,
        "artifact_type": kind if kind in _ARTIFACT_TYPES else {"custom": kind},
        "title": artifact.title,
        "content": artifact.text,
        "metadata": None,
        "created_at": artifact.created_at.astimezone(UTC),
        "status": "pending" if artifact.submitted else "completed",
        "blocked_by": [],
        "assignee": None,
        "priority": 0,
        "started_at": None,
        "completed_at": None,
    }


def event_records(events: list[Event]) -> list[Json]:
    return [
        {
            "id": derived_id(event.thread_id, f"{kind} {event.seq}"),
            "team_id": event.team_id,
            "event_type": kind,
            "agent_id": "system",
            "payload": {"task_id": event.task_id, **payload},
            "timestamp": event.created_at.astimezone(UTC),
        }
        for event in events
        if event.type in ("task.created", "task.updated")
        for kind, payload in _logged(event)
    ]


def _logged(event: Event) -> Iterator[tuple[str, Json]]:
    data = msgspec.json.decode(event.data)
    reached = data["status"] if data.get("moved") else None
    if reached == TaskStatus.COMPLETED:
        yield "task_completed", {"result_summary": data["summary"]}
    elif reached == TaskStatus.FAILED:
        yield "task_failed", {"error": data["error"] or ""}
    else:
        yield "task_updated", {"status": data["status"], "progress": None}
    if event.type == "task.created" and data["ownerId"]:
        yield "task_assigned", {"assignee_id": data["ownerId"]}
