"""The end of a seat: clean work is merged, any other is held, and the team is told once."""

import re

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.items import Dispatch, DispatchStatus, Item
from rota_services.db.schema.journal import Session
from rota_services.db.schema.organisation import Budget
from rota_services.db.schema.work import PostKind, Run, RunKind, RunStatus, Thread
from rota_services.db.tx import Tx
from rota_services.engine.moves import Branch, CloseSeat, Finding
from rota_services.events import emit_in
from rota_services.items import casting, chores, driving, money, posts, stages, state, wording
from rota_services.runs import holds
from rota_services.teams.roster import Roster, roster
from rota_services.text import shortened, storable

_SAID_AS = re.compile(r"\W*(handoff|done|blocker|question)\W*:[*_\s]*(.+)", re.IGNORECASE)
_ENDED_AS = {TaskStatus.COMPLETED: DispatchStatus.OK, TaskStatus.CANCELLED: DispatchStatus.KILLED}


def begin(tx: Tx, task: Task) -> None:
    """Its task has ended, and still holds its run."""
    dispatch = tx.get(Dispatch, task.id)
    assert dispatch.item_id and dispatch.run_id
    item, run = tx.get(Item, dispatch.item_id), tx.get(Run, dispatch.run_id)
    if dispatch.status is DispatchStatus.REFUSED:
        _finish(tx, item, dispatch, DispatchStatus.REFUSED, task.error)
    elif dispatch.machine:
        dispatch.status = DispatchStatus.CLOSING
        succeeded = task.status is TaskStatus.COMPLETED
        merge = succeeded and not tx.get(Task, item.id).ended_at
        _close(tx, item, dispatch, merge=merge, within=run if run.status.is_open else None)
    else:
        _finish(tx, item, dispatch, _ENDED_AS.get(task.status, DispatchStatus.FAILED), task.error)


def conclude(tx: Tx, item: Item, errand: CloseSeat, finding: Finding, run: Run) -> None:
    dispatch, task = tx.get(Dispatch, errand.dispatch_id), tx.get(Task, errand.dispatch_id)
    if finding.branch is None and run.kind is not RunKind.CHORE and not run.status.is_open:
        dispatch.error = finding.text  # Stopped before it was merged. It must still be tidied.
        _close(tx, item, dispatch, merge=False, within=None)
        return
    kept = note_set_aside(tx, item, finding.branch)
    status = _ENDED_AS.get(task.status, DispatchStatus.FAILED)
    if finding.branch:
        note_branch(tx, item, dispatch, finding.branch)
    if status is DispatchStatus.OK and dispatch.error and not dispatch.merged:
        status = DispatchStatus.KILLED
    elif status is DispatchStatus.OK and not finding.ok:
        status = DispatchStatus.BLOCKED
    causes = (task.error or dispatch.error, None if finding.ok else finding.text)
    error = None if status is DispatchStatus.OK else " ".join(dict.fromkeys(filter(None, causes)))
    _finish(tx, item, dispatch, status, error, kept)


def note_set_aside(tx: Tx, item: Item, branch: Branch | None) -> str:
    """Post where files that git ignores have been kept. Gives what is news."""
    news = [line for line in (branch.set_aside if branch else ()) if line not in item.set_aside]
    item.set_aside = (*item.set_aside, *news)
    for line in news:
        team, text = roster(tx, item.team_id), shortened(line, posts.LONGEST)
        posts.add(tx, team, item, state.DISPATCH, PostKind.NOTE, text, state.DISPATCH)
    return " ".join(news)


def note_branch(tx: Tx, item: Item, dispatch: Dispatch, branch: Branch) -> None:
    """Merged commits are credited to the stage and provider that they were made in."""
    plan = roster(tx, item.team_id).charter
    dispatch.worktree, dispatch.head = branch.worktree, branch.head
    dispatch.commits, dispatch.merged = branch.commits, branch.merged and bool(branch.commits)
    if not dispatch.merged:
        return
    # Seats may be reported in another order than they were merged in.
    if branch.depth >= item.depth:
        item.head, item.depth, item.changes = branch.trunk, branch.depth, storable(branch.changes)
    stages.void_approvals_beyond(plan, item, tx.get(Task, item.id).stage)
    if dispatch.provider and stages.builds(plan, dispatch.stage):
        built = (*item.builders.get(dispatch.provider, ()), dispatch.member)
        item.builders = item.builders | {dispatch.provider: tuple(dict.fromkeys(built))}


def _close(tx: Tx, item: Item, dispatch: Dispatch, *, merge: bool, within: Run | None) -> None:
    assert dispatch.repository
    if tx.get(Thread, item.thread_id).archived_at:
        _finish(tx, item, dispatch, DispatchStatus.KILLED, "Its thread was archived.")
        return
    task = tx.get(Task, dispatch.id)
    profile = tx.get(Session, task.session_id).profile if task.session_id else None
    errand = CloseSeat(
        **chores.about(item, dispatch.repository),
        member=dispatch.member,
        dispatch_id=dispatch.id,
        base=dispatch.base,
        merge=merge,
        commit_as=task.subject if profile and casting.cannot_commit(profile) else None,
    )
    chores.start(tx, item, errand, dispatch.machine, within)


def _finish(
    tx: Tx,
    item: Item,
    dispatch: Dispatch,
    status: DispatchStatus,
    error: str | None,
    kept: str = "",
) -> None:
    assert dispatch.run_id and dispatch.budget_id
    team, task, run = (
        roster(tx, item.team_id),
        tx.get(Task, dispatch.id),
        tx.get(Run, dispatch.run_id),
    )
    dispatch.status, dispatch.error, dispatch.ended_at = status, error, tx.now
    dispatch.usd, dispatch.merged = (
        tx.get(Budget, dispatch.budget_id).spent_usd,
        bool(dispatch.merged),
    )
    if task.session_id and (own := tx.get(Session, task.session_id).cli_session):
        dispatch.session = own.id
    if run.status.is_open:
        money.make_room(tx, dispatch, -money.unspent(tx, dispatch))
    if status is not DispatchStatus.REFUSED:
        item.codex_runs += dispatch.provider == "codex"
        _post(tx, team, item, dispatch, task)
        state.touch(tx, team, item, state.DISPATCH)
    facts: dict[str, object] = {"taskId": task.id, "item": item.key, "status": status}
    facts |= {"member": dispatch.member, "error": error}
    emit_in(tx, item.thread_id, "dispatch.ended", facts, run_id=None if run.ended_at else run.id)
    if dispatch.opened_run and run.status.is_open:
        run.result = task.result
        if status is not DispatchStatus.OK:
            holds.doom(run, RunStatus.FAILED, error)
    if run.status.is_open and not (status is DispatchStatus.REFUSED and dispatch.opened_run):
        others = any(other.run_id == run.id for other in state.live_dispatches(tx, item))
        driving.wake(tx, team, item, wording.seat_ended(dispatch, task, kept), run, later=others)


def _post(tx: Tx, team: Roster, item: Item, dispatch: Dispatch, task: Task) -> None:
    if not dispatch.posted and (lines := (task.result or "").strip().splitlines()):
        said = _SAID_AS.fullmatch(lines[-1])
        kind, text = (PostKind(said[1].lower()), said[2]) if said else (PostKind.NOTE, lines[-1])
        author = team.named(dispatch.member) or dispatch.member
        posts.add(tx, team, item, author, kind, _shortened(text), state.DISPATCH)
        dispatch.posted = kind
    if dispatch.status is not DispatchStatus.OK:
        held = f" {dispatch.commits} commit(s) are held on its branch." * bool(dispatch.commits)
        text = f"{dispatch.member}'s run ended as {dispatch.status}.{held} {dispatch.error}"
        posts.add(
            tx, team, item, state.DISPATCH, PostKind.BLOCKER, _shortened(text), state.DISPATCH
        )


def _shortened(text: str) -> str:
    """The whole of it stays on the seat's task."""
    return shortened(text, posts.LONGEST)
