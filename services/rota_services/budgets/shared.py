"""Team and space budgets, which threads share. Where there is no cap, there is no row to lock."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import sqlalchemy as sa

from rota_services.db.schema.organisation import Budget, Meter, Period
from rota_services.db.schema.work import Run, Thread
from rota_services.db.statements import Query, any_of
from rota_services.db.tx import Tx

_budgets = Budget.table
_OF_OWNERS = sa.select(_budgets).where(any_of(_budgets.c.owner_id, "owner_ids"))
_READ = Query(Budget, _OF_OWNERS.order_by(_budgets.c.period))
_LOCK = Query(Budget, _OF_OWNERS.order_by(_budgets.c.id).with_for_update())


def key(meter_id: str) -> str:
    return f"budget:{meter_id}"


def owners(tx: Tx) -> list[str]:
    threads = tx.all_tracked(Thread)
    return list({owner for thread in threads for owner in (thread.team_id, thread.space_id)})


def note_uncapped(tx: Tx) -> None:
    tx.memo.setdefault(Budget, [])


def lock(tx: Tx) -> list[Budget]:
    """Lock those above every locked thread at once, in one order, so that nobody deadlocks."""
    if Budget not in tx.memo:
        tx.memo[Budget] = lock_of(tx, owners(tx))
    budgets: list[Budget] = tx.memo[Budget]
    return budgets


def lock_of(tx: Tx, owner_ids: list[str]) -> list[Budget]:
    tx.link.begin()
    return _current(tx, tx.load(_LOCK, owner_ids=owner_ids))


def read_of(tx: Tx, owner_ids: list[str]) -> list[Budget]:
    return _current(tx, tx.read(_READ, owner_ids=owner_ids))


def above(tx: Tx, run: Run) -> list[Budget]:
    return [budget for budget in lock(tx) if budget.owner_id in (run.team_id, run.space_id)]


def bounds(period: Period, instant: datetime) -> tuple[datetime, datetime]:
    """The UTC day or month that holds the instant."""
    day = instant.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    if period is Period.DAY:
        return day, day + timedelta(days=1)
    first = day.replace(day=1)
    return first, (first + timedelta(days=31)).replace(day=1)


def began_after(meter: Meter, instant: datetime, now: datetime) -> bool:
    period = meter.period if isinstance(meter, Budget) else None
    return bool(period and bounds(period, now)[0] > instant)


def _current(tx: Tx, budgets: list[Budget]) -> list[Budget]:
    for budget in budgets:
        if budget.period and budget.period_ends_at and budget.period_ends_at <= tx.now:
            budget.spent_usd, budget.spent_tokens = Decimal(0), 0
            budget.period_ends_at = bounds(budget.period, tx.now)[1]
    return budgets
