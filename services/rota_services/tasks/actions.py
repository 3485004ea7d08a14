"""What people do on the board."""

import graphlib
from collections.abc import Callable
from typing import Any, Literal, get_args

from msgspec import UNSET, Struct, UnsetType

from rota_services.actors import Actor, Right
from rota_services.budgets import task_caps
from rota_services.db.rows import is_id
from rota_services.db.schema.board import Dependency, Priority, Task, TaskStatus, Terms, Verdict
from rota_services.db.schema.work import Answer, Message, Run
from rota_services.db.statements import by_ids
from rota_services.db.tx import Tx
from rota_services.engine import ending
from rota_services.errors import Conflict, Invalid
from rota_services.items import by_hand
from rota_services.tasks import board, control, past, reviews, standing, stranding, terms
from rota_services.tasks.queries import get_task
from rota_services.teams.finding import find_team, under_lock
from rota_services.teams.roster import Roster, Seat, roster
from rota_services.threads import lock_thread

MOST_AT_ONCE = 20_000
LONGEST_SUBJECT = 1000
LONGEST_TEXT = 1_000_000

# Any other status follows from a task's work, or has an action of its own.
Settable = Literal["pending", "in_progress", "completed", "failed", "cancelled"]


class Draft(Struct, kw_only=True):
    """A task that is yet to be made."""

    subject: str
    brief: str = ""
    owner: str | None = None
    priority: Priority = Priority.NORMAL
    metadata: dict[str, Any] = {}
    handle: str = ""  # What other drafts of the same call know it by.
    after: list[str] = []  # Handles of such drafts, or ids of tasks.


def create_tasks(
    tx: Tx, actor: Actor, reference: str, drafts: list[Draft], *, dry_run: bool = False
) -> list[Task]:
    """All or none, given back in the drafts' order. They go into their blockers' thread."""
    team = find_team(tx, actor, reference, Right.WORK)
    if len(drafts) > MOST_AT_ONCE:
        raise Invalid(f"At most {MOST_AT_ONCE:,} tasks can be made at once.")
    handles = {draft.handle: index for index, draft in enumerate(drafts) if draft.handle}
    existing = {ref for draft in drafts for ref in draft.after if ref not in handles}
    thread_id = _thread_of(tx, team, existing)
    team = under_lock(tx, team, thread_id)
    team.require_active()
    tx.get_many(Task, list(existing))

    made: dict[int, Task] = {}
    for index in _in_order(drafts, handles):
        draft = drafts[index]
        if len(set(draft.after)) < len(draft.after):
            raise Conflict("A blocker is listed twice.")
        metadata, own_terms = terms.patched(
            {}, Terms(retries=terms.DEFAULT_RETRIES), draft.metadata
        )
        made[index] = board.add(
            tx,
            thread_id,
            _owner(team, draft.owner),
            subject=checked_subject(draft.subject),
            brief=_checked_text(draft.brief),
            priority=draft.priority,
            after=tuple(made[handles[ref]].id if ref in handles else ref for ref in draft.after),
            metadata=metadata,
            terms=own_terms,
        )
    tasks = [made[index] for index in range(len(drafts))]
    if dry_run:
        tx.discard()
    else:
        board.start_ready(tx, tasks)
        stranding.tell_of_stranded(tx, [task for task in tasks if task.stranded and task.owner_id])
    return tasks


def update_task(
    tx: Tx,
    actor: Actor,
    task_id: str,
    *,
    status: str | None = None,
    owner: str | UnsetType | None = UNSET,
    result: str | None = None,
    metadata: dict[str, Any] | None = None,
) -> Task:
    """A blank or None `owner` leaves the task unowned."""
    if status not in (None, *get_args(Settable)):
        raise Conflict(f"`status` can be set only to {', '.join(get_args(Settable))}.")
    status = TaskStatus(status) if status else None
    task = _locked(tx, actor, task_id, Right.WORK)
    if status is TaskStatus.COMPLETED:
        _require_may_pass(actor, task)
    if metadata or result is not None:
        by_hand.require_ordinary(task, "edited here")
        past.keep(tx, task)
    if metadata:
        task.metadata, task.terms = terms.patched(task.metadata, task.terms, metadata)
    unowned, revised = not task.owner_id, result is not None and result != task.result
    if owner is not UNSET:
        control.assign(tx, task, _owner(roster(tx, task.team_id), owner))
    task.result = task.result if result is None else _checked_text(result)
    if status and status is not task.status:
        control.set_status(tx, task, status, result if status in standing.BROKEN else None)
        task.result = task.result if result is None else result
        task.stopped_by_person |= status is TaskStatus.CANCELLED
    elif revised and task.status is TaskStatus.WAITING_REVIEW:
        reviews.withdraw(tx, task)  # A reviewer must see the text that they approve.
        reviews.request(tx, task)
    else:
        standing.announce(tx, task)
        control.go_on(tx, task)
    if unowned and task.owner_id and task.stranded and task.status in standing.UNSTARTED:
        stranding.tell_of_stranded(tx, [task])
    return task


def _by_hand(change: Callable[[Tx, Task], None], right: Right) -> Callable[[Tx, Actor, str], Task]:
    def action(tx: Tx, actor: Actor, task_id: str) -> Task:
        task = _locked(tx, actor, task_id, right)
        change(tx, task)
        return task

    return action


resume_task = _by_hand(control.resume, Right.WORK)
retry_task = _by_hand(control.retry, Right.WORK)


def pause_task(tx: Tx, actor: Actor, task_id: str) -> Task:
    task = _locked(tx, actor, task_id, Right.WORK)
    control.pause(tx, task)
    task.stopped_by_person = True  # Also if its lead had paused it first.
    return task


def skip_task(tx: Tx, actor: Actor, task_id: str) -> Task:
    task = _locked(tx, actor, task_id, Right.WORK)
    _require_may_pass(actor, task)
    control.set_status(tx, task, TaskStatus.SKIPPED)
    return task


def review_task(
    tx: Tx,
    actor: Actor,
    task_id: str,
    *,
    approved: bool,
    reviewer_kind: str = "user",
    reviewer_id: str | None = None,
    note: str | None = None,
) -> Task:
    """A rejection is final. A note is also kept as a comment."""
    task = _locked(tx, actor, task_id, Right.DECIDE)
    by_hand.require_ordinary(task, "reviewed")
    verdict = Verdict(
        approved, reviewer_kind, reviewer_id, actor.name, (note or "").strip() or None
    )
    reviews.record(tx, task, verdict)
    ending.halt(tx, task, "The task was reviewed.")
    reviews.conclude(tx, task, verdict)
    if verdict.note:
        control.comment(
            tx, task, reviewer_id or f"review:{reviewer_kind}", verdict.note, actor.name
        )
    return task


def rework_task(tx: Tx, actor: Actor, task_id: str, note: str | None) -> Task:
    task = _locked(tx, actor, task_id, Right.DECIDE)
    by_hand.require_ordinary(task, "sent back")
    if task.status is not TaskStatus.WAITING_REVIEW:
        raise Conflict("That task is not waiting for a review. Retry it instead.")
    reviews.decide(tx, actor, task, Answer(reviews.REWORK, (note or "").strip()))
    return task


def comment_on_task(tx: Tx, actor: Actor, task_id: str, author: str, text: str) -> Message:
    task = _locked(tx, actor, task_id, Right.WORK)
    return control.comment(tx, task, author.strip(), text.strip(), actor.name)


def delete_task(tx: Tx, actor: Actor, task_id: str) -> None:
    """What was spent on it stays in the journal."""
    task = _locked(tx, actor, task_id, Right.MANAGE)
    by_hand.require_deletable(tx, task)
    if waiting := standing.dependants(tx, task):
        raise Conflict(f"The task {waiting[0].subject!r} depends on it. Delete that first.")
    if task.run_id and tx.get(Run, task.run_id).status.is_open:
        raise Conflict("Its run is still open. Cancel that first.")
    task_caps.delete_with(tx, task)
    standing.announce(tx, task, "task.deleted")
    for blocker_id in task.after:
        for link in tx.find(Dependency, blocker_id=blocker_id, task_id=task.id):
            tx.delete(link)
    for comment in tx.find(Message, task_id=task.id):
        tx.delete(comment)
    tx.delete(task)


def checked_subject(subject: str) -> str:
    if not 0 < len(subject := subject.strip()) <= LONGEST_SUBJECT:
        raise Invalid(f"A task's subject must have 1 to {LONGEST_SUBJECT:,} characters.")
    return subject


def _checked_text(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise Invalid(f"A task's description or result may have {LONGEST_TEXT:,} characters.")
    return text


def _locked(tx: Tx, actor: Actor, task_id: str, right: Right) -> Task:
    lock_thread(tx, get_task(tx, actor, task_id, right).thread_id)
    found = tx.load(by_ids(Task), ids=[task_id])
    task: Task = actor.reach(found[0] if found else None, right, f"task {task_id}")
    roster(tx, task.team_id).require_active()
    return task


def _require_may_pass(actor: Actor, task: Task) -> None:
    if task.terms.review:
        actor.require(Right.DECIDE, task.space_id)


def _owner(team: Roster, name: str | None) -> Seat | str | None:
    name = (name or "").strip()
    if len(name) > LONGEST_SUBJECT:
        raise Invalid(f"An owner's name may have {LONGEST_SUBJECT:,} characters at most.")
    return team.named(name) or name or None


def _thread_of(tx: Tx, team: Roster, blocker_ids: set[str]) -> str:
    found = tx.read(by_ids(Task), ids=list(filter(is_id, blocker_ids))) if blocker_ids else []
    own = {task.id: task.thread_id for task in found if task.team_id == team.id}
    if missing := blocker_ids - own.keys():
        raise Conflict(f"The blocker {min(missing)[:80]} is not a task of this team.")
    if len(set(own.values())) > 1:
        raise Conflict("Those blockers belong to different threads; a task can be in only one.")
    return next(iter(own.values()), team.main_thread_id)


def _in_order(drafts: list[Draft], handles: dict[str, int]) -> list[int]:
    order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for index in range(len(drafts)):
        order.add(index)
    for index, draft in enumerate(drafts):
        order.add(index, *(handles[ref] for ref in draft.after if ref in handles))
    try:
        return list(order.static_order())
    except graphlib.CycleError as error:
        cycle = [repr(drafts[index].subject[:60]) for index in error.args[1]]
        shown = cycle if len(cycle) <= 12 else [*cycle[:10], "…", cycle[-1]]
        raise Conflict(f"The tasks form a cycle: {' -> '.join(shown)}. Remove one link.") from None
