"""What happens when a budget has no room left: the turn waits behind a decision."""

from decimal import ROUND_UP, Decimal

from rota_services.actors import Actor, Right
from rota_services.budgets import run_caps, shared
from rota_services.budgets.spend import Shortfall
from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Session, Turn
from rota_services.db.schema.organisation import Budget, Meter, Scope
from rota_services.db.schema.work import Answer, Decision, DecisionKind, Run
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.decisions.queries import is_asked_about
from rota_services.engine import borrowed, ending, turns, waiters
from rota_services.errors import Invalid
from rota_services.items import money as item_money
from rota_services.phrases import enough_money, money
from rota_services.teams.roster import roster

RAISE, STOP = "raise", "stop"
_FOR_ALL = "The answer holds for every run that is waiting for this budget."


def wait_at_wall(tx: Tx, turn: Turn, shortfall: Shortfall) -> None:
    meter, name = shortfall.meter, _name(tx, shortfall.meter)
    if isinstance(meter, Run) and tx.get(Session, turn.session_id).lent:
        ending.fail(tx, turn, borrowed.USED_UP, final=True)  # The wall is the host's to ask about.
        return
    if shortfall.usd is not None:
        unit, needed = "usd", str(shortfall.usd.quantize(Decimal("0.01"), ROUND_UP))
        used = f"{money(meter.spent_usd)} of {money(meter.limit_usd or 0)} is spent"
        more = enough_money(shortfall.usd - meter.spent_usd)
    else:
        assert shortfall.tokens
        unit, needed = "tokens", str(shortfall.tokens)
        used = f"{meter.spent_tokens:,} of {meter.limit_tokens:,} tokens are used"
        more = f"{shortfall.tokens - meter.spent_tokens:,}"
    is_shared = isinstance(meter, Budget)
    decision = asking.ask(
        tx,
        tx.get(Run, turn.run_id),
        DecisionKind.BUDGET,
        about=meter.id,
        member=turn.member,
        question=f"The {name} has run out: the next call may take {more}, and {used}.",
        detail=_FOR_ALL if is_shared else None,
        repeat=is_shared and is_asked_about(tx, meter.id),
        choices=(RAISE, STOP),
        facts={"unit": unit, "needed": needed, "limit": str(getattr(meter, f"limit_{unit}"))},
    )
    turns.park(
        tx,
        turn,
        f"The {name} has run out.",
        decision=decision,
        waits_for=shared.key(meter.id),
        look_again=meter.period_ends_at if isinstance(meter, Budget) else None,
    )


def wait_for_others(tx: Tx, turn: Turn, meter: Meter) -> None:
    turns.wait_for_room(tx, turn, shared.key(meter.id), "Other calls have its budget reserved.")


def usual_total(decision: Decision) -> Decimal:
    """From the limit as it was: a late answer must not double one that has been raised since."""
    return max(2 * Decimal(decision.facts["limit"]), Decimal(decision.facts["needed"]))


def raise_limit(tx: Tx, actor: Actor, decision: Decision, answer: Answer) -> None:
    meter = _meter(tx, decision)
    if meter is None:  # The cap has since been removed.
        return
    if isinstance(meter, Budget) and meter.scope is not Scope.TASK:
        actor.require(Right.OPERATE if meter.scope is Scope.SPACE else Right.MANAGE, meter.space_id)
    unit, usd, tokens = decision.facts["unit"], answer.usd, answer.tokens
    if usd is None and tokens is None:
        total = usual_total(decision)
        if unit == "usd":
            usd = max(total, meter.limit_usd or total)
        else:
            tokens = max(int(total), meter.limit_tokens or 0)
    given = usd if unit == "usd" else tokens
    if given is None or given <= Decimal(decision.facts["limit"]):
        raise Invalid(f"Give `{unit}` as a new total above {decision.facts['limit']}.")
    if isinstance(meter, Run):
        run_caps.require_allowed(actor, roster(tx, meter.team_id), usd, tokens)
    more = usd - meter.limit_usd if usd and meter.limit_usd else None
    meter.limit_usd = usd or meter.limit_usd
    meter.limit_tokens = tokens or meter.limit_tokens
    waiters.rouse(tx, shared.key(meter.id))
    if more and isinstance(meter, Budget) and meter.scope is Scope.TASK:
        item_money.cover(tx, meter, more)


def _meter(tx: Tx, decision: Decision) -> Meter | None:
    run = tx.get(Run, decision.run_id)
    if decision.about == run.id:
        return run
    shared.lock(tx)
    return tx.tracked(Budget, decision.about) or next(iter(tx.lock(Budget, [decision.about])), None)


def _name(tx: Tx, meter: Meter) -> str:
    if not isinstance(meter, Budget):
        return "run's budget"
    if meter.scope is Scope.TASK:
        return f"budget of the task {tx.get(Task, meter.owner_id).subject!r}"
    return f"{meter.scope}'s budget for the {meter.period}"
