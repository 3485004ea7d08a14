"""Reads a document or an image. Runs in a process of its own."""

import io

from rota_services.files.reader_process import serve

_MOST_MEMORY = 2 * 2**30
_MOST_TEXT = 32 * 2**20
_LONGEST_SIDE = 1568  # Providers scale a larger image down themselves, or refuse it.
_LARGEST_PNG = 2**20


def _text(source: io.BytesIO, ending: str, charset: str) -> bytes:
    from markitdown import DocumentConverter, StreamInfo, converters

    from rota_services.files import tables

    # Not the library's front door, which reads a broken document as whatever else it resembles.
    kinds: dict[str, type[DocumentConverter]] = {
        ".pdf": converters.PdfConverter,
        ".docx": tables.Word,
        ".xlsx": tables.Workbook,
        ".csv": tables.Csv,
    }
    result = kinds[ending]().convert(source, StreamInfo(extension=ending, charset=charset or None))
    note = _unread_pages(source) if ending == ".pdf" and result.markdown.strip() else ""
    text = (note + result.markdown).encode(errors="replace")
    if len(text) > _MOST_TEXT:
        raise ValueError(f"it holds over {_MOST_TEXT // 2**20} MB of text")
    return text


def _unread_pages(source: io.BytesIO) -> str:
    """Or a document with some scanned pages would pass for whole."""
    from pypdfium2 import PdfDocument, PdfiumError

    try:
        pages = enumerate(PdfDocument(source.getvalue()), 1)
        unread = [str(number) for number, page in pages if not page.get_textpage().count_chars()]
    except PdfiumError:  # It is stricter than the reader that has just succeeded.
        return ""
    if not unread:
        return ""
    return f"(Pages with no text, such as scans, are left out: {', '.join(unread)}.)\n\n"


def _image(source: io.BytesIO) -> bytes:
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        original = Image.open(source, formats=("PNG", "JPEG", "GIF", "WEBP"))
    except UnidentifiedImageError:
        raise ValueError("it is not a PNG, JPEG, GIF or WebP image") from None
    upright = ImageOps.exif_transpose(original).convert("RGBA")
    upright.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    result = io.BytesIO()
    if original.format != "JPEG":
        flat.save(result, "PNG")
    if not 0 < result.tell() <= _LARGEST_PNG:
        flat.save(result := io.BytesIO(), "JPEG", quality=85)
    return result.getvalue()


def _convert(data: bytes, kind: str, charset: str = "") -> bytes:
    """`kind` is the file's ending, or `image`."""
    return _image(io.BytesIO(data)) if kind == "image" else _text(io.BytesIO(data), kind, charset)


if __name__ == "__main__":
    serve(_convert, _MOST_MEMORY)
