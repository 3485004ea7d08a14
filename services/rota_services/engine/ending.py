"""The one way that a turn ends, whatever the cause, and the stopping of whole trees of work."""

from rota_services.chat import naming, talk
from rota_services.db.schema.board import AttemptStatus, Task, TaskStatus
from rota_services.db.schema.items import Item
from rota_services.db.schema.journal import Purpose, Session, Turn, TurnState
from rota_services.db.schema.work import DecisionKind, Run, RunKind, RunStatus, Thread
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.engine import (
    advice,
    charges,
    folders,
    inbox,
    journal,
    outside,
    prompts,
    turns,
    working_set,
)
from rota_services.items import chore_turns, gates
from rota_services.runs import holds
from rota_services.signals import Stop
from rota_services.tasks import attempts, board, handing_in, reviews

DISBANDED = "The team was disbanded."
_PARENT_ENDED = "The work that it was part of has ended."


def complete(tx: Tx, turn: Turn, answer: str | None = None) -> None:
    """With no answer, or with work still out, the member's job goes on in a later turn."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    if answer is not None and talk.is_chat(session, run):  # First: clients stop at a turn's end.
        talk.reply(tx, run, turn, answer, journal.job_of(session, run).hop)
    _end(tx, turn, TurnState.COMPLETED)
    job = journal.job_of(session, run)
    if turn.blocker and session.task_id:
        _leave_job(tx, session, run)
        attempts.block(tx, tx.get(Task, session.task_id), turn.blocker)
    answered = answer is not None and not job.advisors and not inbox.is_woken(tx, session, run)
    if answered:
        reviews.pass_on_undecided(tx, session, run)
    if answer is not None and answered and not job.awaiting:
        handing_in.hand_in(tx, turn, job.delivery)
        _leave_job(tx, session, run)
        if session.task_id:
            task = tx.get(Task, session.task_id)
            attempts.succeed(tx, task, handing_in.with_files(tx, turn, task, answer))
        elif session.purpose is Purpose.ADVICE:
            advice.hand_in(tx, session, run, answer)
        elif session.purpose is Purpose.NAMING:
            naming.finish(tx, run, answer)
        elif run.kind is RunKind.GOAL:
            run.result = answer
    _wake_next(tx, session)


def fail(tx: Tx, turn: Turn, error: str, *, final: bool = False) -> None:
    """`final`: another attempt at its task would fail in the same way."""
    session, run = _end(tx, turn, TurnState.FAILED, error)
    reported = journal.job_of(session, run).delivery
    _leave_job(tx, session, run, turn)
    if session.task_id:
        attempts.fail(tx, task := tx.get(Task, session.task_id), error, final=final)
        if reported and not task.ended_at:  # Its next attempt remembers having reported.
            journal.update_job(session, run, delivery=reported)
    else:
        _go_without(tx, session, run, RunStatus.FAILED, error)
        if talk.is_chat(session, run):
            talk.notice(tx, run, f"{turn.member} could not answer: {error}")
    _wake_next(tx, session)


def cancel(tx: Tx, turn: Turn, reason: str) -> None:
    """Also stops whatever it has delegated."""
    if turn.task_id:
        cancel_task(tx, tx.get(Task, turn.task_id), reason)
        return
    session, run = _end(tx, turn, TurnState.CANCELLED, reason)
    _leave_job(tx, session, run, turn)
    _go_without(tx, session, run, RunStatus.CANCELLED, reason)
    _wake_next(tx, session)


def cancel_task(tx: Tx, task: Task, reason: str) -> None:
    if not task.ended_at:
        halt(tx, task, reason)
        board.move(tx, task, TaskStatus.CANCELLED, reason)


def halt(tx: Tx, task: Task, reason: str, status: AttemptStatus = AttemptStatus.ABANDONED) -> None:
    """Stop all work on a task. The caller says what becomes of the task itself."""
    if task.session_id and task.run_id:
        session = tx.get(Session, task.session_id)
        if session.live_turn_id:
            _end(tx, tx.get(Turn, session.live_turn_id), TurnState.CANCELLED, reason)
        _leave_job(tx, session, tx.get(Run, task.run_id))
    attempts.close(tx, task, status, error=reason)
    reviews.withdraw(tx, task)


def abort(tx: Tx, run: Run, outcome: RunStatus, reason: str) -> None:
    """End a run now. Once this commits, the fence refuses every further step in it."""
    if not run.status.is_open:
        return
    run.status = run.outcome = outcome
    run.error = reason
    tx.get(Thread, run.thread_id).stopped |= outcome is RunStatus.CANCELLED
    for decision in asking.open_decisions(tx, run):
        if decision.kind is DecisionKind.GATE:
            gates.withdraw(tx, tx.get(Item, decision.about))
    live = sorted(tx.find(Turn, run_id=run.id, ended_at=None), key=lambda turn: turn.serial)
    working_set.preload(tx, [turn.id for turn in live])
    tasks = tx.find(Task, run_id=run.id, holding=True)
    tx.get_many(Session, [task.session_id for task in tasks if task.session_id])
    for turn in live:
        if not turn.ended_at:
            cancel(tx, turn, reason)
    for task in tasks:
        cancel_task(tx, task, reason)
    for session in inbox.thread_sessions(tx, run.thread_id):
        _leave_job(tx, session, run)
    for decision in asking.open_decisions(tx, run):
        asking.close(tx, decision)
    holds.count(tx, run)


def let_go(tx: Tx, turn: Turn) -> None:
    """Give back what an ended turn still holds."""
    charges.release(tx, turn)
    folders.release(tx, turn)
    turn.node_id = None


def _end(tx: Tx, turn: Turn, state: TurnState, error: str | None = None) -> tuple[Session, Run]:
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    if turn.call:
        # Charged now, so that the run's record is whole whatever has become of its worker.
        charges.charge(tx, turn, charges.unseen("The call was stopped.", turn.call, tx.now))
    outside.close_started(tx, turn)
    for call in turn.open_calls:
        journal.answer_call(tx, turn, call, prompts.NOT_RUN, is_error=True)
    if state is TurnState.CANCELLED and turn.node_id and turn.celery_id:
        # The node keeps the turn, and the call's reservation, until it says that it has let go.
        tx.outbox.stops.append(Stop(turn.id, turn.node_id, turn.celery_id, turn.thread_id))
    else:
        let_go(tx, turn)
    turn.error, turn.report, turn.fragments, turn.compaction = error, None, (), None
    session.live_turn_id = None
    turns.announce(tx, turn, "turn.ended", status=state, error=error)
    turns.move(tx, turn, state)
    return session, run


def _go_without(tx: Tx, session: Session, run: Run, outcome: RunStatus, reason: str) -> None:
    """What it means for the run that a session with no task gives no answer."""
    if session.purpose is Purpose.ADVICE:
        advice.hand_in(tx, session, run, None)
    elif session.purpose is Purpose.NAMING:
        naming.finish(tx, run, None)
    elif session.purpose is Purpose.CHORE:
        chore_turns.abandon(tx, session, run, reason)
    elif run.kind is not RunKind.TASK:
        holds.doom(run, outcome, reason)


def _leave_job(tx: Tx, session: Session, run: Run, ended: Turn | None = None) -> None:
    """Nothing of this job will wake the session again, but for chat that its turn never saw."""
    unread = inbox.unread(tx, session, run)
    if run.status.is_open:
        reviews.pass_on_undecided(tx, session, run)
        late = ended.serial if ended else float("inf")
        inbox.read(tx, session, run, [n for n in unread if n.hop is None or n.serial < late])
    else:
        inbox.drop(tx, run, unread)
    job = session.jobs.get(run.id)
    if job is None:
        return
    session.jobs = {run_id: other for run_id, other in session.jobs.items() if run_id != run.id}
    if job.awaiting and run.status.is_open:
        for task in tx.find(Task, run_id=run.id, delegator_id=session.id, holding=True):
            cancel_task(tx, task, _PARENT_ENDED)
    if job.advisors and run.status.is_open:
        for turn in advice.live_turns(tx, session, run):
            cancel(tx, turn, _PARENT_ENDED)


def _wake_next(tx: Tx, session: Session) -> None:
    if not session.live_turn_id:
        inbox.wake_next(tx, session)
