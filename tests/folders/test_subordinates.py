import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from rota.testing import Hold, Say, UseTools
from tests.folders.support import calls, finish, git, member, names_in, repository, results_of, sh
from tests.support.teams import apply, by_member, in_order, said_by

COMMIT = "echo two > b.txt && git add . && git commit -qm Second"


def new(name, **keys):
    return "delegate", {"new": {"name": name, **keys}, "brief": "Do it."}


def retire(name):
    return "delegate", {"retire": name}


def members(client, team):
    return [each.name for each in client.get_team(team).members]


@pytest.fixture
def crew(tmp_path):
    return tmp_path / "crew"


@pytest.fixture
def team(client, folder, crew):
    return apply(client, member(folder=repository(folder)), new_members_in=str(crew))


def test_worktree_members_commit_in_parallel_and_their_branches_outlast_them(
    client, model, team, folder, crew
):
    gate = threading.Event()
    model.script = by_member(
        lead=in_order(
            UseTools(new("x", branch="fix/$(x)"), new("y", branch="y", base="main")),
            UseTools(sh("git worktree prune; git merge -q 'fix/$(x)'"), retire("x"), retire("y")),
            Say("done"),
        ),
        x=in_order(UseTools(sh(COMMIT)), Hold(Say("committed"), gate)),
        y=in_order(UseTools(sh(f"cat a.txt {folder}/a.txt")), Hold(Say("read"), gate)),
    )
    run = client.start(team, "Go")
    model.wait_for(lambda _: len(said_by(model, "x")) == len(said_by(model, "y")) == 2)
    assert members(client, team) == ["lead", "x", "y"]
    gate.set()

    assert client.wait(run.id).status == "completed"
    assert results_of(model, "x") == ["[No output]"]
    assert results_of(model, "y")[0].startswith("one\ncat: ")
    assert "worktree on branch y" in said_by(model, "y")[0].system
    assert git(folder, "log", "-1", "--format=%an %s", "main") == "x Second"
    assert git(folder, "branch", "--format=%(refname:short)").split() == ["fix/$(x)", "main", "y"]
    assert members(client, team) == ["lead"] and not names_in(crew)


def test_retiring_never_deletes_work(client, model, team, crew):
    hires = new("dirty", branch="d"), new("adrift", branch="a"), new("plain")
    hires = new("hidden", branch="h"), *hires
    ignore = f"printf '*.csv\\nnode_modules\\n' > .gitignore && {COMMIT}"
    ignore += "; mkdir -p web/node_modules; touch web/node_modules/x.js out.csv"
    model.script = by_member(
        lead=in_order(
            UseTools(*hires, retire("plain")),
            UseTools(*map(retire, ("dirty", "adrift", "plain", "lead", "hidden"))),
            Say("done"),
        ),
        dirty=in_order(UseTools(sh("touch draft.txt")), Say("ok")),
        adrift=in_order(UseTools(sh(f"git switch -q --detach && {COMMIT}")), Say("ok")),
        hidden=in_order(UseTools(sh(ignore)), Say("ok")),
        plain=in_order(UseTools(sh("ls -A; touch notes.txt")), Say("ok")),
    )
    finish(client, team)

    busy, dirty, adrift, plain, lead, hidden = results_of(model, "lead")[4:]
    assert "files that git ignores (out.csv)" in hidden
    assert "still has work" in busy and "only a member that you took on" in lead
    assert "uncommitted work (draft.txt)" in dirty and "on no branch" in adrift
    assert "is kept" in plain and results_of(model, "plain") == ["[No output]"]
    assert members(client, team) == ["lead", "hidden", "dirty", "adrift"]
    for kept in ("dirty/draft.txt", "adrift/b.txt", "plain/notes.txt", "hidden/out.csv"):
        assert (crew / kept).exists()


def test_a_bad_newcomer_is_refused_in_plain_words_and_leaves_nothing(
    client, model, team, folder, crew
):
    (crew / "taken").mkdir(parents=True)
    (crew / "taken/file").touch()
    refusals = [
        (new("taken"), "already exists. Choose another name"),
        (new("taken", branch="b"), "already exists. Choose another name"),
        (new("../up"), "Give a name"),
        (new("x", branch="--force"), "cannot name a git branch"),
        (new("x", branch="a..b"), "cannot name a git branch"),
        (new("x", branch="main"), "The branch main already exists"),
        (new("x", branch="main/under"), "git switch failed"),
        (new("x", branch="b", base="--all"), "names no commit"),
        (new("x", branch="b", base="nowhere"), "names no commit"),
        (new("x", branch="b", repository=str(crew)), "folder of a member"),
    ]
    model.script = in_order(UseTools(*(call for call, _ in refusals)), Say("done"))
    finish(client, team)

    for (_, expected), said in zip(refusals, results_of(model, "lead"), strict=True):
        assert expected in said
    assert members(client, team) == ["lead"] and names_in(crew) == ["taken"]
    assert (
        git(folder, "branch") == "* main" and len(git(folder, "worktree", "list").split("\n")) == 1
    )


@pytest.mark.parametrize("machine", ["here", "bare"])
def test_rotas_git_runs_nothing_that_a_repository_names(client, model, folder, crew, machine):
    (repository(folder) / ".gitattributes").write_text("* filter=own\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Attributes")
    ran = folder / ".git/ran"
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        (folder / ".git/hooks" / hook).write_text(f"#!/bin/sh\ntouch {ran}\n")
        (folder / ".git/hooks" / hook).chmod(0o755)
    for key in ("filter.own.smudge", "filter.own.clean", "core.fsmonitor"):
        git(folder, "config", key, f"touch {ran}; cat")
    model.script = by_member(
        lead=in_order(UseTools(new("x", branch="x")), calls("delegate", retire="x"), Say("done")),
        x=lambda call: os.utime(crew / "x/a.txt", (0, 0)) or Say("ok"),
    )

    finish(client, apply(client, member(folder=folder, machine=machine), new_members_in=str(crew)))

    assert "has left the team" in results_of(model, "lead")[-1]
    assert not ran.exists()


def test_a_forged_git_file_opens_no_other_repository(client, model, folder, tmp_path):
    (other := tmp_path / "other").mkdir()
    git(repository(other), "worktree", "add", "-q", str(tmp_path / "real"))
    (folder / ".git").write_text((tmp_path / "real/.git").read_text())

    for place, expected in ((folder, "No such file"), (tmp_path / "real", "refs/heads/main")):
        model.script = in_order(UseTools(sh(f"cat {other}/.git/HEAD")), Say("done"))
        finish(client, apply(client, member(folder=place)))
        assert expected in results_of(model, "lead")[0]


def test_errands_can_be_repeated_with_a_git_that_warns(folder, crew, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    (programs / "git").write_text(f'#!/bin/sh\necho Hm >&2\nexec {shutil.which("git")} "$@"\n')
    (programs / "git").chmod(0o755)
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    script = Path(__file__).with_name("errand_twice.py")
    command = [sys.executable, script, repository(folder), crew / "x"]

    shown = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout

    made, gone = ["True True"], ["True False"]
    assert shown.splitlines() == [*made * 4, "False True", *gone * 2, *(made + gone) * 2, *gone * 2]
    assert git(folder, "branch", "--list", "x") == "x"
