"""`merge`: the lead takes a seat's held commits into the item's trunk."""

from msgspec import field

from rota_services.actors import Actor, Right, is_signed_by_turn
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Dispatch, Item
from rota_services.db.schema.work import PostKind, Run, RunKind
from rota_services.db.tx import Tx
from rota_services.engine.moves import Finding, MergeSeat
from rota_services.errors import Conflict, Forbidden
from rota_services.items import (
    casting,
    chores,
    closing,
    driving,
    finding,
    posts,
    state,
    stops,
    wording,
)
from rota_services.items.verb import NotYet, OfItem, Word, verb
from rota_services.teams.roster import Roster, roster


class Merge(OfItem, kw_only=True):
    member: Word
    author: Word | None = field(default=None, name="from")


@verb("merge")
def merge(tx: Tx, actor: Actor, arguments: Merge) -> NotYet:
    """Merge the commits of a member's last run, which were held."""
    team = finding.team_for(tx, actor, arguments.team, Right.WORK)
    finding.require_lead(team, actor, arguments.author)
    if actor.seat and actor.seat.turn_id:
        raise Forbidden("A turn's commands cannot merge. Its lead can, with the items tool.")
    team, item = finding.lock_item(tx, team, arguments.item)
    if actor.seat:
        stops.require_not_stopped(tx, item)
    run, member = start(tx, team, item, arguments.member, actor.name, None)
    names = {"branch": f"{item.branches}/{member}", "trunk": f"{item.branches}/trunk"}
    return chores.until_done(run, names)


def start(
    tx: Tx, team: Roster, item: Item, name: str, asked_by: str, within: Run | None
) -> tuple[Run, str]:
    member = seat.name if (seat := team.named(name)) else name
    if (task := tx.get(Task, item.id)).ended_at:
        raise Conflict(wording.ended(item, task))
    if any(live.member == member for live in state.live_dispatches(tx, item)):
        raise Conflict(f"{member} is still at work on {item.key}.")
    last = state.last_run(tx, team, item.key, member)
    repository = last and (last.repository or casting.repository_of(team, item))
    if not (last and repository and last.merged is False):
        raise Conflict(f"{member[:80]} has no held commits on {item.key}.")
    fields = chores.about(item, repository)
    errand = MergeSeat(
        **fields, member=member, dispatch_id=last.id, base=last.base, asked_by=asked_by
    )
    machine = repository.machine or (last.machine if last.worktree else None)
    return chores.start(tx, item, errand, machine, within), member


def conclude(tx: Tx, item: Item, errand: MergeSeat, found: Finding, run: Run) -> None:
    kept = closing.note_set_aside(tx, item, found.branch)
    team, text = (
        roster(tx, item.team_id),
        f"{errand.member}'s commits were not merged: {found.text}",
    )
    if found.ok and found.branch:
        closing.note_branch(tx, item, tx.get(Dispatch, errand.dispatch_id), found.branch)
        text = f"Merged {found.branch.commits} held commit(s) of {errand.member} into the trunk."
        text += "" if is_signed_by_turn(errand.asked_by) else f" Asked for by {errand.asked_by}."
        posts.add(tx, team, item, team.lead, PostKind.NOTE, text, errand.asked_by)
        state.touch(tx, team, item, team.lead.name)
    if run.kind is not RunKind.CHORE and run.status.is_open:
        driving.wake(tx, team, item, f"{text} {kept}".strip(), run)
