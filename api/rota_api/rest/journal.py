"""What happened in a run: its tasks, turns and steps."""

from collections import defaultdict

from rota_api.endpoints import endpoint
from rota_api.presenters.usage_views import used_view
from rota_services.actors import Actor
from rota_services.budgets.usage import total_of
from rota_services.db.schema.journal import Step, StepKind, Turn, TurnState
from rota_services.db.tx import Tx
from rota_services.runs import queries, stopping
from rota_services.runs.task_usage import usage_by_task
from rota_services.tasks.standing import shown_status
from rota_services.views import UsageView, View, milliseconds, usage_view


class TaskView(View):
    id: str
    key: str | None
    subject: str
    brief: str
    owner: str | None
    status: str
    parent_id: str | None
    after: tuple[str, ...]
    result: str | None
    error: str | None
    blocker: str | None  # What its owner has said that it needs.
    usage: UsageView


class TurnView(View):
    id: str
    member: str
    task_id: str | None
    status: TurnState
    waiting_for: str | None
    node_id: str | None
    error: str | None
    created_at: int
    ended_at: int | None


class ToolCallView(View):
    name: str
    arguments: str


class StepView(View):
    number: int
    turn_id: str
    member: str
    index: int
    kind: StepKind
    model: str | None
    tool: str | None
    inputs: list[str]
    text: str
    tool_calls: list[ToolCallView]
    error: str | None
    usage: UsageView | None
    estimated: bool
    reused: bool
    created_at: int


@endpoint("GET /api/runs/<id>/tasks")
def list_tasks(tx: Tx, actor: Actor, id: str) -> list[TaskView]:
    """List a run's tasks."""
    used, nothing = usage_by_task(tx, actor, id), total_of([])
    return [
        TaskView(
            id=task.id,
            key=task.key,
            subject=task.subject,
            brief=task.brief,
            owner=task.owner_name,
            status=shown_status(task),
            parent_id=task.parent_id,
            after=task.after,
            result=task.result,
            error=task.error,
            blocker=None if task.ended_at else task.blocker,
            usage=used_view(used.get(task.id, nothing)),
        )
        for task in queries.run_tasks(tx, actor, id)
    ]


@endpoint("GET /api/runs/<id>/turns")
def list_turns(tx: Tx, actor: Actor, id: str) -> list[TurnView]:
    """List a run's turns, and what each waits for."""
    return [_turn_view(turn) for turn in queries.run_turns(tx, actor, id)]


@endpoint("POST /api/turns/<id>/cancel")
def cancel_turn(tx: Tx, actor: Actor, id: str) -> TurnView:
    """Stop one turn, and whatever it has delegated."""
    return _turn_view(tx.perform(stopping.cancel_turn, actor, id))


@endpoint("GET /api/runs/<id>/steps")
def list_steps(tx: Tx, actor: Actor, id: str) -> list[StepView]:
    """Read a run's journal."""
    steps = queries.run_steps(tx, actor, id)
    members = {turn.id: turn.member for turn in queries.run_turns(tx, actor, id)}
    inputs = defaultdict(list)
    for note in queries.run_inputs(tx, actor, id):
        inputs[note.session_id, note.step].append(note.text)
    return [
        _step_view(number, step, members[step.turn_id], inputs[step.session_id, step.index])
        for number, step in enumerate(steps, 1)
    ]


def _turn_view(turn: Turn) -> TurnView:
    return TurnView(
        id=turn.id,
        member=turn.member,
        task_id=turn.task_id,
        status=turn.state,
        waiting_for=turn.reason,
        node_id=turn.ran_on,
        error=turn.error,
        created_at=milliseconds(turn.created_at),
        ended_at=milliseconds(turn.ended_at),
    )


def _step_view(number: int, step: Step, member: str, inputs: list[str]) -> StepView:
    said = step.reply or step.result
    error = step.failure.message if step.failure else None
    calls = step.reply.tool_calls if step.reply else ()
    return StepView(
        number=number,
        turn_id=step.turn_id,
        member=member,
        index=step.index,
        kind=step.kind,
        model=step.model,
        tool=step.tool,
        inputs=inputs,
        text=said.text if said else step.summary or "",
        tool_calls=[ToolCallView(name=call.name, arguments=call.arguments) for call in calls],
        error=step.result.text if step.result and step.result.is_error else error,
        usage=usage_view(step.usage, step.usd) if step.usage else None,
        estimated=step.estimated,
        reused=step.reused,
        created_at=milliseconds(step.created_at),
    )
