"""`board`: read the thread's tasks, comment on them and, for the lead, steer them."""

from typing import Literal, get_args

from msgspec import Struct

from rota_services.actors import signature_of
from rota_services.chat import messages
from rota_services.db.schema.board import Reviewer, Task, TaskStatus, Terms, Verdict
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.work import Message, MessageKind, Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, prompts
from rota_services.errors import Forbidden, Invalid
from rota_services.guests.scopes import sight_of_member
from rota_services.items import by_hand
from rota_services.models.calls import Tool
from rota_services.tasks import board, control, reviews, standing
from rota_services.tasks.terms import DEFAULT_RETRIES
from rota_services.teams.roster import Roster, Seat, roster
from rota_services.tools import delegate
from rota_services.tools.base import Errands, Place, TeamTool, task_named, visible

Anyones = Literal["list", "read", "add", "comment", "finding"]
Leads = Literal["assign", "approve", "rework", "retry", "skip", "pause", "resume", "cancel"]

_MOST_LISTED, _MOST_FINDINGS, _LONGEST_SUBJECT = 100, 20, 200


class Arguments(Struct):
    action: Literal[Anyones, Leads]
    task: str | int | None = None
    text: str | None = None
    member: str | None = None


def offer(team: Roster, seat: Seat, place: Place) -> Tool | None:
    steers = seat is team.lead and not place.on_task
    has_reviews = any(task.review == "lead" for task in team.charter.tasks)
    if team.charter.is_staged:
        return None
    if place.plain or not seat.profile.board or not (place.on_board or (steers and has_reviews)):
        return None
    properties = {
        "action": {"type": "string", "enum": [*get_args(Anyones), *get_args(Leads) * steers]},
        "task": {"type": "string", "description": "Its number."},
        "text": {"type": "string", "description": "The comment, finding, note or new task."},
        **({"member": {"type": "string", "description": "For assign."}} if steers else {}),
    }
    schema = {"type": "object", "properties": properties, "required": ["action"]}
    return Tool(
        "board", "The team's task board. An added task waits until it has an owner.", schema
    )


def perform(tx: Tx, turn: Turn, arguments: Arguments, errands: Errands) -> str:
    team, text = roster(tx, tx.get(Run, turn.run_id).team_id), (arguments.text or "").strip()
    if arguments.action == "list":
        findings = tx.find(Message, thread_id=turn.thread_id, kind=MessageKind.FINDING)
        sight = sight_of_member(team, turn.agent_id)
        findings = [finding for finding in findings if sight.sees_finding(finding.author)]
        newest = sorted(findings, key=lambda finding: finding.serial)[-_MOST_FINDINGS:]
        tasks = _listing(visible(tx, turn, tx.find(Task, thread_id=turn.thread_id)))
        return "\n\n".join([tasks, *map(prompts.said, newest)])
    if arguments.action == "finding":
        author, by = team.seats[turn.agent_id], signature_of(turn)
        kind, said = MessageKind.FINDING, messages.checked(text)
        messages.post(tx, turn.thread_id, kind, author, said, by, run_id=turn.run_id)
        return "Your finding is on the board."
    if arguments.action == "add":
        subject = messages.checked(text).partition("\n")[0][:_LONGEST_SUBJECT]
        more = {"terms": Terms(retries=DEFAULT_RETRIES), "created_by": turn.agent_id}
        return _line(board.add(tx, turn.thread_id, None, None, subject=subject, brief=text, **more))
    task = task_named(tx, turn, arguments.task or "")
    if arguments.action == "read":
        return _details(tx, task)
    if arguments.action == "comment":
        control.comment(tx, task, team.seats[turn.agent_id], text, signature_of(turn))
    elif turn.agent_id != team.lead.agent_id or turn.task_id:
        raise Forbidden(f"Only the lead may {arguments.action} a task.")
    elif arguments.action in ("approve", "rework"):
        _review(tx, turn, task, arguments.action == "approve", text)
    else:
        _steer(tx, turn, task, arguments)
    return _line(task)


def _review(tx: Tx, turn: Turn, task: Task, approved: bool, note: str) -> None:
    if task.status is not TaskStatus.WAITING_REVIEW:
        raise Invalid(f"Task #{task.serial} is not waiting for a review.")
    if task.terms.review is not Reviewer.LEAD:
        raise Forbidden("Only a person may review this task.")
    if approved and task.terms.needs_evidence and not note:
        raise Invalid("To approve this task, say in `text` what you checked.")
    verdict = Verdict(approved, "lead_agent", turn.agent_id, signature_of(turn), note or None)
    if approved:
        reviews.record(tx, task, verdict)
        reviews.conclude(tx, task, verdict)
    else:
        reviews.rework(tx, task, verdict, turn.member)


def _steer(tx: Tx, turn: Turn, task: Task, arguments: Arguments) -> None:
    action = arguments.action
    by_hand.require_ordinary(task, "steered with this tool")
    reviews.require_members_may_steer(task, skips=action == "skip")
    if action == "skip" and task.terms.review and task.owner_id == turn.agent_id:
        raise Forbidden("Nobody may skip the review of their own work.")
    if action == "pause":
        if task.holding and task.delegator_id:
            raise Invalid("Someone is waiting for this task. Cancel it instead.")
        control.pause(tx, task)
    elif action == "resume":
        control.resume(tx, task, delegate.delegation_for(tx, turn))
    elif action == "cancel":
        ending.cancel_task(tx, task, f"{turn.member} cancelled it.")
    elif action == "skip":
        by = delegate.delegation_for(tx, turn) if task.has_dependants else None
        unexcused = f"{turn.member} skipped it." if task.key else None
        control.set_status(tx, task, TaskStatus.SKIPPED, task.error or unexcused, by)
    else:
        _start(tx, turn, task, arguments)


def _start(tx: Tx, turn: Turn, task: Task, arguments: Arguments) -> None:
    """Work that the lead starts joins its run, so that the run's limits hold for it."""
    delegation = delegate.delegation_for(tx, turn)
    if task.holding or task.status in standing.MET:
        raise Invalid(f"Task #{task.serial} is {standing.shown_status(task)}; leave it as it is.")
    if task.unmet:
        raise Invalid(f"Task #{task.serial} still waits for other tasks.")
    if arguments.action == "assign" or not task.owner_id:
        control.assign(tx, task, delegate.allowed_owner(tx, turn, arguments.member or ""))
    control.retry(tx, task, delegation)
    turn.yields = True


def _line(task: Task) -> str:
    owner = task.owner_name or "no owner"
    return f"#{task.serial} [{standing.shown_status(task)}] {task.subject} ({owner})"


def _listing(tasks: list[Task]) -> str:
    ordered = sorted(tasks, key=lambda t: (bool(t.ended_at), standing.RANK[t.priority], t.serial))
    lines = [_line(task) for task in ordered[:_MOST_LISTED]]
    lines += [f"…and {len(tasks) - _MOST_LISTED} more"] if len(tasks) > _MOST_LISTED else []
    return prompts.material("result", "\n".join(lines) or "The board is empty.", task="the board")


def _details(tx: Tx, task: Task) -> str:
    needs = ", ".join(f"#{blocker.serial}" for blocker in tx.get_many(Task, task.after))
    head = f"{_line(task)}\n{f'Needs: {needs}' if needs else ''}\n{task.brief}"
    comments = tx.find(Message, task_id=task.id) if task.comments else []
    parts = [prompts.material("result", head, task="its description")]
    parts += map(prompts.said, sorted(comments, key=lambda comment: comment.serial))
    if outcome := task.result or task.error:
        parts.append(prompts.material("result", outcome, task="its outcome"))
    return "\n\n".join(parts)


TOOL = TeamTool("board", Arguments, offer, perform)
