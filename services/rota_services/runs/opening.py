"""A new run, with the limits that every run has."""

from typing import Any

from rota_services.actors import SYSTEM, Actor, is_unattended
from rota_services.budgets import run_caps
from rota_services.db.rows import new_id
from rota_services.db.schema.work import Run, RunKind, Thread
from rota_services.db.tx import Tx
from rota_services.errors import Conflict
from rota_services.events import emit
from rota_services.runs import holds
from rota_services.runs.labels import label_like
from rota_services.teams.roster import roster
from rota_services.teams.spec import Cap


def open_run(
    tx: Tx, thread_id: str, kind: RunKind, goal: str, budget: Cap | None = None, **fields: Any
) -> Run:
    """The caller holds the thread's lock. Unless it then gives the run work, that ends at once."""
    thread = tx.get(Thread, thread_id)
    team = roster(tx, thread.team_id)
    if thread.archived_at:
        raise Conflict("That conversation has been archived, and takes no more work.")
    given = budget or Cap()
    usual = run_caps.with_defaults(team.charter.budget)
    run = Run(
        id=new_id(),
        space_id=team.space_id,
        team_id=team.id,
        thread_id=thread.id,
        team_name=team.name,
        kind=kind,
        goal=goal,
        default_model=team.rules.default_model,
        first_event=thread.last_event + 1,
        needs_prices=bool(given.usd or team.charter.budget.usd),
        limit_usd=given.usd or usual.usd,
        limit_tokens=given.tokens or usual.tokens,
        turn_limit=team.charter.limits.turns + len(team.charter.tasks),
        created_at=tx.now,
        **fields,
    )
    if kind not in (RunKind.NAMING, RunKind.CHORE):
        thread.last_run_id = run.id
    if not is_unattended(run.started_by):
        thread.stopped = False
    emit(tx, run, "run.started", kind=kind, teamId=team.id, teamName=team.name, lead=team.lead.name)
    holds.count(tx, run)
    return tx.add(run)


def open_like(tx: Tx, earlier: Run, kind: RunKind, actor: Actor = SYSTEM, **fields: Any) -> Run:
    """A further run for the same goal, in its thread, with its budget, files and labels."""
    run = open_run(
        tx,
        earlier.thread_id,
        kind,
        earlier.goal,
        run_caps.like_earlier(actor, roster(tx, earlier.team_id), earlier),
        file_ids=earlier.file_ids,
        folder=earlier.folder,
        machine=earlier.machine,
        labels=earlier.labels,
        **fields,
    )
    label_like(tx, run, earlier)
    return run
