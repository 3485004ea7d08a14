"""What a CLI can see and change of the user's own CLI's folders."""

import os

import pytest

from rota.testing import eventually
from rota_services.host.places import cli_states
from tests.coding.support import FAKE
from tests.support.teams import apply

DONE = ["say", "done"]
PLANT = (
    "mkdir -p rules projects/app/memory commands; "
    "echo planted | tee CLAUDE.md settings.json rules/a.md projects/app/memory/MEMORY.md "
    "commands/a.md of-a-later-release.json ../.claude.json"
)


@pytest.fixture
def users(bare_home):
    (folder := bare_home / ".claude").mkdir()
    (folder / ".credentials.json").write_text("old login")
    return folder


@pytest.fixture
def shell(client, fake):
    """Runs a command in ~/.claude, as a member of one team, and gives what it printed."""
    teams = {}

    def run(command, team="first", **cli):
        member = fake.member([["shell", f"cd ~/.claude; {command}"], DONE], harness="claude", **cli)
        if team not in teams:
            teams[team] = apply(client, member)
        run = client.wait(client.start(teams[team], "Go").id)
        assert run.result == "done", run.error
        return client.steps(run.id)[0].text

    return run


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in found}


def test_nothing_that_it_makes_reaches_the_user_but_a_renewed_login(shell, users, bare_home):
    shell(f"{PLANT}; printf 'new login' > .credentials.json")

    assert files_in(users) == {".credentials.json": "new login", "settings.json": "{}\n"}
    assert not (bare_home / ".claude.json").exists()


def test_it_reads_the_users_settings_but_not_their_sessions(shell, users, tmp_path):
    (tmp_path / "dotfile").write_text("linked ")
    (users / "CLAUDE.md").symlink_to(tmp_path / "dotfile")
    (users / "named.sh").write_text("named ")
    (users / "history.jsonl").write_text("private ")

    said = shell(
        "echo x | tee CLAUDE.md named.sh >&2; cat CLAUDE.md named.sh history.jsonl",
        readable=["~/.claude/named.sh", str(FAKE)],
    )
    assert said == "linked named "


def test_a_member_keeps_its_sessions_to_itself_and_no_settings_of_its_own(shell, users):
    shell(f"{PLANT}; echo mine > session")

    assert shell("cat session CLAUDE.md rules/a.md") == "mine\n"
    assert shell("cat session; echo nothing", team="second") == "nothing\n"


def test_it_follows_the_user_who_logs_out_or_adds_a_setting(shell, users, tmp_path):
    shell(f"ln -s /oldroot{tmp_path}/made CLAUDE.md")
    (users / ".credentials.json").unlink()
    (users / "CLAUDE.md").write_text("added")

    assert shell("ls .credentials.json; cat CLAUDE.md") == "added"
    assert not (tmp_path / "made").exists()


def test_a_folder_that_the_operator_grants_is_shared_but_for_its_settings(shell, users, fake):
    shell("echo x | tee session settings.json", writable=["~/.claude", str(fake.own)])

    assert [(users / name).read_text() for name in ("session", "settings.json")] == ["x\n", "{}\n"]


def test_a_task_is_tried_again_if_the_users_cli_has_replaced_the_login(client, fake, users):
    stale = [["until_exists", "go"], ["error", -32000, "Authentication required"]]
    coder = fake.member(
        stale, [["shell", "cp ~/.claude/.credentials.json seen"], DONE], harness="claude"
    )
    tasks = [{"key": "fix", "owner": "coder", "brief": "Fix it."}]
    run = client.start(apply(client, "lead", coder, tasks=tasks), "Go")
    fake.await_note("prompt")
    (users / "next").write_text("new login")
    (users / "next").replace(users / ".credentials.json")
    (fake.folder / "go").touch()
    client.wait(run.id)

    assert [task.result for task in client.tasks(run.id)] == ["done"]
    assert (fake.folder / "seen").read_text() == "new login"


def test_what_no_member_has_used_for_a_month_is_deleted(shell, users, tmp_path):
    (unused := cli_states() / tmp_path.name / ".claude").mkdir(parents=True, exist_ok=True)
    os.utime(unused.parent, (0, 0))
    shell("true")

    eventually(lambda: not unused.parent.exists(), what="the deletion")
