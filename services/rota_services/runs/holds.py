"""What keeps a run open, and its sealing once nothing does."""

from functools import partial

from rota_services.db.schema.work import Run, RunStatus, Thread
from rota_services.db.tx import Tx
from rota_services.decisions import deliveries
from rota_services.events import emit
from rota_services.forks import corrections
from rota_services.items import finding, verdicts
from rota_services.notices import telling
from rota_services.views import run_usage


def count(tx: Tx, run: Run, *, holds: int = 0, active: int = 0, decisions: int = 0) -> None:
    """The run's status follows from these counts, once the current action has made its changes."""
    run.holds += holds
    run.active_turns += active
    run.open_decisions += decisions
    tx.after_action(run, partial(_review, tx, run))


def _review(tx: Tx, run: Run) -> None:
    if run.ended_at:
        return
    if not run.holds:
        _seal(tx, run)
        return
    waiting = run.open_decisions and not run.active_turns
    status = RunStatus.WAITING_USER if waiting else RunStatus.RUNNING
    if status is not run.status:
        run.status = status
        emit(tx, run, "run.waiting" if waiting else "run.resumed")


def _seal(tx: Tx, run: Run) -> None:
    if run.outcome is RunStatus.COMPLETED and corrections.was_missed(tx, run):
        doom(run, RunStatus.FAILED, corrections.MISSED)
    if item := finding.item_of_goal(tx, run):
        verdicts.judge(tx, run, item)
    run.status, run.ended_at, run.stalled = run.outcome, tx.now, None
    ending = {"status": run.status, "result": run.result, "error": run.error}
    emit(tx, run, "run.ended", kind=run.kind, **ending, usage=run_usage(run))
    run.last_event = tx.get(Thread, run.thread_id).last_event
    telling.run_ended(tx, run)
    deliveries.offer(tx, run)


def doom(run: Run, outcome: RunStatus, error: str | None, task_id: str | None = None) -> None:
    """Say how the run will end. The first cause stands: later ones usually follow from it."""
    if run.outcome is RunStatus.COMPLETED:
        run.outcome, run.error, run.doomed_by = outcome, error, task_id


def reprieve(run: Run, task_id: str) -> bool:
    """The task goes on after all. Gives whether it was what had doomed the run."""
    if lifted := run.doomed_by == task_id:
        run.outcome, run.error, run.doomed_by = RunStatus.COMPLETED, None, None
    return lifted
