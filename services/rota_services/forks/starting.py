"""Starting a fork. It is given what the old run was given, and its turns do the rest."""

from contextlib import suppress
from datetime import timedelta

import msgspec
from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.budgets import run_caps
from rota_services.db.rows import new_id
from rota_services.db.schema.files import Attachment, ThreadFile
from rota_services.db.schema.journal import Session, Step, StepKind
from rota_services.db.schema.work import Fork, Run, RunKind, RunStatus, Thread, ThreadKind
from rota_services.db.statements import Statement, by_ids, matching
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Forbidden, Invalid, Refusal
from rota_services.files import thread_files
from rota_services.forks import corrections, pairing
from rota_services.forks.copies import copy_of
from rota_services.runs import queries
from rota_services.runs.labels import label_like
from rota_services.runs.models import check_models, no_price
from rota_services.runs.opening import open_run
from rota_services.runs.starting import brief_lead, require_runnable
from rota_services.teams.finding import find_team
from rota_services.teams.host_access import reaches_host
from rota_services.teams.roster import Roster
from rota_services.teams.spec import Cap
from rota_services.threads import lock_thread, open_thread

_GIVEN = matching(ThreadFile, ("thread_id", "run_id"), ("turn_id",))
_EARLIER = Statement(
    "SELECT 1 FROM runs WHERE thread_id = :thread_id AND first_event < :first LIMIT 1"
)
_FAILED = Statement("""
    SELECT 1 FROM tasks WHERE run_id = :id AND status = 'failed' UNION ALL
    SELECT 1 FROM past_tasks WHERE run_id = :id AND task ->> 'status' = 'failed' AND final LIMIT 1
""")


class Change(Struct, kw_only=True):
    """The model and the instructions are for the member whose step it is."""

    at: int  # The step's number in its run, from 1.
    model: str | None = None
    instructions: str | None = None
    result: str | None = None  # In place of what the model or the tool gave at that step.


def fork_run(tx: Tx, actor: Actor, run_id: str, change: Change, budget: Cap | None = None) -> Run:
    old, team = _source(tx, actor, run_id)
    step = queries.numbered_step(tx, old, change.at)
    session = tx.peek(Session, step.session_id)
    assert session
    _check(actor, team, session, step, change)
    fork = Fork(
        old.id,
        session.id,
        step.index,
        session.agent_id,
        change.model,
        change.instructions,
        change.result,
        change.at,
    )
    return _start(tx, actor, team, old, fork, budget)


def retry_run(tx: Tx, actor: Actor, run_id: str, budget: Cap | None = None) -> Run:
    """Only what failed or never finished is done again, and what depends on that."""
    old, team = _source(tx, actor, run_id)
    _require_failure(tx, old)
    return _start(tx, actor, team, old, Fork(old.id), budget)


def ways_to_redo(tx: Tx, actor: Actor, run_id: str) -> set[str]:
    """Which of "fork" and "retry" to offer."""
    ways = set()
    with suppress(Refusal):
        old, _ = _source(tx, actor, run_id)
        ways.add("fork")
        _require_failure(tx, old)
        ways.add("retry")
    return ways


def _require_failure(tx: Tx, old: Run) -> None:
    if old.status.is_open:
        raise Conflict("That run has not ended. Wait for it, or cancel it.")
    if old.status is RunStatus.COMPLETED and not tx.execute(_FAILED, id=old.id):
        raise Conflict("Nothing in that run failed. To do part of it differently, fork it.")
    if corrections.was_missed(tx, old):
        raise Conflict("That fork never got to its correction, nor would a retry. Fork again.")


def _source(tx: Tx, actor: Actor, run_id: str) -> tuple[Run, Roster]:
    old = actor.reach(tx.peek(Run, run_id), Right.WORK, f"run {run_id}")
    team = find_team(tx, actor, old.team_id, Right.WORK)
    require_runnable(team)
    if old.kind is not RunKind.GOAL or tx.execute(
        _EARLIER, thread_id=old.thread_id, first=old.first_event
    ):
        raise Conflict("Only a run that began on a goal, in a thread of its own, can be redone.")
    if team.charter.is_staged:
        raise Conflict(
            "An item's gates and commits cannot be redone. "
            "Go on with `rota team drive` or, if the item has ended, start a new run."
        )
    if old.folder:
        actor.require_operator()
    return old, team


def _check(actor: Actor, team: Roster, session: Session, step: Step, change: Change) -> None:
    seat = team.seats.get(session.agent_id)
    if seat is None:
        raise Conflict("The member whose step that is has left the team.")
    if change.result is not None and step.kind not in (StepKind.MODEL, StepKind.CLI, StepKind.TOOL):
        raise Invalid(
            f"Step {change.at} is a {step.kind}. Only a reply or a tool's result can be corrected."
        )
    if change.result is not None and not change.result.strip():
        raise Invalid("A corrected result needs some text.")
    if change.result is not None and step.result and not seat.profile.has_model:
        raise Invalid(f"{seat.name} makes its own calls, so only its answer can be corrected.")
    if (change.model or change.instructions is not None) and seat.profile.guest:
        raise Invalid(f"{seat.name}'s model and instructions are its owner's.")
    rewrites_granted = change.instructions is not None and reaches_host(seat.profile)
    if rewrites_granted and not actor.may(Right.MANAGE, team.space_id):
        raise Forbidden(f"{seat.name} works on a host, so only an admin may give it instructions.")


def _start(tx: Tx, actor: Actor, team: Roster, old: Run, fork: Fork, budget: Cap | None) -> Run:
    budget = run_caps.like_earlier(actor, team, old, budget)
    run_caps.require_allowed(actor, team, budget.usd, budget.tokens)
    needs_prices = bool(budget.usd or team.charter.budget.usd)
    check_models(tx, team, needs_prices=needs_prices)
    for agent_id, changes in pairing.changed_members(tx, fork).items():
        if agent_id in team.seats and (model := changes.get("model")):
            team.rules.usable(model)
            if needs_prices and not team.tariff(model):
                raise no_price(model)
    before = lock_thread(tx, old.thread_id)  # Or retention could take it before the fork is seen.
    # Tasks keep the numbers that the old replies know them by, so new rows count on from there.
    thread = open_thread(tx, team, ThreadKind.RUN, last_serial=before.last_serial)
    attachments = {each.id: each for each in tx.read(by_ids(Attachment), ids=list(old.file_ids))}
    span = old.deadline - old.created_at if old.deadline else timedelta()
    run = open_run(
        tx,
        thread.id,
        RunKind.GOAL,
        old.goal,
        budget,
        started_by=actor.name,
        fork=fork,
        file_ids=tuple(_attach(tx, thread, attachments[each]) for each in old.file_ids),
        folder=old.folder,
        machine=old.machine,
        deadline=tx.now + span if span else None,
        fails_on_wait=old.fails_on_wait,
        standing=old.standing,
        labels=old.labels,
        output_schema=old.output_schema,
    )
    run_caps.keep_default_of(team, run, old)
    run.turn_limit = max(run.turn_limit, old.turn_limit)
    label_like(tx, run, old)
    for file in tx.read(_GIVEN, thread_id=old.thread_id, run_id=old.id):
        content = copy_of(tx, thread.id, file.content) if file.content else None
        thread_files.write(tx, run, None, file.path, content, file.version)
    brief_lead(tx, team, run)
    return run


def _attach(tx: Tx, thread: Thread, given: Attachment) -> str:
    image = copy_of(tx, thread.id, given.image) if given.image else None
    return tx.add(msgspec.structs.replace(given, id=new_id(), thread_id=thread.id, image=image)).id
