"""What a session has yet to read. The inbox is what wakes a member."""

from typing import Any

from rota_services.db.rows import new_id
from rota_services.db.schema.files import Attachment
from rota_services.db.schema.journal import Input, Purpose, Session, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import dating, journal, turns
from rota_services.forks import pairing
from rota_services.notes import offering
from rota_services.runs import holds
from rota_services.threads import next_serial


def open_session(tx: Tx, run: Run, agent_id: str, purpose: Purpose, **fields: Any) -> Session:
    session = Session(
        id=new_id(),
        space_id=run.space_id,
        thread_id=run.thread_id,
        purpose=purpose,
        agent_id=agent_id,
        **fields,
    )
    if run.fork:
        pairing.pair(tx, run, session)
    return tx.add(session)


def thread_sessions(tx: Tx, thread_id: str) -> list[Session]:
    return tx.find(Session, thread_id=thread_id, purpose=Purpose.THREAD)


def thread_session(tx: Tx, run: Run, agent_id: str) -> Session:
    """The one in which a member talks in the run's thread, as against working on a task."""
    own = (s for s in thread_sessions(tx, run.thread_id) if s.agent_id == agent_id)
    return next(own, None) or open_session(tx, run, agent_id, Purpose.THREAD)


def deliver(
    tx: Tx,
    session: Session,
    run: Run,
    text: str,
    *,
    wakes: bool = True,
    ambient: bool = False,
    opens_job: bool = False,
    file_ids: tuple[str, ...] = (),
    hop: int | None = None,
    message: int | None = None,
) -> Turn | None:
    """Gives the turn that this started, if it started one."""
    note = Input(
        session_id=session.id,
        serial=next_serial(tx, session.thread_id),
        space_id=session.space_id,
        run_id=run.id,
        text=text,
        hop=hop,
        message=message,
        shown_at=None if hop is None else tx.now,
        ambient=ambient,
        opens_job=opens_job,
        file_ids=file_ids,
        wakes=wakes,
    )
    tx.add(note)
    if not wakes:
        return None
    holds.count(tx, run, holds=1)
    return None if session.live_turn_id else turns.open_turn(tx, session, run)


def unread(tx: Tx, session: Session, run: Run | None = None) -> list[Input]:
    notes = tx.find(Input, session_id=session.id, step=None)
    wanted = (note for note in notes if not run or note.run_id in (run.id, None))
    return sorted(wanted, key=lambda note: note.serial)


def readable(tx: Tx, session: Session, run: Run) -> list[Input]:
    """The run's unread inputs, but for chat that came after another run's: that keeps its order."""
    others = (
        n for n in unread(tx, session) if n.hop is not None and n.run_id not in (run.id, None)
    )
    barrier = next((note.serial for note in others), None)
    own = unread(tx, session, run)
    return [note for note in own if barrier is None or note.hop is None or note.serial < barrier]


def is_woken(tx: Tx, session: Session, run: Run) -> bool:
    return any(note.wakes for note in unread(tx, session, run))


def _background(tx: Tx, session: Session, run: Run, notes: list[Input]) -> list[str]:
    """What a member is given unasked with each job of work."""
    openings = [note for note in notes if note.opens_job and not note.ambient]
    if not openings or session.purpose not in (Purpose.THREAD, Purpose.TASK):
        return []
    return offering.offers(tx, session, run, openings) + dating.offers(tx, run)


def read(tx: Tx, session: Session, run: Run, notes: list[Input]) -> None:
    """Move inputs into the transcript, ahead of the session's next step."""
    if background := _background(tx, session, run, notes):
        for text in background:
            deliver(tx, session, run, text, wakes=False, ambient=True)
        notes = [*notes, *unread(tx, session, run)[-len(background) :]]
    files = [file for note in notes for file in tx.get_many(Attachment, note.file_ids)]
    texts = [*(note.text for note in notes), *(file.name + file.text for file in files)]
    journal.grow(session, sum(map(journal.size, texts)), sum(bool(f.image) for f in files))
    for note in notes:
        note.step, note.shown_at = session.next_step, note.shown_at or tx.now
        if note.hop is not None and note.wakes:
            journal.update_job(session, run, hop=max(note.hop, journal.job_of(session, run).hop))
    _release(tx, run, notes)


def drop(tx: Tx, run: Run, notes: list[Input]) -> None:
    """For a run that was stopped. What was said in the chat stays, and wakes nobody."""
    _release(tx, run, notes)
    for note in notes:
        if note.hop is None:
            tx.delete(note)
        else:
            note.run_id, note.wakes = None, False


def hush(tx: Tx, session: Session, run: Run, serial: int) -> bool:
    """Let an input wait for the next wake. False if it has been read."""
    notes = [note for note in unread(tx, session, run) if note.serial == serial]
    _release(tx, run, notes)
    for note in notes:
        note.wakes = False
    return bool(notes)


def wake_next(tx: Tx, session: Session) -> None:
    """Give an idle session to the run that has waited longest for it."""
    for note in unread(tx, session):
        if note.wakes and note.run_id and (run := tx.get(Run, note.run_id)).status.is_open:
            turns.open_turn(tx, session, run)
            return


def _release(tx: Tx, run: Run, notes: list[Input]) -> None:
    holds.count(tx, run, holds=-sum(note.wakes for note in notes))
