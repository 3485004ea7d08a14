"""Sends the notices that are due. Each webhook has a greenlet, so a slow one delays no other."""

from contextlib import suppress
from typing import Any

import gevent
import structlog

from rota_services.errors import Unavailable
from rota_services.notices import outbox
from rota_workers.node import Node
from rota_workers.storage import storage

log = structlog.get_logger(__name__)

EVERY = 0.5
_MOST_WEBHOOKS = 50  # At a time.
_LEAVING_SECONDS = 3.0

_serving: dict[str, "gevent.Greenlet[Any, None]"] = {}


def run_once(node: Node) -> None:
    for webhook_id in node.database.do(outbox.due_webhooks):
        if webhook_id not in _serving and len(_serving) < _MOST_WEBHOOKS:
            _serving[webhook_id] = gevent.spawn(_serve, webhook_id, node.id)


def finish(node: Node) -> None:
    """A last round: the worker that `rota run` starts leaves as soon as its run has ended."""
    with gevent.Timeout(_LEAVING_SECONDS, False), suppress(Unavailable):
        gevent.joinall(list(_serving.values()))
        run_once(node)
        gevent.joinall(list(_serving.values()))


def _serve(webhook_id: str, node_id: str) -> None:
    try:
        from rota_workers.notices.sending import send

        while lease := storage().do(outbox.lease, webhook_id, node_id):
            tries = {
                n.id: gevent.spawn(send, lease.webhook, n, lease.allowed) for n in lease.notices
            }
            storage().do(outbox.settle, lease, {key: each.get() for key, each in tries.items()})
            if len(_serving) >= _MOST_WEBHOOKS:  # Others are waiting.
                break
    except Unavailable:
        pass  # The heartbeat reports the outage.
    except Exception:
        log.exception("duty failed", duty=__name__, webhook_id=webhook_id)
    finally:
        del _serving[webhook_id]
