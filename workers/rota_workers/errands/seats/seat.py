"""One member's branch and worktree: opening it, closing it, and merging what it holds."""

from pathlib import Path

from msgspec.structs import replace

from rota_services.engine.moves import Branch, CloseSeat, MergeSeat, OpenSeat
from rota_services.errors import Conflict, Invalid, Refusal
from rota_services.teams.stage_spec import TRUNK
from rota_workers.errands.seats import ignored, trunk
from rota_workers.errands.seats.store import Store
from rota_workers.errands.seats.worktree import Opening, SeatTree
from rota_workers.folder_locks import await_leftovers


class Seat:
    def __init__(self, store: Store, member: str) -> None:
        self._store, self._member, self._name = store, member, store.branch(member)
        if member == TRUNK or store.git.ask(Path("/"), "check-ref-format", self._name) is None:
            raise Invalid(f"{self._name} cannot name a seat's branch. Rename the item or member.")
        self._tree = SeatTree(store, member)
        self._base: str | None = None
        self._planned = False

    def do(self, errand: OpenSeat | CloseSeat | MergeSeat) -> None:
        if isinstance(errand, OpenSeat):
            self._open(errand)
        elif isinstance(errand, CloseSeat):
            self._close(errand)
        else:
            self._merge(errand)

    def standing(self, branch: Branch) -> Branch:
        store, base = self._store, self._base
        worktree = str(self._tree.path) if self._planned or self._tree.exists() else None
        kept = ignored.kept(store.worktrees)
        branch = trunk.describe(
            store, replace(branch, worktree=worktree, base=base, set_aside=kept)
        )
        if not (base and (head := store.tips.get(self._member))):
            return branch
        commits, merged = store.count(base, head), not trunk.lacks(store, head)
        return replace(branch, head=head, commits=commits, merged=merged)

    def _open(self, errand: OpenSeat) -> None:
        store, opening = self._store, self._tree.opening()
        store.refresh()
        if opening and opening.dispatch_id == errand.key:
            self._base = opening.base
            return
        self._require_gone(dry_run=errand.dry_run)
        if (held := store.tips.get(self._member)) and (count := trunk.lacks(store, held)):
            raise Conflict(
                f"{self._name} has {count} unmerged commit(s). "
                f"Take them with `rota team merge`, or delete {store.ref(self._member)}."
            )
        store.require_movable(self._member)
        if errand.dry_run:
            self._base, self._planned = store.tips.get(TRUNK) or store.head(), True
            return
        base = trunk.cut(store)
        if store.tips.get(self._member) != held or not store.swap(self._member, base):
            raise Conflict(f"{self._name} was moved meanwhile. Dispatch again.")
        self._tree.make(Opening(errand.key, base, tuple(store.tips.values())))
        self._base = base

    def _close(self, errand: CloseSeat) -> None:
        self._base, opening = errand.base, self._tree.opening()
        if opening and opening.dispatch_id == errand.dispatch_id:
            self._base = opening.base
            await_leftovers(str(self._tree.path))
            self._tree.note(replace(opening, closed=True))
            if errand.commit_as:
                self._tree.commit_all(errand.commit_as)
            self._store.refresh()
            self._clear_away(opening)
        else:
            self._store.refresh()
            if not self._tree.exists():
                self._tree.remove()  # What a crash left of it.
            elif self._base:
                raise Conflict(f"{self._tree.path} is no longer this run's. Move or remove it.")
        if errand.merge and self._base and self._member in self._store.tips:
            trunk.merge(self._store, self._member)

    def _merge(self, errand: MergeSeat) -> None:
        store = self._store
        self._base = errand.base
        store.refresh()
        self._require_gone(dry_run=False)
        head = store.tips.get(self._member)
        # Not whether the trunk lacks them: an earlier try at this errand may have merged them.
        if not (head and store.count(errand.base or trunk.cut(store), head)):
            raise Conflict(f"{self._name} has no commits to merge.")
        self._base = errand.base or store.tips[TRUNK]
        trunk.merge(store, self._member)

    def _require_gone(self, *, dry_run: bool) -> None:
        """One that was kept goes now, if a person has since committed or dropped its changes."""
        if not self._tree.exists():
            return
        opening = self._tree.opening()
        if not (opening and opening.closed):
            raise Conflict(f"The worktree {self._tree.path} is still there. Move or remove it.")
        try:
            if dry_run:
                self._tree.require_clean(opening)
            else:
                self._clear_away(opening)
        except Refusal as refusal:
            raise Conflict(f"The worktree is still there: {refusal}") from None

    def _clear_away(self, opening: Opening) -> None:
        self._tree.collect(opening.base)
        self._tree.require_clean(opening)
        ignored.set_aside(self._tree.path, opening.dispatch_id, self._tree.ignored())
        self._tree.remove()
