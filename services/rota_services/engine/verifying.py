"""A delivery is its files as the member left them. It goes on only if it passes `verify`."""

from msgspec.structs import replace

from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Delivery, Session, StepKind, Turn, TurnState
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, folders, inbox, journal, prompts
from rota_services.engine.moves import Claim, Finding, Verify
from rota_services.models.calls import ToolResult
from rota_services.tasks import handing_in
from rota_services.teams.roster import Seat
from rota_services.text import storable

MOST_CHECKS = 3
FILES_CHECK = "delivered files exist"


def check(tx: Tx, turn: Turn, seat: Seat, claim: Claim) -> Verify | None:
    """Gives the errand if it is yet to be run. On a failure the turn goes on, or fails."""
    if turn.state is not TurnState.RUNNING or turn.report is None:
        return None
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    if journal.job_of(session, run).awaiting:
        return None
    task = tx.get(Task, turn.task_id) if turn.task_id else None
    command = task.terms.verify if task else None
    delivery = handing_in.so_far(tx, turn)
    if not (delivery and _may_have_changed(delivery, session, seat)):
        delivery = None
    if not (command or delivery):
        return None
    sources, files = (delivery.sources, delivery.files) if delivery else ({}, {})
    errand = Verify(f"verify {session.next_step}", command, sources, files)
    if (finding := claim.found(errand.key)) is None:
        return errand
    if delivery:
        journal.update_job(session, run, delivery=_taken_again(delivery, finding))
    if finding.gone:  # It is only told so, which uses up none of the task's checks.
        _judge(tx, turn, None, FILES_CHECK, finding)
    elif command:
        _judge(tx, turn, task, command, finding)
    return None


def _may_have_changed(delivery: Delivery, session: Session, seat: Seat) -> bool:
    return (
        folders.writes_here(seat) and bool(delivery.sources) and session.next_step > delivery.step
    )


def _taken_again(delivery: Delivery, finding: Finding) -> Delivery:
    files, sources = delivery.files | finding.files, dict(delivery.sources)
    for title in finding.gone:
        del files[title], sources[title]
    return replace(delivery, files=files, sources=sources)


def _judge(tx: Tx, turn: Turn, task: Task | None, command: str, finding: Finding) -> None:
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    output, passed = storable(finding.text), finding.ok
    result = ToolResult(finding.key, output, is_error=not passed)
    journal.append(tx, turn, StepKind.VERIFY, tool=command, result=result)
    if passed:
        return
    turn.report, turn.yields = None, False
    if task:
        task.failed_checks += 1
    if finding.hopeless:
        ending.fail(tx, turn, output, final=True)
    elif task and task.failed_checks >= MOST_CHECKS:
        last = output.strip()[-300:]
        error = f"`{command}` still fails after {MOST_CHECKS} deliveries: {last}"
        ending.fail(tx, turn, " ".join(error.split()), final=True)
    else:
        inbox.deliver(tx, session, run, prompts.check_failed(command, output), wakes=False)
