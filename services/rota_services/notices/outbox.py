"""What is due, and what follows from a try. A worker leases a webhook while it sends to it."""

import random
from datetime import datetime, timedelta

import sqlalchemy as sa
from msgspec import Struct

from rota_services.addresses import Allowed
from rota_services.cluster.leases import SILENCE
from rota_services.db.schema.notices import Notice, NoticeStatus, Webhook
from rota_services.db.statements import Query, Statement
from rota_services.db.tx import Tx
from rota_services.notices.credentials import lacks_variable
from rota_services.policy.granting import revise
from rota_services.policy.rules import address_rules
from rota_services.views import milliseconds

TRY_SECONDS = 20
_LEASE = timedelta(seconds=TRY_SECONDS * 2)
_HOUR = 3600
# Seconds before each retry: about three days in all.
_BACK_OFF = (5, 60, 300, 1800, *(hours * _HOUR for hours in (2, 5, 10, 14, 20, 24)))
_AT_ONCE = {"standard": 16, "slack": 1}
_SLACKS_PACE = 1.0  # Seconds between messages, which is its limit.
_THROTTLED = 5.0  # After a 429 that names no time.
_MOST_TRIES_KEPT = 20
_LEFT_TO_OTHERS = timedelta(seconds=5)  # Each worker looks twice a second.

_notices, _webhooks = Notice.table.c, Webhook.table.c
_DUE = Statement("""
    SELECT CAST(id AS text) FROM webhooks
    WHERE id = ANY(ARRAY(SELECT DISTINCT webhook_id FROM notices WHERE due_at <= now()))
    AND (not_before IS NULL OR not_before <= now())
    ORDER BY not_before NULLS FIRST LIMIT 200
""")
_LOCK_FREE = Query(
    Webhook,
    sa.select(Webhook.table)
    .where(_webhooks.id == sa.bindparam("id"))
    .with_for_update(key_share=True, skip_locked=True),
)
_OWED = Query(
    Notice,
    sa.select(Notice.table)
    .where(_notices.webhook_id == sa.bindparam("id"), _notices.due_at <= sa.func.now())
    .order_by(_notices.due_at)
    .limit(sa.bindparam("most", type_=sa.Integer()))
    .with_for_update(key_share=True),
)
_ANY_DELIVERED = Statement("""
    SELECT 1 FROM notices
    WHERE webhook_id = :id AND created_at >= :since AND status = 'delivered' LIMIT 1
""")
_OTHER_WORKER = Statement(f"""
    SELECT 1 FROM nodes
    WHERE id <> :id AND ended_at IS NULL AND seen_at > now() - interval '{SILENCE} s' LIMIT 1
""")
_PRUNE = Statement("""
    DELETE FROM notices WHERE id = ANY(ARRAY(
        SELECT id FROM notices WHERE created_at < now() - interval '30 days'
        LIMIT 5000 FOR UPDATE SKIP LOCKED))
    RETURNING 1
""")


class Lease(Struct):
    webhook: Webhook
    notices: list[Notice]
    allowed: Allowed
    taken_at: datetime


class Outcome(Struct, kw_only=True):
    status: int | None = None  # In HTTP, if the receiver answered.
    error: str | None = None  # None: delivered.
    retry_after: float | None = None
    seconds: float = 0


def due_webhooks(tx: Tx) -> list[str]:
    """Those that were served longest ago come first."""
    return [webhook_id for (webhook_id,) in tx.execute(_DUE)]


def lease(tx: Tx, webhook_id: str, node_id: str) -> Lease | None:
    """If its holder dies, the lease runs out and the same notices are sent again."""
    tx.link.begin()
    webhook = next(iter(tx.load(_LOCK_FREE, id=webhook_id)), None)
    if webhook is None or (webhook.not_before and webhook.not_before > tx.now):
        return None
    if not webhook.enabled:
        for notice in tx.load(_OWED, id=webhook.id, most=200):
            _log(notice, tx.now, Outcome(error="The webhook is switched off."))
            notice.status, notice.due_at = NoticeStatus.FAILED, None
        return None
    notices = tx.read(_OWED, id=webhook.id, most=_AT_ONCE[webhook.format])
    if not notices or _leaves_to_others(tx, node_id, webhook, notices[0]):
        return None
    webhook.not_before = tx.now + _LEASE
    return Lease(webhook, notices, address_rules(tx, webhook.space_id), tx.now)


def settle(tx: Tx, held: Lease, outcomes: dict[str, Outcome]) -> None:
    """`outcomes` is by the notices' ids."""
    for webhook in tx.lock(Webhook, [held.webhook.id]):
        tried = [(notice, outcomes[notice.id]) for notice in tx.lock(Notice, outcomes)]
        # Otherwise another worker has taken over, or a person has given it a new address.
        is_held = webhook.not_before == held.webhook.not_before
        for notice, outcome in tried:
            _log(notice, held.taken_at, outcome)
            if not outcome.error:
                notice.status, notice.due_at = NoticeStatus.DELIVERED, None
            elif is_held:
                _retry_or_fail(tx, webhook, notice, outcome)
        if is_held:
            _release(tx, webhook, tried)


def prune_notices(tx: Tx) -> None:
    tx.execute(_PRUNE)


def _leaves_to_others(tx: Tx, node_id: str, webhook: Webhook, oldest: Notice) -> bool:
    """If none of them takes it in time, none has the variable, and a try here records that."""
    free_since = max(filter(None, (oldest.due_at, webhook.not_before)))
    is_early = tx.now - free_since < _LEFT_TO_OTHERS
    return is_early and lacks_variable(webhook) and bool(tx.execute(_OTHER_WORKER, id=node_id))


def _log(notice: Notice, at: datetime, outcome: Outcome) -> None:
    entry = {
        "at": milliseconds(at),
        "status": outcome.status,
        "error": outcome.error,
        "ms": round(outcome.seconds * 1000),
    }
    notice.tries = (*notice.tries, entry)[-_MOST_TRIES_KEPT:]


def _retry_or_fail(tx: Tx, webhook: Webhook, notice: Notice, outcome: Outcome) -> None:
    status = outcome.status or 0
    # Slack answers so only to a bad message, or for a channel that cannot take any.
    refused = webhook.format == "slack" and 400 <= status < 500 and status not in (408, 429)
    failures = sum(each["status"] != 429 for each in notice.tries)
    is_stale = status == 429 and tx.now - notice.created_at > timedelta(seconds=sum(_BACK_OFF))
    if refused or status == 410 or failures > len(_BACK_OFF) or is_stale:
        notice.status, notice.due_at = NoticeStatus.FAILED, None
    elif status != 429:  # After that it keeps its place, and the whole webhook waits.
        seconds = _BACK_OFF[failures - 1] * random.uniform(1, 1.2)
        notice.due_at = tx.now + timedelta(seconds=seconds)


def _release(tx: Tx, webhook: Webhook, tried: list[tuple[Notice, Outcome]]) -> None:
    pauses = [_SLACKS_PACE if webhook.format == "slack" else 0]
    pauses += [_pause(notice, outcome) for notice, outcome in tried if outcome.error]
    webhook.not_before = tx.now + timedelta(seconds=min(max(pauses), _HOUR))
    webhook.error = next((outcome.error for _, outcome in tried if outcome.error), None)
    for notice, outcome in tried:
        if outcome.status == 410:
            _switch_off(tx, webhook, f"Its receiver wants no more. {outcome.error}")
        elif outcome.error and _is_dead(tx, notice):
            _switch_off(tx, webhook, f"It has taken nothing for over a day. {outcome.error}")


def _pause(notice: Notice, outcome: Outcome) -> float:
    unasked = _THROTTLED * 2 ** (len(notice.tries) - 1) if outcome.status == 429 else 0
    return outcome.retry_after or unasked


def _is_dead(tx: Tx, notice: Notice) -> bool:
    """Whether its receiver has taken nothing in all the time that it was retried."""
    if notice.due_at or tx.now - notice.created_at < timedelta(days=1):
        return False
    return not tx.execute(_ANY_DELIVERED, id=notice.webhook_id, since=notice.created_at)


def _switch_off(tx: Tx, webhook: Webhook, why: str) -> None:
    revise(tx, webhook.space_id)
    webhook.enabled, webhook.error = False, why
