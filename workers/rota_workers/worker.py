"""A worker's life: join, take turns, and hand them over on SIGTERM."""

import os
import signal
import time
from contextlib import suppress
from typing import Any

import gevent
import structlog
from gevent.event import Event

from rota_services.actors import SYSTEM
from rota_services.cluster import leases
from rota_services.errors import Unavailable
from rota_services.models.catalog import default_model, model_info
from rota_services.process import prepare_process, settle_heap
from rota_services.settings import settings
from rota_services.spaces import list_spaces
from rota_services.telemetry.leaving import flush_telemetry
from rota_services.telemetry.traces import tracer
from rota_workers import duties, scratch_folders
from rota_workers.consumer import TurnConsumer
from rota_workers.duties import notices
from rota_workers.node import Node
from rota_workers.stop import Why

log = structlog.get_logger(__name__)

_HAND_OVER_SECONDS = 3.0


def serve() -> None:
    prepare_process()
    if model := default_model():
        model_info(model)  # Loads the price list now, and not in the first turn.
    tracer()  # Likewise OpenTelemetry, if it is wanted.
    scratch_folders.sweep()
    node = Node()
    asked_to_leave, hurried = Event(), Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        gevent.signal_handler(
            number, lambda: (hurried if asked_to_leave.is_set() else asked_to_leave).set()
        )

    while not (node.beat(consuming=False) and (space_ids := _space_ids(node))):
        if asked_to_leave.wait(0.1):
            return
    consumer = TurnConsumer(node, space_ids)
    settle_heap()
    vital: list[Any] = [
        consumer.greenlet,
        gevent.spawn(_keep_beating, node, consumer),
        gevent.spawn(duties.keep_doing, node),
    ]
    gevent.wait([asked_to_leave, *vital], count=1)
    _leave(node, consumer, hurried)
    # Celery's own shutdown would only wait out its poll: it has no turn left to finish.
    os._exit(0 if asked_to_leave.is_set() else 1)


def _space_ids(node: Node) -> list[str] | None:
    try:
        return [space.id for space in node.database.do(list_spaces, SYSTEM)]
    except Unavailable:
        return None


def _keep_beating(node: Node, consumer: TurnConsumer) -> None:
    spaces = None
    while True:
        began, consuming = time.monotonic(), consumer.consuming
        beat = node.beat(consuming)
        if alive_file := settings().alive_file:  # In an outage too: a restart would lose replies.
            alive_file.touch()
        if node.turns and (busy_file := settings().busy_file):
            with suppress(OSError):
                busy_file.touch()
        if beat and consuming and beat.spaces != spaces and (space_ids := _space_ids(node)):
            with suppress(Exception):  # Redis is down; the next beat tries again.
                consumer.serve_spaces(space_ids)
                spaces = beat.spaces
        pause = leases.BEAT_SECONDS if consuming else leases.BEAT_SECONDS / 5
        gevent.sleep(max(0.01, pause - (time.monotonic() - began)))


def _leave(node: Node, consumer: TurnConsumer, hurried: Event) -> None:
    """Let calls in flight finish and be recorded. Each turn then goes back to the queue."""
    log.info("draining", turns=len(node.turns))
    node.leaving = True
    for turn in node.turns.values():
        turn.claim.leaving = True
    with suppress(Exception):
        consumer.stop_taking()
    _wait_for_turns(node, settings().drain_seconds, hurried)
    node.stop_turns(list(node.turns), Why.HANDED_OVER)
    _wait_for_turns(node, _HAND_OVER_SECONDS, Event())
    with suppress(Unavailable):
        node.sign_off()
    node.publisher.flush(timeout=1)
    notices.finish(node)
    flush_telemetry()
    log.info("left", node_id=node.id)


def _wait_for_turns(node: Node, seconds: float, hurried: Event) -> None:
    deadline = time.monotonic() + seconds
    while not hurried.wait(0.02) and node.turns and time.monotonic() < deadline:
        pass
