"""Reviews, and the board as a JSON Canvas."""

from typing import Literal

from rota_api.rpc.records import Json
from rota_api.rpc.table import method
from rota_services.actors import Actor
from rota_services.db.schema.board import TaskStatus
from rota_services.db.tx import Tx
from rota_services.tasks.actions import review_task
from rota_services.tasks.canvas import export_canvas, import_canvas
from rota_services.tasks.standing import shown_status
from rota_services.teams.finding import find_team

ReviewerKind = Literal["user", "lead_agent", "auto"]


def _review(name: str, *, approved: bool) -> None:
    @method(name)
    def review(
        tx: Tx,
        actor: Actor,
        *,
        task_id: str,
        reviewer_kind: ReviewerKind = "user",
        reviewer_id: str = "",
        comment: str | None = None,
    ) -> Json:
        task = tx.perform(
            review_task,
            actor,
            task_id,
            approved=approved,
            reviewer_kind=reviewer_kind,
            reviewer_id=reviewer_id.strip() or None,
            note=comment,
        )
        return {"status": shown_status(task)}


_review("teams.workflow.approve_step", approved=True)
_review("teams.workflow.reject_step", approved=False)


@method("teams.workflow.export_canvas", reads=True)
def export(
    tx: Tx,
    actor: Actor,
    *,
    team_id: str,
    status: TaskStatus | None = None,
    owner: str | None = None,
) -> Json:
    team = find_team(tx, actor, team_id)
    canvas = export_canvas(tx, actor, team.id, status, owner)
    counts = {"node_count": len(canvas["nodes"]), "edge_count": len(canvas["edges"])}
    return {"team_id": team.id, "canvas": canvas, **counts}


@method("teams.workflow.import_canvas")
def import_(tx: Tx, actor: Actor, *, team_id: str, canvas: Json, dry_run: bool = False) -> Json:
    team = find_team(tx, actor, team_id)
    made = tx.perform(import_canvas, actor, team.id, canvas, dry_run=dry_run)
    if not dry_run:
        tasks = [{"id": task.id, "subject": task.subject} for _, task in made]
        return {"team_id": team.id, "created": len(tasks), "tasks": tasks}
    planned = [
        {
            "subject": task.subject,
            "description": task.brief,
            "blocked_by": draft.after,
            "metadata": task.metadata,
        }
        for draft, task in made
    ]
    return {"team_id": team.id, "planned": len(planned), "tasks": planned}
