"""A seat's worktree. It has a git directory of its own, which borrows the store's objects.

So a seat can move no branch but its own copies, and all that Rota takes from it is a checked pack.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from rota_services.errors import Conflict, Invalid
from rota_services.host.files import write_private
from rota_services.host.private import real
from rota_workers.children.running import run_to_end
from rota_workers.errands.git import Git
from rota_workers.errands.seats.store import START, Store
from rota_workers.workplace import START_TAG, git_identity

_SHA1_DIGITS = 40
_REMOVE = ("/bin/sh", "-c", 'rm -rf "$1" || { chmod -R u+rwX "$1"; rm -rf "$1"; }', "sh")
# What running the tests leaves, and many people ignore only in their own git settings.
_LITTER = ("**/__pycache__/*.pyc", "**/.DS_Store")


class Opening(msgspec.Struct, frozen=True):
    """Kept beside the worktree, where the seat cannot reach it."""

    dispatch_id: str
    base: str
    given: tuple[str, ...]  # The tips of the branches that it got copies of.
    closed: bool = False


class SeatTree:
    def __init__(self, store: Store, member: str) -> None:
        self._store, self._member = store, member
        self.path = store.worktrees / member
        self._record = self.path.with_name(f".{member}.json")
        if real(self.path) != self.path:
            raise Invalid(f"{self.path} leads through a link. Remove that link.")

    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def opening(self) -> Opening | None:
        """None if it is gone, or is not one of Rota's."""
        with suppress(FileNotFoundError, msgspec.DecodeError):
            if self.exists():
                return msgspec.json.decode(self._record.read_bytes(), type=Opening)
        return None

    def note(self, opening: Opening) -> None:
        write_private(self._record, msgspec.json.encode(opening).decode())

    def make(self, opening: Opening) -> None:
        """It appears whole or not at all."""
        store = self._store
        with self._scratch() as scratch:
            (tree := scratch / "tree").mkdir()
            git, own = self._git(tree), tree / ".git"
            kind = "sha1" if len(opening.base) == _SHA1_DIGITS else "sha256"
            branch = f"--initial-branch={store.branch(self._member)}"
            git.do(tree, "init", "--quiet", "--template=", f"--object-format={kind}", branch)
            for name in ("hooks", "info"):  # Only what exists can be made read-only.
                (own / name).mkdir()
            (own / "objects/info/alternates").write_bytes(bytes(store.directory / "objects"))
            for name in ("shallow", "info/exclude"):
                if (file := store.directory / name).is_file() and real(file) == file:
                    shutil.copyfile(file, own / name)
            refs = (f"create {self._ref(name)} {tip}\n" for name, tip in store.tips.items())
            (scratch / "refs").write_text("".join(refs))
            git.do(tree, "update-ref", "--stdin", streams=(scratch / "refs", Path(os.devnull)))
            git.do(tree, "read-tree", "--reset", "-u", "HEAD")
            self.note(opening)
            tree.rename(self.path)

    def commit_all(self, message: str) -> None:
        """As its member. With nothing to commit, it does nothing."""
        git = self._git(self.path)
        git.disarm(self.path)
        git.do(self.path, "add", "--all")
        if git.ask(self.path, "diff-index", "--quiet", "--cached", "HEAD", "--") is None:
            git.do(self.path, "commit", "--quiet", "--no-gpg-sign", "--message", message)

    def collect(self, base: str) -> None:
        """Put what it has committed on the seat's branch in the store."""
        store, git = self._store, self._git(self.path)
        held = store.tips.get(self._member, base)
        head = git.do(self.path, "rev-parse", "--verify", "HEAD^{commit}")
        if head == held:
            return
        with self._scratch() as scratch:
            wanted, pack = scratch / "wanted", scratch / "pack"
            wanted.write_text("\n".join([head, "--not", *store.tips.values(), ""]))
            git.do(self.path, "pack-objects", "--revs", "--stdout", "-q", streams=(wanted, pack))
            taking = ("index-pack", "--strict", "--stdin")
            store.git.do(store.directory, *taking, streams=(pack, Path(os.devnull)))
        if not store.count(held, head):  # It only went back to look at something.
            return
        store.require_movable(self._member)
        branch = store.branch(self._member)
        if (held != base and store.count(head, held)) or not store.swap(self._member, head):
            raise Conflict(f"{branch} has commits that {self.path} lacks. Merge them there.")

    def require_clean(self, opening: Opening) -> None:
        """Raises a Conflict if removing it would lose more than the commits up to its HEAD."""
        git, path = self._git(self.path), self.path
        git.require_committed(path, but_for=_LITTER)
        others = ("--not", "HEAD", *opening.given, *self._store.tips.values())
        if git.do(path, "rev-list", "--max-count=1", "--ignore-missing", "--all", *others):
            raise Conflict(f"{path} has a stash, or commits off its branch. Merge or drop them.")
        for entry in git.do(path, "ls-tree", "-r", "-d", "-z", "HEAD").split("\0"):
            inner = path / entry.partition("\t")[2]
            if entry.startswith("160000 ") and os.path.lexists(inner / ".git"):
                raise Conflict(f"{inner} is a repository of its own. Move or remove it.")

    def ignored(self) -> list[str]:
        """A folder that is ignored whole is one name."""
        git = self._git(self.path)
        git.disarm(self.path)
        status = ("status", "--porcelain", "-z", "--ignored=matching", "--ignore-submodules")
        with self._scratch() as scratch:  # Through a file, so that no name is cut or changed.
            git.do(self.path, *status, streams=(Path(os.devnull), scratch / "status"))
            entries = os.fsdecode((scratch / "status").read_bytes()).split("\0")
        return [entry[3:] for entry in entries if entry.startswith("!! ")]

    def remove(self) -> None:
        """It goes whole or not at all."""
        if self.path.parent.is_dir():
            with self._scratch() as scratch, suppress(FileNotFoundError):
                self.path.rename(scratch / "tree")
            self._record.unlink(missing_ok=True)
            with suppress(OSError):
                self.path.parent.rmdir()

    def _ref(self, name: str) -> str:
        is_start = name == START
        return f"refs/tags/{START_TAG}" if is_start else f"refs/heads/{self._store.branch(name)}"

    def _git(self, tree: Path) -> Git:
        """With no more in sight than the seat has."""
        env = {"GIT_DIR": str(tree / ".git"), "GIT_CEILING_DIRECTORIES": str(tree.parent)}
        env |= git_identity(self._member)
        return Git([tree], [self._store.directory / "objects"], env=env, holds=self._store.holds)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A fixed name, so that the next try clears away what a crash left."""
        scratch = self.path.with_name(f".{self._member}.scratch")
        _delete(scratch)
        scratch.mkdir(parents=True)
        try:
            yield scratch
        finally:
            _delete(scratch)


def _delete(path: Path) -> None:
    """In a child, because a large tree would hold up every other turn."""
    if os.path.lexists(path):
        run_to_end([*_REMOVE, str(path)], cwd="/", seconds=600)
