"""The `data` of each kind of notice. Texts are cut, since receivers expect small bodies."""

from typing import Any

import msgspec

from rota_services.db.schema.board import Task
from rota_services.db.schema.organisation import Budget, Meter
from rota_services.db.schema.triggers import Trigger
from rota_services.db.schema.work import Decision, Run
from rota_services.db.tx import Tx
from rota_services.files.queries import standing_artifacts
from rota_services.runs.failed_tasks import failed_tasks
from rota_services.settings import settings
from rota_services.text import shortened
from rota_services.views import run_usage

_LONGEST_RESULT, _LONGEST_TEXT, _LONGEST_TITLE = 12_000, 2000, 200
_MOST_ARTIFACTS = 10


def of_run(tx: Tx, run: Run) -> dict[str, Any]:
    artifacts, failed = standing_artifacts(tx, run.id), failed_tasks(tx, run.id)
    return {
        "runId": run.id,
        "status": run.status,
        "goal": _cut(run.goal),
        "result": _cut(run.result, _LONGEST_RESULT),
        "resultIsCut": len(run.result or "") > _LONGEST_RESULT,
        "error": _cut(run.error),
        "failedTaskCount": len(failed),
        "firstFailedTask": _of_failure(failed[0]) if failed else None,
        "labels": run.labels,
        "usage": msgspec.to_builtins(run_usage(run)),
        "artifacts": [
            {
                "id": artifact.id,
                "title": _cut(artifact.title, _LONGEST_TITLE),
                "url": _link(f"/runs/{run.id}?artifact={artifact.id}"),
            }
            for artifact in artifacts[-_MOST_ARTIFACTS:]
        ],
        "artifactCount": len(artifacts),
        "url": _link(f"/runs/{run.id}"),
    }


def of_decision(decision: Decision) -> dict[str, Any]:
    return {
        "decisionId": decision.id,
        "runId": decision.run_id,
        "kind": decision.kind,
        "member": decision.member,
        "question": _cut(decision.question),
        "detail": _cut(decision.detail),
        "choices": [_cut(choice, _LONGEST_TITLE) for choice in decision.choices],
        "url": _link(f"/inbox/{decision.id}"),
    }


def of_budget(run: Run, meter: Meter, unit: str) -> dict[str, Any]:
    budget = meter if isinstance(meter, Budget) else None
    period = budget and budget.period
    number = float if unit == "usd" else int
    return {
        "runId": run.id,
        "scope": budget.scope if budget else "run",
        "ownerId": budget.owner_id if budget else run.id,
        "period": period,
        "unit": unit,
        "spent": number(getattr(meter, f"spent_{unit}")),
        "limit": number(getattr(meter, f"limit_{unit}")),
        "url": _link("/spend" if period else f"/runs/{run.id}"),
    }


def of_trigger(trigger: Trigger, why: str) -> dict[str, Any]:
    return {
        "triggerId": trigger.id,
        "name": trigger.name,
        "sourceType": trigger.kind,
        "error": _cut(why),
        "url": _link(f"/teams/{trigger.team_id}/triggers?trigger={trigger.id}"),
    }


def _of_failure(task: Task) -> dict[str, Any]:
    return {"id": task.id, "subject": _cut(task.subject, _LONGEST_TITLE), "error": _cut(task.error)}


def _link(path: str) -> str | None:
    base = settings().public_url
    return base and base.rstrip("/") + path


def _cut(text: str | None, longest: int = _LONGEST_TEXT) -> str | None:
    return text and shortened(text, longest)
