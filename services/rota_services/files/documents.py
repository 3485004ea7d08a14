"""Documents as text, and images at a model's size. A child process does it, under a deadline."""

from rota_services.errors import Invalid
from rota_services.files import converter, kinds
from rota_services.files.reader_process import Readers, Unreadable
from rota_services.text import storable

LARGEST = 50 * 2**20
SECONDS = 60

_ENDINGS = {media_type: ending for ending, media_type in kinds.DOCUMENTS.items()}
# Each takes a core, and some 200 MB.
_readers = Readers(converter.__name__, seconds=SECONDS, at_once=2)


def extract(
    data: bytes, name: str, media_type: str | None = None, charset: str | None = None
) -> str:
    """A PDF, Word, Excel or CSV file as Markdown. A known media type counts before the name."""
    declared = (media_type or "").partition(";")[0].strip().lower()
    ending = _ENDINGS.get(declared) or _ENDINGS.get(kinds.media_type_of(name))
    if ending is None:
        raise Invalid(f"{name} is not a PDF, Word (.docx), Excel (.xlsx) or CSV file.")
    text = storable(_convert(data, name, ending, storable(charset or "")).decode())
    return text if text.strip() else "(It holds no text. Scanned pages are not read.)"


def scaled_image(data: bytes, name: str) -> tuple[bytes, str]:
    """Upright, without metadata, and in a form that every provider takes; and its media type."""
    image = _convert(data, name, "image")
    return image, "image/png" if image.startswith(b"\x89PNG") else "image/jpeg"


def _convert(data: bytes, name: str, *arguments: str) -> bytes:
    if len(data) > LARGEST:
        raise Invalid(f"Cannot read {name}: it has over {LARGEST // 2**20} MB.")
    try:
        return _readers.read(data, *arguments)
    except Unreadable as why:
        raise Invalid(f"Cannot read {name}: {why}.") from None
