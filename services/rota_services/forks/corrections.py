"""A fork that did not get to its corrected step must not pass for corrected."""

from rota_services.db.schema.journal import Session
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx

MISSED = (
    "The correction was not used: the fork took another way than the old run before that step. "
    "The team or its files may have changed, or a person restarted or skipped a task. "
    "Fork at an earlier step, or start a new run."
)


def was_missed(tx: Tx, run: Run) -> bool:
    """Of a run at its end. Had the step's session parted too early, the run would say so."""
    if not (run.fork and run.fork.result):
        return False
    replays = (session.replay for session in tx.find(Session, thread_id=run.thread_id))
    reached = any(r and r.parted and r.source_id == run.fork.session_id for r in replays)
    return not reached or run.error == MISSED
