import re
import threading
from contextlib import closing

from rota.testing import Hold, Say, UseTools, delegate
from rota_services.db.database import Database
from rota_services.db.schema.work import Run
from rota_services.files import thread_files
from rota_services.threads import lock_thread
from tests.files.support import edit, files, last_run, read, stored, team_with_files, write
from tests.support.teams import apply, by_member, first_then, in_order, said_by
from tests.tools.support import PLAIN, team_with, use


def test_the_calls_of_one_reply_act_in_order(client, model, either):
    calls = [
        write("notes/a.txt", "one\ntwo\n"),
        read("notes/a.txt"),
        edit("notes/a.txt", "one", "1"),
        edit("notes/a.txt", "two", "2"),
        read("notes/a.txt"),
        files("search", pattern=r"^\d$"),
        files("list"),
        files("list", glob="**/*.txt"),
    ]

    _, before, _, _, after, found, top, deep = use(
        client, model, team_with_files(client, either), calls
    )

    assert (before, after) == ("one\ntwo\n", "1\n2\n")
    assert found == "notes/a.txt:1: 1\nnotes/a.txt:2: 2"
    assert (top, deep) == ("notes/", "notes/a.txt (4 bytes)")
    if either:
        assert [p.read_text() for p in (either / "notes").iterdir()] == ["1\n2\n"]
    assert stored(client, last_run(client)) == ({} if either else {"notes/a.txt": b"1\n2\n"})


def test_a_command_sees_what_the_same_reply_wrote(client, model):
    team = apply(client, {"name": "lead", "tools": ["files", "shell"]})
    command = ("shell", {"command": "./run.sh > out.txt && rm run.sh"})

    seen = use(
        client, model, team, [write("run.sh", "#!/bin/sh\necho hi"), command, read("out.txt")]
    )

    assert seen[-1] == "hi\n" and stored(client, last_run(client)) == {"out.txt": b"hi\n"}


def test_mistakes_are_named_and_change_nothing(client, model, either):
    mistakes = {
        "does not occur": edit("a", "z", "y"),
        "occurs 2 times": edit("a", "x", "y"),
        "There is no file": read("gone"),
        "give its `content`": files("write", "a"),
        "give its `path`": files("read"),
        "Wrong arguments": files("erase", "a"),
        "not a valid regular expression": files("search", pattern="("),
        "ends before that, at line 2": read("a", offset=9),
        "Not a directory" if either else "there is a file a": write("a/b"),
    }
    calls = [write("a", "x\r\nx\r\n"), *mistakes.values(), edit("a", "x\nx", "y\nz"), read("a")]

    _, *said, _, after = use(client, model, team_with_files(client, either), calls)

    for complaint, result in zip(mistakes, said, strict=True):
        assert complaint in result
    assert after == "y\r\nz\r\n"


def following_pages(tool, first):
    """A script that makes the first call, and reads on for as long as it is told to."""
    path = {"path": first[1].get("path")}

    def script(call):
        if len(call.messages) == 1:
            return UseTools(first)
        more = re.search(r"with.*?(?:path=(\S+), )?offset=(\d+)(?:, column=(\d+))?\.\]", call.last)
        if not more:
            return Say("done")
        path["path"] = more[1] or path["path"]
        action = {"action": "read"} if tool == "files" else {}
        return UseTools((tool, {**action, **path, "offset": more[2], "column": more[3]}))

    return script


def pages(model):
    results = (m["text"] for m in model.calls[-1].messages if m["call_id"])
    return [re.sub(r"\n\[There is more.*\]$", "", text) for text in results]


def test_pages_add_up_to_the_file_however_long_its_lines(client, model, folder):
    text = "".join(f"line {n} é\n" for n in range(6000)) + "long" * 25_000 + "\nend"
    (folder / "big.txt").write_text(text)
    model.script = following_pages("files", read("big.txt"))

    client.wait(client.start(team_with_files(client, folder), "Go").id)

    assert "".join(pages(model)) == text and max(map(len, pages(model))) == 40_000


def test_a_big_output_is_stored_whole_and_can_be_read_without_files(client, model):
    model.script = following_pages("read_output", ("s__big", {"size": 100_000}))

    run = client.wait(client.start(team_with(client, s=PLAIN), "Go").id)

    whole = f"start{'x' * 100_000}end"
    part, *rest = pages(model)
    assert len(part) < 21_000 and part.endswith("xend")
    assert part.partition("\n")[0] + "".join(rest) == whole
    assert list(stored(client, run).values()) == [whole.encode()]


def test_read_output_reads_nothing_else(client, model):
    model.script = first_then(UseTools(("read_output", {"path": "tool-output/../a.txt"})))
    client.wait(client.start(team_with(client, s=PLAIN), "Go", files={"a.txt": "kept"}).id)
    assert "cannot name a file" in model.calls[-1].last


def two_writers(client):
    writers = ({"name": name, "tools": ["files"]} for name in ("ann", "bob"))
    return apply(client, "lead", *writers)


def test_a_write_over_a_change_that_the_member_has_not_seen_is_refused(client, model):
    ann_has_read, bob_is_done = threading.Event(), threading.Event()
    anns = iter(
        [
            Hold(UseTools(write("plan", "ann")), bob_is_done),
            UseTools(read("plan"), write("plan", "bob, ann")),
            Say("done"),
        ]
    )

    def ann(call):
        if len(call.messages) == 1:
            return UseTools(read("plan"))
        ann_has_read.set()
        return next(anns)

    def bob(call):
        if len(call.messages) == 1:
            return Hold(UseTools(write("plan", "bob")), ann_has_read)
        bob_is_done.set()
        return Say("done")

    model.script = by_member(lead=first_then(delegate("ann", "bob")), ann=ann, bob=bob)
    run = client.wait(client.start(two_writers(client), "Go", files={"plan": "draft"}).id)

    assert "someone else has written to plan" in said_by(model, "ann")[2].last
    assert stored(client, run) == {"plan": b"bob, ann"}


def test_edits_that_race_are_each_either_kept_or_reported(client, model):
    both = threading.Barrier(2)

    def appender(name):
        def reply(call):
            both.wait(20)
            return UseTools(*(edit("log", "END", f"{name}{n} END") for n in range(12)))

        return lambda call: reply(call) if len(call.messages) == 1 else Say("done")

    model.script = by_member(
        lead=first_then(delegate("ann", "bob")), ann=appender("ann"), bob=appender("bob")
    )
    run = client.wait(client.start(two_writers(client), "Go", files={"log": "END"}).id)

    told_saved = set()
    for name in ("ann", "bob"):
        results = [m["text"] for m in said_by(model, name)[-1].messages if m["call_id"]]
        assert all(text == "Edited log." or "None of that was saved" in text for text in results)
        told_saved |= {f"{name}{n}" for n, text in enumerate(results) if text == "Edited log."}
    assert set(stored(client, run)["log"].decode().split()) == told_saved | {"END"}


def test_a_command_that_was_overtaken_saves_nothing(client, model):
    team = apply(client, {"name": "lead", "tools": ["shell"]})
    commands = [("shell", {"command": f"echo {n} >> log; touch {n}"}) for n in "ab"]
    model.script = in_order(UseTools(*commands), Say("done"))

    run = client.wait(client.start(team, "Go", files={"log": ""}).id)

    results = [m["text"] for m in model.calls[-1].messages if m["call_id"]]
    saved = [n for n, text in zip("ab", results, strict=True) if "None of that" not in text]
    kept = stored(client, run)
    assert saved and sorted(kept.pop("log").decode().split()) == saved == list(kept)


def test_a_change_is_overtaken_by_one_that_is_committed_with_it(client, stack):
    run = client.wait(client.start(apply(client, "lead"), "Go", files={"a": "1", "b": "2"}).id)

    def two_steps(tx):
        row = tx.peek(Run, run.id)
        lock_thread(tx, row.thread_id)
        a, b = thread_files.listing(tx, row.thread_id)
        thread_files.write(tx, row, None, "a", b.content)
        thread_files.write(tx, row, None, "new", b.content)
        read = {"a": a.version, "b": b.version, "new": thread_files.ABSENT}
        changed = thread_files.changed_since(tx, row.thread_id, read)
        tx.discard()
        return changed

    with closing(Database(stack.postgres.url, send=lambda outbox: None)) as database:
        assert database.do(two_steps) == ["a", "new"]
