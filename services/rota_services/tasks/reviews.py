"""Reviews, by the lead or by a person. Nobody approves their own work, and no timer does."""

from rota_services.actors import Actor
from rota_services.db.schema.board import (
    Attempt,
    AttemptStatus,
    Reviewer,
    Task,
    TaskStatus,
    Verdict,
)
from rota_services.db.schema.journal import Session, Turn
from rota_services.db.schema.work import Answer, Decision, DecisionKind, Run
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.engine import inbox, journal, prompts
from rota_services.errors import Conflict, Forbidden, Invalid
from rota_services.forks import pairing
from rota_services.tasks import board, handing_in, holding
from rota_services.tasks.delegation import Delegation
from rota_services.teams.roster import roster

APPROVE, REWORK, REJECT = "approve", "rework", "reject"


def require_members_may_steer(task: Task, *, skips: bool = False) -> None:
    board.require_not_stopped(task, f"task #{task.serial}")
    if task.terms.review is Reviewer.USER and (skips or task.attempts):
        raise Forbidden("A person reviews this task, so only a person may steer it now.")


def request(tx: Tx, task: Task) -> None:
    board.move(tx, task, TaskStatus.WAITING_REVIEW)
    lead, run = roster(tx, task.team_id).lead, holding.ensure_run(tx, task)
    by_person = task.terms.review is Reviewer.USER or lead.agent_id == task.owner_id
    if by_person and run.fork and (verdict := pairing.carried_verdict(tx, run, task)):
        _apply(tx, task, verdict, sends_back=not verdict.approved and bool(verdict.note))
        return
    if by_person:
        _ask_a_person(tx, task, run)
        return
    session = inbox.thread_session(tx, run, lead.agent_id)
    journal.update_job(session, run, reviews=(*journal.job_of(session, run).reviews, task.id))
    inbox.deliver(tx, session, run, prompts.review_request(task))


def pass_on_undecided(tx: Tx, session: Session, run: Run) -> None:
    """What the lead was asked to review, and has not decided, goes to a person."""
    if asked := journal.job_of(session, run).reviews:
        journal.update_job(session, run, reviews=())
        for task in tx.get_many(Task, asked):
            if task.status is TaskStatus.WAITING_REVIEW and task.run_id == run.id:
                _ask_a_person(tx, task, run)


def decide(tx: Tx, actor: Actor, task: Task, answer: Answer) -> None:
    verdict = Verdict(answer.choice == APPROVE, "user", None, actor.name, answer.text)
    _apply(tx, task, verdict, sends_back=answer.choice == REWORK)


def _apply(tx: Tx, task: Task, verdict: Verdict, *, sends_back: bool) -> None:
    if sends_back:
        rework(tx, task, verdict, "a person")
    else:
        record(tx, task, verdict)
        conclude(tx, task, verdict)


def record(tx: Tx, task: Task, verdict: Verdict) -> None:
    """Put the verdict on the newest attempt that has ended."""
    ended = tx.find(Attempt, task_id=task.id)
    if not ended:
        raise Conflict("That task has no finished attempt to review.")
    attempt = max(ended, key=lambda attempt: attempt.number)
    if verdict.approved and (task.attempt_open or attempt.status is not AttemptStatus.COMPLETED):
        raise Conflict("That task's last attempt has no result to approve. Skip the task instead.")
    reviewer = roster(tx, task.team_id).named(verdict.reviewer_id or "")
    if verdict.approved and attempt.agent_id in (
        verdict.reviewer_id,
        reviewer and reviewer.agent_id,
    ):
        raise Forbidden("Nobody may approve their own work.")
    attempt.verdict = verdict
    handing_in.judge(tx, task, approved=verdict.approved)
    if verdict.approved:  # A rejection or a retry may have cleared it.
        task.result = task.result or attempt.result
    withdraw(tx, task)


def conclude(tx: Tx, task: Task, verdict: Verdict) -> None:
    if verdict.approved:
        board.move(tx, task, TaskStatus.COMPLETED)
    else:
        task.result = None
        board.move(tx, task, TaskStatus.FAILED, verdict.note or "Its reviewer rejected the result.")


def rework(tx: Tx, task: Task, verdict: Verdict, reviewer: str) -> None:
    if not verdict.note:
        raise Invalid("Say what should change.")
    record(tx, task, verdict)
    send_back(tx, task, prompts.task_rework(reviewer, verdict.note, task))


def send_back(
    tx: Tx, task: Task, message: str, error: str | None = None, by: Delegation | None = None
) -> Turn | None:
    """Have its owner go on in the same session, or brief a new owner afresh."""
    task.result = None
    run = holding.ensure_run(tx, task)
    board.move(tx, task, TaskStatus.PENDING, error, by)
    if not task.session_id:
        board.start_ready(tx, [task])
        return None
    return inbox.deliver(
        tx, tx.get(Session, task.session_id), run, message, ambient=bool(error), opens_job=True
    )


def withdraw(tx: Tx, task: Task) -> None:
    if task.decision_id:
        asking.close(tx, tx.get(Decision, task.decision_id))
        task.decision_id = None


def _ask_a_person(tx: Tx, task: Task, run: Run) -> None:
    task.decision_id = asking.ask(
        tx,
        run,
        DecisionKind.REVIEW,
        about=task.id,
        member=task.owner_name or "",
        question=f"Review {task.owner_name}'s result for {task.subject!r}.",
        detail=task.result,
        choices=(APPROVE, REWORK, REJECT),
    ).id
