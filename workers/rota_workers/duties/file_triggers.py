"""Keeps a watch for each file trigger whose folder is on this machine, and fires it."""

import os
import time
from functools import partial
from pathlib import Path

import gevent
import structlog

from rota_services.db.schema.triggers import Trigger
from rota_services.errors import Invalid, Unavailable
from rota_services.host.private import private_paths, real
from rota_services.settings import settings
from rota_services.triggers import files, firing
from rota_services.triggers.attachments import attachment_for
from rota_services.triggers.watched import scope_of
from rota_workers.duties.folder_watch import CANNOT_WATCH, FolderWatch
from rota_workers.guards.survey import survey
from rota_workers.node import Node
from rota_workers.tools.files.folder import Folder, version_of
from rota_workers.workplace import resolve

log = structlog.get_logger(__name__)

EVERY = 1.0
_MOST_AT_ONCE = 4
_LONGEST_SECONDS = 5.0
_PROGRESS_EVERY = 30.0

_watches: dict[str, FolderWatch] = {}
_firing: set[str] = set()
_progress_due = 0.0


def run_once(node: Node) -> None:
    global _progress_due
    if node.leaving:
        return
    _refresh(node)
    for trigger_id, watch in list(_watches.items()):
        if len(_firing) < _MOST_AT_ONCE and trigger_id not in _firing and watch.settled():
            _watches[trigger_id] = _watches.pop(trigger_id)  # The others go first next time.
            _firing.add(trigger_id)
            gevent.spawn(_fire, node, watch)
    idle = [key for key, w in _watches.items() if w.is_watching and not (w.pending or w.error)]
    if idle and time.monotonic() > _progress_due:
        _progress_due = time.monotonic() + _PROGRESS_EVERY
        node.database.do(files.note_caught_up, idle)


def _fire(node: Node, watch: FolderWatch) -> None:
    """Apart from the other duties, because a document can take a minute to read."""
    trigger, deadline = watch.trigger, time.monotonic() + _LONGEST_SECONDS
    try:
        for change in watch.settled():
            if node.leaving or _watches.get(trigger.id) is not watch or time.monotonic() > deadline:
                return
            team_folders = node.database.do(files.screen_change, trigger, change)
            if team_folders is not None:
                file = attachment_for(change, partial(_read, trigger, change, team_folders))
                node.database.do(files.accept_change, trigger.id, change, file)
            watch.forget(change)
            firing.attend(node.database, trigger.id)
    except Unavailable:
        pass  # The heartbeat reports the outage, and the change stays pending.
    except Exception:
        log.exception("file trigger failed", trigger_id=trigger.id)
    finally:
        _firing.remove(trigger.id)


def _read(trigger: Trigger, change: files.Change, team_folders: list[str], most: int) -> bytes:
    """By the rules of the `files` tool, and only the very file that the watch saw."""
    root = resolve(str(trigger.folder), team_folders)
    hidden = [*private_paths(), *filter(Path.is_file, map(real, survey(root).env_files))]
    with Folder(str(root), hidden, env_files=False).open(change.relative_path) as file:
        data = file.read(most)
        if version_of(os.fstat(file.fileno())) != change.version:
            raise Invalid("It has changed again since.")
    return data


def _refresh(node: Node) -> None:
    places = [settings().machine, *settings().labels]
    wanted = {trigger.id: trigger for trigger in node.database.do(files.watched_at, places)}
    for trigger_id, watch in list(_watches.items()):
        now, was = wanted.get(trigger_id), watch.trigger
        recovered = now and watch.is_watching and (now.error or "").startswith(CANNOT_WATCH)
        if now and (watch.error or recovered) and now.error != watch.error:
            node.database.do(firing.note_error, trigger_id, watch.error)
        if not now or watch.error or scope_of(now) != scope_of(was):
            _watches.pop(trigger_id).stop()
    for trigger_id in wanted.keys() - _watches.keys():
        _watches[trigger_id] = FolderWatch(wanted[trigger_id])
