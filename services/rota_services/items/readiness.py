"""Before a lead takes up an item, a worker checks what its seats will need.

Otherwise a missing key or a wrong folder would show only after a person had approved the plan.
It also cuts the trunk, since the repository's HEAD may be on another branch by then.
"""

from collections.abc import Iterator

from rota_services.db.rows import new_id
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Item
from rota_services.db.schema.organisation import Profile
from rota_services.db.schema.work import PostKind, Run, RunStatus
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, turns
from rota_services.engine.moves import CheckReady, Finding
from rota_services.items import casting, chores, posts, state, views, wording
from rota_services.teams.roster import Roster, roster
from rota_services.text import shortened


def check(tx: Tx, team: Roster, item: Item, run: Run) -> None:
    # With workspaces, it is the lead who chooses the repository.
    undecided = team.charter.workspaces and not item.repository
    repository = None if undecided else casting.repository_of(team, item)
    machine = repository.machine if repository else None
    profiles = list(_sure_profiles(team))
    for profile in profiles:
        casting.require_usable(team, profile)
    there = [each for each in profiles if machine or not (each.machine or undecided)]
    models = {casting.model_of(team, each) for each in there if not each.cli}
    errand = CheckReady(
        key=new_id(),
        space_id=item.space_id,
        repository=repository,
        branches=item.branches,
        models=tuple(sorted(m for m in models if m and not team.rules.info(m).tenant)),
        clis=tuple(each.cli for each in there if each.cli),
    )
    chores.start(tx, item, errand, machine, run)


def conclude(tx: Tx, item: Item, finding: Finding, run: Run) -> None:
    if not finding.ok:
        if run.status.is_open:  # Otherwise it was the run's end that stopped the check.
            _block(tx, item, finding.text, run)
        return
    lead = inbox.thread_session(tx, run, roster(tx, item.team_id).lead.agent_id)
    if not lead.live_turn_id:
        turns.open_turn(tx, lead, run)


def _block(tx: Tx, item: Item, cause: str, run: Run) -> None:
    team, task = roster(tx, item.team_id), tx.get(Task, item.id)
    error = f"{shortened(cause, posts.LONGEST // 2)}\n{wording.to_go_on(team, item)}"
    ending.abort(tx, run, RunStatus.FAILED, error)
    if not (task.ended_at or task.stopped_by_person):
        state.set_status(tx, item, views.Status.BLOCKED)
        task.blocker = cause
        posts.add(tx, team, item, state.DISPATCH, PostKind.BLOCKER, error, state.DISPATCH)
        state.touch(tx, team, item, state.DISPATCH)


def _sure_profiles(team: Roster) -> Iterator[Profile]:
    """What seats will run on. An opposite one takes the first provider that nobody builds on."""
    seats = [s for s in team.seats.values() if not (s is team.lead or s.paused or s.profile.guest)]
    taken = {casting.provider_of(team, seat.profile) for seat in seats}
    free = [name for name in team.charter.all_providers if name not in taken]
    for seat in seats:
        if not seat.profile.provider:
            yield seat.profile
        elif free:
            yield casting.on_provider(team, seat, free[0])
