"""Tool calls with effects outside Rota: approval, fee, and the record that they started."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from rota_services.budgets import spend, walls
from rota_services.db.schema.journal import Fee, Turn
from rota_services.db.schema.work import Answer, DecisionKind, Run
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.engine import charges, journal, prompts, providers, turns
from rota_services.engine.moves import Claim, OutsideTool, RunTools, ToolOutput
from rota_services.errors import Invalid
from rota_services.files import thread_files
from rota_services.models.calls import ToolCall
from rota_services.models.catalog import ModelInfo
from rota_services.teams.roster import roster
from rota_services.text import storable
from rota_services.tools.base import parse_arguments

ALLOW, DENY = "allow", "deny"
_MOST_AT_ONCE = 16


class CheckedTool(OutsideTool, frozen=True, kw_only=True):
    """One whose arguments Rota can judge, so that nobody is asked to allow a malformed call."""

    check: Callable[[dict[str, Any]], object]  # Raises `Invalid`.


def is_outside(claim: Claim, call: ToolCall) -> bool:
    return _tool(claim, call) is not None


def start(tx: Tx, turn: Turn, claim: Claim) -> RunTools | None:
    """Start the first open call, and those after it that can go with it.

    None: the first has been refused instead, or the turn has parked.
    """
    if not turn.started_calls and not claim.leaving:
        for call in turn.open_calls[:_MOST_AT_ONCE]:
            tool = _tool(claim, call)
            if tool is None or not _clear(tx, turn, call, tool, first=not turn.started_calls):
                break
            turn.started_calls += (call.id,)
    elif not turn.started_calls:
        turns.requeue(tx, turn)
    return RunTools(started) if (started := turn.under_way) else None


def record(tx: Tx, turn: Turn, call: ToolCall, output: ToolOutput) -> None:
    output = _unless_overtaken(tx, turn, output)
    run = tx.get(Run, turn.run_id)
    written = [thread_files.write(tx, run, turn.id, *each) for each in output.written.items()]
    called = _model_of(tx, turn, turn.fees.get(call.id)) if output.retry_after else None
    charges.settle_fee(tx, turn, call, output)
    if called and output.retry_after:
        providers.pause(tx, providers.account_of(called), output.retry_after)
    journal.answer_call(
        tx,
        turn,
        call,
        storable(output.text),
        is_error=output.is_error,
        images=output.images,
        files_read=output.read or None,
        files_written=tuple(file.version for file in written) or None,
    )


def close_started(tx: Tx, turn: Turn) -> None:
    """What was under way outside Rota is never run again behind the model's back."""
    for call in turn.under_way:
        record(tx, turn, call, ToolOutput(prompts.OUTCOME_UNKNOWN, is_error=True))


def _unless_overtaken(tx: Tx, turn: Turn, output: ToolOutput) -> ToolOutput:
    """A change that was made to an older version would undo someone else's."""
    bases = {path: output.read[path] for path in output.written if path in output.read}
    if not (changed := thread_files.changed_since(tx, turn.thread_id, bases)):
        return output
    text = (
        f"{output.text}\nNone of that was saved: someone else changed {', '.join(changed[:10])} "
        "at the same moment. Look at it, and make your change again."
    )
    rest = {path: content for path, content in output.written.items() if path not in bases}
    return msgspec.structs.replace(output, text=text, is_error=True, written=rest)


def ask_for_approval(tx: Tx, turn: Turn, call: ToolCall, warning: str = "") -> None:
    turn.warned_calls += (call.id,) if warning else ()
    decision = asking.ask(
        tx,
        tx.get(Run, turn.run_id),
        DecisionKind.APPROVAL,
        about=turn.id,
        member=turn.member,
        question=f"May {turn.member} call {call.name}? {warning}".rstrip(),
        detail=call.arguments,
        choices=(ALLOW, DENY),
    )
    turns.wait_for_person(tx, turn, decision, f"A person must allow its call to {call.name}.")


def decide(tx: Tx, turn: Turn, answer: Answer) -> None:
    call = turn.open_calls[0]
    if answer.choice == ALLOW:
        turn.approved_calls += (call.id,)
    else:
        journal.answer_call(tx, turn, call, prompts.denied(answer.text), is_error=True)


def _tool(claim: Claim, call: ToolCall) -> OutsideTool | None:
    tools = claim.equipment.tools if claim.equipment else ()
    return next((tool for tool in tools if tool.offer.name == call.name), None)


def _clear(tx: Tx, turn: Turn, call: ToolCall, tool: OutsideTool, *, first: bool) -> bool:
    """Whether the call may start now. What stands in its way is dealt with once it is first."""
    try:
        arguments = parse_arguments(call.arguments)
        if isinstance(tool, CheckedTool):
            tool.check(arguments)
    except Invalid as refusal:
        if first:
            journal.answer_call(tx, turn, call, str(refusal), is_error=True)
        return False
    # It may have been allowed on another worker, which had no cause to warn.
    unwarned = tool.warning and call.id not in turn.warned_calls
    if tool.needs_approval and (unwarned or call.id not in turn.approved_calls):
        if first:
            ask_for_approval(tx, turn, call, tool.warning)
        return False
    return not tool.fee or _reserve(tx, turn, call, tool.fee, wait=first)


def _reserve(tx: Tx, turn: Turn, call: ToolCall, fee: Fee, *, wait: bool) -> bool:
    meters, tokens = spend.meters_above(tx, turn), fee.input_tokens + fee.max_tokens
    if shortfall := spend.shortfall(meters, fee.usd, tokens):
        if wait:
            walls.wait_at_wall(tx, turn, shortfall)
        return False
    if meter := spend.crowded(meters, fee.usd, tokens):
        if wait:
            walls.wait_for_others(tx, turn, meter)
        return False
    info = _model_of(tx, turn, fee)
    if info and not providers.admit(tx, turn, info, wait=wait):
        return False
    held_by = tuple(meter.id for meter in meters[1:])
    fee = msgspec.structs.replace(fee, budget_ids=held_by, slot=info and providers.slot_of(info))
    spend.hold(meters, fee)
    turn.fees = {**turn.fees, call.id: fee}
    return True


def _model_of(tx: Tx, turn: Turn, fee: Fee | None) -> ModelInfo | None:
    """None also if its provider has been taken away, which the tool itself will say."""
    with suppress(Invalid):
        if fee and fee.model:
            return roster(tx, tx.get(Run, turn.run_id).team_id).rules.info(fee.model)
    return None
