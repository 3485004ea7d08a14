"""What no journey can time: an errand that is asked for again, as it is after a crash."""

import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from rota_services.db.schema.items import Repository
from rota_services.engine.moves import CloseSeat, Finding, MergeSeat, OpenSeat, Ship
from tests.folders.support import git, repository

TRUNK = "team/t/i/trunk"


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    env = os.environ | {"ROTA_REPOSITORIES": str(tmp_path_factory.mktemp("repositories"))}
    argv = [sys.executable, "-m", "tests.seats.errand_runner"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as process:
        yield process


class Item:
    def __init__(self, runner, where):
        self._runner, self._where = runner, where

    def once(self, kind, key="key", branches="team/t/i", **keys):
        errand = kind(key=key, space_id="s", repository=self._where, branches=branches, **keys)
        self._runner.stdin.write(msgspec.json.encode(errand) + b"\n")
        self._runner.stdin.flush()
        return msgspec.json.decode(self._runner.stdout.readline(), type=Finding)

    def twice(self, kind, **keys):
        first = self.once(kind, **keys)
        assert self.once(kind, **keys) == first
        return first

    def open(self, member):
        opened = self.once(OpenSeat, key=member, member=member)
        assert opened.ok, opened.text
        return opened.branch

    def end(self, kind, member, opened, **keys):
        return self.twice(kind, member=member, dispatch_id=member, base=opened.base, **keys)

    def merge(self, member, opened):
        return self.end(MergeSeat, member, opened, asked_by="operator")


def commit(folder, name, text="text"):
    Path(folder, name).write_text(f"{text}\n")
    git(folder, "add", name)
    git(folder, "commit", "-qm", f"Write {name}")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    return repository(tmp_path / "site")


@pytest.fixture
def item(runner, site):
    return Item(runner, Repository(folder=str(site.parent), path="site"))


@pytest.mark.parametrize("is_remote", [False, True])
def test_each_errand_can_be_repeated(runner, item, site, is_remote):
    item = Item(runner, Repository(url=str(site))) if is_remote else item
    trunk = f"refs/rota/{TRUNK}" if is_remote else TRUNK
    planned = item.once(OpenSeat, member="ann", dry_run=True).branch
    assert not Path(planned.worktree).exists()
    assert git(site, "for-each-ref", "--format=%(refname)") == "refs/heads/main"

    ann, bob = item.open("ann"), item.open("bob")
    first, second = commit(ann.worktree, "ann.txt"), commit(bob.worktree, "bob.txt")
    assert item.open("ann").worktree == planned.worktree
    assert git(ann.worktree, "rev-parse", "HEAD") == first
    assert "still there" in item.once(OpenSeat, key="another", member="ann").text

    closed = item.end(CloseSeat, "ann", ann, merge=True).branch
    assert (closed.trunk, closed.commits, closed.merged, closed.worktree) == (first, 1, True, None)
    held = item.end(CloseSeat, "bob", bob, merge=False).branch
    assert (held.trunk, held.head, held.merged) == (first, second, False)
    assert "1 unmerged commit" in item.once(OpenSeat, key="again", member="bob").text

    merged = item.merge("bob", bob).branch
    assert git(site, "rev-parse", f"{trunk}^1", f"{trunk}^2").split() == [first, second]
    assert "2 files changed" in merged.changes
    assert item.twice(Ship, commit=merged.trunk).ok
    assert git(site, "rev-parse", f"refs/heads/{TRUNK}") == merged.trunk


def test_work_that_is_off_the_branch_or_uncommitted_keeps_its_worktree(item, site):
    ann = item.open("ann")
    tree, first = Path(ann.worktree), commit(ann.worktree, "ann.txt")
    (tree / "a.txt").write_text("changed\n")
    dirty = item.end(CloseSeat, "ann", ann, merge=True)
    assert "uncommitted work (a.txt)" in dirty.text
    assert (dirty.branch.worktree, dirty.branch.head, dirty.branch.merged) == (
        str(tree),
        first,
        False,
    )
    assert git(site, "rev-parse", "team/t/i/ann") == first

    git(tree, "stash")
    assert "a stash" in item.merge("ann", ann).text
    git(tree, "stash", "pop")
    git(tree, "commit", "-qam", "Finish it by hand")
    merged = item.merge("ann", ann).branch
    assert (merged.commits, merged.merged, tree.exists()) == (2, True, False)


def test_a_seat_sees_held_commits_and_is_not_kept_for_them(item, site):
    ann = item.open("ann")
    held = commit(ann.worktree, "ann.txt")
    item.once(CloseSeat, member="ann", dispatch_id="ann", base=ann.base, merge=False)
    bob = item.open("bob")
    assert git(bob.worktree, "rev-parse", "team/t/i/ann") == held
    git(site, "branch", "-D", "team/t/i/ann")
    assert item.end(CloseSeat, "bob", bob, merge=True).ok


def test_no_program_that_a_repository_names_is_run(item, site, tmp_path):
    commit(site, ".gitattributes", "* filter=x merge=x diff=x")
    commit(site, "list.txt", "\n".join("abcdefgh"))
    ann, bob = item.open("ann"), item.open("bob")
    commit(ann.worktree, "list.txt", "\n".join("Abcdefgh"))
    commit(bob.worktree, "list.txt", "\n".join("abcdefgH"))
    # Each folder is one that some git command of Rota's can write to.
    folders = (site / ".git", Path(ann.worktree, ".git"))
    program = "; ".join(f"touch {folder}/ran" for folder in folders) + "; exit 1"
    keys = (
        "filter.x.clean",
        "merge.x.driver",
        "diff.x.textconv",
        "diff.external",
        "core.fsmonitor",
    )
    for folder in folders:
        for key in keys:
            git(folder, "config", key, program)
        (folder / "info/attributes").write_text("* filter=x merge=x diff=x\n")
        (hook := folder / "hooks/reference-transaction").write_text(f"#!/bin/sh\n{program}\n")
        hook.chmod(0o755)
    os.utime(Path(ann.worktree, "list.txt"), (0, 0))

    assert item.end(CloseSeat, "bob", bob, merge=True).ok
    closed = item.end(CloseSeat, "ann", ann, merge=True)
    assert closed.ok, closed.text
    assert "+A\n" in closed.branch.changes
    assert "+H" in closed.branch.changes
    assert not list(tmp_path.rglob("ran"))


def test_a_lone_checkout_gets_no_worktree_inside_and_long_changes_are_cut(runner, site):
    item = Item(runner, Repository(folder=str(site)))
    ann = item.open("ann")
    assert not Path(ann.worktree).is_relative_to(site.parent)
    commit(ann.worktree, "long.txt", "é line\n" * 100_000)
    changes = item.end(CloseSeat, "ann", ann, merge=True).branch.changes
    assert len(changes.encode()) < 201_000
    assert changes.splitlines()[-1].startswith("[Cut at 200 KB.")
