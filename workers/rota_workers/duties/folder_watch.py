"""Watches one folder for one trigger, and holds each change until its file has stopped changing."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path

import gevent
from gevent.threadpool import ThreadPool

from rota_services.db.schema.triggers import Trigger
from rota_services.errors import Refusal
from rota_services.settings import settings
from rota_services.triggers.files import Change
from rota_workers.duties.folder_contents import FolderContents
from rota_workers.workplace import resolve

CANNOT_WATCH = "Cannot watch"
_QUIET_SECONDS = 1.0
_CLOCKS_DIFFER_SECONDS = 60


class FolderWatch:
    def __init__(self, trigger: Trigger) -> None:
        self.trigger = trigger
        self.error: str | None = None  # Why it has ended.
        self.is_watching = False
        self.pending: dict[str, tuple[Change, float]] = {}  # With when each was last noticed.
        self._stopped = False
        gevent.spawn(self._collect)

    def stop(self) -> None:
        self._stopped = True

    def settled(self) -> list[Change]:
        quiet_since = time.monotonic() - _QUIET_SECONDS
        return [change for change, noticed in self.pending.values() if noticed < quiet_since]

    def forget(self, change: Change) -> None:
        if self.pending[change.path][0] is change:
            del self.pending[change.path]

    def _collect(self) -> None:
        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        thread = ThreadPool(1)  # watchfiles blocks, and so does a walk of a large folder.
        try:
            batches = self._batches(resolve(str(self.trigger.folder), ()))
            while isinstance(batch := thread.apply(next, (batches, None)), list):
                self.pending |= {change.path: (change, time.monotonic()) for change in batch}
                self.is_watching = True
            cause = batch
        except (Refusal, RuntimeError) as error:  # The latter is watchfiles' own.
            cause = str(error)
        finally:
            thread.kill()
        self.error = f"{CANNOT_WATCH} {self.trigger.folder} on {settings().machine}: {cause}"

    def _batches(self, root: Path) -> Iterator[list[Change] | str]:
        """Runs in the thread. Text, which comes last, says why it cannot go on."""
        import watchfiles

        assert self.trigger.watched_until
        since = self.trigger.watched_until.timestamp() - _CLOCKS_DIFFER_SECONDS
        contents: FolderContents | None = None
        try:
            identity = root.stat().st_ino
            for events in watchfiles.watch(
                root,
                watch_filter=None,
                debounce=400,
                step=200,
                rust_timeout=400,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                if self._stopped or root.stat().st_ino != identity:
                    break
                if contents is None:  # The watch has begun, so now nothing falls between the two.
                    contents = FolderContents(self.trigger, root)
                    yield [change for change in contents.survey() if change.at > since]
                yield list(contents.changes_at({path for _, path in events}))
            yield "It was replaced."
        except OSError as error:
            yield f"{error.strerror or error}."
