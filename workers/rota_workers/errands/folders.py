"""Makes a new member's folder or worktree, and removes a retired member's worktree."""

import hashlib
import os
from pathlib import Path

from rota_services.db.schema.organisation import Worktree
from rota_services.engine.moves import Finding, ListTools, MakeFolder, RemoveWorktree
from rota_services.errors import Conflict, Invalid
from rota_services.files.kinds import is_ignored_cache
from rota_services.settings import settings
from rota_workers.errands.git import Git
from rota_workers.workplace import git_directory, require_git_directory, resolve

_LONGEST_REF = 200


def make_folder(errand: MakeFolder, wanted: ListTools | None) -> Finding:
    path = _place(errand.path, wanted)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if errand.worktree:
            _make_worktree(errand, errand.worktree, path, wanted)
        else:
            _require_vacant(path)
            path.mkdir(exist_ok=True)
    except OSError as error:
        raise Invalid(f"The folder {path} cannot be made: {error.strerror}.") from None
    return Finding(errand.key, ok=True, text=settings().machine)


def remove_worktree(errand: RemoveWorktree, wanted: ListTools | None) -> Finding:
    path = _place(errand.path, wanted)
    if os.path.lexists(path):
        shared = None if path.is_symlink() else git_directory(path)
        if shared is None or shared.is_relative_to(path):
            raise Conflict(f"{path} is no longer a worktree. A person must move or remove it.")
        git = Git([path.parent, shared])
        _require_committed(git, path)
        _require_only_caches_ignored(git, path)
        git.ask(shared, "worktree", "unlock", str(path))
        git.do(shared, "worktree", "remove", str(path))  # Unforced, so git checks too.
    elif shared := git_directory(_repository(errand.worktree, wanted)):
        # Deleted by hand. Its locked entry would keep the name from being used again.
        Git([path.parent, shared]).ask(shared, "worktree", "remove", "-f", "-f", str(path))
    return Finding(errand.key, ok=True)


def _make_worktree(
    errand: MakeFolder, worktree: Worktree, path: Path, wanted: ListTools | None
) -> None:
    """Each step is skipped if an earlier try at the same errand has made it."""
    repository = _repository(worktree, wanted)
    shared = require_git_directory(repository)
    git, branch = Git([repository, shared, path.parent]), worktree.branch
    # Locked, because in a sandbox it looks deleted, and a member's `git gc` would prune it.
    identity = ascii((wanted and (wanted.run_id, wanted.member), errand.path, worktree))
    mark = f"Used by a Rota member ({hashlib.sha256(identity.encode()).hexdigest()[:16]})"
    listed = git.do(repository, "worktree", "list", "--porcelain").splitlines()
    if f"locked {mark}" not in listed:
        _require_vacant(path)
        _require_new_branch(git, repository, branch)
        base = _commit_of(git, repository, errand.base)
        options = ("--detach", "--no-checkout", "--lock", "--reason", mark)
        git.do(repository, "worktree", "add", *options, str(path), base)
    if git.ask(path, "symbolic-ref", "--quiet", "HEAD") == f"refs/heads/{branch}":
        return
    try:
        git.disarm(path)
        git.do(path, "read-tree", "--reset", "-u", "HEAD")
        git.do(path, "switch", "--quiet", f"--create={branch}")
    except Invalid:  # No member has had it yet, so nothing is lost.
        git.ask(repository, "worktree", "remove", "--force", "--force", str(path))
        raise


def _repository(worktree: Worktree, wanted: ListTools | None) -> Path:
    return resolve(worktree.repository, wanted.team_folders if wanted else ())


def _place(path: str, wanted: ListTools | None) -> Path:
    """The last part is a member's name, and is never followed as a link."""
    given = Path(path)
    return resolve(str(given.parent), wanted.team_folders if wanted else ()) / given.name


def _require_vacant(path: Path) -> None:
    if path.is_symlink() or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
        raise Conflict(f"{path} already exists. Choose another name.")


def _require_new_branch(git: Git, repository: Path, branch: str) -> None:
    ref = f"refs/heads/{branch}"
    plain = _is_plain(branch) and branch not in ("HEAD", "@")
    if not plain or git.ask(repository, "check-ref-format", ref) is None:
        raise Invalid(f"{branch[:80]!r} cannot name a git branch. Choose another.")
    if git.ask(repository, "show-ref", "--verify", "--quiet", ref) is not None:
        raise Conflict(f"The branch {branch} already exists. Name a new one, with that as `base`.")


def _commit_of(git: Git, repository: Path, base: str) -> str:
    options = ("--verify", "--quiet", "--end-of-options")
    found = _is_plain(base) and git.ask(repository, "rev-parse", *options, f"{base}^{{commit}}")
    if not found:
        raise Invalid(f"The base {base[:80]!r} names no commit in the repository.")
    return found


def _is_plain(name: str) -> bool:
    return len(name) <= _LONGEST_REF and name.isprintable() and not name.startswith("-")


def _require_committed(git: Git, path: Path) -> None:
    git.require_committed(path)
    if not git.do(path, "for-each-ref", "--count=1", "--contains=HEAD", "refs/heads", "refs/tags"):
        raise Conflict(f"{path} has commits that are on no branch. Have them put on one first.")


def _require_only_caches_ignored(git: Git, path: Path) -> None:
    """Git removes what it ignores without a word."""
    listed = git.do(path, "status", "--porcelain", "--ignored=matching", "--ignore-submodules")
    ignored = (line.removeprefix("!! ").strip('"') for line in listed.splitlines())
    if work := [name for name in ignored if not is_ignored_cache(path, Path(name))]:
        raise Conflict(
            f"{path} has files that git ignores ({', '.join(work[:5])}). "
            "Have them committed, moved or deleted first."
        )
