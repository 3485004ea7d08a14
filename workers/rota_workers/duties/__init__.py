"""Upkeep that every worker does, so that there is no singleton to keep alive."""

import time
from types import ModuleType

import gevent
import structlog

from rota_services.errors import Unavailable
from rota_workers.duties import (
    bucket,
    deadlines,
    file_triggers,
    guest_links,
    notices,
    pruning,
    reaper,
    reports,
    resender,
    retention,
    triggers,
    usage,
)
from rota_workers.node import Node

log = structlog.get_logger(__name__)

_TICK = 0.5
_TICKS_AWAKE = 4  # After the last sign of work, so that each duty has one more round.
_REST_SECONDS = 20
_DUTIES = (
    reaper,
    resender,
    triggers,
    file_triggers,
    guest_links,
    deadlines,
    reports,
    notices,
    pruning,
    retention,
    bucket,
    usage,
)


def keep_doing(node: Node) -> None:
    due = dict.fromkeys(_DUTIES, 0.0)
    while True:
        stirring = node.stirring.is_set()
        node.stirring.clear()
        for _ in range(_TICKS_AWAKE if stirring else 1):
            _do_what_is_due(node, due)
            gevent.sleep(_TICK)
        node.stirring.wait(_REST_SECONDS)


def _do_what_is_due(node: Node, due: dict[ModuleType, float]) -> None:
    for duty in _DUTIES:
        if time.monotonic() < due[duty]:
            continue
        due[duty] = time.monotonic() + duty.EVERY - _TICK / 2
        try:
            duty.run_once(node)
        except Unavailable:
            return  # The heartbeat reports the outage.
        except Exception:
            log.exception("duty failed", duty=duty.__name__)
