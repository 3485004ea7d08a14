"""Which nodes are there. Each keeps a subscription of its own, which ends with its process."""

from collections.abc import Collection
from enum import StrEnum

import redis
import sqlalchemy as sa
from msgspec.structs import replace

from rota_services.actors import SYSTEM, Actor, Right
from rota_services.bus.connect import client, node_channel
from rota_services.cluster.leases import SILENCE, SILENCE_IF_UNSUBSCRIBED
from rota_services.db.schema.cluster import Node
from rota_services.db.statements import Query
from rota_services.db.tx import Tx

_ALL = Query(Node, sa.select(Node.table).order_by(Node.table.c.started_at))


class Presence(StrEnum):
    ONLINE = "online"
    SUSPECT = "suspect"
    OFFLINE = "offline"


def subscribed(node_ids: Collection[str]) -> set[str] | None:
    """None if Redis cannot say."""
    try:
        counts = client().pubsub_numsub(*map(node_channel, node_ids)) if node_ids else []
    except (redis.RedisError, OSError):
        return None
    return {node_id for node_id, (_, count) in zip(node_ids, counts, strict=True) if count}


def as_seen_by(actor: Actor, node: Node) -> Node:
    """Where a worker runs is the operator's business. Others can only tell workers apart."""
    if actor.is_operator or actor is SYSTEM:
        return node
    return replace(node, host="", pid=0, labels=())


def name_of(node: Node) -> str:
    return f"{node.host}:{node.pid}" if node.host else f"worker-{node.id[-6:]}"


def look_up_node(tx: Tx, actor: Actor, node_id: str) -> Node | None:
    node = tx.peek(Node, node_id)
    return node and as_seen_by(actor, node)


def list_nodes(tx: Tx, actor: Actor) -> list[tuple[Node, Presence]]:
    actor.require_somewhere(Right.READ)
    nodes, now = tx.read(_ALL), tx.now
    present = subscribed([node.id for node in nodes if not node.ended_at]) or set()

    def presence(node: Node) -> Presence:
        silence = (now - node.seen_at).total_seconds()
        if node.ended_at or silence > SILENCE:
            return Presence.OFFLINE
        well = node.id in present and node.consuming and silence < 2 * SILENCE_IF_UNSUBSCRIBED
        return Presence.ONLINE if well else Presence.SUSPECT

    return [(as_seen_by(actor, node), presence(node)) for node in nodes]
