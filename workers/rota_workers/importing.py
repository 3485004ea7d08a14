"""Imports a slow module in a thread. In a greenlet it would stall every stream for a second."""

import functools
import importlib

import gevent
from gevent.event import AsyncResult


def import_in_thread(name: str) -> None:
    _started(name).get()


@functools.cache
def _started(name: str) -> "AsyncResult[object]":
    return gevent.get_hub().threadpool.spawn(importlib.import_module, name)
