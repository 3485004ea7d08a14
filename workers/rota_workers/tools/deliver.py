"""The `Deliver` errand: copy a member's files into the server's store, all of them or none."""

import os
import re
from contextlib import suppress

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


def deliver(errand: Deliver, wanted: ListTools) -> Finding:
    try:
        sources = _sources(errand.paths, wanted)  # Each is checked before any is copied.
        files = {name: _take(*source, wanted.thread_id) for name, source in sources.items()}
    except Refusal as refusal:
        return Finding(errand.key, False, f"Nothing was delivered. {refusal}")
    return Finding(errand.key, True, files=files)


def retake(errand: Verify, wanted: ListTools) -> tuple[dict[str, Stored], list[str]]:
    """The delivered files that have changed, as they are now, and the titles of any now gone."""
    sources = _sources(errand.paths, wanted, NotFound, Invalid, Forbidden)
    changed = {
        name: _take(*sources[name], wanted.thread_id)
        for name, before in errand.files.items()
        if name in sources and _digest(*sources[name]) != before.sha256
    }
    return changed, [name for name in errand.files if name not in sources]


def _sources(
    paths: tuple[str, ...], wanted: ListTools, *ignored: type[Refusal]
) -> dict[str, tuple[Place, str]]:
    """By title."""
    folder, stored = folder_of(wanted), StoredFiles(wanted.thread_id)
    sources: dict[str, tuple[Place, str]] = {}
    for given in paths:
        with suppress(*ignored):
            place, path = locate(given, folder, stored)
            if (source := (place, place.name_of(path))) not in sources.values():
                sources[_title(place, path, taken=sources)] = source
    return sources


def _take(place: Place, path: str, thread_id: str) -> Stored:
    return _copy(place, path, thread_id) if isinstance(place, Folder) else place.content_of(path)


def _digest(place: Place, path: str) -> str:
    if not isinstance(place, Folder):
        return place.content_of(path).sha256
    with disk_errors(path), place.open(path) as file:
        return sha256_of(file)


def _title(place: Place, path: str, taken: dict[str, tuple[Place, str]]) -> str:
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
