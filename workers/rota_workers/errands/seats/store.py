"""The repository that holds an item's branches. No seat can write to it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from rota_services.errors import Invalid
from rota_workers.errands.git import Git

START = "@start"  # Where the trunk was cut. No member can have this name.


class Store(ABC):
    """One item's part of it. Branches go by the last part of their names, as in `tips`."""

    namespace: str

    def __init__(
        self, checkout: Path, directory: Path, worktrees: Path, branches: str, holds: Sequence[int]
    ) -> None:
        self.checkout, self.directory, self.branches = checkout, directory, branches
        self.worktrees = worktrees / branches.partition("/")[2]
        self.holds = holds
        self.git = Git([directory], [] if checkout == directory else [checkout], holds=holds)
        self.tips: dict[str, str] = {}

    @abstractmethod
    def head(self) -> str:
        """The commit to cut a trunk from."""

    @abstractmethod
    def require_movable(self, name: str) -> None:
        """Raises a Conflict if a person has that branch checked out."""

    @abstractmethod
    def ship(self, commit: str) -> None: ...

    @abstractmethod
    def _write(self, ref: str, new: str, old: str) -> None:
        """Raises a Refusal unless `ref` is at `old`, or is missing and `old` is empty."""

    def refresh(self) -> None:
        form = "--format=%(refname) %(objectname)"
        listed = self.do("for-each-ref", form, self.ref(""), self.ref(START)).splitlines()
        found = {ref: commit for ref, _, commit in (line.partition(" ") for line in listed)}
        names = (START, *(ref.rpartition("/")[2] for ref in found))
        self.tips = {name: found[self.ref(name)] for name in names if self.ref(name) in found}

    def swap(self, name: str, new: str) -> bool:
        """Move a branch from where `tips` has it. False: someone else has moved it first."""
        old = self.tips.get(name, "")
        if old != new:
            try:
                self._write(self.ref(name), new, old)
            except Invalid:
                self.refresh()
                if self.tips.get(name, "") == old:
                    raise
            else:
                self.tips[name] = new
        return self.tips.get(name) == new

    def ref(self, name: str) -> str:
        if name == START:
            return f"refs/rota/start/{self.branches}/trunk"
        return f"{self.namespace}/{self.branch(name)}"

    def branch(self, name: str) -> str:
        return f"{self.branches}/{name}"

    def count(self, since: str, until: str) -> int:
        return 0 if since == until else int(self.do("rev-list", "--count", f"{since}..{until}"))

    def do(self, *arguments: str) -> str:
        return self.git.do(self.directory, *arguments)
