"""Holds an answer to its output schema. One that does not fit goes back to the model twice."""

from typing import Any

from rota_services import outputs
from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Purpose, Session, Turn, TurnState
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, journal, prompts
from rota_services.tasks.terms import schemas_of

_MOST_MISFITS = 3


def check(tx: Tx, turn: Turn) -> None:
    if turn.state is not TurnState.RUNNING or turn.report is None:
        return
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    job, schemas = journal.job_of(session, run), schemas_for(tx, turn)
    if not schemas or job.awaiting or inbox.is_woken(tx, session, run):
        return
    try:
        for schema in schemas:
            turn.report = outputs.fitted(turn.report, schema)
    except ValueError as misfit:
        turn.report, turn.yields = None, False
        if journal.update_job(session, run, misfits=job.misfits + 1).misfits < _MOST_MISFITS:
            inbox.deliver(tx, session, run, prompts.misfit(str(misfit)), wakes=False)
        else:
            error = f"{turn.member}'s answer does not fit the output schema: {misfit}"
            ending.fail(tx, turn, error, final=True)


def schemas_for(tx: Tx, turn: Turn) -> list[dict[str, Any]]:
    run = tx.get(Run, turn.run_id)
    if turn.task_id:
        return schemas_of(tx.get(Task, turn.task_id), run)
    answers_run = tx.get(Session, turn.session_id).purpose is Purpose.THREAD
    return [run.output_schema] if answers_run and run.output_schema is not None else []
