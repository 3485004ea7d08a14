"""Stores a folder's rows as they were. Nothing here wakes a member or pushes a branch."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from typing import TypeVar

from msgspec.structs import replace

from rota_services.db.rows import new_id
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Dispatch, DispatchStatus, Gate, GateState, Item
from rota_services.db.schema.organisation import Budget
from rota_services.db.schema.work import Message, MessageKind
from rota_services.db.tx import Tx
from rota_services.items import gates, posts, state
from rota_services.items.folder import names, rows, signatures
from rota_services.items.folder.contents import Contents, History
from rota_services.items.folder.lines import Remark
from rota_services.tasks import standing
from rota_services.teams.roster import Roster
from rota_services.threads import next_serial
from rota_services.views import iso_time

T = TypeVar("T")


def store(
    tx: Tx, team: Roster, folder: Contents, now: Contents | None
) -> tuple[dict[str, int], list[str]]:
    """`now`: what the team has already. Gives how many rows are new, and the items it changed."""
    items = {item.key: item for item in tx.find(Item, team_id=team.id)} if now else {}
    busy = {run.item for run in tx.find(Dispatch, team_id=team.id, ended_at=None)}
    added, changed = [], []
    for key, history in folder.items.items():
        if not (now and key in now.items):
            added.append(items.setdefault(key, _add(tx, team, history)))
        elif _same(history.last.content, (stored := now.items[key]).last.content):
            continue
        elif reason := _why_kept(history, stored, key in busy):
            folder.remarks.append(Remark(names.BOARD, history.last.line, reason, skipped=True))
        else:
            _update(tx, team, items[key], history, stored)
            changed.append(items[key])

    new_posts = _missing(folder.posts, now.posts if now else [], _unsigned)
    new_runs = _missing(folder.runs, now.runs if now else [], lambda run: run.identity)
    said = defaultdict(list)
    for post in new_posts:
        said[post.item].append(_message(tx, team, items.get(post.item or ""), post))
    for item in (*added, *changed):  # Before the posts are added, or each would search them all.
        earlier = (
            posts.latest(tx, team, item.key, gates.POSTS_SHOWN) if now and item.pending else []
        )
        gates.ask_afresh(tx, team, item, [*earlier, *said[item.key]])
    for messages in said.values():
        for message in messages:
            tx.add(message)
    for run in new_runs:
        tx.add(_dispatch(team, items.get(run.facts.item), run))
    counts = {"items": len(added), "posts": len(new_posts), "runs": len(new_runs)}
    return counts, [f"~ items.{item.key}" for item in changed]


def _same(wanted: rows.Content, stored: rows.Content) -> bool:
    return _with_record_of(stored, wanted) == stored


def _with_record_of(stored: rows.Content, wanted: rows.Content) -> rows.Content:
    """No file takes back what was spent, or who built."""
    spent = max(wanted.spent_usd, stored.spent_usd)
    builders = {
        provider: tuple(dict.fromkeys((*members, *wanted.builders.get(provider, ()))))
        for provider, members in stored.builders.items()
    }
    return replace(
        wanted,
        spent_usd=spent,
        usd=max(wanted.usd, spent),
        codex_runs=max(wanted.codex_runs, stored.codex_runs),
        builders=wanted.builders | builders,
    )


def _why_kept(history: History, stored: History, is_busy: bool) -> str | None:
    key, at = stored.last.key, stored.last.at
    if is_busy:
        return f"a seat is at work on {key}, so Rota keeps its own version"
    if at not in history.times:
        return f"Rota keeps its own version of {key}, of {iso_time(at)}, which this file lacks"
    return None


def _add(tx: Tx, team: Roster, history: History) -> Item:
    last = history.last
    title = last.content.fields.get("title")
    item = state.add(tx, team, team.main_thread_id, last.key, title=title)
    item.changed_at = last.at
    _write(tx, team, item, last, last.content, list(history.decided))
    return item


def _update(tx: Tx, team: Roster, item: Item, history: History, stored: History) -> None:
    last = history.last
    item.changed_at = max(last.at, state.next_change(item))
    decisions = [gate for gate in history.decided if gate not in stored.decided]
    _write(tx, team, item, last, _with_record_of(stored.last.content, last.content), decisions)
    standing.announce(tx, tx.get(Task, item.id), item=item.key, stage=last.content.stage)


def _write(
    tx: Tx, team: Roster, item: Item, last: rows.Snapshot, new: rows.Content, decisions: list[Gate]
) -> None:
    task, budget = tx.get(Task, item.id), tx.get(Budget, item.budget_id)
    task.stage, task.subject = new.stage, new.fields.get("title") or item.key
    budget.spent_usd = max(budget.spent_usd, new.spent_usd)
    budget.limit_usd = max(new.usd, budget.spent_usd + budget.held_usd)
    item.fields, item.builders, item.codex_runs = new.fields, new.builders, new.codex_runs
    item.decided = (*item.decided, *map(_claimed, decisions))
    item.gate, item.passed = new.gate and _claimed(new.gate), new.passed
    item.pending = bool(new.gate and new.gate.state is GateState.PENDING)
    item.changed_by, item.backed = last.by, True
    state.set_owner(tx, team, item, new.owner)
    state.set_status(tx, item, new.status)


def _claimed(gate: Gate) -> Gate:
    return replace(gate, actor=signatures.marked(gate.actor)) if gate.actor else gate


def _missing(wanted: list[T], stored: list[T], identity: Callable[[T], Hashable]) -> list[T]:
    """Of two that are alike, the second is missing if only one is stored."""
    unmatched, missing = Counter(map(identity, stored)), []
    for row in wanted:
        if unmatched and unmatched[key := identity(row)]:
            unmatched[key] -= 1
        else:
            missing.append(row)
    return missing


def _unsigned(post: rows.Post) -> rows.Post:
    return replace(post, signed_by=None)


def _message(tx: Tx, team: Roster, item: Item | None, post: rows.Post) -> Message:
    """It is history, so it has no event."""
    thread_id, seat = item.thread_id if item else team.main_thread_id, team.named(post.author)
    return Message(
        thread_id=thread_id,
        serial=next_serial(tx, thread_id),
        id=new_id(),
        space_id=team.space_id,
        task_id=item.id if item else None,
        kind=MessageKind.POST,
        team_id=team.id,
        item=post.item,
        post_kind=post.kind,
        author=seat.agent_id if seat else post.author,
        author_name=post.author,
        posted_by=signatures.marked(post.signed_by),
        text=post.text,
        created_at=post.at,
    )


def _dispatch(team: Roster, item: Item | None, run: rows.Ran) -> Dispatch:
    return Dispatch(
        id=new_id(),
        space_id=team.space_id,
        team_id=team.id,
        item=run.facts.item,
        item_id=item.id if item else None,
        member=run.facts.member,
        stage=run.facts.stage,
        provider=run.facts.provider,
        imported=run.row,
        status=DispatchStatus(run.facts.status),
        base=run.base,
        merged=run.facts.merged,
        started_at=run.started_at,
        ended_at=run.ended_at,
    )
