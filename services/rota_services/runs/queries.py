"""Reading runs, and what happened in them."""

import sqlalchemy as sa

from rota_services.actors import Actor, Right
from rota_services.db.pages import Page, read_page
from rota_services.db.rows import is_id
from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Input, Step, Turn
from rota_services.db.schema.work import CUT_SHORT, Run, RunStatus, Thread
from rota_services.db.statements import Query, Statement, matching
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.runs.labels import runs_with
from rota_services.tasks import past
from rota_services.teams.finding import find_team

_turns = Turn.table.c
_OF_RUN = _turns.run_id == sa.bindparam("run_id")
_SESSIONS = sa.select(_turns.session_id).where(_OF_RUN)
_IN_ORDER = (
    sa.select(Step.table)
    .where(Step.table.c.session_id.in_(_SESSIONS))
    .where(Step.table.c.turn_id.in_(sa.select(_turns.id).where(_OF_RUN)))
    .order_by(Step.table.c.created_at, Step.table.c.session_id, Step.table.c.index)
)
_STEPS = Query(Step, _IN_ORDER)
_NTH_STEP = Query(Step, _IN_ORDER.offset(sa.bindparam("skipped", type_=sa.BigInteger())).limit(1))
_STEPS_UP_TO = Statement("""
    SELECT count(*) FROM steps
    WHERE session_id IN (SELECT session_id FROM turns WHERE run_id = :run_id)
    AND turn_id IN (SELECT id FROM turns WHERE run_id = :run_id)
    AND (created_at, session_id, index) <= (:created_at, :session_id, :index)
""")
_INPUTS = Query(
    Input,
    sa.select(Input.table)
    .where(Input.table.c.session_id.in_(_SESSIONS), Input.table.c.run_id == sa.bindparam("run_id"))
    .order_by(Input.table.c.serial),
)
_NOT_RUNNING = Statement(
    "SELECT CAST(id AS text) FROM runs WHERE id = ANY(CAST(:ids AS uuid[])) AND status <> 'running'"
)
# Says again what the status implies, in the words of the partial index that has such runs.
_INDEXED_AS: dict[RunStatus | None, str] = {
    RunStatus.RUNNING: "ended_at IS NULL",
    RunStatus.WAITING_USER: "ended_at IS NULL",
    RunStatus.FAILED: CUT_SHORT,
    RunStatus.CANCELLED: CUT_SHORT,
}
_runs = Run.table.c
_LAST_STANDING = Query(
    Run,
    sa.select(Run.table)
    .where(_runs.team_id == sa.bindparam("team_id"), sa.text("standing AND ended_at IS NOT NULL"))
    .where(sa.text("(json_array_length(file_ids) = 0 OR cause = 'event')"))
    .order_by(_runs.created_at.desc())
    .limit(3),
)


def earlier_in_series(tx: Tx, run: Run) -> list[Run]:
    """The last few on the team's own goal that have ended, oldest first.

    A run whose caller brought files or input is no part of that series: the next caller's lead
    must not read what came of them.
    """
    if not run.standing or (run.file_ids and run.cause != "event"):
        return []
    return tx.read(_LAST_STANDING, team_id=run.team_id)[::-1]


def not_running(tx: Tx, run_ids: list[str]) -> list[str]:
    return [run_id for (run_id,) in tx.execute(_NOT_RUNNING, ids=list(filter(is_id, run_ids)))]


def get_run(tx: Tx, actor: Actor, run_id: str) -> Run:
    return actor.reach(tx.peek(Run, run_id), Right.READ, f"run {run_id}")


def list_runs(
    tx: Tx,
    actor: Actor,
    *,
    team: str | None,
    status: RunStatus | None,
    limit: int,
    cursor: str | None,
    pairs: list[str] | None = None,
) -> Page[Run]:
    """`pairs` are from `labels.wanted_pairs`."""
    team_id = find_team(tx, actor, team).id if team else None
    spaces = None if team_id else actor.listed_spaces()
    equal = {"space_id": spaces, "team_id": team_id, "status": status}
    if pairs:
        return runs_with(tx, pairs, limit=limit, cursor=cursor, **equal)
    return read_page(
        tx,
        Run,
        limit=limit,
        cursor=cursor,
        newest_first=True,
        where=_INDEXED_AS.get(status, ""),
        **equal,
    )


def run_tasks(tx: Tx, actor: Actor, run_id: str) -> list[Task]:
    run = get_run(tx, actor, run_id)
    tasks = tx.find(Task, run_id=run.id) + past.moved_on(tx, run.id)
    return sorted(tasks, key=lambda task: task.serial)


def run_turns(tx: Tx, actor: Actor, run_id: str) -> list[Turn]:
    turns = tx.find(Turn, run_id=get_run(tx, actor, run_id).id)
    return sorted(turns, key=lambda turn: turn.serial)


def run_steps(tx: Tx, actor: Actor, run_id: str) -> list[Step]:
    return tx.read(_STEPS, run_id=get_run(tx, actor, run_id).id)


def numbered_step(tx: Tx, run: Run, number: int) -> Step:
    """By its place in `run_steps`, from 1."""
    for step in tx.read(_NTH_STEP, run_id=run.id, skipped=number - 1) if number > 0 else ():
        return step
    raise Invalid(f"That run has no step {number}. `rota show --steps` numbers them.")


def number_of_step(tx: Tx, run: Run, step: Step) -> int:
    place = {"created_at": step.created_at, "session_id": step.session_id, "index": step.index}
    return int(tx.execute(_STEPS_UP_TO, run_id=run.id, **place)[0][0])


def run_inputs(tx: Tx, actor: Actor, run_id: str) -> list[Input]:
    return tx.read(_INPUTS, run_id=get_run(tx, actor, run_id).id)


def open_runs_of(tx: Tx, team_id: str) -> list[Run]:
    """Not to be changed."""
    return tx.read(matching(Run, ("team_id",), ("ended_at",)), team_id=team_id)


def open_runs_in(tx: Tx, thread: Thread) -> list[Run]:
    """Newest first: stopped in that order, none hands its member on to one that is next to go."""
    runs = tx.find(Run, team_id=thread.team_id, thread_id=thread.id, ended_at=None)
    return sorted(runs, key=lambda run: -run.first_event)
