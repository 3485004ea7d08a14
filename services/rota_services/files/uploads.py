"""Files that come with a run, made ready before its transaction begins."""

import time
from collections.abc import Iterable
from itertools import combinations

from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.errors import Invalid
from rota_services.files import documents, kinds, thread_files
from rota_services.text import storable

MOST_FILES = 100


class Upload(Struct):
    name: str
    text: str = ""  # What a model reads of it.
    data: bytes | None = None  # The file itself, unless that is the text.
    image: tuple[bytes, str] | None = None  # What a model sees of it, and its media type.


def prepare(actor: Actor, files: Iterable[tuple[str, str | bytes]]) -> list[Upload]:
    """Each is a name, with text or bytes. Documents and images take a while."""
    actor.require_somewhere(Right.RUN)
    deadline = time.monotonic() + documents.SECONDS
    uploads: dict[str, Upload] = {}
    for given, content in files:
        if len(uploads) == MOST_FILES:
            raise Invalid(f"A run takes {MOST_FILES} files at most.")
        if (name := thread_files.checked_path(given)) in uploads:
            raise Invalid(f"Two files are named {name}. Rename one.")
        if time.monotonic() > deadline:
            raise Invalid(f"The files take over {documents.SECONDS} s to read. Send fewer.")
        uploads[name] = Upload(name, content) if isinstance(content, str) else _read(name, content)
    return list(uploads.values())


def check_together(uploads: list[Upload]) -> None:
    """Commands get a run's files on a disk."""
    for name, other in combinations(sorted(upload.name for upload in uploads), 2):
        if thread_files.clashes(name, other):
            raise Invalid(f"No folder can hold both {name} and {other}. Rename one.")


def as_text(name: str, data: bytes) -> Upload | None:
    """With no conversion, whatever its kind. None if it is not UTF-8."""
    try:
        return Upload(name, storable(data.decode("utf-8-sig")), data)
    except UnicodeDecodeError:
        return None


def _read(name: str, data: bytes) -> Upload:
    media_type = kinds.media_type_of(name)
    if kinds.is_document(media_type):
        return Upload(name, documents.extract(data, name), data)
    if kinds.is_image(media_type):
        return Upload(name, "(An image.)", data, documents.scaled_image(data, name))
    return as_text(name, data) or Upload(
        name, f"({len(data):,} bytes that are not UTF-8 text.)", data
    )
