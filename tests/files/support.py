import io
import zipfile

from tests.support.teams import apply


def team_with_files(client, folder=None, **keys):
    place = {"folder": str(folder)} if folder else {}
    return apply(client, {"name": "lead", "tools": ["files"], **place}, **keys)


def files(action, path=None, **arguments):
    return ("files", {"action": action, "path": path, **arguments})


def read(path, **arguments):
    return files("read", path, **arguments)


def write(path, content="x"):
    return files("write", path, content=content)


def edit(path, old, new, **arguments):
    return files("edit", path, old=old, new=new, **arguments)


def report(*paths, **arguments):
    return ("report", {"summary": "Here it is.", "artifacts": paths, **arguments})


def last_run(client):
    return client.runs(limit=1)[0]


def stored(client, run):
    return {file.path: b"".join(client.download(run.id, file)) for file in client.files(run.id)}


def picture(size=(40, 30), colour="red", format="PNG"):
    from PIL import Image

    Image.new("RGB", size, colour).save(result := io.BytesIO(), format)
    return result.getvalue()


def seen(image):
    """Its size, and the colour of its first pixel."""
    from PIL import Image

    opened = Image.open(io.BytesIO(image))
    return opened.size, opened.getpixel((0, 0))


def pdf(*lines):
    shown = " 0 -14 Td ".join(f"({line}) Tj" for line in lines)
    stream = f"BT /F1 12 Tf 72 720 Td {shown} ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R"
        " /Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode("cp1252")


def docx(text, *rows):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    paragraph = "<w:p><w:r><w:t>{}</w:t></w:r></w:p>".format
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    table = "".join(f"<w:tr>{each}</w:tr>" for each in cells)
    body = f"<w:body>{paragraph(text)}{table and f'<w:tbl>{table}</w:tbl>'}</w:body>"
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}">{body}</w:document>')
    return result.getvalue()


def xlsx(*rows, **formats):
    from openpyxl import Workbook

    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    book.save(result := io.BytesIO())
    return result.getvalue()
