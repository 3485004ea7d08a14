"""The team file, as a model. Its JSON Schema is generated from this."""

from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from rota_services.ceilings import LONGEST_TASK_SECONDS, MOST_DOLLARS, MOST_TOKENS
from rota_services.models.prices import Price
from rota_services.notices.spec import MOST_WEBHOOKS, NotifySpec
from rota_services.teams.cli_spec import CliOrPreset
from rota_services.teams.cross_checks import cross_check
from rota_services.teams.spec_parts import (
    HostPath,
    Machine,
    ModelName,
    Name,
    OutputSchema,
    Section,
    Storable,
    Text,
)
from rota_services.teams.stage_spec import ItemCap, Staging
from rota_services.teams.tool_servers import ToolServer
from rota_services.triggers.spec import MOST_TRIGGERS, TriggerSpec

if TYPE_CHECKING:
    from rota_services.db.schema.organisation import Profile


class Cap(Section):
    usd: Annotated[Decimal, Field(gt=0, le=MOST_DOLLARS)] | None = None
    """Most US dollars to spend. Every model in use needs a price."""
    tokens: Annotated[int, Field(gt=0, le=MOST_TOKENS)] | None = None
    """Most tokens to use, input and output together."""


class PeriodCaps(Section):
    per_day: Cap | None = None
    """For all runs together, per UTC day."""
    per_month: Cap | None = None
    """For all runs together, per UTC month."""


class TeamBudget(Cap, PeriodCaps):
    """`usd` and `tokens` hold for each run."""

    per_item: ItemCap | None = None
    """What each new item is given. Default: nothing, until a person funds it."""


class Limits(Section):
    depth: int = Field(default=5, ge=1, le=50)
    """Longest chain of delegations."""
    width: int = Field(default=100, ge=1, le=10_000)
    """Most unfinished tasks that one member may have handed out."""
    rounds: int = Field(default=25, ge=1, le=10_000)
    """Times a member may delegate and wait on one job, before it must answer."""
    turns: int = Field(default=500, ge=1, le=1_000_000)
    """Turns that a run may take beyond its plan, before a person is asked."""
    repeats: int = Field(default=10, ge=2, le=1_000)
    """Times in a row that a member may make the same tool calls, before it is stopped."""


class MemberSpec(Section):
    name: Name
    """Letters, digits, `-` and `_`. Not user, system, all or everyone."""
    role: Text = ""
    """What this member is for. Its teammates see this."""
    instructions: Text = ""
    """How it should work. Only this member sees these."""
    agent: Annotated[str, Field(min_length=1, max_length=200), Storable] | None = None
    """The id of an agent that other teams may share. Default: an agent private to this team."""
    lead: bool = False
    """The first member leads, unless one has this set."""
    model: ModelName | None = None
    """As provider:name. Default: the team's model, then the server's."""
    cli: CliOrPreset | None = None
    """A coding CLI in place of a model: a preset's name, or its keys."""
    provider: Literal["opposite"] | None = None
    """In place of a model: one of the team's `providers` that did not build the item."""
    effort: Literal["low", "medium", "high"] | None = None
    """How hard it thinks. Default: its model's or CLI's own choice."""
    fallbacks: list[ModelName] = Field(default=[], max_length=10)
    """Models to try, in order, when its own fails."""
    advisors: list[ModelName] = Field(default=[], max_length=8)
    """Models that are asked, side by side, before it starts on a request."""
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """Output limit of one reply."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """How freely its model samples."""
    tools: list[Name] = Field(default=[], max_length=50)
    """`files`, `shell`, `web`, and names from `tool_servers`."""
    approve: list[Annotated[str, Field(max_length=200), Storable]] = Field([], max_length=100)
    """Those of its `tools`, or a server's SERVER__TOOL, whose every call a person must allow."""
    folder: HostPath | None = None
    """Where it works. A relative path starts at the team file. Default: the run's folder."""
    network: bool = False
    """Whether its shell commands may use the network."""
    env_files: bool = False
    """Whether it may read and change the `.env` files in its folder."""
    skills: list[HostPath] = Field(default=[], max_length=100)
    """Paths, each of a SKILL.md, its folder, or a folder of such folders."""
    delegates_to: list[Name] | None = None
    """Whom it may hand work to. Default: any teammate. An empty list: nobody."""
    asks: bool = True
    """Whether it may put a question to a person."""
    board: bool = True
    """Whether it may use the task board. It gets its own tasks either way."""
    schedules: bool = True
    """Whether it may set periodic checks."""
    stages: list[Name] | None = None
    """Those that it is meant for. A built-in lead must wait for the gate that guards them."""
    about: dict[str, Any] = {}
    """Anything to keep with it. Rota only shows it."""
    machine: Machine | None = None
    """Run its turns only on workers with this machine name or label."""


def needs_model(member: "MemberSpec | Profile") -> bool:
    """Whether it runs on its `model`, or else on the team's or the default one."""
    called_by_rota = not member.cli if isinstance(member, MemberSpec) else member.has_model
    return called_by_rota and not member.provider


class TaskSpec(Section):
    key: Name
    """Its name in the plan: letters, digits, `-` and `_`."""
    owner: Name
    """The member that does it."""
    brief: Annotated[str, Field(min_length=1, max_length=100_000), Storable]
    """What to do. {goal}, {team_name} and {leader} are filled in."""
    subject: Annotated[str, Field(max_length=200), Storable] | None = None
    """A short title. Default: the key."""
    after: list[Name] = []
    """Keys of the tasks whose results this one needs."""
    priority: Literal["low", "normal", "high", "critical"] = "normal"
    """Orders tasks that become ready together."""
    review: Literal["user", "lead"] | None = None
    """Who must approve the result: a person, or the lead."""
    criteria: Text | None = None
    """What the result must satisfy. Its owner and its reviewer see this."""
    output_schema: OutputSchema | None = None
    """A JSON Schema that its result must fit."""
    verify: Annotated[str, Field(min_length=1, max_length=10_000), Storable] | None = None
    """A shell command that must pass, where the owner works, before its result counts."""
    timeout: Annotated[float, Field(gt=0, le=LONGEST_TASK_SECONDS)] | None = None
    """Seconds that one attempt may take."""
    budget: Cap | None = None
    """For this task and all that it delegates."""
    retries: int = Field(default=2, ge=0, le=20)
    """Further attempts after one fails."""


class Charter(Staging):
    """All of a team but its name and members."""

    description: Text = ""
    """Shown in lists."""
    goal: Text | None = None
    """Used when a run brings none."""
    protocol: Text = ""
    """Working rules that every member sees."""
    model: ModelName | None = None
    """As provider:name, for members that name none. Default: the server's."""
    budget: TeamBudget = TeamBudget()
    """What it may spend. Default: the server's budget for each run."""
    prices: dict[ModelName, Price] = {}
    """For models that the price list lacks."""
    output_schema: OutputSchema | None = None
    """A JSON Schema that the result of a run must fit."""
    escalation: Literal["user", "lead"] = "user"
    """Whom members turn to first when they are stuck."""
    memory: bool = False
    """Whether members keep notes from run to run, and are given the most relevant with a task."""
    limits: Limits = Limits()
    """The breakers that stop work which goes round in circles."""
    new_members_in: HostPath | None = None
    """A folder. With it, a lead that has a folder may take on members, each in a folder there."""
    tool_servers: dict[Name, ToolServer] = {}
    """MCP servers and Python functions, by the name that a member's `tools` uses."""
    tasks: list[TaskSpec] = Field(default=[], max_length=10_000)
    """A fixed plan. It runs first; then the lead writes the result."""
    triggers: list[TriggerSpec] = Field(default=[], max_length=MOST_TRIGGERS)
    """Schedules, webhooks and other events that start runs."""
    notify: list[NotifySpec] = Field(default=[], max_length=MOST_WEBHOOKS)
    """Slack channels that are told when a run ends or a person is needed."""


class TeamSpec(Charter):
    """A Rota team: its members and, if it has one, its fixed plan."""

    name: Annotated[str, Field(min_length=1, max_length=120), Storable]
    """One line of text. Applying a file updates the team of this name."""
    members: list[MemberSpec] = Field(min_length=1, max_length=200)
    """Who is in it."""
    structured: bool = False
    """Members reach each other only along `delegates_to`; by default, the lead reaches all."""

    @property
    def lead(self) -> MemberSpec:
        return next((member for member in self.members if member.lead), self.members[0])

    @field_validator("name")
    @classmethod
    def _one_line(cls, name: str) -> str:
        if len(name.strip().splitlines()) != 1:
            raise ValueError("write one line of text")
        return name.strip()

    @model_validator(mode="after")
    def _cross_check(self) -> Self:
        cross_check(self)
        return self
