"""Advisors: other models that a member hears, side by side, before it starts on a request.

Each is a session and a turn of its own, so it is journaled, charged and stopped like any other.
"""

from rota_services.db.schema.journal import Input, Purpose, Session, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import inbox, journal, prompts, transcript
from rota_services.teams.roster import Seat

_MOST_CONTEXT = 60_000  # Characters of earlier transcript that an advisor is shown.


def is_due(seat: Seat, notes: list[Input]) -> bool:
    return bool(seat.profile.advisors) and any(note.opens_job for note in notes)


def consult(tx: Tx, session: Session, run: Run, seat: Seat, notes: list[Input]) -> None:
    """`notes` have just been read, and hold the request."""
    request = "\n\n".join(transcript.input_text(tx, note) for note in notes)
    question = prompts.consult(seat.name, seat.role, request)
    for model in seat.profile.advisors:
        advisor = inbox.open_session(
            tx, run, session.agent_id, Purpose.ADVICE, advises=session.id, model=model
        )
        journal.update_job(advisor, run, advises_at=session.next_step)
        inbox.deliver(tx, advisor, run, question, opens_job=True)
    out = journal.job_of(session, run).advisors + len(seat.profile.advisors)
    journal.update_job(session, run, advisors=out)


def background(tx: Tx, advisor: Session, run: Run) -> str:
    """What the member had done before the request. Read from its session, not stored again."""
    assert advisor.advises
    end = journal.job_of(advisor, run).advises_at
    steps, inputs = transcript.entries(tx, tx.get(Session, advisor.advises))
    before = [s for s in steps if s.index < end], [n for n in inputs if (n.step or 0) < end]
    return prompts.work_so_far(transcript.as_text(tx, *before)[-_MOST_CONTEXT:])


def hand_in(tx: Tx, advisor: Session, run: Run, answer: str | None) -> None:
    """The last advisor wakes the member, whether or not any had an answer."""
    assert advisor.advises and advisor.model
    session = tx.get(Session, advisor.advises)
    if run.status.is_open and (out := journal.job_of(session, run).advisors):
        journal.update_job(session, run, advisors=out - 1)
        inbox.deliver(tx, session, run, prompts.advice(advisor.model, answer), wakes=out == 1)


def live_turns(tx: Tx, session: Session, run: Run) -> list[Turn]:
    live = tx.find(Turn, run_id=run.id, ended_at=None)
    return [turn for turn in live if tx.get(Session, turn.session_id).advises == session.id]
