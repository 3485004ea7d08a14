"""Periodic checks: a member has Rota wake a member of its thread, again and again or once."""

from datetime import UTC, datetime
from typing import Any

from rota_services.actors import Actor, Right, signature_of
from rota_services.chat.messages import USER
from rota_services.db.rows import new_id
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.triggers import Trigger, TriggerKind
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.engine import prompts
from rota_services.errors import Invalid
from rota_services.events import emit_in
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster, Seat
from rota_services.threads import lock_thread
from rota_services.triggers import clock, daily_budget, ledger

MOST_IN_THREAD, MOST_IN_TEAM = 10, 50


def checks_of(tx: Tx, team_id: str) -> list[Trigger]:
    """As they are stored, and not to be changed."""
    query = matching(Trigger, ("team_id", "kind"), ())
    return _in_order(tx.read(query, team_id=team_id, kind=TriggerKind.CHECK))


def checks_in(tx: Tx, thread_id: str) -> list[Trigger]:
    """The caller holds the thread's lock."""
    return _in_order(tx.find(Trigger, thread_id=thread_id))


def set_check(
    tx: Tx, turn: Turn, team: Roster, target: Seat, instruction: str, schedule: dict[str, Any]
) -> Trigger:
    """`schedule` has a `kind`, and that key: `every`, `cron` or `once`, in milliseconds."""
    if not target.accepts_checks:
        raise Invalid(f"{target.name} takes no checks.")
    if not team.may_address(team.seats[turn.agent_id], target):
        raise Invalid(f"You have no edge to {target.name}.")
    here = checks_in(tx, turn.thread_id)
    elsewhere = [check for check in checks_of(tx, team.id) if check.thread_id != turn.thread_id]
    if len(here) >= MOST_IN_THREAD or len(here) + len(elsewhere) >= MOST_IN_TEAM:
        raise Invalid(
            f"There may be {MOST_IN_THREAD} checks here, and {MOST_IN_TEAM} in the team. "
            "Stop one first."
        )
    names = {"author": turn.member, "target": target.name}
    check = Trigger(
        id=new_id(),
        space_id=team.space_id,
        team_id=team.id,
        kind=TriggerKind.CHECK,
        config={"instruction": instruction, "schedule": schedule, **names},
        zone=clock.server_zone() if "cron" in schedule else None,
        thread_id=turn.thread_id,
        agent_id=target.agent_id,
        created_by=signature_of(turn),
        created_at=tx.now,
    )
    if "once" in schedule:
        check.next_at = datetime.fromtimestamp(schedule["once"] / 1000, UTC)
    else:
        check.next_at = ledger.tick_after(check, tx.now)
    check.due_at = check.next_at
    daily_budget.ensure(tx, team)
    announce(tx, check, "check.set", turn.agent_id)
    return tx.add(check)


def short_id(check: Trigger) -> str:
    return check.id[:8]


def reminder(check: Trigger) -> str:
    return prompts.check_due(check.config["author"], short_id(check), check.config["instruction"])


def stop_check(tx: Tx, actor: Actor, team: str, check_id: str) -> None:
    team_id = find_team(tx, actor, team, Right.WORK).id
    seen = tx.peek(Trigger, check_id)
    if seen and seen.thread_id and seen.team_id == team_id:
        lock_thread(tx, seen.thread_id)
        for check in tx.find(Trigger, id=check_id):
            tx.delete(check)
            announce(tx, check, "check.stopped", USER)


def drop_checks(tx: Tx, thread_id: str) -> None:
    """The caller holds the thread's lock."""
    for check in checks_in(tx, thread_id):
        tx.delete(check)


def announce(tx: Tx, check: Trigger, kind: str, by: str) -> None:
    assert check.thread_id
    about = {"checkId": check.id, "agentId": check.agent_id, "by": by}
    emit_in(tx, check.thread_id, kind, {**about, "instruction": check.config["instruction"]})


def _in_order(checks: list[Trigger]) -> list[Trigger]:
    return sorted(checks, key=lambda check: (check.created_at, check.id))
