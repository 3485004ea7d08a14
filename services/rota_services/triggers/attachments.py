"""What a file trigger's run gets of the file that changed."""

from collections.abc import Callable

from rota_services.actors import SYSTEM
from rota_services.errors import Refusal
from rota_services.files import kinds, thread_files, uploads
from rota_services.files.uploads import Upload
from rota_services.triggers.files import Change

_LARGEST_FILE = 10 * 2**20
_LONGEST_SHOWN = 100_000  # Characters.


def attachment_for(change: Change, read: Callable[[int], bytes]) -> Upload | str | None:
    """The changed file, or why the run cannot have it. `read` gives at most so many bytes of it."""
    if change.size is None:
        return None
    if change.size > _LARGEST_FILE:
        return f"It is too large: the limit is {_LARGEST_FILE // 2**20} MB."
    try:
        name = thread_files.checked_path(f"changed/{change.relative_path}")
        data = read(_LARGEST_FILE)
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
