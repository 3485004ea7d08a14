"""A message to one member, in one thread, and stopping one member."""

from enum import StrEnum

from msgspec import Struct

from rota_services.chat import messages, talk
from rota_services.db.schema.journal import Purpose, Session, Turn
from rota_services.db.schema.work import MessageKind, Run, RunKind, RunStatus, Thread
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, prompts, working_set
from rota_services.errors import Invalid
from rota_services.runs.opening import open_run
from rota_services.runs.queries import open_runs_in
from rota_services.teams.roster import Seat


class Delivery(StrEnum):
    STARTED = "started"
    MID_TURN = "mid_turn"  # It joins the live turn, at that turn's next step.
    QUEUED = "queued"  # It waits for a turn of its own.


class Sent(Struct):
    delivery: Delivery
    run: Run  # The one that will answer it.


def send(tx: Tx, thread: Thread, seat: Seat, text: str, actor_id: str) -> Sent:
    """A person's message. The caller holds the thread's lock."""
    messages.checked(text)
    if seat.profile.cli:
        raise Invalid(f"{seat.name} is a coding CLI. It takes tasks, but does not chat.")
    live = live_turns(tx, thread, seat)
    # A turn that waits for a person may not read anything for hours.
    listening = next((turn for turn in live if not turn.decision_id), None)
    if listening:
        run = tx.get(Run, listening.run_id)
    else:
        run = open_run(tx, thread.id, RunKind.DIRECT, text, started_by=actor_id)
    message = messages.post(
        tx, thread.id, MessageKind.CHAT, messages.USER, text, actor_id, run_id=run.id
    )
    if listening and listening.task_id:
        session = tx.get(Session, listening.session_id)
        inbox.deliver(tx, session, run, prompts.said(message), message=message.serial)
    else:
        talk.wake(tx, run, seat, message, hop=0)
    delivery = Delivery.MID_TURN if listening else Delivery.QUEUED if live else Delivery.STARTED
    return Sent(delivery, run)


def is_answered(run: Run) -> bool:
    """The run may still be open, for the teammates that the answer mentions."""
    return run.status is RunStatus.COMPLETED or bool(run.chat_wakes)


def is_settled(run: Run) -> bool:
    """Whether its member has answered or never will. What came behind may keep the run open."""
    return is_answered(run) or run.outcome is not RunStatus.COMPLETED


def remind(tx: Tx, thread_id: str, seat: Seat, text: str, started_by: str) -> Run:
    """Wake a member with Rota's own words, in a new run. The caller holds the thread's lock."""
    run = open_run(tx, thread_id, RunKind.DIRECT, text, started_by=started_by, cause="schedule")
    talk.wake(tx, run, seat, talk.notice(tx, run, text), hop=0)
    return run


def stop(tx: Tx, thread: Thread, seat: Seat) -> bool:
    """Whether it was working. What was waiting behind its turns is delivered afterwards."""
    live = live_turns(tx, thread, seat)
    working_set.preload(tx, [turn.id for turn in live])
    for turn in live:
        if not turn.ended_at:
            ending.cancel(tx, turn, f"A person stopped {seat.name}.")
    return bool(live)


def live_turns(tx: Tx, thread: Thread, seat: Seat) -> list[Turn]:
    """Its turn in the thread's own conversation comes first."""
    runs = open_runs_in(tx, thread)
    turns = [t for run in runs for t in tx.find(Turn, run_id=run.id, ended_at=None)]
    own = [turn for turn in turns if turn.agent_id == seat.agent_id]
    at_work = (Purpose.THREAD, Purpose.TASK)
    own = [turn for turn in own if tx.get(Session, turn.session_id).purpose in at_work]
    return sorted(own, key=lambda turn: (bool(turn.task_id), turn.serial))
