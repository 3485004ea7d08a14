"""A gate: the lead opens it, it waits in the inbox, and only a person decides it."""

from decimal import Decimal

import msgspec

from rota_services.actors import Actor
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Dispatch, Gate, GateState, Item
from rota_services.db.schema.work import (
    Answer,
    Decision,
    DecisionKind,
    DecisionStatus,
    Message,
    PostKind,
)
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.errors import Conflict, Invalid
from rota_services.items import casting, driving, money, posts, stages, state, views, wording
from rota_services.phrases import quoted, suggestion
from rota_services.teams.roster import Roster, roster

APPROVE, REDIRECT = "approve", "redirect"
POSTS_SHOWN = 5


def check_opening(team: Roster, passed: tuple[str, ...], name: str) -> None:
    plan = team.charter
    if name not in plan.gates:
        advice = suggestion(name, plan.gates) if plan.gates else "it has none"
        raise Invalid(f"The team {team.name} has no gate {quoted(name)}; {advice}")
    stages.require_passed(plan, passed, stages.guarded_by(plan, name) - 1, f"The {name} gate")


def open_gate(tx: Tx, item: Item, name: str) -> None:
    """The caller then calls `state.touch`, which asks."""
    item.gate, item.pending = Gate(name, GateState.PENDING), True
    state.set_status(tx, item, views.Status.GATE)


def require_none_pending(item: Item) -> None:
    if item.pending and item.gate:
        raise Conflict(f"The {item.gate.name} gate on {item.key} waits for a person.")


def ask_afresh(tx: Tx, team: Roster, item: Item, said: list[Message] | None = None) -> None:
    """An answer holds only for what the person saw, so each change replaces the question."""
    if item.decision_id:
        asking.close(tx, tx.get(Decision, item.decision_id))
        item.decision_id = None
    if not (item.pending and item.gate):
        return
    task = tx.get(Task, item.id)
    said = posts.latest(tx, team, item.key, POSTS_SHOWN) if said is None else said[-POSTS_SHOWN:]
    said = [post for post in said if post.text not in item.set_aside]  # `left_out` has those.
    lines = [f"{post.author_name} [{post.post_kind}]: {post.text}" for post in said]
    standing = f"Stage: {task.stage}. {money.summary(tx, item)}"
    plan, name, in_git = team.charter, item.gate.name, casting.has_repository(team, item)
    ships = name in stages.final_gates(plan) and name != plan.all_stages[0]
    dispatches = tx.find(Dispatch, team_id=team.id, item=item.key)
    left_out = wording.left_out(team, item, task, dispatches, due=in_git and ships)
    place = wording.whereabouts(item) if in_git else wording.NO_REPOSITORY
    parts = [left_out, standing, "\n".join(lines), place, item.changes]
    item.decision_id = asking.ask(
        tx,
        state.run_for(tx, item),
        DecisionKind.GATE,
        about=item.id,
        member=team.lead.name,
        question=f"The {item.gate.name} gate on {item.key}, {task.subject!r}: approve or redirect?",
        detail="\n\n".join(filter(None, parts)),
        choices=(APPROVE, REDIRECT),
    ).id


def decide(tx: Tx, actor: Actor, item: Item, answer: Answer) -> None:
    """For an actor who has been shown to be a person who may."""
    team, task, approved = roster(tx, item.team_id), tx.get(Task, item.id), answer.choice == APPROVE
    if not (item.pending and item.gate and item.decision_id):
        raise Conflict(f"No gate is pending on {item.key}.")
    if not (approved or answer.text):
        raise Invalid("A redirect needs a note that says what should change.")
    note = posts.checked(answer.text) if answer.text else ""
    if answer.usd is not None:
        money.fund(tx, item, Decimal(answer.usd))
    decision = tx.get(Decision, item.decision_id)
    decision.answer, decision.answered_by = answer, actor.name
    asking.close(tx, decision, DecisionStatus.ANSWERED)

    gate = item.gate = msgspec.structs.replace(
        item.gate,
        state=GateState.APPROVED if approved else GateState.REDIRECTED,
        by=state.USER,
        at=tx.now,
        note=note,
        actor=actor.name,
        commit=item.head,
    )
    item.pending, item.decided = False, (*item.decided, gate)
    item.passed = (*(name for name in item.passed if name != gate.name), *[gate.name] * approved)
    if approved:
        _advance(team, item, task)
    state.set_status(tx, item, views.Status.WORKING)
    state.set_owner(tx, team, item, team.lead.name)
    text = f"The {gate.name} gate is {gate.state}; {item.key} is now in {task.stage}."
    text = " ".join(filter(None, (text, money.summary(tx, item), note)))
    posts.add(tx, team, item, state.USER, PostKind.GATE, text, actor.name)
    state.touch(tx, team, item, state.USER)
    driving.wake(tx, team, item, text)


def withdraw(tx: Tx, item: Item) -> None:
    """Its run was stopped, or its item cancelled. That approves nothing."""
    if item.pending:
        item.gate, item.pending = item.decided[-1] if item.decided else None, False
        state.set_status(tx, item, views.Status.WORKING)
        state.touch(tx, roster(tx, item.team_id), item, state.USER)


def _advance(team: Roster, item: Item, task: Task) -> None:
    """By one stage, but never through another gate."""
    plan = team.charter
    following = stages.position(plan, task.stage) + 1
    known = task.stage in plan.all_stages and following < stages.end(plan)
    if known and not stages.first_unpassed(plan, item.passed, following):
        task.stage = plan.all_stages[following]
