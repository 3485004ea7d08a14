"""A user's own checkout as the store: an item's branches are ordinary branches there."""

from pathlib import Path

from rota_services.errors import Conflict, Invalid
from rota_services.host.private import real, usable_path
from rota_workers.errands.seats.store import Store
from rota_workers.workplace import require_git_directory

_WORKTREES = "_worktrees"


class Checkout(Store):
    namespace = "refs/heads"

    def head(self) -> str:
        found = self.git.ask(self.checkout, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
        if not found:
            raise Invalid(f"{self.checkout} has no commit to start from. Make a first one.")
        return found

    def require_movable(self, name: str) -> None:
        if f"branch {self.ref(name)}" in self.do("worktree", "list", "--porcelain").splitlines():
            branch = self.branch(name)
            raise Conflict(f"{branch} is checked out in {self.checkout}. Switch to another branch.")

    def ship(self, commit: str) -> None:
        """The trunk is a branch here already."""

    def _write(self, ref: str, new: str, old: str) -> None:
        self.do("update-ref", "-m", "rota", ref, new, old)


def find_checkout(folder: str, path: str | None) -> tuple[Path, Path, Path | None]:
    """It, its git directory, and the place for worktrees if there is one beside it."""
    root = usable_path(folder)
    named, worktrees = root / (path or ""), root / _WORKTREES
    checkout = usable_path(str(named))
    if not checkout.is_relative_to(root) or checkout.is_relative_to(real(worktrees)):
        raise Invalid(f"{named} is not one of the repositories in {root}.")
    return checkout, require_git_directory(checkout), None if checkout == root else worktrees
