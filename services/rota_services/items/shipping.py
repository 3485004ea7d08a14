"""Pushing a shipped item to its remote: the very commit that a person approved, and no other."""

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.items import GateState, Item, Repository
from rota_services.db.schema.work import PostKind, Run, RunKind, RunStatus
from rota_services.db.tx import Tx
from rota_services.engine.moves import Finding, Ship
from rota_services.items import casting, chores, posts, stages, state, wording
from rota_services.runs import holds
from rota_services.teams.roster import Roster, roster
from rota_services.teams.stage_spec import Staging

_POSTS_RECALLED = 50


def push_if_due(tx: Tx, team: Roster, item: Item) -> None:
    """After any change to the item. A seat's end starts no push, so it retries no failed one."""
    if item.changed_by != state.DISPATCH:
        _push(tx, team, item, _approved(team.charter, item, tx.get(Task, item.id)))
    text = unapproved(tx, team, item)
    if text and all(
        post.text != text for post in posts.latest(tx, team, item.key, _POSTS_RECALLED)
    ):
        posts.add(tx, team, item, state.DISPATCH, PostKind.BLOCKER, text, state.DISPATCH)


def push_if_ungated(tx: Tx, team: Roster, item: Item) -> None:
    """A person has finished it. With no gate before its last stage, that is their approval."""
    if not stages.final_gates(team.charter):
        _push(tx, team, item, item.head)


def unapproved(tx: Tx, team: Roster, item: Item) -> str | None:
    """What to tell the team, if the trunk has finished work that still needs a person."""
    if not item.head:
        return None
    plan, task, remote = team.charter, tx.get(Task, item.id), _remote(team, item)
    final, approved = stages.final_gates(plan), _approved(plan, item, task)
    if not (final or remote) or item.pending or item.head in (item.shipped, approved):
        return None
    if task.status is TaskStatus.COMPLETED:
        fate = "was not pushed: it has" if remote else "has"
        why = f"{item.key} is done, but {item.head[:12]} {fate} no approval."
    elif approved:
        why = f"The trunk has moved to {item.head[:12]} since it was approved."
    else:
        return None
    how = f"open the {final[-1]} gate again" if final else "a person must `put` the status `done`"
    return f"{why} {'To push it' if remote else 'Before you take it'}, {how}."


def conclude(tx: Tx, item: Item, errand: Ship, found: Finding, run: Run) -> None:
    team = roster(tx, item.team_id)
    kind, text = PostKind.NOTE, f"Pushed {errand.commit[:12]} as {item.branches}/trunk."
    if not found.ok:
        item.shipped = None
        patch = {} if stages.final_gates(team.charter) else {"status": "done"}
        again = wording.put(team, item, **patch)
        kind, text = PostKind.BLOCKER, f"The push failed. {found.text} To try it again: {again}"
        if run.kind is not RunKind.CHORE:
            holds.doom(run, RunStatus.FAILED, text)
    posts.add(tx, team, item, state.DISPATCH, kind, text, state.DISPATCH)


def _push(tx: Tx, team: Roster, item: Item, commit: str | None) -> None:
    if commit and commit != item.shipped and (remote := _remote(team, item)):
        item.shipped, last = commit, tx.get(Run, item.run_id) if item.run_id else None
        within = last if last and last.status.is_open else None
        chores.start(tx, item, Ship(**chores.about(item, remote), commit=commit), None, within)


def _remote(team: Roster, item: Item) -> Repository | None:
    repository = casting.repository_of(team, item) if team.charter.repo else None
    return repository if repository and repository.url else None


def _approved(plan: Staging, item: Item, task: Task) -> str | None:
    """What passed the gates before the last stage. With none, a done trunk that any gate passed."""
    approvals = [gate for gate in item.decided if gate.state is GateState.APPROVED]
    done, final = task.status is TaskStatus.COMPLETED, stages.final_gates(plan)
    if not final:
        seen = {gate.commit for gate in approvals if gate.name in item.passed}
        return item.head if done and item.head in seen else None
    under_way = not task.ended_at and task.status is not TaskStatus.PAUSED
    arrived = done or (under_way and task.stage == plan.all_stages[-1])
    if not arrived or not set(final) <= set(item.passed):
        return None
    return next((gate.commit for gate in approvals[::-1] if gate.name in final), None)
