"""A guest's turn on the host. To the engine it is a coding CLI, which works a prompt at a time.

Each action takes the turn's thread itself, and is safe to repeat.
"""

from decimal import Decimal
from typing import TypeVar

import msgspec

from rota_services.db.schema.journal import Session, Turn, TurnState
from rota_services.db.schema.work import Decision, Run
from rota_services.db.statements import Statement
from rota_services.db.tx import Tx
from rota_services.engine import claims, cli, ending, turns, working_set
from rota_services.engine.moves import Claim, Finding, Move, RunCli, ToolOutput
from rota_services.engine.setup import seat_of
from rota_services.errors import Invalid
from rota_services.files import contents
from rota_services.guests import frames
from rota_services.models.calls import (
    Failure,
    Fault,
    Finish,
    Outcome,
    Reply,
    Stored,
    ToolCall,
    Usage,
)
from rota_services.teams.roster import roster
from rota_services.text import storable
from rota_services.threads import lock_thread

_MOST_OVERSHOOT = 5  # Times a whole allowance. No more is charged, or a lie could empty a budget.
_NONSENSE = 1000  # Times that.
_MOST_STEPS = 2000  # In one prompt.
_MOST_FILES = 100  # With one call.
_OWED = Statement("""
    SELECT CAST(thread_id AS text), CAST(id AS text) FROM turns
    WHERE node_id = :id OR (due_at IS NOT NULL AND machine = :place) ORDER BY created_at
""")

Order = frames.Work | frames.Stop | None
Report = TypeVar("Report", frames.Progress, frames.Outcome)


def owed(tx: Tx, guest_id: str) -> list[tuple[str, str]]:
    """The threads and turns that the guest holds, or should take."""
    return tx.execute(_OWED, id=guest_id, place=frames.PLACE + guest_id)


def look_up_turn(tx: Tx, key: str) -> Turn | None:
    """Not to be changed."""
    return tx.peek(Turn, turn_of(key))


def look(tx: Tx, guest_id: str, thread_id: str, turn_id: str) -> Order:
    """What the guest should now do about a turn."""
    turn = _own(tx, guest_id, thread_id, turn_id)
    if turn is None:
        return None
    if not turn.call:
        return _work(tx, turn, claims.claim_turn(tx, _claim(guest_id, turn)))
    if turn.ended_at:
        return frames.Stop(key=_key(turn))
    _explain(tx, turn, None)
    team = roster(tx, tx.get(Run, turn.run_id).team_id)
    if seat := seat_of(team, tx.get(Session, turn.session_id)):
        return _work(tx, turn, cli.next_prompt(tx, turn, team, seat, _claim(guest_id, turn)))
    ending.cancel(tx, turn, f"{turn.member} has left the team.")
    return frames.Stop(key=_key(turn))


def note(tx: Tx, guest_id: str, thread_id: str, frame: frames.Progress) -> frames.Stop | None:
    """Over its allowance, it is stopped, and then given another if the budgets have room."""
    turn = _at_work(tx, guest_id, thread_id, frame.key)
    if turn is None or turn.ended_at:
        return frames.Stop(key=frame.key)
    frame = _chargeable(turn, frame)
    over = _is_over(turn, frame)
    claims.note_cli_progress(
        tx, _claim(guest_id, turn), cli.CliProgress(usage=frame.usage, usd=frame.usd)
    )
    _explain(tx, turn, frame.waiting and f"On {turn.member}'s computer: {storable(frame.waiting)}")
    return frames.Stop(key=frame.key) if over else None


def call(
    tx: Tx, guest_id: str, thread_id: str, frame: frames.Call, files: dict[str, Stored]
) -> tuple[frames.Answer | frames.Stop | None, int]:
    """With the number of the next step. None: it waits for a person, so ask again."""
    turn = _at_work(tx, guest_id, thread_id, frame.key)
    if turn is None or turn.ended_at or turn.call is None:
        return frames.Stop(key=frame.key), 0
    session, claim = tx.get(Session, turn.session_id), _claim(guest_id, turn)
    if session.next_step - turn.call.step > _MOST_STEPS:
        raise Invalid(f"One prompt may make {_MOST_STEPS:,} calls at most.")
    if turn.open_calls and turn.open_calls[0].id != frame.id:
        raise Invalid("A call must wait for the answer to the one before it.")
    made = ToolCall(storable(frame.id), storable(frame.name), storable(frame.arguments))
    claim.finding = Finding(
        made.id, ok=bool(files), text="No file came with the call.", files=files
    )
    output = claims.call_from_cli(tx, claim, made)
    if not isinstance(output, ToolOutput):
        return None, session.next_step
    answer = frames.Answer(
        key=frame.key, id=frame.id, text=output.text, is_error=output.is_error, yields=turn.yields
    )
    return answer, session.next_step


def check_delivery(size: int, whole_files: int) -> None:
    """Of a call's files while a further part arrives: their bytes with it, and those before it."""
    if size > contents.LARGEST or whole_files >= _MOST_FILES:
        raise Invalid("That delivery is too large.")


def finish(tx: Tx, guest_id: str, thread_id: str, frame: frames.Outcome) -> Order:
    """An outcome that is already stored changes nothing."""
    turn = _at_work(tx, guest_id, thread_id, frame.key)
    if turn is None or turn.call is None:
        return None
    frame = _chargeable(turn, frame)
    result: Reply | Failure = Reply(storable(frame.text))
    error = " ".join(storable(frame.error or "").split())
    if frame.by_owner:  # Of all faults, only this one fails a task with no further attempt.
        result = Failure(Fault.SETUP, f"{turn.member}'s owner stopped it. {error}".strip())
    elif (_is_over(turn, frame) and frame.error) or frame.used_up:
        result = Reply(finish=Finish.CUT_OFF)
    elif frame.error:
        result = Failure(Fault.TRANSIENT, error)
    outcome = Outcome(result, frame.usage, accepted=frame.began, usd=frame.usd)
    move = claims.record_call(tx, _claim(guest_id, turn), turn.call.step, outcome)
    return _work(tx, turn, move)


def dismiss(tx: Tx, turn_ids: list[str]) -> None:
    """Of members that have left, and will never report. The caller has locked their threads."""
    working_set.preload(tx, turn_ids)
    for turn in tx.get_many(Turn, turn_ids):
        if turn.ended_at:
            ending.let_go(tx, turn)
        else:
            ending.fail(tx, turn, f"{turn.member} has left the team.", final=True)


def turn_of(key: str) -> str:
    return key.partition(" ")[0]


def step_of(key: str) -> int:
    return int(key.partition(" ")[2])


def _key(turn: Turn) -> str:
    assert turn.call
    return f"{turn.id} {turn.call.step}"


def _claim(guest_id: str, turn: Turn) -> Claim:
    """The same on every connection, since nobody else may ever take its turn."""
    return Claim(turn.id, turn.thread_id, guest_id, frames.PLACE, frames.PLACE + guest_id)


def _own(tx: Tx, guest_id: str, thread_id: str, turn_id: str) -> Turn | None:
    if claims.prepare(tx, [(thread_id, turn_id)]) != [True]:
        lock_thread(tx, thread_id)
        working_set.preload(tx, [turn_id])
    turn = tx.tracked(Turn, turn_id)
    return turn if turn and turn.machine == frames.PLACE + guest_id else None


def _at_work(tx: Tx, guest_id: str, thread_id: str, key: str) -> Turn | None:
    turn = _own(tx, guest_id, thread_id, turn_of(key))
    return turn if turn and turn.call and _key(turn) == key else None


def _work(tx: Tx, turn: Turn, move: Move) -> frames.Work | None:
    if not isinstance(move, RunCli):
        return None
    agent = roster(tx, tx.get(Run, turn.run_id).team_id).seats[turn.agent_id].profile.guest
    assert agent
    return frames.Work(
        key=_key(turn),
        agent=agent,
        session=turn.session_id,
        system=move.system,
        history=move.history,
        prompt=move.prompt,
        tools=move.tools,
        usd=move.allowance_usd,
        tokens=move.allowance_tokens,
    )


def _chargeable(turn: Turn, report: Report) -> Report:
    """With no more usage than a guest is believed. Invalid for figures that cannot be true."""
    assert turn.call
    most_usd = _MOST_OVERSHOOT * max(turn.call.usd or Decimal(0), Decimal(2))
    most_tokens = _MOST_OVERSHOOT * max(turn.call.max_tokens, 10**6)
    usd, counts = report.usd, msgspec.structs.astuple(report.usage or Usage())
    possible = usd is None or (usd.is_finite() and 0 <= usd <= _NONSENSE * most_usd)
    if not possible or not all(0 <= count <= _NONSENSE * most_tokens for count in counts):
        raise Invalid("That usage is far beyond the allowance.")
    usage = report.usage and Usage(*(min(count, most_tokens) for count in counts))
    return msgspec.structs.replace(report, usage=usage, usd=usd and min(usd, most_usd))


def _is_over(turn: Turn, report: frames.Progress | frames.Outcome) -> bool:
    assert turn.call
    tokens = report.usage.tokens if report.usage else 0
    return (report.usd or 0) > (turn.call.usd or 0) or tokens > turn.call.max_tokens


def _explain(tx: Tx, turn: Turn, reason: str | None) -> None:
    """Say why a turn that the guest holds is not getting on, or that it is again."""
    if reason != turn.reason:
        decision = tx.get(Decision, turn.decision_id) if turn.decision_id else None
        turns.move(tx, turn, TurnState.RUNNING, decision)
        if reason:
            turns.stall(tx, turn, reason)
