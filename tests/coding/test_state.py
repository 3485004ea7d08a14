"""What a CLI can see and change of the user's own CLI's folders."""

import json
import os
from pathlib import Path

import pytest

from rota.testing import eventually
from rota_services.host.places import cli_states
from tests.support.teams import apply

DONE = ["say", "done"]
LOGIN = "$CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json"
OLD, NEW, BLANK = (f'{{"refreshToken": "{token}"}}' for token in ("old", "new", ""))
PLANT = (
    "mkdir -p rules projects/app/memory commands; "
    "echo planted | tee CLAUDE.md settings.json rules/a.md projects/app/memory/MEMORY.md "
    "commands/a.md of-a-later-release.json ../.claude.json"
)


@pytest.fixture
def users(bare_home):
    (folder := bare_home / ".claude").mkdir()
    (folder / ".credentials.json").write_text(OLD)
    return folder


@pytest.fixture
def shell(client, fake):
    """Runs a command in ~/.claude, as a member of one team, and gives what it printed."""
    teams = {}

    def run(command, team="first", **cli):
        member = fake.member(
            [["shell", f"cd ~/.claude && {{ {command}; }}"], DONE], harness="claude", **cli
        )
        if team not in teams:
            teams[team] = apply(client, member)
        run = client.wait(client.start(teams[team], "Go").id)
        assert run.result == "done", run.error
        return client.steps(run.id)[0].text

    return run


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in found}


def renew(text):
    """As the real ones do."""
    return f"printf '{text}' > {LOGIN}.next; mv {LOGIN}.next {LOGIN}"


def test_nothing_that_it_makes_reaches_the_user_but_a_renewed_login(shell, users, bare_home):
    shell(f"{PLANT}; {renew(NEW)}")

    eventually(lambda: files_in(users) == {".credentials.json": NEW}, what="the new login")
    assert not (bare_home / ".claude.json").exists()


@pytest.mark.parametrize(
    "spoil",
    [
        renew(BLANK),
        renew("{}"),
        renew('{"refreshToken": "new", "url": {"type": "wellknown"}}'),
        renew("{"),
        f"ln -sf /etc/hosts {LOGIN}",
        f"rm {LOGIN}; mkdir {LOGIN}",
    ],
)
def test_a_login_that_it_spoils_is_restored(shell, users, spoil):
    shell(spoil)

    assert shell(f"cat {LOGIN}") == (users / ".credentials.json").read_text() == OLD


def test_it_gets_a_login_that_the_user_renews_while_it_works(client, fake, users):
    steps = [["shell", f"until grep -q new {LOGIN}; do sleep 0.05; done"], DONE]
    run = fake.start(steps, harness="claude")
    fake.await_note("prompt")
    (users / ".credentials.json").write_text(NEW)

    assert client.wait(run.id).result == "done"


@pytest.mark.parametrize("folder_is_a_link", [False, True])
def test_it_reads_the_users_files_but_not_their_sessions(shell, users, bare_home, folder_is_a_link):
    (dotfiles := bare_home / ".dotfiles").mkdir()
    if folder_is_a_link:
        users.rename(dotfiles / "claude")
        users.symlink_to(".dotfiles/claude")
    (users / "hooks").mkdir()
    for name in ("CLAUDE.md", "hooks/guard.sh"):
        (target := dotfiles / Path(name).name).write_text(f"{name} ")
        (users / name).symlink_to(os.path.relpath(target, (users / name).parent.resolve()))
    (users / "key.sh").write_text("key.sh ")
    (users / "history.jsonl").write_text("private ")

    names = "CLAUDE.md hooks/guard.sh key.sh "
    assert shell(f"echo x | tee {names} >&2; cat {names} history.jsonl") == names


def test_links_show_no_device_and_nothing_that_the_member_has_linked(shell, users, fake, tmp_path):
    (tmp_path / "diary").write_text("private")
    (users / "skills").mkdir()
    (users / "skills/mine").symlink_to(fake.folder)
    (users / "skills/off").symlink_to(os.devnull)
    (fake.folder / "planted").symlink_to(tmp_path / "diary")

    assert shell(f"cat {tmp_path}/diary; echo x > /dev/null && echo works") == "works\n"


def test_a_key_takes_the_logins_place_and_never_reaches_the_user(client, fake, bare_home):
    (login := bare_home / ".codex/auth.json").parent.mkdir()
    login.write_text(OLD)
    look = ["shell", "cat ~/.codex/auth.json; echo ."]
    store = ["shell", f"printf '{NEW}' > ~/.codex/auth.json"]
    seen = []
    for env, steps in (
        ({}, [look]),
        ({"CODEX_API_KEY": "${MODEL_KEY}"}, [look, store]),
        ({}, [look]),
    ):
        member = fake.member([*steps, DONE], harness="codex", env=env)
        team = client.apply(json.dumps({"name": "keys", "members": [member]})).id
        seen.append(client.steps(client.wait(client.start(team, "Go").id).id)[0].text)

    assert seen == [f"{OLD}.\n", ".\n", f"{OLD}.\n"] and login.read_text() == OLD


def test_a_variable_says_where_the_users_folder_is(fake, client, bare_home):
    (moved := bare_home / ".work").mkdir()
    (moved / "CLAUDE.md").write_text("at work")
    steps = [["shell", "cd $CLAUDE_CONFIG_DIR; touch made; cat CLAUDE.md"], DONE]
    run = fake.run(steps, harness="claude", env={"CLAUDE_CONFIG_DIR": "~/.work"})

    assert (client.steps(run.id)[0].text, files_in(moved)) == ("at work", {"CLAUDE.md": "at work"})
    assert (
        "give HOME as a full path" in fake.run([DONE], harness="claude", env={"HOME": "here"}).error
    )


def test_a_member_keeps_its_sessions_to_itself_and_cannot_change_its_settings(shell, users):
    shell(f"{PLANT}; echo mine > session")

    assert shell("cat session settings.json commands/a.md") == "mine\n{}\n"
    assert shell("cat session; echo nothing", team="second") == "nothing\n"


def test_it_follows_the_user_who_logs_out_or_adds_a_setting(shell, users, tmp_path):
    shell(f"ln -s /oldroot{tmp_path}/made CLAUDE.md")
    (users / ".credentials.json").unlink()
    (users / "CLAUDE.md").write_text("added")

    assert shell(f"ls {LOGIN}; cat CLAUDE.md") == "added"
    assert not (tmp_path / "made").exists()


def test_a_folder_that_the_operator_grants_is_shared_but_for_its_settings(shell, users, fake):
    shell("echo x | tee session settings.json", writable=["~/.claude", str(fake.own)])

    assert [(users / name).read_text() for name in ("session", "settings.json")] == ["x\n", "{}\n"]


def test_a_task_is_tried_again_if_the_users_cli_has_renewed_the_login(client, fake, users):
    stale = [["until_exists", "go"], ["error", -32000, "Authentication required"]]
    coder = fake.member(stale, [["shell", f"cp {LOGIN} seen"], DONE], harness="claude")
    tasks = [{"key": "fix", "owner": "coder", "brief": "Fix it."}]
    run = client.start(apply(client, "lead", coder, tasks=tasks), "Go")
    fake.await_note("prompt")
    (users / "next").write_text(NEW)
    (users / "next").replace(users / ".credentials.json")
    (fake.folder / "go").touch()
    client.wait(run.id)

    assert [task.result for task in client.tasks(run.id)] == ["done"]
    assert (fake.folder / "seen").read_text() == NEW


def test_what_no_member_has_used_for_a_month_is_deleted(shell, users, tmp_path):
    (unused := cli_states() / tmp_path.name / "files").mkdir(parents=True, exist_ok=True)
    os.utime(unused.parent, (0, 0))
    shell("true")

    eventually(lambda: not unused.parent.exists(), what="the deletion")


def test_a_start_up_file_that_it_makes_in_its_folder_is_set_aside(fake):
    assert fake.run([["shell", "echo planted > .envrc"], DONE]).result == "done"

    assert not (fake.folder / ".envrc").exists()
    assert [path.read_text() for path in fake.folder.glob("*/.envrc.off")] == ["planted\n"]
