"""The Manager's tools that start, steer and stop work."""

from decimal import Decimal
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from rota_services.actors import Actor, Right
from rota_services.ceilings import MOST_DOLLARS, MOST_TOKENS
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid, NotFound
from rota_services.manager.bounds import require_no_gates, require_within_run_budget
from rota_services.manager.tool import Change, Destroying, OfTeam, Reference, Text
from rota_services.phrases import quoted
from rota_services.runs import starting, stopping
from rota_services.runs.queries import get_run
from rota_services.tasks import actions, standing
from rota_services.tasks.queries import get_task
from rota_services.teams.finding import find_seat, find_team
from rota_services.teams.roster import Roster
from rota_services.teams.spec import Cap
from rota_services.threads import lock_thread

_Usd = Annotated[float, Meta(ge=0.01, le=MOST_DOLLARS, description="A lower cap.")]
_Tokens = Annotated[int, Meta(ge=1, le=MOST_TOKENS, description="A lower cap.")]


class NewRun(OfTeam):
    goal: Annotated[Text, Meta(description="Complete: the team sees none of this talk.")] = ""
    usd: _Usd | UnsetType = UNSET
    tokens: _Tokens | UnsetType = UNSET


class Stopping(Destroying):
    run_id: Reference


class NewTask(OfTeam):
    subject: str
    brief: Text = ""
    owner: Reference | UnsetType = UNSET
    after: Annotated[list[str], Meta(description="Ids of the tasks that it waits for.")] = []
    review: Annotated[bool, Meta(description="The person must approve its result.")] = False


class Steering(OfTeam):
    task_id: Reference
    action: Literal["assign", "pause", "resume", "retry"]
    owner: Annotated[str, Meta(description="For assign.")] = ""


class Cancelling(Destroying):
    task_id: Reference


def start_run(tx: Tx, actor: Actor, args: NewRun) -> Change:
    """Start a team on a goal, by default its own. It returns at once, and the run goes on."""
    team = find_team(tx, actor, args.team)
    budget = Cap(usd=Decimal(repr(args.usd)) if args.usd else None, tokens=args.tokens or None)
    require_within_run_budget(team.charter.budget, budget)
    run = starting.start_run(tx, actor, team.id, starting.Order(goal=args.goal, budget=budget))
    return Change(f"Started the run {run.id} of the team {team.name}.", [f"Goal: {run.goal}"])


def stop_run(tx: Tx, actor: Actor, args: Stopping) -> Change:
    """Cancel a run and all the work in it. It waits for the person's approval."""
    team, run = find_team(tx, actor, args.team), get_run(tx, actor, args.run_id)
    if run.team_id != team.id:
        raise NotFound(f"The team {team.name} has no run {args.run_id}.")
    if not run.status.is_open:
        raise Conflict(f"That run has already ended: {run.status}.")
    stopping.cancel_run(tx, actor, run.id)
    return Change(f"Stopped the run {run.id} of the team {team.name}.")


def create_task(tx: Tx, actor: Actor, args: NewTask) -> Change:
    """Put a task on a team's board. With an owner it starts as soon as it can."""
    team = find_team(tx, actor, args.team)
    if args.owner:
        require_no_gates(team)
    draft = actions.Draft(
        subject=args.subject,
        brief=args.brief,
        owner=find_seat(team, args.owner).agent_id if args.owner else None,
        after=args.after,
        metadata={"user_review_required": True} if args.review else {},
    )
    (task,) = actions.create_tasks(tx, actor, team.id, [draft])
    return _task_change("Created", team, task)


def steer_task(tx: Tx, actor: Actor, args: Steering) -> Change:
    """Assign, pause or resume a task that is not under way, or retry one that failed."""
    team, task = _locked_task(tx, actor, args.team, args.task_id)
    if task.status in standing.UNDER_WAY:  # Any of these would throw its work or its review away.
        raise Conflict(f"That task is {task.status}. Wait for it, or cancel it.")
    if args.action == "assign":
        if not task.stage:
            require_no_gates(team)
        actions.update_task(tx, actor, task.id, owner=find_seat(team, args.owner).agent_id)
        return _task_change("Assigned", team, task)
    if args.action == "retry" and task.status not in standing.BROKEN:
        raise Invalid(f"Only a failed or cancelled task can be retried; this is {task.status}.")
    verb, act = {
        "pause": ("Paused", actions.pause_task),
        "resume": ("Resumed", actions.resume_task),
        "retry": ("Retried", actions.retry_task),
    }[args.action]
    return _task_change(verb, team, act(tx, actor, task.id))


def cancel_task(tx: Tx, actor: Actor, args: Cancelling) -> Change:
    """Cancel an unfinished task. It waits for the person's approval."""
    team, task = _locked_task(tx, actor, args.team, args.task_id)
    if task.ended_at:
        raise Conflict(f"That task has already ended: {task.status}.")
    actions.update_task(tx, actor, task.id, status=TaskStatus.CANCELLED)
    return _task_change("Cancelled", team, task)


def _locked_task(tx: Tx, actor: Actor, reference: str, task_id: str) -> tuple[Roster, Task]:
    team, seen = find_team(tx, actor, reference), get_task(tx, actor, task_id, Right.WORK)
    if seen.team_id != team.id:
        raise NotFound(f"The team {team.name} has no task {task_id}.")
    lock_thread(tx, seen.thread_id)
    return team, tx.get(Task, seen.id)


def _task_change(verb: str, team: Roster, task: Task) -> Change:
    details = [f"Its id is {task.id}.", f"Its owner is {task.owner_name or 'nobody'}."]
    return Change(f"{verb} the task {quoted(task.subject)} of the team {team.name}.", details)


TOOLS = (start_run, stop_run, create_task, steer_task, cancel_task)
