"""Writes a notice in the transaction of its cause.

A space's rules, which every process keeps, say who listens. So with no listener nothing is read.
"""

from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from rota_services.db.rows import new_id
from rota_services.db.schema.notices import Notice
from rota_services.db.schema.organisation import Budget, Meter, Scope
from rota_services.db.schema.triggers import Trigger
from rota_services.db.schema.work import Decision, DecisionKind, Run, RunKind
from rota_services.db.tx import Tx
from rota_services.notices import payloads
from rota_services.teams.roster import Roster, roster

NEARLY = Decimal("0.8")
_WORK = (RunKind.GOAL, RunKind.TASK, RunKind.SEAT)  # The others are talk, or Rota's own chores.
_BUDGET = "budget.nearly_spent"


def run_ended(tx: Tx, run: Run) -> None:
    if (run.kind in _WORK or run.item_id) and not (team := roster(tx, run.team_id)).hidden:
        kind = f"run.{run.status}"
        if listeners := _listeners(team, kind):
            _tell(tx, team, listeners, kind, payloads.of_run(tx, run))


def decision_opened(tx: Tx, decision: Decision) -> None:
    if decision.kind is not DecisionKind.NOTICE:
        team = roster(tx, decision.team_id)
        if listeners := _listeners(team, "decision.waiting"):
            _tell(tx, team, listeners, "decision.waiting", payloads.of_decision(decision))


def trigger_switched_off(tx: Tx, trigger: Trigger, why: str) -> None:
    team = roster(tx, trigger.team_id)
    if listeners := _listeners(team, "trigger.switched_off"):
        _tell(tx, team, listeners, "trigger.switched_off", payloads.of_trigger(trigger, why))


def watch_spending(tx: Tx, run: Run, meters: list[Meter]) -> None:
    """Call it before they change. Only an action's net effect counts: it may undo an estimate."""
    if _listeners(team := roster(tx, run.team_id), _BUDGET):
        for meter in meters:
            tx.memo.setdefault((_BUDGET, meter), _nearly_spent(meter))
            tx.after_action((_BUDGET, meter), partial(_review_spending, tx, team, run, meter))


def owe(tx: Tx, space_id: str, webhook_id: str, kind: str, data: dict[str, Any]) -> Notice:
    at = tx.now + timedelta(microseconds=len(tx.all_tracked(Notice)))  # Keeps their order.
    notice = Notice(
        id=new_id(),
        space_id=space_id,
        webhook_id=webhook_id,
        type=kind,
        data=data,
        due_at=at,
        created_at=at,
    )
    return tx.add(notice)


def _review_spending(tx: Tx, team: Roster, run: Run, meter: Meter) -> None:
    before = tx.memo.pop((_BUDGET, meter))
    scope = meter.scope if isinstance(meter, Budget) else None
    if not run.holds and scope in (None, Scope.TASK):  # The work is over, and it was enough.
        return
    if units := [unit for unit in _nearly_spent(meter) if unit not in before]:
        listeners = _listeners(team, _BUDGET, own=scope is not Scope.SPACE)
        _tell(tx, team, listeners, _BUDGET, payloads.of_budget(run, meter, units[0]))


def _nearly_spent(meter: Meter) -> list[str]:
    units: dict[str, tuple[Decimal | int, Decimal | int | None]] = {
        "usd": (meter.spent_usd, meter.limit_usd),
        "tokens": (meter.spent_tokens, meter.limit_tokens),
    }
    return [unit for unit, (spent, limit) in units.items() if limit and spent >= NEARLY * limit]


def _listeners(team: Roster, kind: str, *, own: bool = True) -> list[str]:
    """The space's webhooks and, with `own`, the team's."""
    of = team.rules.listeners
    return [*of.get((None, kind), ()), *(of.get((team.id, kind), ()) if own else ())]


def _tell(tx: Tx, team: Roster, listeners: list[str], kind: str, facts: dict[str, Any]) -> None:
    data = {"spaceId": team.space_id, "teamId": team.id, "teamName": team.name} | facts
    for webhook_id in listeners:
        owe(tx, team.space_id, webhook_id, kind, data)
