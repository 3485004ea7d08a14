"""An item's trunk: cutting it, merging into it without a checkout, and what it has changed."""

from msgspec.structs import replace

from rota_services.engine.moves import Branch
from rota_services.errors import Conflict, Invalid
from rota_services.files.kinds import could_run_unasked
from rota_services.settings import settings
from rota_services.teams.stage_spec import TRUNK
from rota_services.text import shortened, storable
from rota_workers.errands.git import failure
from rota_workers.errands.seats.store import START, Store

_TRIES = 5
_CONFLICTED, _UNKNOWN_OPTION = 1, 129  # Exit codes of merge-tree.
_LONGEST_CHANGES = 200_000  # In bytes.
_LONGEST_NAMES = 5000


def cut(store: Store) -> str:
    """The trunk, made from HEAD if there is none."""
    if TRUNK not in store.tips and store.swap(TRUNK, head := store.head()):
        store.swap(START, head)
    trunk = store.tips[TRUNK]
    if START not in store.tips:  # Someone else made it.
        fork = store.git.ask(store.directory, "merge-base", store.head(), trunk)
        store.swap(START, fork or trunk)
    return trunk


def lacks(store: Store, commit: str) -> int:
    """How many commits up to this one are not in the trunk."""
    return store.count(store.tips.get(TRUNK) or store.head(), commit)


def merge(store: Store, member: str) -> None:
    head, name = store.tips[member], store.branch(TRUNK)
    for _ in range(_TRIES):
        trunk = cut(store)
        if not store.count(trunk, head):
            return
        store.require_movable(TRUNK)
        diverged = store.count(head, trunk)
        if store.swap(TRUNK, _merge_commit(store, trunk, member) if diverged else head):
            return
    raise Conflict(f"{name} kept moving, so {store.branch(member)} is held. Merge it again.")


def describe(store: Store, branch: Branch) -> Branch:
    start, trunk = store.tips.get(START), store.tips.get(TRUNK)
    if not (start and trunk) or start == trunk:
        return replace(branch, trunk=trunk)
    depth, changes = store.count(start, trunk), _changes(store, start, trunk)
    return replace(branch, trunk=trunk, depth=depth, changes=changes)


def _changes(store: Store, start: str, trunk: str) -> str:
    options = ("--stat=120", "--stat-count=500", "--patch", "-M", "--no-ext-diff", "--no-textconv")
    whole = store.do("diff-tree", *options, start, trunk).encode()
    text = whole[:_LONGEST_CHANGES].decode(errors="ignore")
    if len(whole) > _LONGEST_CHANGES:
        text += f"\n[Cut at {_LONGEST_CHANGES // 1000} KB. For all: git diff {start} {trunk}]"
    # Git's output comes stripped, and the first line of the summary is known by its indent.
    return storable(f"{_startup_files(store, start, trunk)} {text}") if text else ""


def _startup_files(store: Store, start: str, trunk: str) -> str:
    """Named first, since a long change is cut."""
    changed = store.do("diff-tree", "-r", "--name-only", "-z", start, trunk).split("\0")
    names = " ".join(", ".join(filter(could_run_unasked, changed)).split())
    told = f"It changes files that programs run unasked: {shortened(names, _LONGEST_NAMES)}.\n\n"
    return told if names else ""


def _merge_commit(store: Store, trunk: str, member: str) -> str:
    head, seat, into = store.tips[member], store.branch(member), store.branch(TRUNK)
    store.git.disarm(store.directory)
    options = ("--write-tree", "--name-only", "--no-messages")
    ended = store.git.run(store.directory, "merge-tree", *options, trunk, head)
    lines = ended.output.splitlines()
    if ended.code == _CONFLICTED:
        raise Conflict(f"{seat} conflicts with {into} in {', '.join(lines[1:6]) or 'a folder'}.")
    if ended.code == _UNKNOWN_OPTION:
        raise Invalid(f"To merge {seat}, {settings().machine} needs git 2.38 or later.")
    if ended.code != 0:
        raise failure("merge-tree", ended)
    parents, message = ("-p", trunk, "-p", head), f"Merge {seat} into {into}"
    return store.do("commit-tree", "--no-gpg-sign", *parents, "-m", message, lines[0])
