import re
import threading
import time

import pytest

from rota import RotaError
from rota.testing import Hold, Say, UseTools, eventually
from tests.coding.support import FakeCli
from tests.files.support import files, write
from tests.support.teams import apply
from tests.tools.support import functions, use
from tests.triggers.support import Trigger, is_at_rest


def fired(model):
    """What each run that a trigger started was told had happened."""
    told = (call.text for call in model.calls if len(call.messages) == 1)
    payloads = (re.search(r'"event": "(\w+)".*"relativePath": "(.*?)"', t, re.S) for t in told)
    return sorted(" ".join(found.groups()) for found in payloads if found)


def test_others_files_fire_once_and_the_teams_own_never_even_in_the_midst_of_its_command(
    stack, client, model, tmp_path
):
    work, inbox = tmp_path / "work", tmp_path / "work" / "inbox"
    inbox.mkdir(parents=True)
    (inbox / "old.csv").write_text("from before the trigger")
    command = "echo 1 > inbox/shell.csv; touch began; until [ -e end ]; do sleep 0.05; done"
    steps = [
        UseTools(
            write("inbox/result.csv"),
            files("move", "inbox/result.csv", to="inbox/sums/result.csv"),
            files("move", "inbox/first.csv", to="done/first.csv"),
            files("move", "inbox/sums/result.csv", to="done/first.csv"),
            ("shop__count", {"file": str(inbox / "server.csv")}),
        ),
        UseTools(("shell", {"command": command})),
    ]
    model.script = lambda c: steps.pop(0) if steps and "first.csv" in c.text else Say("done")
    lead = {"name": "lead", "tools": ["files", "shell", "shop"], "folder": str(work)}
    team = apply(client, lead, goal="Sum it up", tool_servers={"shop": functions("count")})
    # A change within the clocks' doubt of the save counts as after it.
    eventually(lambda: time.time() > (inbox / "old.csv").stat().st_ctime + 0.2)
    trigger = Trigger(stack, "file", {"folder": str(work), "pattern": "inbox/*.csv"}, team)

    (inbox / "notes.txt").write_text("no match")
    (inbox / "first.csv").write_text("1")
    eventually((work / "began").exists, 60)
    (work / "done" / "first.csv").rename(inbox / "first.csv")  # Put back, for another try.
    (inbox / "old.csv").unlink()
    (inbox / "second.csv").write_text("2")
    eventually(lambda: trigger.outcomes().count("started") == 4, 15)
    (work / "end").touch()

    assert {run.status for run in trigger.runs()} == {"completed"}
    assert fired(model) == [
        *["changed inbox/first.csv"] * 2,
        "changed inbox/second.csv",
        "deleted inbox/old.csv",
    ]
    assert sorted(f["detail"] for f in trigger.firings() if f["outcome"] == "skipped") == [
        f"The team itself moved away {inbox}/first.csv.",
        f"The team itself moved away {inbox}/result.csv.",
        f"The team itself wrote {inbox}/result.csv.",
        f"The team itself wrote {inbox}/sums/result.csv.",
    ]
    longest = max(model.calls, key=lambda call: len(call.messages))
    assert longest.text.count("Read-only file system") == 2 and "already exists" in longest.text
    assert f"read-only to commands: {inbox}." in longest.system


def test_a_member_whose_whole_folder_is_watched_must_be_able_to_write_with_files(
    stack, client, model, tmp_path
):
    cli = FakeCli(client, tmp_path)
    whole = {"folder": str(cli.folder), "pattern": "*.csv"}
    lead = {"name": "lead", "tools": ["shell"], "folder": str(cli.folder)}
    with pytest.raises(RotaError, match=r"lead could write nothing.*or give lead the tool `files`"):
        Trigger(stack, "file", whole, apply(client, lead, goal="Look"))
    with pytest.raises(RotaError, match="where new members get folders"):
        nursery = str(cli.folder / "new")
        Trigger(stack, "file", whole, apply(client, "lead", goal="Look", new_members_in=nursery))
    coder = cli.member([["shell", "echo 1 > inbox/a.csv; echo 1 > b.csv"], ["say", "done"]])
    filed = {"name": "drops", "type": "file", **whole}
    with pytest.raises(RotaError, match=r"coder could write nothing.*such as inbox/"):
        apply(client, coder, goal="Look", triggers=[filed])

    team = apply(client, coder, goal="Look", triggers=[filed | {"pattern": "inbox/*.csv"}])
    assert client.wait(client.start(team).id).status == "completed"
    assert sorted(path.name for path in cli.folder.rglob("*")) == ["b.csv", "inbox"]

    team = apply(client, lead | {"tools": ["shell", "files"]}, goal="Look")
    Trigger(stack, "file", whole | {"pattern": "*.txt", "machine": "attic"}, team)
    (cli.folder / "new.txt").write_text("It has yet to fire: its machine has no worker.")
    touch, move = ("shell", {"command": "touch a.txt"}), files("move", "new.txt", to="new.old")
    touched, wrote, *refused = use(
        client, model, team, touch, write("a.txt"), write("new.txt"), move
    )
    assert "Read-only file system" in touched and wrote.startswith("Wrote")
    assert ["someone has just written" in text for text in refused] == [True, True]


def test_a_trigger_watches_its_own_spaces_folder_and_says_when_that_is_missing(
    stack, client, tmp_path
):
    def trigger_in(name):
        (tmp_path / name).mkdir()
        body = {"name": f"{tmp_path.name}-{name}", "customPath": str(tmp_path / name)}
        space = client.request("POST", "/api/spaces", body)["id"]
        team = apply(client, "lead", space=space, goal="Look")
        return Trigger(stack, "file", {"pattern": "**/*.csv", "path": tmp_path.name}, team)

    own, other = trigger_in("own"), trigger_in("other")
    (tmp_path / "own").rmdir()
    assert "Cannot watch" in eventually(lambda: own.read()["error"])

    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "a.csv").write_text("written while nobody watched")
    own.await_outcomes("started")
    assert own.read()["error"] is None and other.firings() == []


def test_the_changed_file_is_attached_unless_it_is_a_secret_or_too_large(
    stack, client, model, tmp_path
):
    read = UseTools(("files", {"action": "read", "path": "changed/long.txt", "offset": 30_001}))
    model.script = lambda c: read if "long.txt" in c.text and len(c.messages) < 3 else Say("done")
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    team = apply(client, {"name": "lead", "tools": ["files"]}, goal="Look")
    trigger = Trigger(stack, "file", {"folder": str(inbox)}, team)
    (tmp_path / "outside.txt").write_text("hunter2")
    (inbox / "link.txt").symlink_to(tmp_path / "outside.txt")
    (inbox / ".env").write_text("KEY=hunter2")
    (inbox / "big.bin").write_bytes(bytes(10 * 2**20 + 1))
    (inbox / "payload.json").write_text("a pelican")
    (inbox / "long.txt").write_text("line\n" * 30_000 + "the last line")

    trigger.await_outcomes(*["started"] * 4)
    assert [run.status for run in trigger.runs()] == ["completed"] * 4
    told = "".join(call.text for call in model.calls)
    assert '"attachment": "changed/payload.json"' in told and "a pelican" in told
    assert '"notAttached": "It is too large' in told and '"notAttached": ".env may hold' in told
    assert "Cut short here" in told and "the last line" in told and "hunter2" not in told


def test_in_a_space_with_no_folder_a_full_path_says_what_to_watch(stack, tmp_path):
    with pytest.raises(RotaError, match="a `folder` or a full `path`"):
        Trigger(stack, "file", {"pattern": "*.csv", "path": "reports"})
    trigger = Trigger(stack, "file", {"pattern": "*.csv", "path": str(tmp_path)})
    assert stack.sql("SELECT folder FROM triggers WHERE id = %s", trigger.id) == [(str(tmp_path),)]


def test_a_trigger_says_when_its_machine_has_no_worker(stack, tmp_path):
    trigger = Trigger(stack, "file", {"folder": str(tmp_path), "machine": "Attic"})
    assert "No worker is running on attic" in trigger.saved["error"] == trigger.read()["error"]
    assert trigger.change(config={"folder": str(tmp_path)})["error"] is None


def write_old(*paths):
    """A change within the clocks' doubt of a save counts as after it."""
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))
    eventually(lambda: time.time() > paths[-1].stat().st_ctime + 0.2)


def test_the_files_of_a_folder_fire_as_it_is_moved_in_out_and_back(stack, model, tmp_path):
    inbox, batch = tmp_path / "inbox", tmp_path / "batch"
    write_old(inbox / "kept" / "old.csv", batch / "deep" / "a.csv")
    trigger = Trigger(stack, "file", {"folder": str(inbox), "pattern": "*.csv"})
    (inbox / "first.csv").write_text("Once this has fired, the watch has begun.")
    trigger.await_outcomes("started")

    (inbox / "kept").chmod(0o750)
    batch.rename(inbox / "batch")
    (inbox / "batch" / "notes.txt").write_text("Now the folder's times do not show the move.")
    trigger.await_outcomes(*["started"] * 2)
    (inbox / "batch").rename(batch)
    trigger.await_outcomes(*["started"] * 3)
    batch.rename(inbox / "batch")
    trigger.await_outcomes(*["started"] * 4)

    trigger.runs()
    assert fired(model) == [
        *["changed batch/deep/a.csv"] * 2,
        "changed first.csv",
        "deleted batch/deep/a.csv",
    ]


def test_what_came_while_nobody_watched_fires_though_the_trigger_was_edited(stack, model, tmp_path):
    inbox, batch = tmp_path / "inbox", tmp_path / "batch"
    write_old(inbox / "kept" / "old.csv", batch / "deep" / "a.csv")
    config = {"folder": str(inbox), "pattern": "*.csv", "machine": "attic"}
    trigger = Trigger(stack, "file", config)
    batch.rename(inbox / "batch")
    write_old(inbox / "kept" / "new.csv")
    trigger.change(config=config | {"goal": "Other words", "pattern": "**/*.csv"})

    worker = stack.add_worker(ROTA_LABELS="attic")
    try:
        trigger.await_outcomes("started", "started")
        trigger.runs()
    finally:
        stack.workers.remove(worker)
        worker.stop()
    assert fired(model) == ["changed batch/deep/a.csv", "changed kept/new.csv"]


def test_a_trigger_that_is_given_another_folder_leaves_its_old_files(stack, model, tmp_path):
    (tmp_path / "one").mkdir()
    trigger = Trigger(stack, "file", {"folder": str(tmp_path / "one")})
    write_old(tmp_path / "two" / "old.csv")
    trigger.change(config={"folder": str(tmp_path / "two")})
    (tmp_path / "two" / "new.csv").write_text("1")

    trigger.await_outcomes("started")
    trigger.runs()
    assert fired(model) == ["changed new.csv"]


def test_a_merged_run_gets_the_later_of_a_file_and_a_folder_of_one_name(
    stack, client, model, tmp_path
):
    gate = threading.Event()
    model.script = lambda call: Hold(Say("done"), gate)
    config = {"overlap": "merge", "filter": {"payload": {"event": "changed"}}}
    trigger = Trigger(stack, "file", {"folder": str(tmp_path), **config})
    (tmp_path / "first").write_text("1")
    trigger.await_outcomes("started")
    (tmp_path / "a").write_text("2")
    trigger.await_outcomes("started", "waiting")
    (tmp_path / "a").unlink()
    trigger.await_outcomes("started", "waiting", "filtered")
    write_old(tmp_path / "a" / "b")
    trigger.await_outcomes("started", "waiting", "filtered", "waiting")
    gate.set()

    trigger.await_outcomes("started", "started", "filtered", "merged")
    listed = str(client.request("GET", f"/api/runs/{trigger.runs()[1].id}/files"))
    assert re.findall(r"'(changed/a.*?)'", listed) == ["changed/a/b"]


def test_workers_rest_once_a_trigger_is_switched_off_or_its_team_disbanded(stack, client, tmp_path):
    trigger = Trigger(stack, "file", {"folder": str(tmp_path)})
    assert not is_at_rest(stack)
    trigger.change(enabled=False)
    eventually(lambda: is_at_rest(stack), 10)
    trigger.change(enabled=True)
    assert not is_at_rest(stack)
    client.request("POST", f"/api/teams/{trigger.team}/disband")
    eventually(lambda: is_at_rest(stack), 10)
