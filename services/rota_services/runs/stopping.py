"""Stopping a run or a single turn."""

from rota_services.actors import Actor, Right
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.work import Run, RunStatus, Thread, ThreadKind
from rota_services.db.tx import Tx
from rota_services.engine import ending, working_set
from rota_services.runs.queries import open_runs_in, open_runs_of
from rota_services.teams.finding import find_team
from rota_services.teams.status import status_of
from rota_services.threads import lock_thread, lock_threads
from rota_services.triggers.checks import checks_of

_CANCELLED = "The run was cancelled."


def cancel_run(tx: Tx, actor: Actor, run_id: str) -> Run:
    seen = actor.reach(tx.peek(Run, run_id), Right.RUN, f"run {run_id}")
    lock_thread(tx, seen.thread_id)
    run = tx.get(Run, run_id)
    ending.abort(tx, run, RunStatus.CANCELLED, _CANCELLED)
    return run


def cancel_team_runs(tx: Tx, actor: Actor, team_reference: str) -> list[Run]:
    team = find_team(tx, actor, team_reference, Right.WORK)
    busy = {run.thread_id for run in open_runs_of(tx, team.id)}
    return _stop_threads(tx, busy | _threads_with_checks(tx, team.id))


def pause_team(tx: Tx, actor: Actor, team_reference: str) -> None:
    """Stop the runs on its own goal, or else its current one, and the checks that runs have set."""
    team = find_team(tx, actor, team_reference, Right.WORK)
    threads = {run.thread_id for run in open_runs_of(tx, team.id) if run.standing}
    if current := status_of(tx, team.id).current_epoch_id:
        threads.add(current)
    checked = (tx.peek(Thread, thread_id) for thread_id in _threads_with_checks(tx, team.id))
    _stop_threads(tx, threads | {t.id for t in checked if t and t.kind is ThreadKind.RUN})


def cancel_turn(tx: Tx, actor: Actor, turn_id: str) -> Turn:
    seen = actor.reach(tx.peek(Turn, turn_id), Right.WORK, f"turn {turn_id}")
    lock_thread(tx, seen.thread_id)
    working_set.preload(tx, [turn_id])
    turn = tx.get(Turn, turn_id)
    if not turn.ended_at:
        ending.cancel(tx, turn, f"A person stopped {turn.member}'s turn.")
    return turn


def _threads_with_checks(tx: Tx, team_id: str) -> set[str]:
    return {check.thread_id for check in checks_of(tx, team_id) if check.thread_id}


def _stop_threads(tx: Tx, thread_ids: set[str]) -> list[Run]:
    lock_threads(tx, thread_ids)
    runs: list[Run] = []
    for thread in tx.get_many(Thread, sorted(thread_ids)):
        thread.stopped = True  # Its checks wait, also if no run is open in it.
        runs += open_runs_in(tx, thread)
    for run in runs:
        ending.abort(tx, run, RunStatus.CANCELLED, _CANCELLED)
    return runs
