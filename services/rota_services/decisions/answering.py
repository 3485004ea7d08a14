"""A person's answer. Nothing else closes a decision in the asker's favour, time included."""

import msgspec

from rota_services.actors import Actor, Right
from rota_services.budgets import shared, walls
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Item
from rota_services.db.schema.journal import Turn, TurnState
from rota_services.db.schema.work import (
    Answer,
    Decision,
    DecisionKind,
    DecisionStatus,
    Run,
    RunStatus,
)
from rota_services.db.tx import Tx
from rota_services.decisions import asking, deliveries, queries
from rota_services.engine import breakers, ending, journal, outside, prompts, turns
from rota_services.errors import Conflict, Invalid
from rota_services.items import gates
from rota_services.runs.limits import enforce_limits
from rota_services.runs.rework import start_rework
from rota_services.tasks import reviews
from rota_services.teams.roster import roster
from rota_services.threads import lock_thread, lock_threads


def answer_decision(tx: Tx, actor: Actor, decision_id: str, answer: Answer) -> Decision:
    seen = actor.reach(tx.peek(Decision, decision_id), Right.DECIDE, f"decision {decision_id}")
    alike = queries.open_for_budget(tx, seen.about) if seen.kind is DecisionKind.BUDGET else []
    others = [other for other in alike if other.id != seen.id]
    if others:
        lock_threads(tx, {each.thread_id for each in (seen, *others)})
        shared.lock(tx)  # For all those threads, before anything takes them to be of one team.
    lock_thread(tx, seen.thread_id)
    decision, run = tx.get(Decision, decision_id), tx.get(Run, seen.run_id)
    enforce_limits(tx, run)
    if decision.status is not DecisionStatus.OPEN:
        raise Conflict(f"That decision is no longer open: it was {decision.status}.")
    answer = _checked(decision, answer)
    if decision.kind is DecisionKind.BUDGET and answer.choice == walls.RAISE:
        walls.raise_limit(tx, actor, decision, answer)
    if decision.kind is DecisionKind.GATE:
        gates.decide(tx, actor, tx.get(Item, decision.about), answer)
        return decision
    _carry_out(tx, actor, decision, answer)
    still_there = tx.lock(Decision, [other.id for other in others]) if others else []
    tx.get_many(Run, [other.run_id for other in still_there])
    for other in still_there:
        if other.status is DecisionStatus.OPEN:
            _carry_out(tx, actor, other, answer)
    return decision


def _carry_out(tx: Tx, actor: Actor, decision: Decision, answer: Answer) -> None:
    run = tx.get(Run, decision.run_id)
    decision.answer, decision.answered_by = answer, actor.name
    asking.close(tx, decision, DecisionStatus.ANSWERED)
    parked = tx.find(Turn, run_id=run.id, decision_id=decision.id)

    if not decision.kind.holds_run:
        if answer.choice == deliveries.REWORK:
            start_rework(tx, actor, run, answer.text)
    elif decision.kind is DecisionKind.REVIEW:
        reviews.decide(tx, actor, tx.get(Task, decision.about), answer)
    elif decision.kind is DecisionKind.QUESTION:
        said = ". ".join(filter(None, (answer.choice, answer.text)))
        text = prompts.answered(decision.question, said)
        journal.answer_call(tx, parked[0], parked[0].open_calls[0], text)
    elif decision.kind is DecisionKind.APPROVAL:
        outside.decide(tx, parked[0], answer)
    elif answer.choice in (walls.STOP, breakers.STOP):
        ending.abort(tx, run, RunStatus.CANCELLED, f"A person stopped it: {decision.question}")
        return
    elif decision.kind is DecisionKind.BREAKER and decision.about == run.id:
        run.turn_limit += roster(tx, run.team_id).charter.limits.turns
    for turn in parked:
        turn.crashes = 0
        if turn.call:  # A coding CLI, which has kept its worker.
            turns.move(tx, turn, TurnState.RUNNING)
        else:
            turns.requeue(tx, turn)


def _checked(decision: Decision, answer: Answer) -> Answer:
    text = (answer.text or "").strip() or None
    has_amount = answer.usd is not None or answer.tokens is not None
    funds_item = decision.kind is DecisionKind.GATE and answer.tokens is None
    if has_amount and decision.kind is not DecisionKind.BUDGET and not funds_item:
        raise Invalid("Only a budget decision takes `usd` or `tokens`, and a gate `usd`.")
    wanted = (answer.choice or (walls.RAISE if has_amount else "")).strip().casefold()
    choice = next((c for c in decision.choices if c.casefold() == wanted), None)
    if choice is None and (wanted or not text or decision.kind is not DecisionKind.QUESTION):
        ways = [f"`choice`: one of {', '.join(decision.choices)}"] if decision.choices else []
        ways += ["`text`"] if decision.kind is DecisionKind.QUESTION else []
        raise Invalid(f"Answer with {'; or '.join(ways)}.")
    return msgspec.structs.replace(answer, choice=choice, text=text)
