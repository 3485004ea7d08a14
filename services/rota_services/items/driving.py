"""A built-in lead that moves items by itself."""

import re

from rota_services.contacts.binding import is_bound
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.items import Item, Repository
from rota_services.db.schema.work import Run, Thread
from rota_services.db.tx import Tx
from rota_services.engine import inbox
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


def wake(
    tx: Tx, team: Roster, item: Item, news: str, within: Run | None = None, *, later: bool = False
) -> bool:
    """`later`: more news is on its way in the same run, and the lead will read it all then."""
    task = tx.get(Task, item.id)
    if task.ended_at or tx.get(Thread, item.thread_id).archived_at or not drives(tx, team):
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
