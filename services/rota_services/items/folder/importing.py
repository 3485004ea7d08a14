"""`import`: one team's folder, all of it or nothing."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from rota_services.actors import Actor, Right
from rota_services.db.statements import Statement
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Forbidden, Invalid
from rota_services.items import finding
from rota_services.items.folder import contents, exporting, names, settling, storing
from rota_services.items.folder.contents import Contents
from rota_services.items.folder.lines import Remark
from rota_services.items.verb import Arguments, Word, verb
from rota_services.spaces import find_space
from rota_services.teams.finding import look_up
from rota_services.teams.roster import Roster
from rota_services.threads import lock_threads

_CHANGES_NAMED = 5
_Name = Annotated[str, Meta(min_length=1, max_length=255)]
_THREADS = Statement("SELECT DISTINCT CAST(thread_id AS text) FROM items WHERE team_id = :team_id")
# A large folder takes longer to lay out than a frozen process is otherwise given.
_TAKE_TIME = Statement("SELECT set_config('idle_in_transaction_session_timeout', '60s', true)")


class Import(Arguments, kw_only=True):
    directory: _Name  # The folder's own name, for a TEAM.md with no `id`.
    files: dict[str, bytes]  # Each as gzip.
    running: Annotated[list[_Name], Meta(max_length=1000)] = []
    workspaces: Annotated[str, Meta(min_length=1, max_length=2000)] | None = None
    workspaces_is: Literal["named", "found", "assumed"] = "named"
    machine: Word | None = None
    unattended: bool = False
    update: bool = False
    dry_run: bool = False


@verb("import")
def import_(tx: Tx, actor: Actor, arguments: Import) -> dict[str, Any]:
    """Make a team from the files of its folder or, with `update`, add them to the team."""
    if actor.seat:
        raise Forbidden("Only a person may import, and this is a member's token.")
    space_id = find_space(tx, actor, None, Right.MANAGE).id
    actor.require(Right.DECIDE, space_id)  # A file can approve gates and set budgets.
    folder = contents.read(contents.unpack(arguments.files))
    if len(folder.items) > contents.MOST_ITEMS:
        raise Invalid(f"{names.BOARD} may have {contents.MOST_ITEMS:,} items at most.")
    folder.team.id = folder.team.id.strip() or arguments.directory
    for name in arguments.running:
        reason = "a live run cannot go on here, and its cost is not counted; dispatch it again"
        folder.remarks.append(Remark(f"{names.RUNNING}/{name}", None, reason, skipped=True))

    tx.link.begin()
    tx.execute(_TAKE_TIME)
    before = _locked(tx, actor, folder.team.id, space_id)
    now = contents.read(exporting.files_of(tx, before)) if before else None
    place = _place(actor, arguments, folder, before)
    team, changes = settling.settle(
        tx, actor, folder, before, now, place, unattended=arguments.unattended
    )
    added, changed_items = storing.store(tx, team, folder, now)
    changes = changes + changed_items if before else []
    differences = changes + [f"+ {name}: {count:,}" for name, count in added.items() if count]
    if before and differences and not (arguments.update or arguments.dry_run):
        listed = "; ".join(differences[:_CHANGES_NAMED]) + "; …" * bool(
            differences[_CHANGES_NAMED:]
        )
        raise Conflict(
            f"The team {team.name} exists, and the folder differs ({listed}). "
            "--dry-run lists the changes, and --update makes them."
        )
    if arguments.dry_run:
        tx.discard()
    return {
        "team": team.name,
        "action": "created" if not before else "updated" if differences else "unchanged",
        "added": added,
        "changes": changes,
        "workspaces": team.charter.workspaces,
        "remarks": sorted(folder.remarks, key=lambda remark: (remark.file, remark.line or 0)),
    }


def _locked(tx: Tx, actor: Actor, name: str, space_id: str) -> Roster | None:
    if (team := look_up(tx, actor.within(space_id), name)) is None:
        return None
    if (team.name, team.space_id) != (name, space_id):
        raise Conflict(f"{name} already stands for the team {team.name}. Give this another `id`.")
    threads = {thread_id for (thread_id,) in tx.execute(_THREADS, team_id=team.id)}
    lock_threads(tx, threads | {team.main_thread_id})
    return finding.lock_in(tx, team, team.main_thread_id)


def _place(actor: Actor, given: Import, folder: Contents, team: Roster | None) -> dict[str, Any]:
    """A folder that nobody named goes only to a new team, and only if it is there or needed."""
    place = {"workspaces": given.workspaces, "workspaces_machine": given.machine}
    if given.workspaces is None or given.workspaces_is == "named":
        return place if given.workspaces else {}
    needed = any(history.last.content.fields.get("path") for history in folder.items.values())
    if team or not (needed or given.workspaces_is == "found"):
        return {}
    if not actor.is_operator:
        reason = "it has no workspaces, which only the operator may grant, with --workspaces"
        folder.remarks.append(Remark(names.TEAM, None, reason))
    return place if actor.is_operator else {}
