"""A delivery is its files as the member left them. It goes on only if it passes `verify`."""

from msgspec.structs import replace

from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Delivery, Session, StepKind, Turn, TurnState
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, journal, prompts
from rota_services.engine.moves import Claim, Finding, Verify
from rota_services.models.calls import ToolResult
from rota_services.tasks import handing_in
from rota_services.text import storable

MOST_CHECKS = 3


def check(tx: Tx, turn: Turn, claim: Claim) -> Verify | None:
    """Gives the errand if it is yet to be run. On a failure the turn goes on, or fails."""
    if turn.state is not TurnState.RUNNING or turn.report is None:
        return None
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    task, job = tx.get(Task, turn.task_id) if turn.task_id else None, journal.job_of(session, run)
    command = task.terms.verify if task else None
    delivery = _maybe_stale(tx, session, task, job.delivery) if claim.equipment else None
    if job.awaiting or not (command or delivery):
        return None
    paths, files = (delivery.paths, delivery.files) if delivery else ((), {})
    errand = Verify(f"verify {session.next_step}", command, paths, files)
    if (finding := claim.found(errand.key)) is None:
        return errand
    if delivery and finding.files:
        journal.update_job(session, run, delivery=replace(delivery, files=files | finding.files))
    if task and command:
        _judge(tx, turn, task, command, finding)
    return None


def _maybe_stale(
    tx: Tx, session: Session, task: Task | None, reported: Delivery | None
) -> Delivery | None:
    """The delivery, if its member has taken a step since its files were copied."""
    delivery = reported or (handing_in.earlier(tx, task, session.agent_id) if task else None)
    return delivery if delivery and delivery.paths and session.next_step > delivery.step else None


def _judge(tx: Tx, turn: Turn, task: Task, command: str, finding: Finding) -> None:
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    output, passed = storable(finding.text), finding.ok
    result = ToolResult(finding.key, output, is_error=not passed)
    journal.append(tx, turn, StepKind.VERIFY, tool=command, result=result)
    if passed:
        return
    task.failed_checks += 1
    turn.report, turn.yields = None, False
    journal.update_job(session, run, delivery=None)
    if finding.hopeless:
        ending.fail(tx, turn, output, final=True)
    elif task.failed_checks < MOST_CHECKS:
        inbox.deliver(tx, session, run, prompts.check_failed(command, output), wakes=False)
    else:
        last = output.strip()[-300:]
        error = f"`{command}` still fails after {MOST_CHECKS} deliveries: {last}"
        ending.fail(tx, turn, " ".join(error.split()), final=True)
