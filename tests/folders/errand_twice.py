"""Runs each errand again, as a worker does when the first result was lost in a crash."""

from gevent import monkey

monkey.patch_all()

import shutil  # noqa: E402
import subprocess  # noqa: E402
import sys  # noqa: E402
from pathlib import Path  # noqa: E402

from rota_services.db.schema.organisation import Worktree  # noqa: E402
from rota_services.engine.moves import MakeFolder, RemoveWorktree  # noqa: E402
from rota_workers.errands import run_errand  # noqa: E402

repository, path = sys.argv[1:]
worktree = Worktree(repository, "x")
make, remove = MakeFolder("k", path, worktree, "HEAD"), RemoveWorktree("r", path, worktree)


def show(errand):
    print(run_errand(errand, None).ok, Path(path, "a.txt").exists())


show(make)
show(make)
for undo in ("switch -q --detach", "branch -qD x", "rm -q a.txt"):  # As if it died halfway.
    subprocess.run(["git", "-C", path, *undo.split()], check=True)
show(make)
show(MakeFolder("asked again", path, worktree, "HEAD"))
show(MakeFolder("another", path, Worktree(repository, "y"), "HEAD"))
show(remove)
show(remove)
show(MakeFolder("deleted", path, Worktree(repository, "y"), "HEAD"))
shutil.rmtree(path)
show(remove)
show(MakeFolder("again", path, Worktree(repository, "z"), "HEAD"))
show(remove)
show(MakeFolder("plain", path, None, "HEAD"))
show(MakeFolder("plain", path, None, "HEAD"))
