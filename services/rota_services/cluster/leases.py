"""Nodes heartbeat, not turns. A lease on the database's clock decides who is dead."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec import Struct

from rota_services.cluster.rest import IS_STIRRING
from rota_services.db.schema.cluster import Node
from rota_services.db.statements import Statement
from rota_services.db.tx import Tx

BEAT_SECONDS = 0.5
SILENCE_IF_UNSUBSCRIBED = 1.5  # Its subscription is gone too, so its process is.
SILENCE = 10.0

_BEAT = Statement(f"""
    UPDATE nodes SET seen_at = clock_timestamp(), load = :load, consuming = :consuming
    WHERE id = :id AND ended_at IS NULL
    RETURNING seen_at,
        ARRAY(SELECT celery_id FROM turns WHERE node_id = nodes.id AND state = 'cancelled'),
        (SELECT sum(hashtext(CAST(id AS text))) FROM spaces),
        {IS_STIRRING}
""")
_SILENT = Statement(f"""
    SELECT CAST(id AS text), seen_at, CAST(extract(epoch FROM now() - seen_at) AS float) FROM nodes
    WHERE ended_at IS NULL AND seen_at < now() - interval '{SILENCE_IF_UNSUBSCRIBED} s'
""")
_END = Statement("""
    UPDATE nodes SET ended_at = clock_timestamp(), load = 0
    WHERE id = :id AND ended_at IS NULL AND seen_at = coalesce(:seen_at, seen_at) RETURNING 1
""")
_ORPHANS = Statement("""
    SELECT CAST(t.space_id AS text), CAST(thread_id AS text), CAST(t.id AS text),
        CAST(n.id AS text), n.seen_at
    FROM nodes n JOIN turns t ON t.node_id = n.id WHERE n.ended_at IS NOT NULL LIMIT 500
""")
_PRUNE = Statement("""
    DELETE FROM nodes WHERE id = ANY(ARRAY(
        SELECT id FROM nodes n WHERE ended_at < now() - interval '1 hour'
        AND NOT EXISTS (SELECT FROM turns WHERE node_id = n.id) FOR UPDATE SKIP LOCKED))
    RETURNING 1
""")


class Beat(Struct):
    at: datetime
    stopped: list[str]  # Celery ids of its turns that were cancelled, in case Redis is down.
    spaces: int  # A checksum of their ids.
    stirring: bool  # Some duty may have work.


class Silence(Struct):
    node_id: str
    seen_at: datetime
    seconds: float


class Orphan(Struct):
    space_id: str
    thread_id: str
    turn_id: str
    node_id: str
    last_alive: datetime


def join(tx: Tx, /, node_id: str, **facts: Any) -> None:
    if not tx.peek(Node, node_id):
        tx.add(Node(id=node_id, started_at=tx.now, seen_at=tx.now, **facts))


def beat(tx: Tx, node_id: str, load: int, consuming: bool) -> Beat | None:
    """None: the node has been declared dead, and its turns are no longer its own."""
    rows = tx.execute(_BEAT, id=node_id, load=load, consuming=consuming)
    return Beat(*rows[0]) if rows else None


def silent_nodes(tx: Tx) -> list[Silence]:
    return [Silence(*row) for row in tx.execute(_SILENT)]


def is_dead(
    silence: Silence,
    steady_for: tuple[float, float],
    subscribed: Callable[[list[str]], set[str] | None],
) -> bool:
    """`steady_for` is the judge's time with Postgres and Redis. After an outage, all look dead."""
    postgres, redis = steady_for
    if min(silence.seconds, postgres) > SILENCE:
        return True
    can_judge = min(postgres, redis) > SILENCE_IF_UNSUBSCRIBED
    return can_judge and subscribed([silence.node_id]) == set()


def end_lease(tx: Tx, node_id: str, last_seen: datetime | None = None) -> bool:
    """With `last_seen`, only if it has not been heard from since."""
    return bool(tx.execute(_END, id=node_id, seen_at=last_seen))


def orphans(tx: Tx) -> list[Orphan]:
    return [Orphan(*row) for row in tx.execute(_ORPHANS)]


def prune_nodes(tx: Tx) -> None:
    tx.execute(_PRUNE)
