"""`delegate`: hand a piece of work to a teammate, send it back, or call it off."""

from typing import Any

from msgspec import Struct

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.schema.journal import Session, Turn
from rota_services.db.schema.work import Run, RunKind
from rota_services.db.tx import Tx
from rota_services.engine import ending, journal, prompts
from rota_services.errors import Invalid
from rota_services.models.calls import Tool
from rota_services.tasks import board, holding, reviews, standing
from rota_services.tasks.delegation import Delegation
from rota_services.teams.roster import Roster, Seat, roster
from rota_services.text import shortened
from rota_services.tools import hiring
from rota_services.tools.base import Errands, Place, TeamTool, task_named

_LONGEST_BRIEF = 100_000
_MORE = {
    "after": {
        "type": "array",
        "items": {"type": "string"},
        "description": "Numbers of tasks whose results it needs first.",
    },
    "wait": {"type": "boolean", "description": "False to keep working meanwhile."},
    "task": {"type": "string", "description": "The number of a task that you delegated."},
    "message": {"type": "string", "description": "With task: send it back, saying what to change."},
    "cancel": {"type": "boolean", "description": "With task: stop it."},
}


class Arguments(Struct, forbid_unknown_fields=True):  # A lead would trust a `verify` it gave.
    member: str | None = None
    to: str | None = None  # As models that know other systems spell `member`.
    brief: str | None = None
    after: list[str | int] | None = None
    wait: bool | None = None
    task: str | int | None = None
    message: str | None = None
    cancel: bool | None = None
    new: hiring.Newcomer | None = None
    retire: str | None = None


def offer(team: Roster, seat: Seat, place: Place) -> Tool | None:
    if _is_dispatched(team, seated=place.seated):
        return None
    names = [other.name for other in team.delegates_of(seat)]
    hires = hiring.may_hire(team, seat) and not place.plain
    if not (names or hires) or (place.plain and (seat is not team.lead or place.in_chat)):
        return None
    properties: dict[str, Any] = {
        "member": {"type": "string", **({} if hires else {"enum": names})},
        "brief": {"type": "string", "description": "What to do, and what to hand back."},
    }
    if place.plain:
        schema = {"type": "object", "properties": properties, "required": ["member", "brief"]}
        return Tool("delegate", "Give a teammate a task.", schema)
    description = (
        "Give a teammate a task, with member and brief. They see the team's goal, its files and "
        "your brief, but not your conversation. Calls in one reply run in parallel, and you get "
        "all the results together."
    )
    properties |= _MORE | (hiring.PROPERTIES if hires else {})
    return Tool("delegate", description, {"type": "object", "properties": properties})


def perform(tx: Tx, turn: Turn, arguments: Arguments, errands: Errands) -> str | None:
    member, revisits = arguments.member or arguments.to, arguments.cancel or arguments.message
    if arguments.retire and not (member or arguments.new or arguments.task):
        return hiring.retire(tx, turn, arguments.retire, errands)
    if arguments.task and revisits and not arguments.new:
        return _revisit(tx, turn, task_named(tx, turn, arguments.task), arguments)
    if revisits or arguments.retire:
        raise Invalid("Give `message` or `cancel` with only a `task`, and `retire` by itself.")
    brief = (arguments.brief or "").strip()
    if bool(member) == bool(arguments.new) or not 0 < len(brief) <= _LONGEST_BRIEF:
        raise Invalid(f"Give a `member`, and a `brief` of 1 to {_LONGEST_BRIEF:,} characters.")
    after = dict.fromkeys(task_named(tx, turn, reference) for reference in arguments.after or ())
    for blocker in after:
        require_it_can_finish(turn, blocker)
    delegation = delegation_for(tx, turn)
    if not arguments.new:
        owner = allowed_owner(tx, turn, member or "")
    elif hired := hiring.hire(tx, turn, arguments.new, errands):
        owner = hired
    else:
        return None
    task = board.add(
        tx,
        turn.thread_id,
        owner,
        delegation,
        subject=_subject(brief),
        brief=brief,
        after=tuple(blocker.id for blocker in after),
        parent_id=turn.task_id,
    )
    inherit(tx, turn, task)
    board.start_ready(tx, [task])
    turn.yields |= arguments.wait is not False
    where = f", in {owner.profile.folder}" if arguments.new else ""
    return f"{owner.name} has task #{task.serial}{where}. Its result will be sent to you."


def allowed_owner(tx: Tx, turn: Turn, name: str) -> Seat:
    team = roster(tx, tx.get(Run, turn.run_id).team_id)
    allowed, owner = team.delegates_of(team.seats[turn.agent_id]), team.named(name)
    if owner is None or owner not in allowed:
        names = ", ".join(seat.name for seat in allowed) or "nobody"
        raise Invalid(f"You cannot delegate to {name[:80]!r}. Choose from: {names}.")
    return owner


def delegation_for(tx: Tx, turn: Turn) -> Delegation:
    """Refuses if the turn may hand out no more work."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    team, job = roster(tx, run.team_id), journal.job_of(session, run)
    limits = team.charter.limits
    if _is_dispatched(team, seated=session.seated):
        raise Invalid("Only the lead's dispatch gives a teammate work. Say what you need, and end.")
    if turn.report is not None or turn.blocker:
        raise Invalid("You have reported your task as done, so you can delegate no more of it.")
    if turn.task_id and tx.get(Task, turn.task_id).depth >= limits.depth:
        raise Invalid(f"Delegations may go {limits.depth} deep (depth limit). Do this yourself.")
    if job.awaiting >= limits.width:
        raise Invalid(f"You already have {limits.width} tasks out (width limit). Wait for them.")
    if job.rounds >= limits.rounds:
        raise Invalid(f"You have delegated {limits.rounds} times (rounds limit). Answer now.")
    return run, session


def _is_dispatched(team: Roster, *, seated: bool) -> bool:
    """Whether work is handed out only by dispatch, which is what holds it to the gates."""
    return team.charter.is_staged or seated


def inherit(tx: Tx, turn: Turn, task: Task) -> None:
    parent = tx.get(Task, turn.task_id) if turn.task_id else None
    task.depth = parent.depth + 1 if parent else 1
    if parent:
        task.budget_ids = tuple(dict.fromkeys((*parent.budget_ids, *task.budget_ids)))


def require_it_can_finish(turn: Turn, blocker: Task) -> None:
    """A task may wait only for finished work, or for work that the same member has out."""
    if blocker.status in standing.MET:
        return
    if not (blocker.holding and blocker.delegator_id == turn.session_id):
        status = standing.shown_status(blocker)
        raise Invalid(f"Task #{blocker.serial} is {status}, and is not work that you have out.")


def _revisit(tx: Tx, turn: Turn, task: Task, arguments: Arguments) -> str:
    reworks = not arguments.cancel and _may_rework(tx, turn, task)
    if not reworks and (task.delegator_id != turn.session_id or task.key):
        raise Invalid(f"You did not delegate task #{task.serial}.")
    named = arguments.member or arguments.to
    if named and allowed_owner(tx, turn, named).agent_id != task.owner_id:
        raise Invalid(f"Task #{task.serial} is {task.owner_name}'s. For new work, give no `task`.")
    if not (reworks and task.status is TaskStatus.COMPLETED):
        reviews.require_members_may_steer(task)
    if arguments.cancel:
        if task.ended_at:
            raise Invalid(f"Task #{task.serial} has already ended.")
        ending.cancel_task(tx, task, f"{turn.member} called it off.")
        return f"Task #{task.serial} is cancelled."
    if task.holding or not task.session_id:
        raise Invalid(f"Task #{task.serial} has no result yet to send back.")
    if reworks:
        _require_no_overlap(tx, task)
    holding.join(tx, task, delegation := delegation_for(tx, turn))
    task.concludes_run = False
    message = prompts.task_rework(turn.member, arguments.message or "", task)
    reviews.send_back(tx, task, message, by=delegation if reworks else None)
    turn.yields |= arguments.wait is not False
    return f"{task.owner_name} has task #{task.serial} again."


def _may_rework(tx: Tx, turn: Turn, task: Task) -> bool:
    """The lead may pass on a person's rework to a plan's task too, which is judged again."""
    run = tx.get(Run, turn.run_id)
    is_rework = run.kind is RunKind.GOAL and task.created_at < run.created_at
    has_result = task.status in (TaskStatus.COMPLETED, TaskStatus.FAILED)
    return is_rework and has_result and not turn.task_id and task.depth < 2


def _require_no_overlap(tx: Tx, task: Task) -> None:
    """Done side by side, one would build on the other's old result."""
    for other in (*tx.get_many(Task, task.after), *standing.dependants(tx, task)):
        if other.holding and other.session_id:
            first, then = (other, task) if other.id in task.after else (task, other)
            raise Invalid(
                f"Task #{other.serial} is being done again, so wait for it. Task #{then.serial} "
                f"builds on task #{first.serial}: send it back after that one is done."
            )


def _subject(brief: str) -> str:
    return shortened(brief.partition("\n")[0].strip(), 80)


TOOL = TeamTool("delegate", Arguments, offer, perform)
