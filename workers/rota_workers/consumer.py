"""The Celery side of a worker: each hint becomes a task, which runs one turn."""

import logging
import time
from typing import Any

import gevent
import structlog
from celery.app.trace import setup_worker_optimizations
from celery.exceptions import Ignore
from celery.utils.functional import noop
from celery.worker.consumer import Consumer
from greenlet import GreenletExit
from kombu import Message
from kombu.utils import eventio
from redis import RedisError

from rota_services.actors import digest, new_turn_token
from rota_services.bus.broker import TURN_TASK, celery_app, queue_name, turn_message
from rota_services.db.tx import Tx
from rota_services.engine import working_set
from rota_services.engine.moves import Claim
from rota_services.errors import Unavailable
from rota_services.settings import settings
from rota_services.signals import Hint
from rota_workers.node import Node, TurnLink
from rota_workers.stop import Why
from rota_workers.turn import TurnLoop

log = structlog.get_logger(__name__)

_STALLED_SECONDS = 5.0  # The consumer's loop comes round every two seconds at most.


class _Consumer(Consumer):  # type: ignore[misc]
    turned_at = float("-inf")

    def perform_pending_operations(self) -> None:
        """Celery calls this once in each round of its loop."""
        self.turned_at = time.monotonic()
        super().perform_pending_operations()

    def ensure_connected(self, conn: Any) -> Any:
        """Celery's own back-off would leave a worker idle for up to 30 s after Redis is back."""
        return conn.ensure_connection(max_retries=None, interval_start=0.25, interval_step=0)


class TurnConsumer:
    def __init__(self, node: Node, space_ids: list[str]) -> None:
        # Under gevent kombu would poll with select(), which fails past 1,024 descriptors.
        eventio._get_poller = lambda: eventio._poll
        # On each revoke it would complain that Rota keeps no Celery results.
        logging.getLogger("celery.worker.control").setLevel(logging.ERROR)
        gevent.get_hub().print_exception = _log_stray_error  # type: ignore[assignment]
        self._node = node
        self._queues = set(_queues(space_ids))
        app = celery_app()
        app.task(name=TURN_TASK, bind=True, typing=False)(self._task())
        hostname = f"rota-{node.id[:8]}@{settings().machine}"  # Containers' pids repeat.
        setup_worker_optimizations(app, hostname)  # As the `celery worker` command would.
        self._worker = app.WorkController(
            hostname=hostname,
            pool_cls="gevent",
            consumer_cls=_Consumer,
            concurrency=settings().concurrency,
            queues=sorted(self._queues),
            without_gossip=True,
            without_mingle=True,
        )
        self.greenlet = gevent.spawn(self._worker.start)
        node.send_hints_on = self._keep_light_turns
        node.batcher.invite = self._keep_before_commit

    @property
    def consuming(self) -> bool:
        full = len(self._node.turns) >= settings().concurrency
        turning = time.monotonic() - self._worker.consumer.turned_at < _STALLED_SECONDS
        return (full or turning) and not self._node.leaving

    def serve_spaces(self, space_ids: list[str]) -> None:
        for queue in set(_queues(space_ids)) - self._queues:
            self._worker.consumer.add_task_queue(queue)
            self._queues.add(queue)

    def stop_taking(self) -> None:
        for queue in self._queues:
            self._worker.consumer.cancel_task_queue(queue)

    def _keep_light_turns(self, hints: list[Hint]) -> list[Hint]:
        """Gives the rest. Together, a run's turns share commits; apart, they vie for its lock."""
        room = min(settings().keep_turns, settings().concurrency // 2) - len(self._node.turns)
        light = [hint for hint in hints if hint.light and not hint.machine]
        kept = light[: max(room, 0)] if self.consuming else []
        if kept:  # Not in the caller's greenlet: telling Flower can wait on Redis.
            gevent.spawn(self._receive, kept)
        return [hint for hint in hints if hint not in kept]

    def _keep_before_commit(self, tx: Tx) -> set[tuple[str, str]]:
        """A turn is then claimed as it is made. After a rollback, its task finds nothing."""
        hints = tx.outbox.hints
        if not (hints and working_set.can_claim_new_turns(tx)):
            return set()
        tx.outbox.hints = self._keep_light_turns(hints)
        return {(hint.thread_id, hint.turn_id) for hint in set(hints) - set(tx.outbox.hints)}

    def _receive(self, hints: list[Hint]) -> None:
        """As if from the queue, so that each is a Celery task like any other."""
        receive = self._worker.consumer.strategies[TURN_TASK]
        for hint in hints:
            receive(Message(**turn_message(hint)), None, noop, noop, ())

    def _task(self) -> Any:
        node = self._node

        def turn(task: Any, space_id: str, thread_id: str, turn_id: str) -> str | None:
            celery_id = task.request.id
            node.await_lease()
            if celery_id in node.turns:  # The same message, delivered twice.
                return None
            token_hash = digest(new_turn_token(turn_id))
            claim = Claim(turn_id, thread_id, node.id, celery_id, token_hash, leaving=node.leaving)
            loop = TurnLoop(TurnLink(node, space_id, thread_id, turn_id), claim)
            node.turns[celery_id] = loop
            # A revoke kills this greenlet, so the work is in another, which stops in good order.
            child, revoked = gevent.spawn(loop.run), False
            while not child.dead:
                try:
                    child.join()
                except GreenletExit:
                    revoked = True
                    loop.stop.set(Why.CANCELLED)
            del node.turns[celery_id]
            child.get()
            if revoked:
                raise Ignore  # Or Flower would show the revoked task as a success.
            return loop.watch.state and loop.watch.state.value  # For Flower.

        return turn


def _queues(space_ids: list[str]) -> list[str]:
    places = (None, settings().machine, *settings().labels)
    return [queue_name(space_id, place) for space_id in space_ids for place in places]


def _log_stray_error(context: object, kind: Any, error: Any, traceback: Any) -> None:
    """Celery's control greenlet dies with each Redis outage, and is replaced on reconnecting."""
    if isinstance(error, RedisError | Unavailable):
        log.warning("a background task lost its connection", error=str(error))
    else:
        log.error("a background task failed", exc_info=(kind, error, traceback))
