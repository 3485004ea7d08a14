"""Rows as clients see them, in replies and in events."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, overload

from msgspec import Struct

from rota_services import outputs
from rota_services.db.schema.work import (
    Answer,
    Decision,
    DecisionKind,
    DecisionStatus,
    Run,
    RunStatus,
)
from rota_services.models.calls import Usage


class View(Struct, rename="camel", kw_only=True):
    pass


@overload
def milliseconds(instant: datetime) -> int: ...
@overload
def milliseconds(instant: datetime | None) -> int | None: ...
def milliseconds(instant: datetime | None) -> int | None:
    return None if instant is None else int(instant.timestamp() * 1000)


def iso_time(instant: datetime) -> str:
    return instant.astimezone(UTC).isoformat("T", "milliseconds")[:23] + "Z"


def dollars(amount: Decimal | None) -> float | None:
    return None if amount is None else float(amount)


class UsageView(View):
    calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int
    unpriced_tokens: int
    usd: float | None


def usage_view(usage: Usage, usd: Decimal | None, calls: int = 1, unpriced: int = 0) -> UsageView:
    return UsageView(
        calls=calls,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        unpriced_tokens=usage.tokens if usd is None else unpriced,
        usd=dollars(usd),
    )


def run_usage(run: Run) -> UsageView:
    usd = run.spent_usd if run.priced_calls or run.spent_usd or not run.calls else None
    return usage_view(run.usage, usd, run.calls, run.unpriced_tokens)


def run_output(run: Run) -> Any:
    """Only a run that has completed has one."""
    completed = run.status is RunStatus.COMPLETED
    return outputs.parsed(run.result, run.output_schema) if completed else None


def run_error(run: Run) -> str | None:
    """Until it has ended, what has doomed it may still be mended."""
    return run.error if run.ended_at else None


class AnswerView(View):
    choice: str | None
    text: str | None
    usd: float | None
    tokens: int | None
    by: str | None


class DecisionView(View):
    id: str
    run_id: str
    team_id: str
    team_name: str
    kind: DecisionKind
    member: str
    question: str
    detail: str | None
    choices: tuple[str, ...]
    unit: str | None  # Of a budget that has run out: `usd` or `tokens`.
    status: DecisionStatus
    answer: AnswerView | None
    created_at: int


def decision_view(decision: Decision) -> DecisionView:
    return DecisionView(
        id=decision.id,
        run_id=decision.run_id,
        team_id=decision.team_id,
        team_name=decision.team_name,
        kind=decision.kind,
        member=decision.member,
        question=decision.question,
        detail=decision.detail,
        choices=decision.choices,
        unit=decision.facts.get("unit"),
        status=decision.status,
        answer=_answer_view(decision.answer, decision.answered_by) if decision.answer else None,
        created_at=milliseconds(decision.created_at),
    )


def _answer_view(answer: Answer, by: str | None) -> AnswerView:
    return AnswerView(
        choice=answer.choice, text=answer.text, usd=dollars(answer.usd), tokens=answer.tokens, by=by
    )
