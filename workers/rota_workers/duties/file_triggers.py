"""Keeps a watch for each file trigger whose folder is on this machine, and fires it."""

import os
import time
from pathlib import Path

import gevent
import structlog

from rota_services.actors import SYSTEM
from rota_services.db.schema.triggers import Trigger
from rota_services.errors import Invalid, Refusal, Unavailable
from rota_services.files import kinds, thread_files, uploads
from rota_services.files.uploads import Upload
from rota_services.host.private import private_paths, real
from rota_services.settings import settings
from rota_services.triggers import files, firing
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
_LARGEST_FILE = 10 * 2**20
_LONGEST_SHOWN = 100_000  # Characters.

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
                file = _attachment(trigger, change, team_folders)
                node.database.do(files.accept_change, trigger.id, change, file)
            watch.forget(change)
            firing.attend(node.database, trigger.id)
    except Unavailable:
        pass  # The heartbeat reports the outage, and the change stays pending.
    except Exception:
        log.exception("file trigger failed", trigger_id=trigger.id)
    finally:
        _firing.remove(trigger.id)


def _attachment(
    trigger: Trigger, change: files.Change, team_folders: list[str]
) -> Upload | str | None:
    """The changed file, or why the run cannot have it."""
    if change.size is None:
        return None
    if change.size > _LARGEST_FILE:
        return f"It is too large: the limit is {_LARGEST_FILE // 2**20} MB."
    try:
        name = thread_files.checked_path(f"changed/{change.relative_path}")
        data = _read(trigger, change, team_folders)
    except Refusal as refusal:
        return str(refusal)
    except OSError as error:
        return f"It cannot be read: {error.strerror}."
    upload = _prepared(name, data)
    if len(upload.text) > _LONGEST_SHOWN:
        upload.text = f"{upload.text[:_LONGEST_SHOWN]}\n(Cut short here. The file has the rest.)"
    return upload


def _prepared(name: str, data: bytes) -> Upload:
    is_table = kinds.media_type_of(name) == "text/csv"
    if is_table and (plain := uploads.as_text(name, data)):
        return plain  # They come in numbers, and converting takes long.
    try:
        return uploads.prepare(SYSTEM, [(name, data)])[0]
    except Refusal as unreadable:  # A damaged document is still the file that was meant.
        return Upload(name, f"({unreadable})", data)


def _read(trigger: Trigger, change: files.Change, team_folders: list[str]) -> bytes:
    """By the rules of the `files` tool, and only the very file that the watch saw."""
    root = resolve(str(trigger.folder), team_folders)
    hidden = [*private_paths(), *filter(Path.is_file, map(real, survey(root).env_files))]
    with Folder(str(root), hidden, env_files=False).open(change.relative_path) as file:
        data = file.read(_LARGEST_FILE)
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
        if not now or watch.error or (now.folder, now.config) != (was.folder, was.config):
            _watches.pop(trigger_id).stop()
    for trigger_id in wanted.keys() - _watches.keys():
        _watches[trigger_id] = FolderWatch(wanted[trigger_id])
