"""Documents and images that are given to a run, and that its lead also reads with `files`."""

import io

from pypdfium2 import PdfDocument

from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import SENTENCE, Job, Stage, Uses
from tests.files.support import docx, pdf, picture, read, team_with_files, xlsx


def _given(stage: Stage, files: dict[str, bytes], gives: str = "Prices held") -> Uses:
    team = team_with_files(stage.client, budget=ROOMY)
    return reads_of(stage, stage.call_tools(team, map(read, files), gives, files=files))


def _table(rows: int) -> list[list[str]]:
    return [[f"region {n}", str(n % 97), SENTENCE] for n in range(rows)]


def pdf_pages(stage: Stage, count: int) -> Uses:
    whole = PdfDocument.new()
    for page in range(count):
        whole.import_pages(PdfDocument(pdf(*(f"{page}.{n} {SENTENCE}" for n in range(40)))))
    whole.save(saved := io.BytesIO())
    return _given(stage, {"prices.pdf": saved.getvalue()})


def word(stage: Stage, rows: int) -> Uses:
    return _given(stage, {"prices.docx": docx(SENTENCE, *_table(rows))})


def excel(stage: Stage, rows: int) -> Uses:
    return _given(stage, {"prices.xlsx": xlsx(*_table(rows))})


def images(stage: Stage, count: int) -> Uses:
    photos = {f"{n}.jpg": picture((2000, 1500), (n, 0, 0), "JPEG") for n in range(count)}
    return _given(stage, photos, ".jpg")


JOBS = {
    "pdf": Job.with_reader("pages of a PDF", 3, pdf_pages),
    "word": Job.with_reader("rows of a table in Word", 100, word),
    "excel": Job.with_reader("rows of an Excel sheet", 1000, excel),
    "images": Job.with_reader("photographs", 1, images),
}
