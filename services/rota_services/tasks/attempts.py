"""Attempts at a task, and what follows each: a review, another attempt, or the task's end."""

import random
from datetime import timedelta
from typing import Any

from rota_services.db.schema.board import Attempt, AttemptStatus, Task, TaskStatus
from rota_services.db.tx import Tx
from rota_services.engine import prompts, turns
from rota_services.settings import settings
from rota_services.tasks import board, holding, reviews, standing

_LONGEST_BACK_OFF = 120


def begin(tx: Tx, task: Task) -> None:
    if not task.attempt_open:
        task.attempts, task.attempt_open = task.attempts + 1, True
        task.failed_checks, task.blocker = 0, None
        seconds = task.terms.timeout_seconds
        task.deadline = tx.now + timedelta(seconds=seconds) if seconds else None
        board.move(tx, task, TaskStatus.IN_PROGRESS)


def current(task: Task, status: AttemptStatus = AttemptStatus.RUNNING, **ending: Any) -> Attempt:
    assert task.owner_id and task.started_at
    return Attempt(
        task_id=task.id,
        number=task.attempts,
        space_id=task.space_id,
        agent_id=task.owner_id,
        status=status,
        started_at=task.started_at,
        **{"ended_at": None, **ending},
    )


def close(
    tx: Tx, task: Task, status: AttemptStatus, result: str | None = None, error: str | None = None
) -> None:
    if task.attempt_open:
        tx.add(current(task, status, result=result, error=error, ended_at=tx.now))
        task.attempt_open, task.deadline = False, None


def succeed(tx: Tx, task: Task, result: str) -> None:
    close(tx, task, AttemptStatus.COMPLETED, result=result)
    task.result = result
    if task.terms.review:
        reviews.request(tx, task)
    else:
        board.move(tx, task, TaskStatus.COMPLETED)


def block(tx: Tx, task: Task, need: str) -> None:
    """It stays in progress, and its delegator is told what it needs."""
    close(tx, task, AttemptStatus.ABANDONED, error=f"Blocked: {need}")
    task.blocker = need
    standing.announce(tx, task, blocker=need)
    holding.release(tx, task)


def fail(tx: Tx, task: Task, error: str, *, final: bool = False) -> None:
    close(tx, task, AttemptStatus.FAILED, error=error)
    task.failures += 1
    if final or task.failures > task.terms.retries:
        board.move(tx, task, TaskStatus.FAILED, error)
    elif turn := reviews.send_back(tx, task, prompts.retry(error), error):
        longest = settings().task_retry_seconds * 2 ** (task.failures - 1)
        seconds = min(longest, _LONGEST_BACK_OFF) * random.uniform(0.5, 1)
        turns.park(tx, turn, f"Trying the task again in {seconds:.0f} s.", seconds=seconds)
