"""Appending steps."""

from typing import Any

import msgspec

from rota_services.db.schema.journal import Job, Session, Step, StepKind, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import turns
from rota_services.models.calls import Stored, ToolCall, ToolResult
from rota_services.models.families import USUAL_IMAGE_TOKENS
from rota_services.views import usage_view

_FRAMING = 32  # What a provider adds around one message, at most.


def size(text: str) -> int:
    """A bound on the text's tokens: none is shorter than a byte."""
    return (len(text) if text.isascii() else len(text.encode())) + _FRAMING


def grow(session: Session, added: int, images: int = 0) -> None:
    added += images * USUAL_IMAGE_TOKENS
    session.uncounted_images += images
    session.total_images += images
    session.uncounted_bytes += added
    session.total_bytes += added


def job_of(session: Session, run: Run) -> Job:
    return session.jobs.get(run.id) or Job()


def update_job(session: Session, run: Run, **changes: Any) -> Job:
    job = msgspec.structs.replace(job_of(session, run), **changes)
    session.jobs = {**session.jobs, run.id: job}
    return job


def append(tx: Tx, turn: Turn, kind: StepKind, **fields: Any) -> Step:
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    step = Step(
        session_id=session.id,
        index=session.next_step,
        space_id=turn.space_id,
        team_id=run.team_id,
        turn_id=turn.id,
        kind=kind,
        created_at=tx.now,
        **fields,
    )
    session.next_step += 1
    if not step.failure:
        turn.crashes = 0
    shown = StepKind.MODEL if kind is StepKind.CLI else kind  # To a reader, a reply is a reply.
    if not step.reused:
        turns.announce(tx, turn, f"step.{shown}", step=step.index, **_describe(step))
    return tx.add(step)


def answer_call(
    tx: Tx,
    turn: Turn,
    call: ToolCall,
    text: str,
    *,
    is_error: bool = False,
    images: tuple[Stored, ...] = (),
    **fields: Any,
) -> None:
    """Record the result of one of the turn's open tool calls."""
    turn.open_calls = tuple(other for other in turn.open_calls if other.id != call.id)
    turn.started_calls = tuple(other for other in turn.started_calls if other != call.id)
    turn.approved_calls = tuple(other for other in turn.approved_calls if other != call.id)
    turn.warned_calls = tuple(other for other in turn.warned_calls if other != call.id)
    result = ToolResult(call.id, text, is_error, images)
    append(tx, turn, StepKind.TOOL, tool=call.name, result=result, **fields)
    grow(tx.get(Session, turn.session_id), size(call.id + text), len(images))


def _describe(step: Step) -> dict[str, object]:
    if step.result:
        return {"name": step.tool, "isError": step.result.is_error}
    data: dict[str, object] = {
        "model": step.model,
        "error": step.failure.message if step.failure else None,
        "usage": usage_view(step.usage, step.usd) if step.usage else None,
    }
    if step.kind in (StepKind.MODEL, StepKind.CLI):
        calls = step.reply.tool_calls if step.reply else ()
        data["text"] = step.reply.text if step.reply else ""
        data["toolCalls"] = [{"name": call.name, "arguments": call.arguments} for call in calls]
    return data
