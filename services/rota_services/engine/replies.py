"""What a model's reply means for its turn."""

import msgspec

from rota_services.chat import talk
from rota_services.db.schema.journal import Reservation, Session, Step, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import (
    breakers,
    charges,
    compaction,
    confirming,
    ending,
    inbox,
    journal,
    prompts,
)
from rota_services.models.calls import Finish, Outcome, Reply
from rota_services.teams.roster import roster

_MOST_CUTS = 3


def accept(tx: Tx, turn: Turn, outcome: Outcome, reply: Reply) -> None:
    turn.trouble = None
    if turn.compaction:
        goes_on = compaction.record(tx, turn, outcome, reply)
        charges.release(tx, turn)
        if not goes_on:
            error = f"{turn.member}'s transcript is too long, and its model gave no summary of it."
            ending.fail(tx, turn, error, final=True)
        return
    assert turn.call
    call, turn.overflows = turn.call, 0
    step = charges.charge(tx, turn, outcome)
    charges.release(tx, turn)
    act_on(tx, turn, step, reply, call)


def act_on(tx: Tx, turn: Turn, step: Step, reply: Reply, call: Reservation | None = None) -> None:
    """It is in the journal. With no `call`, it was reused."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    _count(session, step, reply)
    turn.open_calls = reply.tool_calls
    if not reply.tool_calls:
        session.recent_calls = ()
    # Silence does not finish an answer that stopped in the middle.
    trails_off = bool(turn.fragments) and not (reply.text.strip() or reply.tool_calls)
    cut_off = reply.finish is Finish.CUT_OFF or trails_off
    if reply.text and (turn.fragments or (cut_off and not reply.tool_calls)):
        turn.fragments += (reply.text,)
    if not cut_off:
        turn.cuts = 0

    if reply.finish is Finish.REFUSED:
        said = f": {reply.text.strip()[:300]}" if reply.text.strip() else "."
        ending.fail(tx, turn, f"The model or its content filter refused{said}", final=True)
    elif cut_off:
        _ask_for_the_rest(tx, turn, call)
    elif reply.tool_calls:
        if times := breakers.repeats(session, reply.tool_calls, roster(tx, run.team_id)):
            error = f"{turn.member} was stopped: it repeated the same calls {times} times."
            ending.fail(tx, turn, error, final=True)
    elif inbox.is_woken(tx, session, run) and not talk.is_chat(session, run):
        turn.fragments = ()  # Something arrived during the call, so it answers afresh.
    elif answer := ("".join(turn.fragments) or reply.text).strip():
        turn.report, turn.yields, turn.fragments = answer, True, ()
    elif not confirming.owes_answer(session, run):
        ending.complete(tx, turn, "")
    else:
        ending.fail(tx, turn, f"{turn.member}'s model gave an empty answer.")


def _count(session: Session, step: Step, reply: Reply) -> None:
    extras = (reply.tool_calls, reply.echo) if reply.tool_calls or reply.echo else None
    size = journal.size(reply.text) + (len(msgspec.json.encode(extras)) if extras else 0)
    journal.grow(session, size)
    if step.usage and not step.estimated:
        # The reply counts as new bytes: sent back, it can take more tokens than it did to write.
        session.counted_tokens, session.uncounted_bytes = step.usage.input_tokens, size
        session.uncounted_images = 0


def _ask_for_the_rest(tx: Tx, turn: Turn, call: Reservation | None) -> None:
    """A reply that was cut off is never taken as an answer, nor are its tool calls run."""
    unrun = turn.open_calls
    for each in unrun:
        journal.answer_call(tx, turn, each, prompts.CALL_CUT_OFF, is_error=True)
    if (
        call and call.squeezed
    ):  # The budget's doing. The next call gets more room, or waits at the wall.
        turn.least_output = 4 * call.max_tokens
    else:
        turn.cuts += 1
    if turn.cuts >= _MOST_CUTS:
        error = (
            f"{turn.member}'s reply was cut off by its length limit, and not finished in "
            f"{_MOST_CUTS} tries. Raise its max_tokens, or ask for less."
        )
        ending.fail(tx, turn, error, final=True)
    elif not unrun:
        session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
        inbox.deliver(tx, session, run, prompts.CONTINUE, wakes=False)
