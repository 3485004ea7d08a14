"""Making an item, and the changes that any action on one is made of. Its thread is locked."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import msgspec
import sqlalchemy as sa

from rota_services.actors import SYSTEM
from rota_services.budgets.caps import cap_task
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Dispatch, Item, Repository
from rota_services.db.schema.organisation import Budget, Space
from rota_services.db.schema.work import Run, RunKind
from rota_services.db.statements import Query
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.items import gates, shipping, views
from rota_services.runs import opening
from rota_services.spaces import DEFAULT
from rota_services.tasks import board, standing
from rota_services.teams.roster import Roster

USER, DISPATCH = "user", "dispatch"
KEY = re.compile(r"[a-z0-9][a-z0-9._-]{0,80}")
PLAIN_NAME = re.compile(r"[a-z][a-z0-9-]{0,40}")
_NOT_IN_REFS = re.compile(r"\.(?=\.|$|lock$)")
_MILLISECOND = timedelta(milliseconds=1)
_runs = Dispatch.table.c
_LAST_RUN = Query(
    Dispatch,
    sa.select(Dispatch.table)
    .where(*(_runs[name] == sa.bindparam(name) for name in ("team_id", "item", "member")))
    .where(sa.text("(status = 'refused') = :refused"))
    .order_by(_runs.started_at.desc())
    .limit(1),
)


def add(
    tx: Tx,
    team: Roster,
    thread_id: str,
    key: str,
    *,
    title: str | None = None,
    brief: str = "",
    usd: Decimal | None = None,
    repository: Repository | None = None,
) -> Item:
    """In the first stage, with the team's budget for an item. The caller then calls `touch`."""
    if not KEY.fullmatch(key):
        raise bad_key(key)
    stage, standing = team.charter.all_stages[0], team.charter.budget.per_item
    task = board.add(tx, thread_id, None, subject=title or key, brief=brief, stage=stage)
    budget = add_budget(tx, task, usd or (standing.usd if standing else Decimal(0)))
    item = Item(
        id=task.id,
        space_id=team.space_id,
        team_id=team.id,
        thread_id=thread_id,
        key=key,
        budget_id=budget.id,
        branches=f"team/{_branch_name(tx, team)}/{_NOT_IN_REFS.sub('%', key)}",
        repository=repository,
        fields={"title": title} if title else {},
        changed_by=USER,
        changed_at=in_milliseconds(tx.now) - _MILLISECOND,
    )
    return tx.add(item)


def bad_key(key: str) -> Invalid:
    return Invalid(f"An item's id must match {KEY.pattern}, and {key[:100]!r} does not.")


def add_budget(tx: Tx, task: Task, usd: Decimal) -> Budget:
    budget = cap_task(tx, task, usd)
    task.budget_ids = (budget.id, *task.budget_ids)
    return budget


def touch(tx: Tx, team: Roster, item: Item, by: str) -> None:
    """End a change. Whoever read the item before it now holds a stale copy."""
    item.changed_by = by
    item.changed_at = max(in_milliseconds(tx.now), next_change(item))
    task = tx.get(Task, item.id)
    standing.announce(tx, task, item=item.key, stage=task.stage)
    gates.ask_afresh(tx, team, item)
    shipping.push_if_due(tx, team, item)


def next_change(item: Item) -> datetime:
    """The earliest time that it may show."""
    return item.changed_at + _MILLISECOND


def set_status(tx: Tx, item: Item, status: views.Status) -> None:
    task = tx.get(Task, item.id)
    if status is not views.status_of(task):
        task.blocker = "Its lead has marked it blocked." if status is views.Status.BLOCKED else None
        board.move(tx, task, views.STORED_AS[status])


def set_owner(tx: Tx, team: Roster, item: Item, owner: str | tuple[str, ...] | None) -> None:
    """Other surfaces know one owner, and show the first."""
    item.owner = owner
    first = next(iter(views.owners_of(item)), None)
    board.set_owner(tx.get(Task, item.id), first and (team.named(first) or first))


def run_for(tx: Tx, item: Item, preferred: str | None = None) -> Run:
    """An open run to carry the item's gate or its lead's work."""
    for run_id in filter(None, (preferred, item.run_id)):
        if (run := tx.get(Run, run_id)).status.is_open:
            break
    else:
        run = _new_run(tx, item)
    item.run_id = run.id
    return run


def _new_run(tx: Tx, item: Item) -> Run:
    """An item that came from a goal goes on as that was started."""
    if earlier := tx.find(Run, thread_id=item.thread_id, item_id=item.id):
        last = max(earlier, key=lambda run: run.first_event)
        kept: dict[str, Any] = {"item_id": item.id, "output_schema": last.output_schema}
        return opening.open_like(tx, last, RunKind.ITEM, started_by=SYSTEM.name, **kept)
    goal = f"{item.key}: {tx.get(Task, item.id).subject}"
    return opening.open_run(tx, item.thread_id, RunKind.ITEM, goal, started_by=SYSTEM.name)


def live_dispatches(tx: Tx, item: Item) -> list[Dispatch]:
    return tx.find(Dispatch, team_id=item.team_id, item=item.key, ended_at=None)


def last_run(
    tx: Tx, team: Roster, key: str, member: str, *, refused: bool = False
) -> Dispatch | None:
    """Not to be changed."""
    found = tx.read(_LAST_RUN, team_id=team.id, item=key, member=member, refused=refused)
    return next(iter(found), None)


def require_expected(tx: Tx, item: Item, expected: dict[str, Any] | None) -> None:
    if expected is None:
        return
    if not _says_something(expected):
        raise Invalid('--expect must name something to compare, such as {"ts": "…"}.')
    if miss := mismatch(expected, msgspec.to_builtins(views.item_row(tx, item))):
        raise Conflict(f"--expect failed on {item.key}: {miss}; nothing written")


def mismatch(expected: Any, actual: Any, path: str = "") -> str | None:
    """Objects match in part, anything else exactly, and a missing key is null."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        misses = (
            mismatch(v, actual.get(k), f"{path}.{k}".lstrip(".")) for k, v in expected.items()
        )
        return next(filter(None, misses), None)
    actual = list(actual) if isinstance(actual, tuple) else actual
    if expected == actual and isinstance(expected, bool) == isinstance(actual, bool):
        return None
    return f"{path} is {msgspec.json.encode(actual).decode()[:200]}"


def in_milliseconds(instant: datetime) -> datetime:
    return instant.replace(microsecond=instant.microsecond // 1000 * 1000)


def _says_something(expected: Any) -> bool:
    return not isinstance(expected, dict) or any(map(_says_something, expected.values()))


def _branch_name(tx: Tx, team: Roster) -> str:
    """The team's name, where no other team can have it."""
    if PLAIN_NAME.fullmatch(team.name) and tx.get(Space, team.space_id).name == DEFAULT:
        return team.name
    return (
        f"{re.sub(r'[^a-z0-9]+', '-', team.name.lower()).strip('-')[:40] or 'team'}_{team.id[:8]}"
    )
