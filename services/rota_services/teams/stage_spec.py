"""The team file's stages and gates, and the repository that its seats work in."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from rota_services.phrases import quoted, suggestion
from rota_services.teams import references
from rota_services.teams.cli_spec import CliOrPreset, CliSpec, cli_mistakes
from rota_services.teams.mistakes import Location
from rota_services.teams.spec_parts import HostPath, ModelName, Name, Section, Storable

if TYPE_CHECKING:
    from rota_services.teams.spec import TeamSpec

DEFAULT_STAGES = ("discuss", "plan", "execute", "verify", "ship")
TRUNK = "trunk"
_RESERVED_WITH_STAGES = (TRUNK, "dispatch")
MOST_ITEM_USD = 10_000
_Reference = Annotated[str, Field(json_schema_extra={"pattern": references.PATTERN})]


class ItemCap(Section):
    usd: Annotated[Decimal, Field(ge=0, le=MOST_ITEM_USD, decimal_places=2)]
    """US dollars."""


class RepoSpec(Section):
    short_form: ClassVar[str] = "url"

    url: HostPath
    """A git URL, or the path of a repository. Each machine that runs a seat clones it."""
    credentials: _Reference | None = None
    """${NAME}: a worker's variable that holds a token, or user:token. Members never see it."""


def _spelled_out(value: Any) -> Any:
    return {RepoSpec.short_form: value} if isinstance(value, str) else value


class ProviderSpec(Section):
    """One or the other."""

    model: ModelName | None = None
    """As provider:name."""
    cli: CliOrPreset | None = None
    """A coding CLI: a preset's name, or its keys."""

    @property
    def name(self) -> str:
        return self.cli.harness if self.cli else (self.model or "").partition(":")[0]


class Staging(Section):
    stages: list[Name] = Field(default=[], max_length=50)
    """What an item moves through. Default: discuss, plan, execute, verify, ship."""
    gates: list[Name] = Field(default=[], max_length=50)
    """Stages that an item enters only once a person approves; the first one, that it leaves."""
    build_stages: list[Name] | None = None
    """Whoever's commits are merged in one of these is a builder. Default: execute, or else all."""
    drive: bool | None = None
    """Whether the lead moves items by itself. Default: yes, unless it is a coding CLI."""
    repo: Annotated[RepoSpec, BeforeValidator(_spelled_out, RepoSpec | str)] | None = None
    """The repository that seats work in: its URL, or its keys."""
    workspaces: HostPath | None = None
    """A folder of repositories. An item's `path`, workspaces/NAME, picks one."""
    workspaces_machine: Annotated[str, Field(max_length=253), Storable] | None = None
    """The machine that has that folder. Default: the one that the file is applied from."""
    providers: list[ProviderSpec] = Field(default=[], max_length=10)
    """What a member with `provider: opposite` may run on. Default: the CLIs claude and codex."""
    about: dict[str, Any] = {}
    """Anything to keep with the team. Rota only shows it."""

    @property
    def is_staged(self) -> bool:
        return bool(self.stages or self.gates or self.repo or self.workspaces)

    @property
    def all_stages(self) -> tuple[str, ...]:
        return tuple(self.stages) or DEFAULT_STAGES

    @property
    def all_providers(self) -> dict[str, ProviderSpec]:
        presets = (ProviderSpec(cli=CliSpec(harness=name)) for name in ("claude", "codex"))
        return {provider.name: provider for provider in self.providers or presets}

    def reserves(self, name: str) -> bool:
        """Whether its stages keep a member from having this name."""
        return self.is_staged and name.lower() in _RESERVED_WITH_STAGES

    def spelled(self, name: str) -> str:
        """As the stage or gate that it means, in any letter case, is spelled."""
        known = (*self.all_stages, *self.gates)
        return next((each for each in known if each.lower() == name.strip().lower()), name)


def respell_stages(spec: "TeamSpec") -> None:
    """Or the gate `Execute` would be no stage's, and would stand before the last."""
    for names in (spec.gates, spec.build_stages, *(member.stages for member in spec.members)):
        if names:
            names[:] = map(spec.spelled, names)


def stage_mistakes(spec: "TeamSpec") -> Iterator[tuple[Location, str]]:
    for key in ("stages", "gates"):
        names = getattr(spec, key)
        for index, name in enumerate(names):
            if name.lower() in map(str.lower, names[:index]):
                yield (key, index), f"{key} names {quoted(name)} twice"
    for index, name in enumerate(spec.build_stages or ()):
        if name not in spec.all_stages:
            advice = suggestion(name, spec.all_stages)
            yield ("build_stages", index), f"{quoted(name)} is not one of the stages; {advice}"
    if spec.repo:
        if "${" in spec.repo.url:
            yield ("repo",), "the URL of repo takes no ${NAME}; write that under `credentials`"
        elif mistake := references.mistake_in("repo", spec.repo.url):
            yield ("repo",), mistake.replace("${NAME} here", "${NAME} under `credentials`")
        credentials = spec.repo.credentials
        if credentials is not None and not references.is_reference(credentials):
            advice = "put the token in the workers' environment, and write ${NAME} here"
            yield ("repo", "credentials"), f"credentials must name a variable; {advice}"
        elif mistake := references.mistake_in("credentials", credentials or ""):
            yield ("repo", "credentials"), mistake
    if spec.is_staged and spec.tasks:
        yield ("tasks",), "a fixed plan would go round the stages; remove one or the other"
    yield from _provider_mistakes(spec)
    yield from _member_mistakes(spec)


def _provider_mistakes(spec: "TeamSpec") -> Iterator[tuple[Location, str]]:
    for index, provider in enumerate(spec.providers):
        if bool(provider.model) == bool(provider.cli):
            yield ("providers", index), "give each of providers either a `model` or a `cli`"
        if provider.name in (other.name for other in spec.providers[:index]):
            yield ("providers", index), f"two providers are both {provider.name}; remove one"
        for where, message in cli_mistakes(provider.cli) if provider.cli else ():
            yield ("providers", index, "cli", *where), message


def _member_mistakes(spec: "TeamSpec") -> Iterator[tuple[Location, str]]:
    for index, member in enumerate(spec.members):
        if spec.reserves(member.name):
            yield ("members", index, "name"), f"the name {quoted(member.name)} is reserved"
        if member.provider and member is spec.lead:
            yield ("members", index, "provider"), "the lead cannot be opposite; remove it"
        if member.provider and (member.model or member.cli):
            advice = "name what it may run on under the team's `providers`"
            yield ("members", index, "provider"), f"provider takes no model or cli; {advice}"
