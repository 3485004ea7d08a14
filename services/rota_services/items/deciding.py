"""The verbs that are a person's alone: a gate, a budget, a cancel, and setting the lead to work."""

from decimal import Decimal
from typing import Any, Literal

from rota_services.actors import Actor, Right
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.work import Answer, PostKind, Run
from rota_services.db.tx import Tx
from rota_services.errors import Conflict
from rota_services.items import (
    by_hand,
    driving,
    finding,
    gates,
    money,
    posts,
    state,
    stops,
    views,
    wording,
)
from rota_services.items.verb import OfItem, verb
from rota_services.runs import limits


class Verdict(OfItem, kw_only=True):
    verdict: Literal["approve", "redirect"]
    expect: dict[str, Any]
    usd: Decimal | None = None
    note: str | None = None


class Funding(OfItem, kw_only=True):
    usd: Decimal
    expect: dict[str, Any]


class Prompting(OfItem, kw_only=True):
    note: str | None = None


@verb("gate")
def decide_gate(tx: Tx, actor: Actor, arguments: Verdict) -> dict[str, Any]:
    """Approve or redirect an item's pending gate."""
    team = finding.team_for(tx, actor, arguments.team, Right.DECIDE)
    team, item = finding.lock_item(tx, team, arguments.item)
    if item.run_id:
        limits.enforce_limits(tx, tx.get(Run, item.run_id))
    state.require_expected(tx, item, arguments.expect)
    note = (arguments.note or "").strip() or None
    gates.decide(tx, actor, item, Answer(arguments.verdict, note, arguments.usd))
    return views.item_row(tx, item)


@verb("budget")
def set_budget(tx: Tx, actor: Actor, arguments: Funding) -> dict[str, Any]:
    """Give an item a new total."""
    team = finding.team_for(tx, actor, arguments.team, Right.DECIDE)
    team, item = finding.lock_item(tx, team, arguments.item)
    state.require_expected(tx, item, arguments.expect)
    money.fund(tx, item, arguments.usd)
    if views.status_of(tx.get(Task, item.id)) is views.Status.PAUSED:
        state.set_status(tx, item, views.Status.WORKING)
        stops.after_person(tx, team, item, TaskStatus.PAUSED)
    posts.add(tx, team, item, state.USER, PostKind.NOTE, money.summary(tx, item), actor.name)
    state.touch(tx, team, item, state.USER)
    return views.item_row(tx, item)


@verb("drive")
def drive(tx: Tx, actor: Actor, arguments: Prompting) -> dict[str, Any]:
    """Have the team's built-in lead take an item up, and give the id of its run."""
    team = finding.team_for(tx, actor, arguments.team, Right.DECIDE)
    team, item = finding.lock_item(tx, team, arguments.item)
    gates.require_none_pending(item)
    text = posts.checked(arguments.note or "Take it on from where it stands.")
    if (task := tx.get(Task, item.id)).ended_at:
        raise Conflict(f"{wording.ended(item, task)} Start a new run for more.")
    if task.status is TaskStatus.PAUSED:
        state.set_status(tx, item, views.Status.WORKING)
        stops.tell_run(tx, team, item)
        state.touch(tx, team, item, state.USER)
    if not driving.resume(tx, team, item, f"user: {text}"):
        raise Conflict(f"The lead of {team.name} does not drive its items, or not in that thread.")
    return {"runId": item.run_id}


@verb("cancel")
def cancel(tx: Tx, actor: Actor, arguments: OfItem) -> dict[str, Any]:
    """Give an item up, with its gate and its seats. Its branches stay."""
    team = finding.team_for(tx, actor, arguments.team, Right.DECIDE)
    team, item = finding.lock_item(tx, team, arguments.item)
    if (task := tx.get(Task, item.id)).status is not TaskStatus.CANCELLED:
        if task.ended_at:
            raise Conflict(wording.ended(item, task))
        by_hand.set_status(tx, task, TaskStatus.CANCELLED, "A person cancelled it.")
    return views.item_row(tx, item)
