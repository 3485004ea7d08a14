"""Snapshots of a team's roster and board. A restore never undoes finished work."""

from typing import Any

import msgspec
from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.budgets import task_caps
from rota_services.db.rows import new_id
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.organisation import (
    Agent,
    Budget,
    Member,
    Snapshot,
    SnapshotContent,
    Team,
)
from rota_services.db.schema.work import Thread
from rota_services.db.statements import by_ids, matching
from rota_services.db.tx import Tx
from rota_services.errors import Invalid, NotFound
from rota_services.tasks import board, control, reviews, standing
from rota_services.teams import editing, host_access, membership
from rota_services.teams.finding import find_team, lock_team
from rota_services.teams.roster import Roster, roster
from rota_services.threads import lock_threads

_LONGEST_TAG, _LONGEST_NOTE = 200, 100_000
_SET_ON_JOINING = {"team_id", "agent_id", "space_id", "position", "joined_at"}
_MEMBER_FIELDS = [name for name in Member.__struct_fields__ if name not in _SET_ON_JOINING]


class Saved(Struct):
    """Rows as they stood. A field that is added to one of them later needs a default."""

    team: Team
    members: list[Member]
    tasks: list[Task]
    note: str
    budgets: list[Budget] = []  # Of tasks.


class Diff(Struct, kw_only=True):
    """The same whether or not it was applied."""

    team_id: str
    current_tasks: int
    saved_tasks: int
    edges: int
    to_add: list[str] = []  # Subjects.
    to_update: list[str] = []
    under_way: list[str] = []  # They are left to finish.
    members_to_add: list[str] = []  # Agent ids.
    members_to_remove: list[str] = []


def take_snapshot(
    tx: Tx, actor: Actor, reference: str, tag: str = "", note: str = ""
) -> tuple[Snapshot, Saved]:
    team = tx.get(Team, lock_team(tx, actor, reference, Right.MANAGE).id)
    if len(tag) > _LONGEST_TAG or len(note) > _LONGEST_NOTE:
        raise Invalid(f"A tag may have {_LONGEST_TAG} characters, and a note {_LONGEST_NOTE:,}.")
    members = sorted(tx.find(Member, team_id=team.id), key=lambda member: member.position)
    tasks = _tasks(tx, team.id)
    saved = Saved(team, members, tasks, note, task_caps.drawn_on_by(tx, tasks))
    content = msgspec.json.encode(saved)
    snapshot = Snapshot(
        id=new_id(),
        space_id=team.space_id,
        team_id=team.id,
        tag=tag,
        size=len(content),
        created_at=tx.now,
    )
    tx.add(SnapshotContent(id=snapshot.id, space_id=team.space_id, content=msgspec.Raw(content)))
    return tx.add(snapshot), saved


def list_snapshots(tx: Tx, actor: Actor, reference: str | None = None) -> list[Snapshot]:
    """Newest first."""
    if reference:
        found = tx.find(Snapshot, team_id=find_team(tx, actor, reference).id)
    else:
        spaces = actor.listed_spaces()
        found = [each for each in tx.find(Snapshot) if spaces is None or each.space_id in spaces]
    return sorted(found, key=lambda snapshot: snapshot.created_at, reverse=True)


def get_snapshot(
    tx: Tx, actor: Actor, snapshot_id: str, right: Right = Right.READ
) -> tuple[Snapshot, Saved]:
    snapshot = actor.reach(tx.peek(Snapshot, snapshot_id), right, f"snapshot {snapshot_id}")
    stored = actor.reach(tx.peek(SnapshotContent, snapshot_id), right, f"snapshot {snapshot_id}")
    return snapshot, msgspec.json.decode(stored.content, type=Saved)


def delete_snapshot(tx: Tx, actor: Actor, snapshot_id: str) -> None:
    snapshot = actor.reach(tx.peek(Snapshot, snapshot_id), Right.MANAGE, f"snapshot {snapshot_id}")
    tx.delete(tx.adopt(Snapshot, [snapshot])[0])


def delete_if_there(tx: Tx, actor: Actor, snapshot_id: str) -> bool:
    """Whether there was one."""
    actor.require_somewhere(Right.MANAGE)
    try:
        delete_snapshot(tx, actor, snapshot_id)
    except NotFound:
        return False
    return True


def restore_snapshot(tx: Tx, actor: Actor, snapshot_id: str, *, apply: bool) -> Diff:
    """A dry run takes the very same steps, and then throws them away."""
    _, saved = get_snapshot(tx, actor, snapshot_id, Right.MANAGE)
    lock_threads(tx, {saved.team.main_thread_id, *(task.thread_id for task in saved.tasks)})
    before = roster(tx, saved.team.id)
    before.require_active()
    current = _tasks(tx, saved.team.id)
    diff = Diff(
        team_id=saved.team.id,
        current_tasks=len(current),
        saved_tasks=len(saved.tasks),
        edges=sum(len(task.after) for task in saved.tasks),
    )
    team, tasks = _restore_members(tx, actor, saved, diff), _restorable(tx, saved.tasks)
    if {task.terms.verify for task in tasks} - {None, *(it.verify for it in team.charter.tasks)}:
        actor.require_operator()  # A command that has since been taken out of the plan.
    wanted = {task.id for task in tasks}
    live = {task.id: task for task in tx.adopt(Task, (t for t in current if t.id in wanted))}
    for was in tasks:
        if was.id in live:
            _restore_task(tx, team, live[was.id], was, diff)
        else:
            live[was.id] = _recreate(tx, team, was)
            diff.to_add.append(was.subject)
    task_caps.restore(tx, saved.budgets, [(live[was.id], was) for was in tasks])
    for agent_id in diff.members_to_remove:  # Only now: their tasks may have gone back to others.
        membership.require_free_to_leave(tx, before, before.seats[agent_id])
    board.start_ready(tx, list(live.values()))
    if not apply:
        tx.discard()
    return diff


def _tasks(tx: Tx, team_id: str) -> list[Task]:
    """In order of creation, which puts each after its dependencies."""
    found = tx.read(matching(Task, ("team_id",), ()), team_id=team_id)
    tasks = [task for task in found if not (task.stage or task.seated)]  # No restore passes a gate.
    return sorted(tasks, key=lambda task: (task.created_at, task.serial))


def _restorable(tx: Tx, saved: list[Task]) -> list[Task]:
    """Not those whose thread retention has deleted, nor those behind an item that is gone."""
    items = {key for task in saved for key in task.after} - {task.id for task in saved}
    there = {item.id for item in tx.read(by_ids(Task), ids=list(items))}
    for task in saved:
        if tx.tracked(Thread, task.thread_id) and there.issuperset(task.after):
            there.add(task.id)
    return [task for task in saved if task.id in there]


def _restore_members(tx: Tx, actor: Actor, saved: Saved, diff: Diff) -> Roster:
    team, before = tx.get(Team, saved.team.id), roster(tx, saved.team.id)
    # Guests come and go by their own invites, and never with a restore.
    guests = {
        a.id for a in tx.find(Agent, space_id=team.space_id, made_for=team.id) if a.profile.guest
    }
    wanted = {m.agent_id: m for m in saved.members if m.agent_id not in guests}
    diff.members_to_add = [agent_id for agent_id in wanted if agent_id not in before.seats]
    diff.members_to_remove = [a for a in before.seats if a not in {*wanted, *guests, team.lead_id}]
    for agent_id in diff.members_to_remove:
        editing.drop_member(tx, team, agent_id)
    for agent_id in diff.members_to_add:
        fields = {name: getattr(wanted[agent_id], name) for name in _MEMBER_FIELDS}
        agent = editing.shared_agent(tx, team.space_id, agent_id)
        host_access.check_return(actor, agent)
        editing.put_member(tx, team, agent, **fields)
    for was in wanted.values():
        _restore_edges(editing.member_row(tx, team, was.agent_id), was, diff.members_to_add)
    return editing.save(tx, team) if diff.members_to_add or diff.members_to_remove else before


def _restore_edges(member: Member, was: Member, returning: list[str]) -> None:
    """Those to members that return, which went with them."""
    member.sync = member.sync | {key: was.sync[key] for key in returning if key in was.sync}
    lost = [key for key in returning if key in (was.delegates_to or ())]
    if member.delegates_to is not None:
        member.delegates_to = tuple(dict.fromkeys((*member.delegates_to, *lost)))


def _resting_status(was: Task) -> TaskStatus:
    """Work that was waiting for its review is kept, paused, so that it is not paid for again."""
    if was.status is TaskStatus.WAITING_REVIEW:
        return TaskStatus.PAUSED
    return TaskStatus.PENDING if was.status is TaskStatus.IN_PROGRESS else was.status


def _restore_task(tx: Tx, team: Roster, task: Task, was: Task, diff: Diff) -> None:
    def state(of: Task) -> tuple[Any, ...]:
        return of.owner_id, of.metadata, _resting_status(of)

    if task.status in standing.UNDER_WAY:
        diff.under_way.append(task.subject)
    elif task.status not in standing.MET and state(task) != state(was):
        diff.to_update.append(task.subject)
        control.assign(tx, task, team.seats.get(was.owner_id or "", was.owner_id))
        task.metadata, task.terms, task.result = was.metadata, was.terms, was.result
        task.failures = 0
        control.set_status(tx, task, _resting_status(was), was.error)
        task.result, task.stopped_by_person = was.result, was.stopped_by_person
        if was.status is TaskStatus.WAITING_REVIEW and task.attempts == was.attempts:
            reviews.request(tx, task)
        else:
            standing.announce(tx, task)


def _recreate(tx: Tx, team: Roster, was: Task) -> Task:
    """Under its old id, so that a second restore finds it. What was finished stays finished."""
    kept = ("id", "subject", "brief", "priority", "after", "metadata", "terms", "result", "error")
    return board.add(
        tx,
        was.thread_id,
        team.seats.get(was.owner_id or "", was.owner_id),
        status=_resting_status(was),
        ended_at=was.ended_at,
        stopped_by_person=was.stopped_by_person,
        **{name: getattr(was, name) for name in kept},
    )
