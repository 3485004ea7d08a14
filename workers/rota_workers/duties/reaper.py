"""Declares silent nodes dead, and takes their turns back."""

from functools import partial

import gevent
import structlog

from rota_services.cluster import leases, presence
from rota_services.engine import claims, waiters
from rota_workers.node import Node

log = structlog.get_logger(__name__)

EVERY = 0.5


def run_once(node: Node) -> None:
    for silence in node.database.do(leases.silent_nodes):
        is_dead = leases.is_dead(silence, node.steady_for(), presence.subscribed)
        if is_dead and node.database.do(leases.end_lease, silence.node_id, silence.seen_at):
            log.warning("node is dead", node_id=silence.node_id, silent_for=silence.seconds)
            node.database.do(waiters.presume_hints_lost)  # It may have taken some with it.
    while orphans := node.database.do(leases.orphans):
        recoveries = [gevent.spawn(_recover, node, orphan) for orphan in orphans]
        # Those whose threads a frozen node has locked are left to finish by themselves.
        finished = gevent.joinall(recoveries, timeout=EVERY)
        if sum(recovery.successful() for recovery in finished) < len(orphans):
            break


def _recover(node: Node, orphan: leases.Orphan) -> None:
    action = partial(
        claims.recover, turn_id=orphan.turn_id, node_id=orphan.node_id, last_alive=orphan.last_alive
    )
    node.batcher.do(orphan.space_id, (orphan.thread_id, orphan.turn_id), action)
