"""Tasks, findings, activity and escalations, as the Teams API and its events show them."""

from typing import Literal

from rota_services.db.schema.board import TaskStatus
from rota_services.db.schema.work import Message
from rota_services.history.activity import Activity, Kind
from rota_services.history.boards import BoardTask
from rota_services.history.work import Escalation
from rota_services.tasks.queries import derived_id
from rota_services.tasks.standing import shown_status
from rota_services.views import View, milliseconds

BoardStatus = Literal["pending", "in_progress", "done", "rejected", "blocked"]

_STATUS: dict[TaskStatus, BoardStatus] = {
    TaskStatus.PENDING: "pending",
    TaskStatus.BLOCKED: "blocked",
    TaskStatus.UNSATISFIABLE: "blocked",
    TaskStatus.PAUSED: "blocked",
    TaskStatus.IN_PROGRESS: "in_progress",
    TaskStatus.WAITING_REVIEW: "in_progress",
    TaskStatus.COMPLETED: "done",
    TaskStatus.SKIPPED: "done",
    TaskStatus.FAILED: "rejected",
    TaskStatus.CANCELLED: "rejected",
}


class BoardTaskView(View):
    id: str
    team_id: str
    epoch_id: str
    title: str
    assignee_app_id: str | None
    status: BoardStatus
    result_ref: str | None
    note: str | None
    parent_id: str | None
    created_by_app_id: str
    created_at: int
    updated_at: int


class FindingView(View, kw_only=True):
    id: str
    team_id: str
    epoch_id: str
    author_app_id: str
    body: str
    ref: None = None
    created_at: int


class ActivityView(View):
    id: str
    team_id: str
    epoch_id: str
    kind: Kind
    actor_app_id: str
    target_app_id: str | None
    subject: str
    body: str | None
    ref_id: str | None
    correlation_id: str | None
    status: str | None
    created_at: int


class EntryContent(View):
    summary: str
    question: str
    choices: tuple[str, ...]


class EntryView(View, kw_only=True):
    id: str
    app_id: str
    run_id: str
    type: Literal["escalation"] = "escalation"
    ts: int
    content: EntryContent


class EscalationView(View):
    app_id: str
    member_name: str
    entry_id: str
    question: str
    kind: str
    epoch_id: str
    task_id: str | None
    entry: EntryView


def board_task_view(listed: BoardTask) -> BoardTaskView:
    task = listed.task
    return BoardTaskView(
        id=task.id,
        team_id=task.team_id,
        epoch_id=task.thread_id,
        title=task.subject,
        assignee_app_id=task.owner_id,
        status="blocked" if listed.is_held_up else _STATUS[shown_status(task)],
        result_ref=listed.result_ref,
        note=listed.note,
        parent_id=task.parent_id,
        created_by_app_id=task.created_by,
        created_at=milliseconds(task.created_at),
        updated_at=milliseconds(task.ended_at or task.started_at or task.created_at),
    )


def finding_view(finding: Message, team_id: str) -> FindingView:
    return FindingView(
        id=finding.id,
        team_id=team_id,
        epoch_id=finding.thread_id,
        author_app_id=finding.author,
        body=finding.text,
        created_at=milliseconds(finding.created_at),
    )


def activity_view(activity: Activity) -> ActivityView:
    event, status = activity.event, activity.status
    return ActivityView(
        id=derived_id(event.thread_id, f"event {event.seq}"),
        team_id=event.team_id,
        epoch_id=event.thread_id,
        kind=activity.kind,
        actor_app_id=activity.actor,
        target_app_id=activity.target,
        subject=activity.subject,
        body=None if activity.text == activity.subject else activity.text,
        ref_id=activity.about,
        correlation_id=event.run_id,
        status=_STATUS[status] if isinstance(status, TaskStatus) else status,
        created_at=milliseconds(event.created_at),
    )


def escalation_view(escalation: Escalation) -> EscalationView:
    decision = escalation.decision
    summary = decision.detail or decision.question
    return EscalationView(
        app_id=escalation.agent_id,
        member_name=decision.member,
        entry_id=decision.id,
        question=decision.question,
        kind=decision.kind,
        epoch_id=decision.thread_id,
        task_id=escalation.task_id,
        entry=EntryView(
            id=decision.id,
            app_id=escalation.agent_id,
            run_id=decision.run_id,
            ts=milliseconds(decision.created_at),
            content=EntryContent(
                summary=summary, question=decision.question, choices=decision.choices
            ),
        ),
    )
