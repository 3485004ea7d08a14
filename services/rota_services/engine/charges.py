"""Closing a paid call: journal it, charge it, and give back what was held for it."""

from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec

from rota_services.budgets import spend
from rota_services.budgets.usage import amend_sums
from rota_services.db.schema.journal import Reservation, Session, Step, StepKind, Turn
from rota_services.db.tx import Tx
from rota_services.engine import journal, providers
from rota_services.engine.moves import ToolOutput
from rota_services.models.calls import Failure, Fault, Outcome, ToolCall, Usage

BYTES_PER_TOKEN = 4
_TOKENS_PER_SECOND = 60  # A usual pace, for a call whose output nobody saw.


def interrupted(why: str, *, sent: bool, streamed_bytes: int) -> Outcome:
    return Outcome(Failure(Fault.TRANSIENT, why), accepted=sent, streamed_bytes=streamed_bytes)


def unseen(why: str, call: Reservation, until: datetime) -> Outcome:
    streamed_bytes = max(1, _tokens_until(call, until)) * BYTES_PER_TOKEN
    return interrupted(why, sent=True, streamed_bytes=streamed_bytes)


def _tokens_until(call: Reservation, until: datetime) -> int:
    return int(max(0.0, (until - call.started_at).total_seconds()) * _TOKENS_PER_SECOND)


def charge(tx: Tx, turn: Turn, outcome: Outcome, **fields: Any) -> Step:
    """Journal the open call with its cost. What is held for it stays held."""
    call = turn.call
    assert call
    usage, usd, estimated = _cost(tx, turn, call, outcome)
    if usage:
        spend.book(tx, turn, call.model, usage, usd)
    fields["failure" if isinstance(outcome.result, Failure) else "reply"] = outcome.result
    turn.call = msgspec.structs.replace(call, charged_as=tx.get(Session, turn.session_id).next_step)
    return journal.append(
        tx,
        turn,
        call.kind,
        agent_revision=call.agent_revision,
        model=call.model,
        usage=usage,
        usd=usd,
        estimated=estimated,
        **fields,
    )


def correct(tx: Tx, turn: Turn, outcome: Outcome) -> None:
    """Replace the estimate made when the turn was stopped with what its worker saw."""
    call = turn.call
    assert call
    (step,) = tx.find(Step, session_id=turn.session_id, index=call.charged_as)
    _rebook(tx, turn, call, step, -1)
    step.usage, step.usd, step.estimated = _cost(tx, turn, call, outcome)
    _rebook(tx, turn, call, step, 1)


def _rebook(tx: Tx, turn: Turn, call: Reservation, step: Step, sign: int) -> None:
    if step.usage:
        spend.book(tx, turn, call.model, step.usage, step.usd, sign, step.created_at)
        amend_sums(tx, step, sign)


def release(tx: Tx, turn: Turn) -> None:
    if call := turn.call:
        spend.release(tx, turn, call)
        if call.slot:
            providers.free_slot(tx, call.slot)
        turn.call = None


def settle_fee(tx: Tx, turn: Turn, call: ToolCall, output: ToolOutput) -> None:
    if (fee := turn.fees.get(call.id)) is None:
        return
    turn.fees = {other: held for other, held in turn.fees.items() if other != call.id}
    spend.release(tx, turn, fee)
    if fee.slot:
        providers.free_slot(tx, fee.slot)
    usd, usage = output.usd, output.usage
    if usd is None:
        usd, usage = fee.usd, Usage(fee.input_tokens, fee.max_tokens)
    spend.add(tx, turn, usage, usd)
    journal.append(
        tx,
        turn,
        StepKind.FEE,
        tool=call.name,
        model=fee.model,
        usage=usage,
        usd=usd,
        estimated=output.usd is None,
    )


def _cost(
    tx: Tx, turn: Turn, call: Reservation, outcome: Outcome
) -> tuple[Usage | None, Decimal | None, bool]:
    """Tokens and dollars, and whether they are an estimate."""
    reported = outcome.usage or call.reported
    if not reported and not outcome.accepted and call.reported_usd is None:
        return None, None, False
    output = min(call.max_tokens, -(-outcome.streamed_bytes // BYTES_PER_TOKEN))
    if not outcome.streamed_bytes:  # Silence may be hidden reasoning.
        output = min(call.max_tokens, _tokens_until(call, tx.now))
    usage = reported or Usage(input_tokens=call.likely_input_tokens, output_tokens=output)
    if call.kind is not StepKind.CLI:
        return usage, spend.cost(call, usage), not reported
    usd = call.reported_usd if outcome.usd is None else outcome.usd
    if usd is None and any(map(spend.needs_prices, spend.meters_above(tx, turn))):
        return usage, call.usd, True  # A USD budget must hold, so the whole allowance counts.
    return usage, usd, not outcome.usage
