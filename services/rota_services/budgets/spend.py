"""Reserve, then spend: a call's worst case must fit every budget above it before it is made."""

from datetime import datetime
from decimal import Decimal

import msgspec
from msgspec import Struct

from rota_services.budgets import shared
from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Fee, Reservation, Session, Turn
from rota_services.db.schema.organisation import Budget, Meter
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import waiters
from rota_services.models.calls import Usage
from rota_services.models.catalog import model_info
from rota_services.models.prices import Tariff, standing_tariff
from rota_services.notices import telling

_ZERO = Decimal(0)


class Shortfall(Struct, frozen=True):
    """What a meter's limit would have to be for the call to fit."""

    meter: Meter
    usd: Decimal | None = None
    tokens: int | None = None


def meters_above(tx: Tx, turn: Turn) -> list[Meter]:
    run = tx.get(Run, turn.run_id)
    task = tx.tracked(Task, turn.task_id) if turn.task_id else _advised_task(tx, turn)
    own = tx.get_many(Budget, task.budget_ids) if task else []
    return [run, *own, *shared.above(tx, run)]


def _advised_task(tx: Tx, turn: Turn) -> Task | None:
    """None also if it has been deleted."""
    advised = tx.get(Session, turn.session_id).advises
    task_id = advised and tx.get(Session, advised).task_id
    return next(iter(tx.find(Task, id=task_id)), None) if task_id else None


def needs_prices(meter: Meter) -> bool:
    """A run's default USD limit holds only where there are prices; any other must hold."""
    return meter.needs_prices if isinstance(meter, Run) else meter.limit_usd is not None


def shortfall(meters: list[Meter], usd: Decimal | None, tokens: int) -> Shortfall | None:
    """The first meter on which settled spend leaves no room for this much."""
    for meter in meters:
        if meter.limit_tokens is not None and meter.spent_tokens + tokens > meter.limit_tokens:
            return Shortfall(meter, tokens=meter.spent_tokens + tokens)
        if meter.limit_usd is not None and usd and meter.spent_usd + usd > meter.limit_usd:
            return Shortfall(meter, usd=meter.spent_usd + usd)
    return None


def affordable_output(
    meters: list[Meter], rates: Tariff | None, input_tokens: int, least: int, most: int
) -> int | Shortfall:
    """The longest reply that settled spend leaves room for."""
    base = rates.worst_case(input_tokens, 0) if rates else _ZERO
    each = rates.worst_case(input_tokens, 1) - base if rates else _ZERO
    if short := shortfall(meters, base + each * least, input_tokens + least):
        return short
    for meter in meters:
        if meter.limit_tokens is not None:
            most = min(most, meter.limit_tokens - meter.spent_tokens - input_tokens)
        if meter.limit_usd is not None and each:
            most = min(most, int((meter.limit_usd - meter.spent_usd - base) // each))
    return most


def fits_now(meter: Meter, usd: Decimal | None, tokens: int) -> bool:
    """Beside what is spent, and what other calls hold."""
    most_usd, most_tokens = meter.limit_usd, meter.limit_tokens
    if most_tokens is not None and meter.spent_tokens + meter.held_tokens + tokens > most_tokens:
        return False
    return most_usd is None or not usd or meter.spent_usd + meter.held_usd + usd <= most_usd


def crowded(meters: list[Meter], usd: Decimal | None, tokens: int) -> Meter | None:
    """A meter on which this much fits only once other calls have settled."""
    for meter in meters:
        if not fits_now(meter, usd, tokens):
            meter.contended = True
            return meter
    return None


def hold(meters: list[Meter], call: Reservation | Fee, sign: int = 1) -> None:
    for meter in meters:
        meter.held_tokens += sign * (call.input_tokens + call.max_tokens)
        meter.held_usd += sign * (call.usd or _ZERO)


def release(tx: Tx, turn: Turn, call: Reservation | Fee) -> None:
    """Caps may have come and gone since the call was reserved."""
    held = [m for m in meters_above(tx, turn) if m.id == turn.run_id or m.id in call.budget_ids]
    hold(held, call, -1)
    for meter in held:
        if meter.contended:
            waiters.nudge(tx, shared.key(meter.id))


def cost(call: Reservation, usage: Usage) -> Decimal | None:
    """None: the model has no price."""
    if call.usd is None:
        return None
    rates = call.rates or standing_tariff(model_info(call.model), call.started_at)
    return rates.cost(usage) if rates else call.usd


def add(
    tx: Tx, turn: Turn, usage: Usage, usd: Decimal | None, sign: int = 1, at: datetime | None = None
) -> None:
    """With `sign` -1, take an estimate back. A correction counts in the period of `at`."""
    run, meters = tx.get(Run, turn.run_id), meters_above(tx, turn)
    if at:
        meters = [meter for meter in meters if not shared.began_after(meter, at, tx.now)]
    telling.watch_spending(tx, run, meters)
    for meter in meters:
        tokens = meter.spent_tokens + sign * usage.tokens
        meter.spent_tokens = max(0, tokens)
        meter.spent_usd = max(_ZERO, meter.spent_usd + sign * (usd or _ZERO))
    pairs = zip(msgspec.structs.astuple(run.usage), msgspec.structs.astuple(usage), strict=True)
    run.usage = Usage(*(total + sign * more for total, more in pairs))


def book(
    tx: Tx,
    turn: Turn,
    model: str,
    usage: Usage,
    usd: Decimal | None,
    sign: int = 1,
    at: datetime | None = None,
) -> None:
    """Add a member's own call."""
    add(tx, turn, usage, usd, sign, at)
    run = tx.get(Run, turn.run_id)
    run.calls += sign
    if usd is None:
        run.unpriced_tokens += sign * usage.tokens
    else:
        run.priced_calls += sign
    if model not in run.models:
        run.models += (model,)
