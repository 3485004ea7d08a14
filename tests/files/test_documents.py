import base64
import io
import tracemalloc
from datetime import date

import pytest
from markitdown import StreamInfo
from openpyxl import Workbook
from pypdfium2 import PdfDocument

from rota.testing import Fail, Say, UseTools
from rota_services.files import tables
from rota_services.models.calls import Request, Stored, ToolResult, UserMessage
from rota_workers.runtimes.model import images
from tests.files.support import docx, pdf, picture, read, seen, stored, team_with_files, xlsx
from tests.support.http import call
from tests.support.teams import apply, first_then
from tests.tools.support import PLAIN, team_with, use

RED, BLUE = (255, 0, 0), (0, 0, 255)
VALUES = ["00123", "NA", "12345678901234567", "1.50", "café"]


def test_documents_and_images_given_to_the_command_reach_the_model(rota, client, model):
    given = {
        "a.pdf": pdf(" ".join(["Rent", *VALUES])),
        "b.docx": docx("Dear baker|cook", ["Word", *VALUES], ["x|y", r"z\|", "end"]),
        "c.xlsx": xlsx(
            ["Excel", *VALUES],
            [4000123412, 0.123456789012, True, date(2026, 1, 2), "=A2+1", 501],
            [None, 1234567890123456, "a|b", "#N/A"],
            F2="00000",
        ),
        "d.png": picture((3136, 100)),
    }
    for name, data in given.items():
        (rota.folder / name).write_bytes(data)

    done = rota("run", apply(client, "lead"), "Go", *(f"--file={name}" for name in given))

    assert done.returncode == 0, done.stderr
    (asked,) = model.calls
    for line in (
        " ".join(["Rent", *VALUES]),
        "Dear baker|cook",
        r"| x\|y | z\\\| | end |",
        " | ".join(["Word", *VALUES]),
        " | ".join(["Excel", *VALUES]),
        "| 4000123412 | 0.123456789012 | TRUE | 2026-01-02 | =A2+1 | 00501 |",
        r"|  | 1234567890123456 | a\|b | #N/A |  |  |",
    ):
        assert line in asked.text
    assert [seen(image) for image in asked.images] == [((1568, 50), RED)]
    assert stored(client, client.runs(limit=1)[0]) == given


def test_the_tool_reads_documents_and_says_what_it_cannot_read(client, model, folder):
    (folder / "prices.csv").write_text("item,price\nbread,3\n")
    (folder / "broken.pdf").write_text("only text")
    (folder / "program").write_bytes(b"\x7fELF\0")
    calls = [read("prices.csv"), read("prices.csv", raw=True), read("broken.pdf"), read("program")]

    table, raw, broken, binary = use(client, model, team_with_files(client, folder), calls)

    assert table.endswith("| bread | 3 |") and raw == "item,price\nbread,3\n"
    assert broken.startswith("Cannot read broken.pdf: ") and "not UTF-8 text" in binary


def test_a_csv_is_split_as_it_was_saved(client, model, folder):
    rows = {
        "item;price;kg\r\nbread;1,5;2,25\r\n\r\nrye;3;1\r\n": "| bread | 1,5 | 2,25 |",
        "Prices\nitem\tprice\nbread\t1,5\nrye\t3\n": "| bread | 1,5 |",
        "item,tags\nbread,a;b\nrye,c;d\n": "| bread | a;b |",
        "id,tags\n1,a;b\n2,c;d,extra\n3,e;f\n4,g;h,x": "| 1 | a;b |  |",
        "Name;Preis, netto\nA;1,5\nB;2,5": "| A | 1,5 |",
        "tags\nplain\na;b\n": "| a;b |",
    }
    for number, text in enumerate(rows):
        (folder / f"{number}.csv").write_bytes(text.encode())

    calls = [read(f"{number}.csv") for number in range(len(rows))]
    tables = use(client, model, team_with_files(client, folder), calls)

    for table, row in zip(tables, rows.values(), strict=True):
        assert row in table.splitlines()


def test_a_long_table_is_not_held_cell_by_cell():
    source = io.BytesIO(
        "".join(f"{n},{n % 97},{n % 89},{n % 83}\n" for n in range(20_000)).encode()
    )
    tracemalloc.start()
    try:
        table = tables.Csv().convert(source, StreamInfo()).markdown
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert table.endswith("| 19999 | 17 | 63 | 79 |") and peak < 20 * source.tell()


def test_what_is_unread_or_hidden_in_a_document_is_named(client, model, folder):
    document = PdfDocument(pdf("Rent"))
    document.new_page(612, 792)
    document.save(folder / "a.pdf")
    book = Workbook()
    book.create_sheet("Old").sheet_state = "hidden"
    book.save(folder / "b.xlsx")

    team = team_with_files(client, folder)
    text, sheets = use(client, model, team, [read("a.pdf"), read("b.xlsx")])

    assert "are left out: 2.)" in text and "Rent" in text
    assert "## Sheet\n" in sheets and "## Old (hidden)" in sheets


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ([{"name": "a.png", "base64": "AAAA"}], "Cannot read a.png: it is not a PNG"),
        ([{"name": "a.csv", "base64": "Y2Fm6Q=="}], "a.csv: its text is not UTF-8 (at byte 3)"),
        ([{"name": "a.png", "base64": "not base64"}], "base64"),
        ([{"name": "a"}], "either `text` or `base64`"),
        ([{"name": "../a", "text": ""}], "cannot name a file"),
        ([{"name": "a", "text": ""}, {"name": "./a", "text": ""}], "Two files are named a"),
        ([{"name": "a", "text": ""}, {"name": "a/b", "text": ""}], "both a and a/b"),
        ([{"name": "a/b/c", "text": ""}, {"name": "a", "text": ""}], "both a and a/b/c"),
    ],
)
def test_a_bad_upload_starts_no_run(stack, client, files, complaint):
    team = apply(client, "lead")
    status, reply = call(stack, "POST", "/api/runs", {"teamId": team, "goal": "Go", "files": files})
    assert status == 400 and complaint in reply["error"] and not client.runs(team)


def test_a_runs_input_is_no_folder_for_its_files(stack, client):
    body = {"teamId": apply(client, "lead"), "goal": "Go", "input": 1}
    files = [{"name": "input.json/a", "text": ""}]
    status, reply = call(stack, "POST", "/api/runs", body | {"files": files})
    assert status == 400 and "both input.json and input.json/a" in reply["error"]


@pytest.mark.parametrize("name", ["openai:test", "openai-responses:test", "anthropic:test"])
def test_each_api_is_shown_the_images_of_the_user_and_of_tools(client, model, folder, name):
    (folder / "b.gif").write_bytes(picture(colour="blue", format="GIF"))
    team = team_with_files(client, folder, model=name)
    model.script = first_then(UseTools(read("b.gif"), read("gone"), reasoning="Let me look."))

    run = client.wait(client.start(team, "Go", files={"a.png": picture()}).id)

    assert run.status == "completed" and not model.refusals
    assert [seen(image)[1] for image in model.calls[-1].images] == [RED, BLUE]


@pytest.mark.parametrize(
    "refusal",
    [Fail(400, "content must be a string"), Fail(500, "image input is not supported")],
)
def test_a_model_that_takes_no_images_gets_a_note(client, model, refusal):
    model.script = lambda call: refusal if call.images else Say("done")

    run = client.wait(client.start(apply(client, "lead"), "Go", files={"a.png": picture()}).id)

    assert (run.status, run.usage.calls, len(model.calls)) == ("completed", 1, 2)
    assert "this model does not take images" in model.calls[-1].last


@pytest.mark.parametrize(("name", "calls"), [("openai:gpt-4o", 1), ("openai:gpt-4o-mini", 0)])
def test_an_image_needs_room_for_the_most_that_its_model_bills(client, model, name, calls):
    team = apply(client, {"name": "lead", "model": name})
    run = client.start(team, "Go", files={"a.png": picture()}, budget_tokens=45_000)

    assert client.wait(run.id).status == ("completed" if calls else "waiting_user")
    assert len(model.calls) == calls


def test_only_the_newest_images_are_sent():
    each = [Stored(str(n), 1, "", "image/png") for n in range(3)]
    messages = [UserMessage("a", tuple(each[:2])), ToolResult("call", "b", images=(each[2],))]

    kept = images.keeping(Request("m:m", "", messages, (), 1), 2, "[gone]")

    assert kept.messages == [UserMessage("a\n[gone]", (each[1],)), messages[1]]


def test_an_mcp_tools_image_is_shown(client, model):
    server = PLAIN | {"env": {"PICTURE": base64.b64encode(picture()).decode()}}
    assert use(client, model, team_with(client, s=server), ("s__picture", {})) == [
        "A cat.\n[image]"
    ]
    assert [seen(image) for image in model.calls[-1].images] == [((40, 30), RED)]
