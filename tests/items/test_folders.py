"""rota team import and export."""

import base64
import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from rota_services.items.folder import names
from tests.items.support import Refused, Staged, ask
from tests.support.teams import apply

SAMPLES = Path(__file__).parents[3] / "shared" / "samples" / "aos-teams"
needs_samples = pytest.mark.skipif(
    not SAMPLES.is_dir() and not os.environ.get("CI"), reason=f"{SAMPLES} is absent"
)
TEAM = "---\ngates: [discuss, ship]\nmembers:\n  - id: boss\n  - id: ann\n---\n"
NOON = "2026-01-05T12:00:00.000Z"


def folder(path, team=TEAM, **rows):
    path = Path(path)
    path.mkdir(parents=True, exist_ok=True)
    (path / "TEAM.md").write_text(team)
    for name, lines in rows.items():
        (path / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in lines))
    return path


def files(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in Path(root).rglob("*") if p.is_file()}


def remarks(done):
    return [(each["file"], each["line"], each["skipped"]) for each in done["remarks"]]


def assert_round_trip(command, stack):
    """Onto the same teams, and into a space that has none."""
    command("export", "first")
    events = stack.sql("SELECT count(*) FROM events")
    again = command.json("import", "first")
    assert {each["action"] for each in again} == {"unchanged"}
    assert not [r for each in again for r in each["remarks"] if r["skipped"]]
    assert stack.sql("SELECT count(*) FROM events") == events
    stack.client().request("POST", "/api/spaces", {"name": "fresh"})
    command("import", "first", "--space", "fresh")
    command("export", "second", "--space", "fresh")
    command("export", "third", "--space", "default")
    assert files("first") == files("second") == files("third")


@needs_samples
def test_the_samples_import_and_come_back_the_same(command, stack, client, tmp_path):
    shutil.copytree(SAMPLES, "vault/persona/teams")
    status, out, err = command.run("import", "vault/persona/teams", "--json")
    broken, example, lab, ops = json.loads(out)
    assert (status, err.count("\n")) == (1, 1)
    assert "members is missing" in broken["error"] and "TEAM.md:2" in err
    assert (remarks(example), remarks(ops)) == ([], [("board.jsonl", 3, False)])
    assert remarks(lab) == [
        ("board.jsonl", 3, True),
        ("board.jsonl", 8, True),
        ("channel.jsonl", 4, True),
        ("running/lab-site-02-builder-c.json", None, True),
    ]
    assert lab["workspaces"] == str(tmp_path.resolve() / "vault" / "workspaces")

    lines = (SAMPLES / "lab" / "board.jsonl").read_text().splitlines()
    board = command.json("board", "lab")
    assert [item.pop("decisions", None) is None for item in board] == [False, True, False, True]
    assert board == [json.loads(lines[index]) for index in (0, 6, 3, 5)]
    status = command.json("status", "lab")
    assert (len(status["state"]), status["members"][2]["lastRun"]["status"]) == (3, "killed")
    assert command.json("roster", "lab")["members"][1]["voice"].endswith("and it's brief.")
    assert "$20, with $3.44" in command("tail", "lab", "--item", "site-01")
    assert command.json("item", "ops", "rel-03")["stage"] == "triage"
    assert json.loads(command("--json", "--space", "default", "roster", "ops"))["disabled"]
    assert stack.sql("SELECT count(*) FROM decisions WHERE status = 'open'") == [(3,)]
    assert stack.sql("SELECT count(*) FROM turns") == [(0,)]
    passed = dict(stack.sql("SELECT key, passed FROM items"))
    assert [passed[key] for key in ("site-00", "site-02", "site-03", "rel-01")] == [
        ["discuss", "ship"], ["discuss"], [], ["plan"]
    ]  # fmt: skip
    assert "exists" in command.refusal("import", SAMPLES / "minimal")
    client.request("POST", "/api/spaces", {"name": "small"})
    assert "2 items" in command("import", SAMPLES / "minimal", "--space", "small")
    command("gate", "approve", "lab", "site-01", "--expect", {"ts": board[1]["ts"]})


@needs_samples
def test_imported_samples_survive_a_round_trip(command, stack):
    for name in ("example", "lab", "ops"):
        command("import", SAMPLES / name)
    assert_round_trip(command, stack)


def test_any_team_survives_a_round_trip_with_its_gates_as_they_stand(command, stack, client):
    odd = {"name": "ann", "role": 'Says: "no" #1\nand\u2028more', "about": {"skills": ["a, b"]}}
    about = {"deep": {"a": [1]}, "id": 7, "two words": 1, "name": "2024"}
    team = Staged(stack, "lead", odd | {"instructions": "Be brief."}, about=about)
    apply(client, "solo", name="../Plain: team")
    team.put("back", title="Ünïcode", owner=["ann"], extra={"n": 1.5})
    team.pass_gate("discuss", "back")
    team.put("back", stage="discuss")
    team.put("cleared")
    team.pass_gate("discuss", "cleared")
    team.put("cleared", gate=None)
    team.put("sly", passedGates={"ts": team.put("sly")["ts"], "names": ["ship"]})
    team.put("waits")
    team.open_gate("discuss", "waits")
    team.ask("post", text="It's $50.\nReally.")
    assert_round_trip(command, stack)

    assert "%2E.%2FPlain%3A team/TEAM.md" in files("first")
    assert "instructions" in command("export", "first", "--team", team.id)
    passed = stack.sql("SELECT key, passed FROM items WHERE team_id <> %s", team.id)
    assert dict(passed) == {"back": [], "cleared": ["discuss"], "sly": [], "waits": []}
    signers = stack.sql("SELECT DISTINCT posted_by FROM messages WHERE team_id <> %s", team.id)
    assert signers == [("operator (imported)",)]


def test_a_team_that_exists_changes_only_when_asked_and_keeps_newer_work(command, stack):
    first = [{"id": key, "ts": NOON, "budget": {"usd": 5, "spentUsd": 2}} for key in "ab"]
    post = {"ts": NOON, "from": "ann", "text": "Twice."}
    command("import", folder("crew", board=first, channel=[post]))
    command("put", "crew", {"id": "b", "title": "Newer"})
    later = [{"id": key, "title": "Theirs", "budget": {"usd": 9}} for key in "abc"]
    folder("crew", TEAM.replace("id: ann", "id: bob"), board=first + later, channel=[post, post])
    before = command.json("board", "crew")
    assert "--update" in command.refusal("import", "crew")
    assert "+ members.bob" in command("import", "crew", "--dry-run")
    assert command.json("board", "crew") == before

    (done,) = command.json("import", "crew", "--update")
    assert done["added"] == {"items": 1, "posts": 1, "runs": 0}
    assert remarks(done) == [("TEAM.md", 3, False), ("board.jsonl", 4, True)]
    a, b, _ = command.json("board", "crew")
    assert (a["title"], a["budget"]["usd"], a["budget"]["spentUsd"]) == ("Theirs", 9, 2)
    assert a["ts"] > NOON and b == before[1]
    assert [row[0] for row in command.rows("roster", "crew")] == ["boss", "ann", "bob"]
    assert command.json("import", "crew")[0]["action"] == "unchanged"


def test_an_imported_item_is_worked_on_within_its_gates_and_budget(command, stack, model):
    team = Staged(stack)
    path = Path(command.json("export", "out")[0]["folder"])
    item = {"stage": "plan", "owner": "ann", "budget": {"usd": 5, "spentUsd": 1}}
    gate = {"gate": {"name": "discuss", "state": "approved"}}
    spent = {"id": "spent", "budget": {"usd": 1, "spentUsd": 1}}
    board = [item | gate | {"id": "x"}, item | {"id": "shut"}, item | gate | spent]
    command("import", folder(path, (path / "TEAM.md").read_text(), board=board), "--update")
    assert "discuss gate" in command.refusal("dispatch", team.id, "ann", "shut")
    assert "no budget left" in command.refusal("dispatch", team.id, "ann", "spent")
    assert team.ended(team.dispatch("ann"))["status"] == "ok"
    assert team.item()["budget"]["spentUsd"] > 1
    assert_round_trip(command, stack)


def test_only_an_admin_imports_and_only_the_operator_opens_a_host(command, client, monkeypatch):
    tokens = {
        role: client.request("POST", "/api/tokens", {"name": role, "role": role})["token"]
        for role in ("member", "admin")
    }
    folder("crew", board=[{"id": "a", "path": "workspaces/a"}])
    folder("coders", TEAM.replace("id: ann", "{id: ann, provider: claude}"))
    monkeypatch.setenv("ROTA_TOKEN", tokens["member"])
    assert "may not change teams" in command.refusal("import", "crew")
    monkeypatch.setenv("ROTA_TOKEN", tokens["admin"])
    assert "operate" in command.refusal("import", "coders")
    assert "operate" in command.refusal("import", "crew", "--workspaces", ".")
    assert "no workspaces" in command("import", "crew")
    assert [team["team"] for team in command.json("list")["teams"]] == ["crew"]


def test_files_are_read_as_people_save_and_type_them(command):
    typed = (
        "\ufeff\n--- \nLead: Boss  # for now\ngates: Discuss, ship\nbudget: {default: $2.50}\n"
        "gate: x\nmembers:\n- id: ann\n  role: Fixes: bugs #1 and 2\n- id: boss\n  paused: Yes\n---"
    )
    path = folder("crew", typed.replace("\n", "\r\n"))
    (path / "board.jsonl").write_bytes(
        b'\xef\xbb\xbf{"id": "a", "status": "Done", "ts": "2026-01-05 13:00+01:00"}\r\n\r\n'
        b'{"id": "b", "ts": "5/1/26", "budget": {"usd": "1", "spentUsd": 3}, "owner": null}\r'
        b'{"id": "c", "stage": "DISCUSS", "gate": {"name": "Discuss", "state": "Pending"}}\n'
        b'[1]\n{"id": "No Good"}\n{"id": "d", "budget": {"usd": -1}}\n{"id": "e", "title": "\xe9"}'
    )
    (path / "channel.jsonl").write_bytes(
        '{"text": "a\u2028b", "kind": "shout"}\n{"text": "cut \\ud83d\\u0000"}\n{"te'.encode()
    )
    (path / "runs.jsonl").write_text(
        '{"member": "ann", "item": "a", "status": "OK", "ms": "60", "usd": "0.5", '
        '"startedAt": "2026-01-05 17:30+05:30"}\n{"usd": "n/a"}\n{\u201cms\u201d: 1}',
        "utf-8",
    )
    (done,) = command.json("import", "crew")
    assert done["remarks"][-1]["reason"].endswith("column 2 (char 1); use straight quotes")
    assert remarks(done) == [
        ("TEAM.md", 6, False),
        *(("board.jsonl", line, line > 4) for line in (3, 3, 4, 5, 6, 7, 8)),
        ("channel.jsonl", 1, False),
        ("channel.jsonl", 3, True),
        *(("runs.jsonl", line, True) for line in (2, 3)),
    ]
    a, b, c = command.json("board", "crew")
    assert (a["ts"], a["status"], b["budget"]["usd"], c["status"]) == (NOON, "done", 3, "gate")
    assert (c["stage"], c["gate"]) == ("discuss", {"name": "discuss", "state": "pending"})
    ran = command.json("wait", "crew", "a", "ann", "--since", NOON)
    assert (ran["status"], ran["ms"], ran["usd"], ran["startedAt"]) == ("ok", 60, 0.5, NOON)
    roster = command.json("roster", "crew")
    ann, boss = roster["members"]
    assert (roster["lead"], ann["role"], boss["paused"]) == ("boss", "Fixes: bugs #1 and 2", True)
    assert command.json("put", "crew", {"id": "new"})["budget"]["usd"] == 2.5
    assert "cut \ufffd\ufffd" in command("tail", "crew")


def test_a_folder_that_cannot_be_read_is_refused_whole(command, stack, tmp_path):
    for team, why in (
        ("members: [{id: a}]", "TEAM.md:1: it must start"),
        (TEAM.replace("gates", "lead: bos\ngates"), "TEAM.md:2: the lead 'bos' is not a member"),
        (TEAM.replace("ann", "trunk"), "TEAM.md:5: the name 'trunk' is reserved"),
        (TEAM.replace("ann", "Boss"), "TEAM.md:5: two members"),
        (TEAM.replace("id: ann", "{id: ann, provider: claud}"), "did you mean 'claude'"),
    ):
        assert why in command.refusal("import", folder("crew", team))
    board = folder("crew") / "board.jsonl"
    board.write_text('{"id": "a"}\n{"id": "b"}\n', "utf-16")
    assert "save it as UTF-8" in command.refusal("import", "crew")
    board.write_text('[{"id": "a"}, {"id": "b"}]')
    assert "one JSON array" in command.refusal("import", "crew")
    board.rename("outside")
    board.symlink_to(tmp_path / "outside")
    assert "leads out" in command.refusal("import", "crew")
    assert "no TEAM.md" in command.misuse("import", folder("a/b/c").parents[1])
    bomb = base64.b64encode(gzip.compress(bytes(names.MOST_BYTES + 1), 1)).decode()
    with pytest.raises(Refused, match="64 MB"):
        ask(stack, "import", directory="crew", files={"board.jsonl": bomb})
    assert command.json("list")["teams"] == []


def test_export_replaces_a_folder_only_when_told_and_only_whole(command, monkeypatch):
    path = folder("crew", board=[{"id": "a"}], runs=[])
    (path / "notes.txt").write_text("Mine.")
    command("import", "crew")
    before = files(".")
    assert "--force" in command.refusal("export", ".")

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space left" in command.refusal("export", ".", "--force")
    assert files(".") == before
    assert command("export", "crew", "--team", "crew", "--force") == "wrote crew"
    assert sorted(files("crew")) == ["TEAM.md", "board.jsonl", "notes.txt"]
    assert command("export", ".") == "unchanged crew"
    Path("project/crew/src").mkdir(parents=True)
    assert "other things" in command.refusal("export", "project", "--force")


def test_imported_coding_clis_ask_before_commands_unless_told_otherwise(command, stack):
    members = "{id: ann, provider: claude}\n  - {id: bob, provider: opposite}"
    folder("crew", TEAM.replace("id: ann", members))
    command("import", "crew")
    allowed = "SELECT count(*) FROM agents WHERE profile -> 'cli' ->> 'permissions' = 'allow'"
    assert stack.sql(allowed) == [(0,)]
    assert "--update" in command.refusal("import", "crew", "--unattended")

    command("import", "crew", "--unattended", "--update")

    assert stack.sql(allowed) == [(1,)]
    ((providers,),) = stack.sql("SELECT charter -> 'providers' FROM teams WHERE name = 'crew'")
    assert [each["cli"]["permissions"] for each in providers] == ["allow", "allow"]
    assert command.json("import", "crew", "--unattended")[0]["action"] == "unchanged"
