import hashlib
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rota import Client, RotaError
from rota.records import ThreadFile
from rota.testing import Say, UseTools, delegate
from tests.files.support import last_run, read, report, stored, team_with_files, write
from tests.support.http import call, opened, serving
from tests.support.teams import apply, by_member, in_order
from tests.tools.support import script, use


def finished(client, model, team, *replies):
    script(model, *replies)
    run = client.wait(client.start(team, "Go", files={"given.txt": "mine"}).id)
    assert (run.status, run.error) == ("completed", None)
    return run


def delivered(client, run):
    return {a.name: b"".join(client.download(run.id, a)) for a in client.artifacts(run.id)}


def tree(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def test_a_delivery_is_a_copy_that_no_browser_will_render(stack, client, model, folder):
    page = b"<script>alert(1)</script>" + os.urandom(3 * 2**20)
    (folder / 'a "é".html').write_bytes(page)
    run = finished(client, model, team_with_files(client, folder), report('a "é".html'))
    (folder / 'a "é".html').unlink()

    (artifact,) = client.artifacts(run.id)
    assert (artifact.size, artifact.sha256) == (len(page), hashlib.sha256(page).hexdigest())
    path = f"/api/runs/{run.id}/artifacts/{artifact.id}"
    with opened(stack.url, stack.token, "GET", path) as reply:
        assert reply.read() == page
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    disposition = "attachment; filename*=UTF-8''a%20%22%C3%A9%22.html"
    assert reply.headers["Content-Disposition"] == disposition
    with opened(stack.url, None, "GET", path) as reply:
        assert reply.status == 401
    other = finished(client, model, apply(client, "lead"))
    for wrong in (f"artifacts/{artifact.id}", "artifacts/x", "files/9999", "files/x"):
        assert call(stack, "GET", f"/api/runs/{other.id}/{wrong}")[0] == 404


def test_a_download_that_differs_from_its_listing_is_an_error(client, model):
    run = finished(client, model, apply(client, "lead"))
    (file,) = client.files(run.id)
    wrong = type(file)(**{n: getattr(file, n) for n in file.__struct_fields__} | {"sha256": "0"})
    with pytest.raises(RotaError, match="SHA-256"):
        list(client.download(run.id, wrong))


def test_a_download_goes_on_after_a_lost_connection():
    data, sizes = os.urandom(700_000), [300_000, 100, 700_000]

    class CutShort(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", len(data))
            self.end_headers()
            self.wfile.write(data[: sizes.pop(0)])

    file = ThreadFile("a", 1, "member", "run", len(data), hashlib.sha256(data).hexdigest(), "", 0)
    with serving(HTTPServer(("127.0.0.1", 0), CutShort)) as server:
        client = Client(f"http://127.0.0.1:{server.server_port}", "token")
        assert b"".join(client.download("run", file)) == data and not sizes


def test_one_bad_path_delivers_nothing(client, model, folder):
    (folder / "good").write_text("fine")
    (folder.parent / "private").write_text("private")
    (folder / "link").symlink_to(folder.parent / "private")
    (folder / "sub").mkdir()
    os.mkfifo(folder / "pipe")
    bad = ["link", "../private", "sub", "pipe", "gone", "shared:gone"]

    said = use(client, model, team_with_files(client, folder), *(report("good", p) for p in bad))

    assert len(said) == len(bad) and all(text.startswith("Nothing was delivered.") for text in said)
    run = last_run(client)
    assert not (client.artifacts(run.id) or client.files(run.id) or client.decisions(run.id))


def test_a_lead_reads_a_members_delivery_and_passes_it_on(rota, client, model, folder):
    team = apply(
        client,
        {"name": "lead", "tools": ["files"]},
        {"name": "ann", "tools": ["files"], "folder": str(folder)},
    )

    def lead(call):
        if len(call.messages) == 1:
            return delegate("ann")
        path = next(word for word in call.last.split() if word.startswith("shared:"))
        return UseTools(read(path), write("notes/draft.md", "draft"), report(path))

    documents = [{"title": "../Why: it works", "content": "Because."}]
    ann = UseTools(write("brief.md", "The brief"), report("brief.md", documents=documents))
    model.script = by_member(lead=lead, ann=ann)

    done = rota("run", team, "Go", "--out", "out")

    assert done.returncode == 0 and "accept|rework" in done.stderr, done.stderr
    assert "The brief" in [step.text for step in client.steps(last_run(client).id)]
    saved = {"brief.md": "The brief", "Why- it works.md": "Because.", "notes/draft.md": "draft"}
    assert tree(rota.folder / "out") == saved


def test_saving_stays_in_the_folder_and_replaces_nothing(rota, client, model, tmp_path):
    paths = ["a.md", "door/b.md", "link.md", ".git/hooks/pre-commit"]
    run = finished(client, model, team_with_files(client), [write(p, "new") for p in paths])
    out, outside = tmp_path / "out", tmp_path / "outside"
    for each in (out, outside):
        each.mkdir()
    (out / "a.md").write_text("mine")
    (out / "door").symlink_to(outside)
    (out / "link.md").symlink_to(outside / "c.md")

    first, second = (rota("show", run.id, "--out", "out") for _ in range(2))

    assert tree(out) == {"a.md": "mine", "a (2).md": "new", "link (2).md": "new"}
    assert tree(outside) == {}
    assert first.returncode == 1 and first.stderr.count("was not saved") == 2
    assert "Saved: out/a (2).md (a different a.md is there)" in first.stderr
    assert "Already saved: out/a (2).md" in second.stderr


def test_a_rejected_file_is_not_saved_as_one_that_was_written(rota, client, model):
    plan = [{"key": "x", "owner": "ann", "brief": "x", "review": "user"}]
    team = apply(client, "lead", {"name": "ann", "tools": ["files"]}, tasks=plan)
    work = UseTools(write("notes.md", "notes"), write("brief.md", "bad"), report("brief.md"))
    model.script = by_member(ann=work)
    run = client.wait(client.start(team, "Go").id)
    client.answer(client.decisions(run.id)[0].id, "reject")
    client.wait(run.id)

    rota("show", run.id, "--out", "out")

    assert tree(rota.folder / "out") == {"notes.md": "notes"}


def test_a_folder_that_cannot_be_used_is_refused_before_the_run(rota, client):
    (rota.folder / "taken").touch()
    team = apply(client, "lead")
    done = rota("run", team, "Go", "--out", "taken/sub")
    assert done.returncode == 2 and "not a writable folder" in done.stderr and not client.runs(team)


def test_a_person_sends_a_delivery_back_and_then_accepts_it(rota, client, model):
    team = team_with_files(client)
    first = finished(client, model, team, [write("brief.md", "v1"), report("brief.md")])
    (decision,) = client.decisions(first.id)
    assert (decision.kind, decision.choices) == ("delivery", ["accept", "rework"])
    with pytest.raises(RotaError, match="Say what should change"):
        client.answer(decision.id, "rework")
    model.script = in_order(UseTools(write("brief.md", "v2"), report("brief.md")), Say("lost"))

    answered = rota("inbox", decision.id, "rework", "--text", "Add prices")

    second = client.wait(client.runs(team)[0].id)
    assert second.id != first.id and second.thread_id == first.thread_id
    assert f"rota watch {second.id[:4]}" in answered.stderr and "Add prices" in model.calls[-1].last
    assert [delivered(client, run) for run in (first, second)] == [
        {"brief.md": b"v1"},
        {"brief.md": b"v2"},
    ]
    assert stored(client, first)["brief.md"] == b"v2"
    as_left = {file.path: file for file in client.files(first.id, own=True)}["brief.md"]
    assert b"".join(client.download(first.id, as_left)) == b"v1"
    shown = rota("show", second.id).stdout
    assert "brief.md" in shown and "accept|rework (rework takes --text)" in shown
    client.answer(client.decisions(second.id)[0].id, "accept")
    assert not client.decisions(second.id) and len(client.runs(team)) == 2


def test_steps_of_every_kind_are_shown_plainly(capsys):
    from rota.cli.commands.runs import _say_steps
    from rota.records import Step, Usage

    def step(kind, **fields):
        return Step(1, "abcdef12", "ann", 1, kind, 0, **fields)

    _say_steps(
        [
            step("fee", tool="web_search", usage=Usage(usd=0.01)),
            step("verify", tool="make test", text="1 failed", error="1 failed"),
            step("verify", tool="true", text=""),
            step("cli", model="cli:opencode", text="Done."),
        ]
    )

    assert [
        line.partition("abcdef12: ")[2] or line for line in capsys.readouterr().out.splitlines()
    ] == [
        "fee, web_search, $0.01",
        "verify, `make test`, failed",
        "  1 failed",
        "verify, `true`, passed",
        "cli, cli:opencode",
        "  Done.",
    ]
