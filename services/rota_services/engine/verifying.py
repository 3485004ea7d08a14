"""A task's `verify` command. Only a delivery that passes goes on to review."""

from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Session, StepKind, Turn, TurnState
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, journal, prompts
from rota_services.engine.moves import Claim, Verify
from rota_services.models.calls import ToolResult
from rota_services.text import storable

MOST_CHECKS = 3


def check(tx: Tx, turn: Turn, claim: Claim) -> Verify | None:
    """Gives the command if it is yet to be run. On a failure the turn goes on, or fails."""
    if turn.state is not TurnState.RUNNING or turn.report is None or not turn.task_id:
        return None
    task, session = tx.get(Task, turn.task_id), tx.get(Session, turn.session_id)
    run = tx.get(Run, turn.run_id)
    if not task.terms.verify or (job := journal.job_of(session, run)).awaiting:
        return None
    paths, files = (job.delivery.paths, job.delivery.files) if job.delivery else ((), {})
    errand = Verify(f"verify {session.next_step}", task.terms.verify, paths, files)
    if (finding := claim.found(errand.key)) is None:
        return errand
    output, passed = storable(finding.text), finding.ok
    result = ToolResult(errand.key, output, is_error=not passed)
    journal.append(tx, turn, StepKind.VERIFY, tool=errand.command, result=result)
    if passed:
        return None
    task.failed_checks += 1
    turn.report, turn.yields = None, False
    journal.update_job(session, run, delivery=None)
    if finding.hopeless:
        ending.fail(tx, turn, output, final=True)
    elif task.failed_checks < MOST_CHECKS:
        inbox.deliver(tx, session, run, prompts.check_failed(errand.command, output), wakes=False)
    else:
        last = output.strip()[-300:]
        error = f"`{errand.command}` still fails after {MOST_CHECKS} deliveries: {last}"
        ending.fail(tx, turn, " ".join(error.split()), final=True)
    return None
