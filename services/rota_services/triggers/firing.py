"""From a tick or an event to a run. A firing stops waiting in the transaction that starts it."""

import hashlib
from datetime import datetime

import sqlalchemy as sa
import structlog

from rota_services.actors import SYSTEM, Actor
from rota_services.chat import direct
from rota_services.db.database import Database
from rota_services.db.schema.triggers import Outcome, Trigger, TriggerKind
from rota_services.db.schema.work import DecisionKind, Run, RunStatus, Thread
from rota_services.db.statements import Query, Statement
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.engine import ending
from rota_services.errors import Invalid, Refusal, Unavailable
from rota_services.files.uploads import Upload
from rota_services.runs.models import unfit_for_unattended_work
from rota_services.runs.starting import Order, start_for
from rota_services.teams.roster import Roster, roster
from rota_services.threads import lock_free_threads, lock_thread
from rota_services.triggers import checks, daily_budget, events, ledger, parcels
from rota_services.triggers.conditions import CAN_RESUME
from rota_services.triggers.events import Event

log = structlog.get_logger(__name__)

_MOST_RUNS_AT_A_TIME = 10
_MOST_REPEATS_LISTED = 5
# A run that has been silent for a day, perhaps behind a question, no longer holds its trigger up.
_OVER = """
    firings f, LATERAL (
        SELECT r.status, r.error, r.created_at, r.ended_at
        FROM runs r JOIN threads ON threads.id = r.thread_id
        WHERE r.id = f.run_id AND (r.ended_at IS NOT NULL OR active_at < now() - interval '1 day')
        LIMIT 1) run
    WHERE f.live
"""
_ENDED = Statement(f"""
    SELECT CAST(f.id AS text), run.status, run.error, run.created_at FROM {_OVER}
    AND f.trigger_id = :id ORDER BY run.ended_at
""")
_DUE = Statement(f"""
    (SELECT CAST(id AS text) FROM triggers WHERE due_at <= now() ORDER BY due_at LIMIT 200)
    UNION (SELECT CAST(trigger_id AS text) FROM {_OVER} LIMIT 200)
    UNION (SELECT CAST(id AS text) FROM triggers WHERE {CAN_RESUME} LIMIT 200)
""")
_SEEN = Statement("""
    SELECT 1 FROM firings f
    WHERE trigger_id = :id AND key = :key AND created_at > :since AND outcome <> 'failed'
    AND NOT (:redeliverable AND (
        outcome = 'skipped' OR EXISTS (SELECT FROM runs WHERE id = f.run_id AND status = 'failed')))
    LIMIT 1
""")
_LAST_SEEN = Statement("""
    SELECT max(created_at) FROM firings
    WHERE trigger_id = :id AND key = :key AND created_at < :before
""")
_COUNT = Statement("""
    SELECT count(*) FROM firings WHERE trigger_id = :id AND key = :key AND created_at > :since
""")
_LOCK_FREE = Query(
    Trigger,
    sa.select(Trigger.table)
    .where(Trigger.table.c.id == sa.bindparam("id"))
    .with_for_update(key_share=True, skip_locked=True),
)


def due_triggers(tx: Tx) -> list[str]:
    return [trigger_id for (trigger_id,) in tx.execute(_DUE)]


def attend(database: Database, trigger_id: str) -> None:
    """Do what is due for a trigger. Whatever goes wrong with it is its own failure."""
    try:
        for _ in range(_MOST_RUNS_AT_A_TIME):
            if not database.do(advance, trigger_id):
                break
    except Unavailable:
        raise
    except Refusal as refusal:
        database.do(_fail, trigger_id, str(refusal))
    except Exception:
        log.exception("trigger failed", trigger_id=trigger_id)
        database.do(_fail, trigger_id, "Rota failed on this trigger. See the servers' logs.")


def accept(tx: Tx, trigger_id: str, event: Event, file: Upload | None = None) -> None:
    """Once this commits, the event is safe: if the caller does not `attend`, a worker will."""
    key = _key(event)
    for trigger in tx.lock(Trigger, [trigger_id]):
        if is_repeat(tx, trigger.id, event):
            _list_repeat(tx, trigger, event)
        elif why := events.mismatch(_filter_of(trigger), event):
            ledger.record(tx, trigger, key, Outcome.FILTERED, why)
        else:
            _settle(tx, trigger)
            parcel = parcels.pack(event, trigger.config.get("goal"), file)
            ledger.admit(tx, trigger, key, None, parcel)
            ledger.set_due(tx, trigger)


def pass_over(tx: Tx, trigger: Trigger, event: Event, why: str) -> None:
    """Make an event that has yet to come a repeat. The caller holds the trigger's lock."""
    ledger.record(tx, trigger, _key(event), Outcome.SKIPPED, why)


def last_seen(tx: Tx, trigger_id: str, event: Event, before: datetime) -> datetime | None:
    rows = tx.execute(_LAST_SEEN, id=trigger_id, key=_key(event), before=before)
    seen: datetime | None = rows[0][0]
    return seen


def is_repeat(tx: Tx, trigger_id: str, event: Event) -> bool:
    since, again = tx.now - event.repeats_within, event.redeliverable
    return bool(tx.execute(_SEEN, id=trigger_id, key=_key(event), since=since, redeliverable=again))


def note_error(tx: Tx, trigger_id: str, error: str | None) -> None:
    """Say what keeps a trigger from hearing its events, or that nothing does any more."""
    if (trigger := _lock_if_free(tx, trigger_id)) and trigger.enabled:
        trigger.error = error


def advance(tx: Tx, trigger_id: str) -> bool:
    """Starts one run at most. Gives whether another could start at once."""
    if (trigger := _lock_if_free(tx, trigger_id)) is None:
        return False
    team = roster(tx, trigger.team_id)
    _settle(tx, trigger)
    if not (trigger.enabled and _may_fire(tx, trigger, team)):
        return False
    ledger.tick(tx, trigger)
    if ledger.ready(tx, trigger) and not _backs_off(tx, trigger):
        _start(tx, trigger, team)
    ledger.set_due(tx, trigger)
    return trigger.due_at is not None and trigger.due_at <= tx.now


def _key(event: Event) -> str:
    return hashlib.sha256(event.key.encode(errors="replace")).hexdigest()


def _list_repeat(tx: Tx, trigger: Trigger, event: Event) -> None:
    """Only the first few, so that replaying one request cannot fill the table."""
    if not event.if_repeated:
        return
    key, since = f"repeat:{_key(event)}", tx.now - event.repeats_within
    listed = tx.execute(_COUNT, id=trigger.id, key=key, since=since)[0][0]
    if listed < _MOST_REPEATS_LISTED:
        last = " Further repeats are not listed." if listed + 1 == _MOST_REPEATS_LISTED else ""
        ledger.record(tx, trigger, key, Outcome.SKIPPED, event.if_repeated + last)


def _may_fire(tx: Tx, trigger: Trigger, team: Roster) -> bool:
    """If not, it is switched off or suspended, and so no longer due."""
    thread = tx.get(Thread, trigger.thread_id) if trigger.thread_id else None
    seat = team.seats.get(trigger.agent_id or "")
    if team.disbanded_at:
        ledger.switch_off(tx, trigger, "Its team has been disbanded.")
    elif thread and (thread.archived_at or not (seat and seat.accepts_checks)):
        ledger.switch_off(tx, trigger, None)
    elif thread:
        trigger.suspended, trigger.due_at = thread.stopped, None
    return trigger.enabled and not trigger.suspended


def _lock_if_free(tx: Tx, trigger_id: str) -> Trigger | None:
    seen = tx.peek(Trigger, trigger_id)
    if seen is None or (seen.thread_id and lock_free_threads(tx, [seen.thread_id])):
        return None
    tx.link.begin()
    return next(iter(tx.load(_LOCK_FREE, id=trigger_id)), None)


def _backs_off(tx: Tx, trigger: Trigger) -> bool:
    return trigger.not_before is not None and trigger.not_before > tx.now


def _filter_of(trigger: Trigger) -> dict[str, dict[str, object]]:
    wanted: dict[str, dict[str, object]] = trigger.config.get("filter", {})
    if chat_id := trigger.config.get("chat_id"):
        return wanted | {"payload": wanted.get("payload", {}) | {"chatId": chat_id}}
    return wanted


def _settle(tx: Tx, trigger: Trigger) -> None:
    """Take note of how its runs have ended."""
    started = {firing.id: firing for firing in ledger.live(tx, trigger, Outcome.STARTED)}
    for firing_id, status, error, began in tx.execute(_ENDED, id=trigger.id) if started else ():
        started[firing_id].live = False
        if trigger.enabled and status == RunStatus.COMPLETED:
            trigger.failures, trigger.error, trigger.not_before = 0, None, None
        elif (
            trigger.enabled and status == RunStatus.FAILED and not ledger.is_counted(trigger, began)
        ):
            _count_failure(tx, trigger, error or "Its run failed.")


def _start(tx: Tx, trigger: Trigger, team: Roster) -> None:
    firings = ledger.for_next_run(tx, trigger)
    brought = [parcels.unpack(kept.text) for kept in ledger.close(tx, firings, Outcome.MERGED)]
    daily_budget.ensure(tx, team)
    actor = Actor.of_space(f"trigger:{trigger.id}", SYSTEM.everywhere, trigger.space_id)
    if trigger.thread_id:
        seat = team.seats[str(trigger.agent_id)]
        run = direct.remind(tx, trigger.thread_id, seat, checks.reminder(trigger), actor.name)
        ledger.remove_if_spent(tx, trigger)
    else:
        order = Order(
            goal=firings[0].goal or parcels.shared_goal(brought),
            files=parcels.files_of(brought),
            labels={"trigger": trigger.name or trigger.id},
            cause="schedule" if trigger.kind is TriggerKind.SCHEDULE else "event",
        )
        run = start_for(tx, actor, team, order)
    if why := unfit_for_unattended_work(team):  # A failed run is told of; a refusal is only listed.
        ending.abort(tx, run, RunStatus.FAILED, why)
    for firing in firings:
        firing.run_id = run.id
    firings[0].outcome, firings[0].live = Outcome.STARTED, True
    trigger.fired, trigger.last_fired_at, trigger.last_run_id = trigger.fired + 1, tx.now, run.id


def _fail(tx: Tx, trigger_id: str, error: str) -> None:
    trigger = _lock_if_free(tx, trigger_id)
    # If it is backing off, another worker has just met the same failure.
    if trigger is None or not trigger.enabled or _backs_off(tx, trigger):
        return
    try:
        _settle(tx, trigger)
        ledger.tick(tx, trigger)
        ledger.close(tx, ledger.for_next_run(tx, trigger), Outcome.FAILED, error)
        _count_failure(tx, trigger, error)
        ledger.set_due(tx, trigger)
        ledger.remove_if_spent(tx, trigger)
    except Invalid as unreadable:  # Such as a time zone that this machine lacks.
        ledger.switch_off(tx, trigger, str(unreadable))


def _count_failure(tx: Tx, trigger: Trigger, error: str) -> None:
    ledger.count_failure(tx, trigger, error)
    last = tx.peek(Run, trigger.last_run_id or "") if not trigger.enabled else None
    if last:
        lock_thread(tx, last.thread_id)
        asking.ask(
            tx,
            tx.get(Run, last.id),
            DecisionKind.NOTICE,
            about=trigger.id,
            member=roster(tx, trigger.team_id).lead.name,
            question=f"The {trigger.kind} trigger {trigger.name or trigger.id} was switched off.",
            detail=trigger.error,
            choices=(asking.DISMISS,),
        )
