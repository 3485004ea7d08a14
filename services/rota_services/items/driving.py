"""A built-in lead that moves items by itself."""

import re

from rota_services.contacts.binding import is_bound
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.items import Item, Repository
from rota_services.db.schema.journal import Input
from rota_services.db.schema.work import Run, Thread
from rota_services.db.tx import Tx
from rota_services.engine import inbox, prompts
from rota_services.items import money, readiness, state, views, wording
from rota_services.teams.roster import Roster
from rota_services.text import shortened

_WORDS_IN_KEY, _LONGEST_TITLE = 4, 120


def drives(tx: Tx, team: Roster) -> bool:
    plan = team.charter
    wanted = not team.lead.profile.cli if plan.drive is None else plan.drive
    return plan.is_staged and wanted and not is_bound(tx, team.id)


def take_up(tx: Tx, team: Roster, run: Run) -> str:
    """Make a run's goal an item, and give what its lead is told once the check has passed."""
    words = re.findall(r"[a-z0-9]{1,15}", run.goal[:200].lower())[:_WORDS_IN_KEY]
    title = run.goal.partition("\n")[0]
    item = state.add(
        tx,
        team,
        run.thread_id,
        "-".join([*words, run.id[:6]]),
        title=shortened(title, _LONGEST_TITLE),
        brief=run.goal,
        usd=None if team.charter.budget.per_item else run.limit_usd,
        repository=Repository(run.folder, machine=run.machine) if run.folder else None,
    )
    item.run_id, item.backed, run.item_id = run.id, True, item.id
    state.set_owner(tx, team, item, team.lead.name)
    state.set_status(tx, item, views.Status.WORKING)
    state.touch(tx, team, item, state.USER)
    readiness.check(tx, team, item, run)
    return wording.new_item(item, tx.get(Task, item.id), money.summary(tx, item))


def take_up_again(tx: Tx, team: Roster, run: Run, item: Item) -> None:
    """A person has sent its delivery back, and this run is for that."""
    item.run_id, run.item_id = run.id, item.id
    if tx.get(Task, item.id).status is TaskStatus.COMPLETED:
        state.set_status(tx, item, views.Status.WORKING)
        state.touch(tx, team, item, state.USER)


def resume(tx: Tx, team: Roster, item: Item, news: str) -> bool:
    """For a person. If its run ended before the lead read the goal, it starts as it did then."""
    task = tx.get(Task, item.id)
    if not (_can_wake(tx, team, item) and _was_never_begun(tx, item)):
        return wake(tx, team, item, news)
    run = state.run_for(tx, item)
    state.set_status(tx, item, views.Status.WORKING)
    state.touch(tx, team, item, state.USER)
    readiness.check(tx, team, item, run)
    parts = [run.goal, wording.new_item(item, task, money.summary(tx, item)), news]
    parts += [] if run.output_schema is None else [prompts.answer_in(run.output_schema)]
    lead, text = inbox.thread_session(tx, run, team.lead.agent_id), "\n\n".join(parts)
    inbox.deliver(tx, lead, run, text, wakes=False, opens_job=True, file_ids=run.file_ids)
    return True


def wake(
    tx: Tx, team: Roster, item: Item, news: str, within: Run | None = None, *, later: bool = False
) -> bool:
    """`later`: more news is on its way in the same run, and the lead will read it all then."""
    task = tx.get(Task, item.id)
    if not _can_wake(tx, team, item):
        return False
    run = (
        within
        if within and item.pending
        else state.run_for(tx, item, within.id if within else None)
    )
    session = inbox.thread_session(tx, run, team.lead.agent_id)
    if task.stopped_by_person:
        inbox.deliver(tx, session, run, news, wakes=False)
        for note in inbox.unread(tx, session, run):
            if not note.wakes:  # This run may end before the pause does, so any run may read it.
                note.run_id = None
        return False
    text = news if later else wording.for_lead(item, task, views.status_of(task), news)
    inbox.deliver(tx, session, run, text, wakes=not later)
    return True


def _can_wake(tx: Tx, team: Roster, item: Item) -> bool:
    shut = tx.get(Task, item.id).ended_at or tx.get(Thread, item.thread_id).archived_at
    return not shut and drives(tx, team)


def _was_never_begun(tx: Tx, item: Item) -> bool:
    """A run that is stopped takes its unread goal with it."""
    last = tx.get(Run, item.run_id) if item.run_id else None
    if not last or last.item_id != item.id or last.status.is_open:
        return False
    sessions = inbox.thread_sessions(tx, item.thread_id)
    return not any(tx.find(Input, session_id=each.id, opens_job=True) for each in sessions)
