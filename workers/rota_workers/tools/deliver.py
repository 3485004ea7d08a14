"""The `Deliver` errand: copy a member's files into the server's store, all of them or none."""

import os
import re
from collections.abc import Container
from typing import NamedTuple

from rota_services.engine.moves import Deliver, Finding, ListTools, Verify
from rota_services.errors import Forbidden, Invalid, NotFound, Refusal
from rota_services.files import contents, kinds, thread_files
from rota_services.models.calls import Stored
from rota_workers.storage import storage
from rota_workers.tools.files.folder import Folder
from rota_workers.tools.files.pace import sha256_of
from rota_workers.tools.files.places import Place, disk_errors, folder_of, locate
from rota_workers.tools.files.stored import StoredFiles

_PASSED_ON = re.compile(rf"^{thread_files.DELIVERED}[^/]+/")


class _Source(NamedTuple):
    given: str
    place: Place
    name: str


def deliver(errand: Deliver, wanted: ListTools) -> Finding:
    try:
        found = _by_title(errand.paths, wanted)  # Each is checked before any is copied.
        files = {title: _take(it.place, it.name, wanted.thread_id) for title, it in found.items()}
    except Refusal as refusal:
        return Finding(errand.key, False, f"Nothing was delivered. {refusal}")
    sources = {title: it.given for title, it in found.items()}
    return Finding(errand.key, True, files=files, sources=sources)


def retake(errand: Verify, wanted: ListTools) -> tuple[dict[str, Stored], tuple[str, ...]]:
    """The delivered files that have changed, as they are now, and the titles of any now gone."""
    folder, stored = folder_of(wanted), StoredFiles(wanted.thread_id)
    changed, gone = {}, []
    for title, given in errand.sources.items():
        try:
            place, path = locate(given, folder, stored)
            digest = _digest(place, path)
        except (NotFound, Invalid, Forbidden):
            gone.append(title)
        else:
            if digest != errand.files[title].sha256:
                changed[title] = _take(place, path, wanted.thread_id)
    return changed, tuple(gone)


def _by_title(paths: tuple[str, ...], wanted: ListTools) -> dict[str, _Source]:
    folder, stored = folder_of(wanted), StoredFiles(wanted.thread_id)
    found: dict[str, _Source] = {}
    for given in paths:
        place, path = locate(given, folder, stored)
        name = place.name_of(path)
        if not any((it.place, it.name) == (place, name) for it in found.values()):
            found[_title(place, path, taken=found)] = _Source(given, place, name)
    return found


def _take(place: Place, path: str, thread_id: str) -> Stored:
    return _copy(place, path, thread_id) if isinstance(place, Folder) else place.content_of(path)


def _digest(place: Place, path: str) -> str:
    if not isinstance(place, Folder):
        return place.content_of(path).sha256
    with disk_errors(path), place.open(path) as file:
        return sha256_of(file)


def _title(place: Place, path: str, taken: Container[str]) -> str:
    with disk_errors(path):
        place.open(path).close()
    name = thread_files.checked_path(place.name_of(path))
    # A subordinate's delivery is passed on under its own name, if that is free.
    names = (name,) if isinstance(place, Folder) else (_PASSED_ON.sub("", name), name)
    if free := [each for each in names if each not in taken]:
        return free[0]
    raise Invalid(f"Two of the files are named {name}. Rename one.")


def _copy(folder: Folder, path: str, thread_id: str) -> Stored:
    with disk_errors(path), folder.open(path) as file:
        before = os.fstat(file.fileno())
        if before.st_size > contents.LARGEST:
            raise Invalid(f"{path} has over {contents.LARGEST // 2**20:,} MB.")
        content = contents.save(storage(), thread_id, file, kinds.media_type_of(path))
        if (content.size, os.fstat(file.fileno()).st_mtime_ns) != (
            before.st_size,
            before.st_mtime_ns,
        ):
            raise Invalid(f"{path} changed while it was being copied.")
    return content
