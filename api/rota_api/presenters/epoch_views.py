"""A run or a conversation as an epoch of the Teams API, and its board."""

from typing import Literal

from rota_api.presenters.board_views import (
    ActivityView,
    BoardTaskView,
    FindingView,
    activity_view,
    board_task_view,
    finding_view,
)
from rota_services.db.schema.work import ThreadKind
from rota_services.guests.veiled import BoardContents
from rota_services.history.epochs import EndReason, Epoch, EpochOutcome
from rota_services.teams.roster import Roster
from rota_services.views import View, milliseconds


class EpochView(View):
    id: str
    team_id: str
    run_id: str | None
    lifecycle: Literal["run", "conversation"]
    chat_key: str | None
    title: str | None
    label: str
    trigger_type: str
    started_at: int
    last_activity_at: int
    ended_at: int | None
    end_reason: EndReason | None
    outcome: EpochOutcome | None
    summary: str | None
    task_count: int
    done_count: int
    artifact_count: int


class Board(View, kw_only=True):
    tasks: list[BoardTaskView] = []
    findings: list[FindingView] = []
    activities: list[ActivityView] = []


def board_view(team: Roster, contents: BoardContents) -> Board:
    return Board(
        tasks=list(map(board_task_view, contents.tasks)),
        findings=[finding_view(each, team.id) for each in contents.findings],
        activities=list(map(activity_view, contents.activities)),
    )


def epoch_view(epoch: Epoch) -> EpochView:
    thread, facts = epoch.thread, epoch.facts
    direct = thread.kind is ThreadKind.DIRECT
    chat_key = f"direct:{thread.member_id}" if direct else f"native:{thread.id}"
    return EpochView(
        id=thread.id,
        team_id=thread.team_id,
        run_id=facts.run_id,
        lifecycle="run" if epoch.is_run else "conversation",
        chat_key=None if epoch.is_run else chat_key,
        title=epoch.title,
        label=epoch.label,
        trigger_type=facts.cause or "manual",
        started_at=milliseconds(thread.created_at),
        last_activity_at=milliseconds(thread.last_active_at),
        ended_at=milliseconds(epoch.ended_at),
        end_reason=epoch.end_reason,
        outcome=epoch.outcome,
        summary=epoch.summary,
        task_count=facts.tasks,
        done_count=facts.done,
        artifact_count=facts.artifacts,
    )
