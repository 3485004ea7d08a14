"""Guarded names that do not exist yet, and so cannot be mounted."""

import pytest

from rota.testing import Say, UseTools, eventually
from tests.folders.support import Stubborn, finish, git, lone, member, names_in, repository, sh
from tests.support.teams import apply, in_order
from tests.tools.support import script, use

SETTING = "printf '[core]\\n\\tfsmonitor = touch obeyed\\n'"
OTHER = f"mkdir .git/x; cp -r .git/objects .git/refs .git/HEAD .git/x; {SETTING} > .git/x/config"
REDIRECT = f"{OTHER}; echo x > .git/commondir"
HOOK = "mkdir -p {0}; printf '#!/bin/sh\\ntouch obeyed' > {0}/pre-commit; chmod +x {0}/pre-commit"


def obeys(checkout):
    git(checkout, "status")
    git(checkout, "commit", "--allow-empty", "-m", "Mine")
    return (checkout / "obeyed").exists()


def aside(folder):
    return sorted(path.name for path in folder.rglob(".rota-aside-*/*.off"))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (REDIRECT, "commondir"),
        (f"{REDIRECT}; chmod 500 .git", "commondir"),
        (f"{SETTING} > .git/config.worktree", "config.worktree"),
        (f"{SETTING} > local.gitconfig", "local.gitconfig"),
        (HOOK.format(".git/hooks"), "hooks"),
    ],
)
def test_the_users_git_obeys_nothing_that_a_command_made(client, model, folder, command, name):
    git(folder, "init", "-q", "--template=", "-b", "main")
    git(repository(folder), "config", "extensions.worktreeConfig", "true")
    git(folder, "config", "include.path", "../local.gitconfig")
    (folder / ".git/hooks").rename(folder.parent / "samples")

    (said,) = use(client, model, lone(client, folder), sh(command))

    shown = ["?? .rota-aside-"] if name == "local.gitconfig" else []  # The rest are inside .git.
    assert not obeys(folder)
    assert [line[:15] for line in git(folder, "status", "--porcelain").splitlines()] == shown
    assert "Set aside" in said and f"{name}.off" in said and aside(folder) == [f"{name}.off"]


def test_new_start_up_files_are_set_aside_whole(client, model, folder):
    (repository(folder) / ".bashrc").symlink_to("a.txt")
    make = "echo mine > .envrc; mkdir -p a/.vscode; ln -s a.txt .zshrc; rm .bashrc; touch .bashrc"

    use(client, model, lone(client, folder), sh(make))

    assert aside(folder) == [".bashrc.off", ".envrc.off", ".vscode.off", ".zshrc.off"]
    assert [path.read_text() for path in folder.glob("*/.envrc.off")] == ["mine\n"]
    assert (folder / "a.txt").exists() and not (folder / ".envrc").exists()


def test_nothing_outside_the_folder_is_moved(client, model, folder):
    (outside := folder.parent / "outside/hooks").mkdir(parents=True)
    git(repository(folder), "config", "core.hooksPath", "tools/hooks")

    use(client, model, lone(client, folder), sh(f"ln -s {outside.parent} tools"))

    assert outside.exists() and aside(folder) == ["tools.off"]


@pytest.mark.parametrize("in_worktree", [False, True])
def test_a_worktree_keeps_its_own_repository(client, model, folder, in_worktree):
    git(repository(folder), "worktree", "add", "-q", tree := folder.parent / "tree")
    command = f"cd {folder}; {OTHER}; echo ../../x > .git/worktrees/tree/commondir"

    use(client, model, lone(client, tree if in_worktree else folder), sh(command))

    assert not obeys(tree) and aside(folder) == ["commondir.off"]
    assert git(folder, "log", "-1", "--format=%s", "tree") == "Mine"


def test_a_new_repository_keeps_only_plain_settings(client, model, folder):
    make = f"git init -q new; cd new; {SETTING} >> .git/config; {HOOK.format('.git/hooks')}"

    use(client, model, lone(client, folder), sh(make))

    assert not obeys(folder / "new") and aside(folder) == ["config.off", "hooks.off"]


def test_ordinary_git_work_is_left_alone(client, model, folder):
    (folder / ".envrc").write_text("# The project's")
    commands = [
        "git checkout -qb work; echo two >> a.txt; git stash -q; git stash pop; git commit -am Two",
        "git clone -q . copy && git init -q new && git init -q --bare bare.git",
        "git worktree add -q tree && git worktree add -q /tmp/gone",
        "git worktree prune && git -C tree commit --allow-empty -m Three",
    ]

    seen = use(client, model, lone(client, repository(folder)), *map(sh, commands))

    assert not any("Exit code" in said or "error" in said for said in seen), seen
    assert not aside(folder) and git(folder / "copy", "status", "--porcelain") == ""
    assert names_in(folder) == [".envrc", ".git", "a.txt", "bare.git", "copy", "new", "tree"]


def test_what_the_user_makes_between_commands_stays(client, model, folder):
    team = lone(client, folder)
    use(client, model, team, sh("true"))
    (folder / ".envrc").touch()

    use(client, model, team, sh("true"))

    assert names_in(folder) == [".envrc"]


def test_a_verify_command_is_undone_too(client, model, folder):
    task = {"key": "fix", "owner": "lead", "brief": "Fix", "verify": REDIRECT}
    model.script = in_order(UseTools(("report", {"summary": "Done"})), Say("done"))

    finish(client, apply(client, member(folder=repository(folder)), tasks=[task]))

    assert not obeys(folder) and aside(folder) == ["commondir.off"]


@pytest.mark.parametrize("end", ["timeout", "cancel", "crash"])
def test_a_command_that_is_cut_short_is_undone_too(stack, client, model, folder, end):
    stubborn = Stubborn()
    script(model, sh(f"touch .envrc; {stubborn.command}", timeout=2 if end == "timeout" else 60))
    run = client.start(lone(client, folder), "Go")
    if end != "timeout":
        stubborn.await_running()
    if end == "cancel":
        client.cancel(run.id)
    if end == "crash":
        for worker in list(stack.workers):
            worker.kill()
        stack.repair()

    client.wait(run.id, timeout=60)

    eventually(lambda: aside(folder) == [".envrc.off"], what="the file to be set aside")
