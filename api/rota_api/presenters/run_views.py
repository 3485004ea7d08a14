"""A run, as REST shows it."""

from typing import Any, Literal

from rota_services.db.schema.work import Fork, Run, RunKind, RunStatus
from rota_services.views import (
    UsageView,
    View,
    dollars,
    milliseconds,
    run_error,
    run_output,
    run_usage,
)


class RunBudget(View):
    usd: float | None
    tokens: int | None


class OriginView(View):
    """The run that this one forks at step number `at`, or retries."""

    kind: Literal["fork", "retry"]
    run_id: str
    at: int | None
    model: str | None


class RunView(View):
    id: str
    team_id: str
    team_name: str
    thread_id: str
    kind: RunKind
    goal: str
    status: RunStatus
    waiting_for: str | None
    labels: dict[str, str]
    result: str | None
    output: Any
    error: str | None
    usage: UsageView
    budget: RunBudget
    models: tuple[str, ...]
    origin: OriginView | None
    created_at: int
    ended_at: int | None


def run_view(run: Run) -> RunView:
    return RunView(
        id=run.id,
        team_id=run.team_id,
        team_name=run.team_name,
        thread_id=run.thread_id,
        kind=run.kind,
        goal=run.goal,
        status=run.status,
        waiting_for=run.stalled,
        labels=run.labels,
        result=run.result,
        output=run_output(run),
        error=run_error(run),
        usage=run_usage(run),
        budget=RunBudget(usd=dollars(run.limit_usd), tokens=run.limit_tokens),
        models=run.models,
        origin=_origin_view(run.fork) if run.fork else None,
        created_at=milliseconds(run.created_at),
        ended_at=milliseconds(run.ended_at),
    )


def _origin_view(fork: Fork) -> OriginView:
    kind: Literal["fork", "retry"] = "fork" if fork.session_id else "retry"
    return OriginView(kind=kind, run_id=fork.run_id, at=fork.at, model=fork.model)
