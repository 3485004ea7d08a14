"""An item's budget, and the share of it that each live seat has reserved."""

from decimal import ROUND_DOWN, ROUND_UP, Decimal

from rota_services.budgets import shared
from rota_services.ceilings import MOST_DOLLARS
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Dispatch, Item
from rota_services.db.schema.organisation import Budget
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.engine import waiters
from rota_services.errors import Conflict, Invalid
from rota_services.items import state
from rota_services.phrases import money
from rota_services.teams.roster import roster
from rota_services.teams.stage_spec import MOST_ITEM_USD

CENT, _ZERO = Decimal("0.01"), Decimal(0)


def committed(tx: Tx, item: Item) -> Decimal:
    """What is spent, and what live seats may yet spend."""
    shares = tx.get_many(
        Budget, [d.budget_id for d in state.live_dispatches(tx, item) if d.budget_id]
    )
    return tx.get(Budget, item.budget_id).spent_usd + sum(map(_unspent, shares), _ZERO)


def left(tx: Tx, item: Item) -> Decimal:
    total = tx.get(Budget, item.budget_id).limit_usd or _ZERO
    return max(_ZERO, total - committed(tx, item)).quantize(CENT, ROUND_DOWN)


def share_for(tx: Tx, item: Item, most: Decimal | None) -> Decimal:
    if most is not None and not _is_in_cents(most):
        raise Conflict("--max-usd must be at least 0.01, in whole cents.")
    if not (free := left(tx, item)):
        seats = ", ".join(each.member for each in state.live_dispatches(tx, item))
        held = f" The rest is reserved for {seats}; give parallel seats --max-usd." if seats else ""
        raise Conflict(f"{item.key} has no budget left. {summary(tx, item)}{held}")
    return min(free, most or free)


def fund(tx: Tx, item: Item, usd: Decimal) -> None:
    """A person's new total. A seat that had all there was, and has run out, gets what is added."""
    if not _is_in_cents(usd) or usd > MOST_ITEM_USD:
        raise Invalid(f"A budget must be above 0 and at most {MOST_ITEM_USD:,}, in whole cents.")
    if usd < (floor := committed(tx, item).quantize(CENT, ROUND_UP)):
        raise Conflict(f"{item.key} has {money(floor)} spent or reserved; give at least that.")
    tx.get(Budget, item.budget_id).limit_usd, item.backed = usd, True
    waiters.rouse(tx, shared.key(item.budget_id))
    for seat in state.live_dispatches(tx, item):
        if seat.budget_id and _wants_more(tx, seat):
            share, more = tx.get(Budget, seat.budget_id), left(tx, item)
            share.limit_usd = (share.limit_usd or _ZERO) + more
            make_room(tx, seat, more)
            waiters.rouse(tx, shared.key(share.id))


def cover(tx: Tx, raised: Budget, more: Decimal) -> None:
    """A person has raised a seat's share. That is also their word for its item's budget."""
    task = tx.get(Task, raised.owner_id)
    if task.seated and task.parent_id:
        item = tx.get(Item, task.parent_id)
        whole = tx.get(Budget, item.budget_id)
        whole.limit_usd = max(
            whole.limit_usd or _ZERO, committed(tx, item).quantize(CENT, ROUND_UP)
        )
        make_room(tx, tx.get(Dispatch, task.id), more)
        state.touch(tx, roster(tx, item.team_id), item, state.USER)


def make_room(tx: Tx, seat: Dispatch, usd: Decimal) -> None:
    """A run's default limit is for its lead; a seat spends what was set aside for its item.

    Not for an item that a lead made and nobody funded, or it could make any number of them.
    """
    run = tx.get(Run, seat.run_id) if seat.run_id else None
    if run and run.limit_usd and not run.needs_prices and seat.backed:
        run.limit_usd = max(run.limit_usd + usd, run.spent_usd + run.held_usd)


def unspent(tx: Tx, seat: Dispatch) -> Decimal:
    return _unspent(tx.get(Budget, seat.budget_id)) if seat.budget_id else _ZERO


def summary(tx: Tx, item: Item) -> str:
    budget = tx.get(Budget, item.budget_id)
    total, spent = money(budget.limit_usd or 0), money(budget.spent_usd)
    return f"Its budget is {total}, with {spent} spent."


def _unspent(share: Budget) -> Decimal:
    return max(_ZERO, (share.limit_usd or _ZERO) - share.spent_usd)


def _is_in_cents(usd: Decimal) -> bool:
    return usd.is_finite() and CENT <= usd <= MOST_DOLLARS and usd == usd.quantize(CENT)


def _wants_more(tx: Tx, seat: Dispatch) -> bool:
    asked = asking.open_decisions(tx, tx.get(Run, seat.run_id)) if seat.run_id else []
    return not seat.capped and any(decision.about == seat.budget_id for decision in asked)
