"""Imports a slow module in a thread. In a greenlet it would stall every stream for a second."""

import functools
import importlib

from gevent.threadpool import ThreadPool


@functools.cache
def import_in_thread(name: str) -> None:
    _thread().apply(importlib.import_module, (name,))


@functools.cache
def _thread() -> ThreadPool:
    """Only one: two that import a package at once can each find it half made, and fail."""
    return ThreadPool(1)
