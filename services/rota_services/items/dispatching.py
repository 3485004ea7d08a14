"""`dispatch` and `stop`. A dispatch sets one member to work on an item, under the item's budget."""

from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from rota_services.actors import Actor, Right
from rota_services.db.schema.board import Task, Terms
from rota_services.db.schema.items import Dispatch, DispatchStatus, Item, Repository
from rota_services.db.schema.journal import Purpose, Turn
from rota_services.db.schema.organisation import Profile
from rota_services.db.schema.work import Run, RunKind, RunStatus
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox
from rota_services.engine.moves import OpenSeat
from rota_services.errors import Conflict
from rota_services.events import emit
from rota_services.items import (
    casting,
    chores,
    finding,
    gates,
    money,
    posts,
    stages,
    state,
    stops,
    views,
    waiting,
    wording,
)
from rota_services.items.roster_rows import agent_of
from rota_services.items.verb import NotYet, OfItem, Word, verb
from rota_services.runs import holds, opening
from rota_services.tasks import board
from rota_services.teams.finding import find_seat
from rota_services.teams.roster import Roster, Seat

_POSTS_SHOWN = 20


class Order(OfItem, kw_only=True):
    member: Word
    waves: Annotated[list[Annotated[int, Meta(ge=0)]], Meta(max_length=100)] = []
    note: Annotated[str, Meta(max_length=100_000)] | None = None
    provider: Word | None = None
    max_usd: Decimal | None = None
    timeout_min: Annotated[float, Meta(gt=0, le=1440)] = 120
    dry_run: bool = False


class Stop(OfItem, kw_only=True):
    member: Word
    run: Word | None = None  # Only this dispatch, and no later one.


class Plan(Struct):
    seat: Seat
    profile: Profile
    repository: Repository | None
    usd: Decimal
    prompt: str
    warnings: list[str]


@verb("dispatch")
def dispatch(tx: Tx, actor: Actor, arguments: Order) -> dict[str, Any] | NotYet:
    """Start a seat. The answer comes once it has its worktree, or is queued for one."""
    team = finding.team_for(tx, actor, arguments.team, Right.WORK)
    finding.require_lead(team, actor, None)
    team, item = finding.lock_item(tx, team, arguments.item)
    if actor.seat:
        stops.require_not_stopped(tx, item)
    turn_id = actor.seat.turn_id if actor.seat else None
    plan = planned(tx, team, item, arguments, views.owners_of(item), by_turn=bool(turn_id))
    if arguments.dry_run:
        return _rehearse(tx, team, item, plan)
    if turn_id:
        run = _run_of_turn(tx, item, turn_id)
    else:
        goal = f"{plan.seat.name} on {item.key}: {tx.get(Task, item.id).subject}"
        run = opening.open_run(tx, item.thread_id, RunKind.SEAT, goal, started_by=actor.name)
    started = start(tx, team, item, plan, arguments, run)
    return waiting.until_opened(started, plan.warnings)


@verb("stop")
def stop(tx: Tx, actor: Actor, arguments: Stop) -> NotYet:
    """Stop a seat. Its commits are held, and the answer is its run, once that has ended."""
    team = finding.team_for(tx, actor, arguments.team, Right.WORK)
    finding.require_lead(team, actor, None)
    team, item = finding.lock_item(tx, team, arguments.item)
    member = find_seat(team, arguments.member).name
    for live in state.live_dispatches(tx, item):
        if live.member == member and arguments.run in (None, live.id) and live.run_id:
            run, reason = tx.get(Run, live.run_id), f"{actor.name} stopped it."
            if live.opened_run:  # So its end must not wake the lead.
                ending.abort(tx, run, RunStatus.CANCELLED, reason)
            else:
                ending.cancel_task(tx, tx.get(Task, live.id), reason)
            return waiting.until_ended(team, live.id)
    if arguments.run is None:
        raise Conflict(f"{member} is not at work on {item.key}.")
    return waiting.until_ended(team, arguments.run)


def planned(
    tx: Tx, team: Roster, item: Item, order: Order, owners: tuple[str, ...], *, by_turn: bool
) -> Plan:
    """Every refusal that needs no look at the repository."""
    seat, task = find_seat(team, order.member), tx.get(Task, item.id)
    if by_turn:
        _require_stage_reached(team, item, seat)
    if team.paused or seat.paused:
        raise Conflict(f"{f'The team {team.name}' if team.paused else seat.name} is paused.")
    if seat is team.lead:
        raise Conflict(f"{seat.name} leads the team, and is not dispatched.")
    if (status := views.status_of(task)) in (views.Status.DONE, views.Status.PAUSED):
        raise Conflict(f"{item.key} is {status}.")
    gates.require_none_pending(item)
    if seat.name not in owners:
        raise Conflict(f"{seat.name} does not own {item.key}. Make it an owner first.")
    at = stages.position(team.charter, task.stage)
    stages.require_passed(team.charter, item.passed, at, f"Work in {task.stage}")
    if any(live.member == seat.name for live in state.live_dispatches(tx, item)):
        raise Conflict(f"{seat.name} is already at work on {item.key}.")
    usd, repository = money.share_for(tx, item, order.max_usd), casting.repository_of(team, item)
    profile = casting.cast(team, seat, item, order.provider)
    if repository:
        last = state.last_run(tx, team, item.key, seat.name)
        holder = last.machine if last and last.worktree else None
        machine = repository.machine or holder or profile.machine
        profile = msgspec.structs.replace(profile, folder=None, worktree=None, machine=machine)
    unusual = seat.stages is not None and not {"all", task.stage}.intersection(seat.stages)
    warnings = [f"{seat.name} is not meant for the stage {task.stage}."] * unusual
    return Plan(
        seat, profile, repository, usd, wording.order(item, order.waves, order.note), warnings
    )


def start(tx: Tx, team: Roster, item: Item, plan: Plan, order: Order, run: Run) -> Dispatch:
    parent = tx.get(Task, item.id)
    task = board.add(
        tx,
        item.thread_id,
        plan.seat,
        subject=f"{item.key}: {parent.stage}",
        brief=plan.prompt,
        parent_id=item.id,
        created_by=team.lead.agent_id,
        seated=True,
        terms=Terms(timeout_seconds=order.timeout_min * 60),
        budget_ids=(item.budget_id,),
        run_id=run.id,
        holding=True,
    )
    holds.count(tx, run, holds=1)
    dispatch = Dispatch(
        id=task.id,
        space_id=team.space_id,
        team_id=team.id,
        item=item.key,
        item_id=item.id,
        run_id=run.id,
        opened_run=run.kind is RunKind.SEAT and not run.turns_taken,
        budget_id=state.add_budget(tx, task, plan.usd).id,
        capped=order.max_usd is not None,
        backed=item.backed,
        member=plan.seat.name,
        stage=parent.stage,
        provider=casting.provider_of(team, plan.profile),
        model=casting.model_of(team, plan.profile),
        effort=plan.profile.effort,
        repository=plan.repository,
        status=DispatchStatus.OPENING if plan.repository else DispatchStatus.WORKING,
        started_at=state.in_milliseconds(tx.now),
    )
    money.make_room(tx, dispatch, plan.usd)
    session = inbox.open_session(
        tx,
        run,
        plan.seat.agent_id,
        Purpose.TASK,
        task_id=task.id,
        profile=plan.profile,
        seated=True,
    )
    task.session_id = session.id
    said = posts.latest(tx, team, item.key, _POSTS_SHOWN)
    by_rota = casting.cannot_commit(plan.profile)
    commits = wording.on_commits(by_rota=by_rota) if plan.repository else None
    brief = wording.brief(team, item, parent, plan.prompt, said, commits)
    inbox.deliver(tx, session, run, brief, opens_job=True, file_ids=run.file_ids)
    emit(tx, run, "dispatch.started", taskId=task.id, item=item.key, member=plan.seat.name)
    return tx.add(dispatch)


def _require_stage_reached(team: Roster, item: Item, seat: Seat) -> None:
    """Or a built-in lead could have work done before the gate that guards it."""
    if seat.stages and "all" not in seat.stages:
        first = min(stages.position(team.charter, stage) for stage in seat.stages)
        stages.require_passed(team.charter, item.passed, first, f"Work by {seat.name}")


def _run_of_turn(tx: Tx, item: Item, turn_id: str) -> Run:
    """What a turn starts joins its run, so that the run's limits and its cancel hold for it."""
    for turn in tx.find(Turn, id=turn_id, thread_id=item.thread_id, ended_at=None):
        return tx.get(Run, turn.run_id)
    raise Conflict(
        f"{item.key} belongs to another run's thread, so this turn cannot dispatch on it."
    )


def _rehearse(tx: Tx, team: Roster, item: Item, plan: Plan) -> dict[str, Any] | NotYet:
    seat, cli, repository = plan.seat, plan.profile.cli, plan.repository
    shown = {
        "team": team.name,
        "member": seat.name,
        "item": item.key,
        "provider": casting.provider_of(team, plan.profile),
        "bin": cli and (cli.command[0] if cli.command else cli.harness),
        "agent": agent_of(team, seat),
        "model": casting.model_of(team, plan.profile),
        "effort": plan.profile.effort,
        "budgetLeftUsd": views.number(money.left(tx, item)),
        "maxUsd": views.number(plan.usd),
        "repo": repository and repository.url,
        "trunk": repository and f"{item.branches}/trunk",
        "branch": repository and f"{item.branches}/{seat.name}",
        "worktree": None,
        "prompt": plan.prompt,
        "warnings": plan.warnings,
    }
    if repository is None:
        return shown
    errand = OpenSeat(**chores.about(item, repository), member=seat.name, dry_run=True)
    return chores.until_done(chores.start(tx, item, errand, plan.profile.machine), shown)
