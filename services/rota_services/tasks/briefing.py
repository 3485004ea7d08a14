"""Hands a task to its owner, with everything that the owner needs to know."""

from rota_services.db.schema.board import Attempt, Task
from rota_services.db.schema.journal import Purpose
from rota_services.db.schema.work import Message, Run, RunKind
from rota_services.db.tx import Tx
from rota_services.engine import inbox, prompts
from rota_services.tasks.terms import schemas_of

_ATTEMPTS_SHOWN = 3


def hand_over(tx: Tx, task: Task, run: Run) -> None:
    assert task.owner_id
    session = inbox.open_session(tx, run, task.owner_id, Purpose.TASK, task_id=task.id)
    task.session_id = session.id
    has_goal = run.kind is not RunKind.TASK or run.goal != task.subject
    goal = [prompts.team_goal(run.goal)] if has_goal else []
    background = [*map(prompts.task_result, tx.get_many(Task, task.after)), *_comments(tx, task)]
    if background or run.file_ids:
        # Apart, so that a compaction can shorten the background and keep the rest whole.
        for text in goal:
            inbox.deliver(
                tx, session, run, text, wakes=False, opens_job=True, file_ids=run.file_ids
            )
        for text in background:
            inbox.deliver(tx, session, run, text, wakes=False)
        goal = []
    for text in _history(tx, task):
        inbox.deliver(tx, session, run, text, wakes=False, ambient=True)
    shapes = map(prompts.answer_in, schemas_of(task, run))
    brief = "\n\n".join([*goal, prompts.your_task(task), *shapes])
    inbox.deliver(tx, session, run, brief, opens_job=True)


def _comments(tx: Tx, task: Task) -> list[str]:
    comments = tx.find(Message, task_id=task.id) if task.comments else []
    return [*map(prompts.said, sorted(comments, key=lambda comment: comment.serial))]


def _history(tx: Tx, task: Task) -> list[str]:
    attempts = tx.find(Attempt, task_id=task.id) if task.attempts else []
    latest = sorted(attempts, key=lambda attempt: attempt.number)[-_ATTEMPTS_SHOWN:]
    return [
        *map(prompts.earlier_attempt, latest),
        *([prompts.exit_journal(task.journal)] if task.journal else []),
    ]
