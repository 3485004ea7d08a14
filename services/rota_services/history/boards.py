"""What is on a thread's board: tasks, findings and delivered files. Each list is its newest.

All of these take what the caller has been shown to see.
"""

from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from rota_services.db.rows import R
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.work import Message
from rota_services.db.statements import Query, Statement, by_ids
from rota_services.db.tx import Tx

MOST = 500


def _newest(cls: type[R], order: str, where: str = "true") -> Query[R]:
    rows = sa.select(cls.table).where(sa.text(f"thread_id = :thread_id AND {where}"))
    return Query(cls, rows.order_by(sa.text(f"{order} DESC")).limit(MOST))


_TASKS = _newest(Task, "serial")
_FINDINGS = _newest(Message, "serial", "kind = 'finding'")
_PUBLISHED = Statement(f"""
    SELECT CAST(id AS text), agent_id, ref, title, CAST(content ->> 'size' AS bigint), created_at
    FROM artifacts WHERE thread_id = :thread_id AND replaced_in IS NULL AND NOT rejected
    ORDER BY created_at DESC LIMIT {MOST}
""")
_RESULT_REFS = Statement("""
    SELECT CAST(task_id AS text), ref FROM artifacts
    WHERE task_id = ANY(CAST(:ids AS uuid[])) AND replaced_in IS NULL AND NOT rejected
    ORDER BY ref DESC
""")


class BoardTask(Struct):
    task: Task
    is_held_up: bool
    note: str | None  # What holds it up, or else how it ended.
    result_ref: str | None  # The first artifact of its last delivery.


class Published(Struct):
    """An artifact, without its content."""

    id: str
    agent_id: str
    ref: str
    title: str
    size: int | None  # None: a document's text, and not a file.
    created_at: datetime


def tasks_in(tx: Tx, thread_id: str) -> list[BoardTask]:
    return _on_board(tx, tx.read(_TASKS, thread_id=thread_id)[::-1])


def tasks_by_id(tx: Tx, task_ids: list[str]) -> list[BoardTask]:
    """Those that still exist."""
    return _on_board(tx, tx.read(by_ids(Task), ids=task_ids)) if task_ids else []


def findings_in(tx: Tx, thread_id: str) -> list[Message]:
    return tx.read(_FINDINGS, thread_id=thread_id)[::-1]


def published_in(tx: Tx, thread_id: str) -> list[Published]:
    """Of several deliveries under one ref, the last."""
    found = [Published(*row) for row in tx.execute(_PUBLISHED, thread_id=thread_id)]
    return sorted({each.ref: each for each in reversed(found)}.values(), key=lambda each: each.ref)


def _on_board(tx: Tx, tasks: list[Task]) -> list[BoardTask]:
    refs = dict(tx.execute(_RESULT_REFS, ids=[task.id for task in tasks if task.journal]))
    return [_board_task(task, refs.get(task.id)) for task in tasks]


def _board_task(task: Task, result_ref: str | None) -> BoardTask:
    is_held_up = task.status is TaskStatus.IN_PROGRESS and task.blocker is not None
    note = task.blocker if is_held_up else task.error or task.result
    return BoardTask(task, is_held_up, note, result_ref)
