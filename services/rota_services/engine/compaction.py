"""Shrinks a transcript that has outgrown the model's context.

The job's own words are kept as they are. The rest is summarised piece by piece, so that no part of
it goes unread, however long it is.
"""

import msgspec

from rota_services.db.schema.journal import Compaction, Input, Session, StepKind, Turn
from rota_services.db.tx import Tx
from rota_services.engine import charges, journal, prompts, transcript
from rota_services.models.calls import Finish, Outcome, Reply

SMALLEST_PIECE = 1000
_LONGEST_SUMMARY = 4000  # Tokens.


def begin(tx: Tx, turn: Turn, context_tokens: int | None) -> bool:
    """False if the transcript is mostly the job's own words, which a summary would not shorten."""
    opening, history = _split(tx, turn)
    if len(history) < max(SMALLEST_PIECE, len(opening) // 10):
        return False
    # A character is at most about a token, and the summary and its prompt need room as well.
    piece = context_tokens or (len(opening) + len(history)) // 2
    turn.compaction = Compaction(piece=max(SMALLEST_PIECE, piece))
    return True


def next_request(tx: Tx, turn: Turn) -> tuple[str, int | None]:
    """The text to send, and the output limit if it is not the model's usual one."""
    state = turn.compaction
    assert state
    piece = _split(tx, turn)[1][state.covered : state.covered + state.piece]
    limit = None if state.roomy else min(_LONGEST_SUMMARY, max(128, state.piece // 8))
    return prompts.summarise(state.summary, piece), limit


def record(tx: Tx, turn: Turn, outcome: Outcome, reply: Reply) -> bool:
    """False if the model gives no summary. The transcript then stays as it is."""
    state = turn.compaction
    assert state
    if reply.finish is Finish.REFUSED or not reply.text.strip():
        charges.charge(tx, turn, outcome)
        turn.compaction = msgspec.structs.replace(state, roomy=True)
        return not state.roomy
    summary = reply.text if reply.finish is Finish.WHOLE else f"{reply.text} [cut short]"
    opening, history = _split(tx, turn)
    covered = state.covered + state.piece
    if covered < len(history):
        charges.charge(tx, turn, outcome)
        turn.compaction = msgspec.structs.replace(state, covered=covered, summary=summary)
        return True
    step = charges.charge(tx, turn, outcome, summary=prompts.resume_from(opening, summary))
    restart(tx.get(Session, turn.session_id), step.index, step.summary or "")
    turn.compaction = None
    return True


def halve(turn: Turn) -> bool:
    """False if the pieces are as small as they go."""
    state = turn.compaction
    assert state
    turn.compaction = msgspec.structs.replace(state, piece=state.piece // 2)
    return state.piece // 2 >= SMALLEST_PIECE // 2


def reduce_to_notes(tx: Tx, turn: Turn) -> None:
    """A very small model answers well only from one fresh message, with no tool calls in sight."""
    session = tx.get(Session, turn.session_id)
    results = [n.text for n in transcript.entries(tx, session)[1] if not n.opens_job]
    text = prompts.conclude("\n\n".join(results), _opening(tx, turn))
    restart(session, journal.append(tx, turn, StepKind.COMPACTION, summary=text).index, text)


def _opening(tx: Tx, turn: Turn) -> str:
    notes = tx.find(Input, session_id=turn.session_id, run_id=turn.run_id, opens_job=True)
    read = sorted((note for note in notes if note.step is not None), key=lambda n: n.serial)
    return "\n\n".join(transcript.input_text(tx, note) for note in read)


def _split(tx: Tx, turn: Turn) -> tuple[str, str]:
    steps, inputs = transcript.entries(tx, tx.get(Session, turn.session_id))
    opening = _opening(tx, turn)
    rest = [note for note in inputs if not (note.opens_job and note.run_id == turn.run_id)]
    history = transcript.as_text(tx, steps, rest)
    if steps and steps[0].summary is not None:  # An earlier summary repeats the opening.
        history = history.replace(opening, "", 1)
    return opening, history


def restart(session: Session, first_step: int, text: str) -> None:
    session.first_step, session.counted_tokens, session.counted_with = first_step, 0, ""
    session.total_bytes = session.uncounted_bytes = journal.size(text)
    session.total_images = session.uncounted_images = 0
