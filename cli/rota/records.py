"""What the API returns, in snake_case. Times are epoch milliseconds. New fields are ignored."""

from typing import TYPE_CHECKING, Any, Self, TypeVar

import msgspec

from rota.errors import RotaError, RunError

if TYPE_CHECKING:
    from pydantic import BaseModel

    Model = TypeVar("Model", bound=BaseModel)

T = TypeVar("T")


class Record(msgspec.Struct, rename="camel", frozen=True):
    pass


class Usage(Record, frozen=True):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    unpriced_tokens: int = 0
    usd: float | None = None
    """Covers the calls that have a price; None when none has."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Cap(Record, frozen=True):
    usd: float | None = None
    tokens: int | None = None


class PeriodBudget(Record, frozen=True):
    period: str
    usd: float | None = None
    tokens: int | None = None
    spent_usd: float | None = None
    spent_tokens: int = 0


class Member(Record, frozen=True):
    name: str
    role: str = ""
    is_lead: bool = False
    model: str | None = None
    needs_model: bool = True
    """False for a coding CLI, a guest's member, or one with `provider: opposite`."""


class Team(Record, frozen=True):
    id: str | None
    """None after a dry run of a new team."""
    name: str
    description: str | None = None
    goal: str | None = None
    owning_space_id: str | None = None
    lead_app_id: str | None = None
    status: str = "idle"
    collab_mode: str = "free"
    escalation_routing: str = "user"
    memory: bool = False
    current_epoch_id: str | None = None
    host_node_id: str | None = None
    """Set if another computer hosts it."""
    members: list[Member] = []
    warnings: list[str] = []
    """Of what its members were given and cannot use."""
    created_at: int | None = None
    updated_at: int | None = None


class NewSecret(Record, frozen=True):
    trigger: str
    hook_path: str
    key: str
    value: str


class AppliedTeam(Team, frozen=True, kw_only=True):
    action: str
    changes: list[str] = []
    new_secrets: list[NewSecret] = []
    """Made for its triggers just now, and never shown again."""


class Template(Record, frozen=True):
    name: str
    description: str = ""
    goal: str | None = None
    built_in: bool = False
    members: list[str] = []
    task_count: int = 0


class TemplateFile(Template, frozen=True, kw_only=True):
    file_name: str
    source: str


class TemplateChange(Record, frozen=True):
    name: str
    action: str
    team: str | None = None
    """What became of the team of the same name: `updated` or `kept`."""


class ImportedTask(Record, frozen=True):
    id: str | None
    """None after a dry run."""
    node_id: str
    subject: str
    brief: str = ""
    after_nodes: list[str] = []


class Message(Record, frozen=True):
    id: str
    kind: str
    member: str
    text: str
    created_at: int
    agent_id: str | None = None
    run_id: str | None = None


class Origin(Record, frozen=True):
    kind: str
    """`fork` or `retry`."""
    run_id: str
    at: int | None = None
    model: str | None = None


class Run(Record, frozen=True):
    id: str
    team_id: str
    team_name: str
    thread_id: str
    status: str
    created_at: int
    kind: str = "goal"
    goal: str | None = None
    labels: dict[str, str] = {}
    waiting_for: str | None = None
    result: str | None = None
    output: Any = None
    """The result, parsed, of a completed run that had an output schema."""
    error: str | None = None
    usage: Usage = Usage()
    budget: Cap | None = None
    models: list[str] = []
    origin: Origin | None = None
    ended_at: int | None = None

    @property
    def ended(self) -> bool:
        return self.status in ("completed", "failed", "cancelled")

    def completed(self) -> Self:
        """Itself, if it has completed. Otherwise raises RunError."""
        if self.status != "completed":
            message = f"The run {self.id} is {self.status}. {self.error or ''}".strip()
            raise RunError.of(self, message, f"RUN_{self.status.upper()}")
        return self

    def output_as(self, model: "type[Model]") -> "Model":
        """Its result as a Pydantic model. Raises RunError."""
        result = self.completed().result or ""
        try:
            return model.model_validate_json(result)
        except ValueError as error:
            message = f"The run's output is no {model.__name__}: {' '.join(str(error).split())}"
            raise RunError.of(self, message, "BAD_OUTPUT") from error


class Task(Record, frozen=True):
    id: str
    subject: str
    status: str
    key: str | None = None
    brief: str = ""
    owner: str | None = None
    parent_id: str | None = None
    after: list[str] = []
    result: str | None = None
    error: str | None = None
    blocker: str | None = None
    usage: Usage = Usage()


class Turn(Record, frozen=True):
    id: str
    member: str
    status: str
    created_at: int
    task_id: str | None = None
    waiting_for: str | None = None
    node_id: str | None = None
    error: str | None = None
    ended_at: int | None = None


class ToolCall(Record, frozen=True):
    name: str
    arguments: Any = None


class Step(Record, frozen=True):
    number: int
    """Its place in the run, from 1, which `fork` takes. `index` is that in its session."""
    turn_id: str
    member: str
    index: int
    kind: str
    created_at: int
    model: str | None = None
    tool: str | None = None
    inputs: Any = None
    text: str | None = None
    tool_calls: list[ToolCall] = []
    error: str | None = None
    usage: Usage | None = None
    reused: bool = False


class Artifact(Record, frozen=True):
    id: str
    name: str
    kind: str
    size: int
    sha256: str
    media_type: str
    created_at: int
    task_id: str | None = None
    agent_id: str | None = None
    replaced: bool = False


class ThreadFile(Record, frozen=True):
    path: str
    version: int
    origin: str
    run_id: str
    size: int
    sha256: str
    media_type: str
    created_at: int


class Decision(Record, frozen=True):
    id: str
    run_id: str
    kind: str
    question: str
    status: str
    created_at: int
    team_id: str | None = None
    team_name: str | None = None
    member: str | None = None
    detail: str | None = None
    choices: list[str] = []
    unit: str | None = None
    answer: Any = None


class Event(Record, frozen=True):
    """Any event. Fields that its `type` lacks are empty; `data` is the event as it was sent."""

    type: str
    run_id: str
    id: int | None = None
    at: int | None = None
    team_id: str | None = None
    team_name: str | None = None
    kind: str | None = None
    message_id: str | None = None
    lead: str | None = None
    status: str | None = None
    result: str | None = None
    error: str | None = None
    usage: Usage | None = None
    task_id: str | None = None
    subject: str | None = None
    owner: str | None = None
    parent_id: str | None = None
    after: list[str] = []
    turn_id: str | None = None
    member: str | None = None
    node_id: str | None = None
    reason: str | None = None
    step: int | None = None
    offset: int = 0
    text: str | None = None
    model: str | None = None
    tool_calls: list[ToolCall] = []
    name: str | None = None
    is_error: bool = False
    decision: Decision | None = None
    data: dict[str, Any] = {}


class Node(Record, frozen=True):
    node_id: str
    display_name: str
    status: str
    last_seen: int
    host: str | None = None
    """With `pid` and `labels`, it is for the operator only."""
    pid: int | None = None
    labels: list[str] = []
    load: int = 0
    capacity: int = 0
    version: str = ""


class ServerInfo(Record, frozen=True):
    version: str
    default_model: str | None = None
    small_model: bool = False


class Space(Record, frozen=True):
    id: str
    name: str
    created_at: str
    """In ISO 8601."""
    icon: str = ""
    working_dir: str | None = None


def parse(data: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        message = f"The server's answer does not fit this client ({error}); upgrade the older one."
        raise RotaError(message, "BAD_RESPONSE") from None


def parse_event(data: dict[str, Any]) -> Event:
    try:
        return parse({**data, "data": data}, Event)
    except RotaError:
        # A newer type of event may give a known name to a field of another shape.
        envelope = {key: data.get(key) for key in ("type", "runId", "id", "at")}
        return parse({**envelope, "data": data}, Event)
