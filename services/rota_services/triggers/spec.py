"""A trigger's settings, as a team file and the API give them."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rota_services.phrases import quoted
from rota_services.teams import references
from rota_services.teams.mistakes import FieldMistake
from rota_services.teams.spec_parts import Machine, Name
from rota_services.text import storable_json
from rota_services.triggers import clock, events

MOST_TRIGGERS = 100
SECRET_KEYS = {"webhook": ("secret",), "wecom": ("token", "encoding_aes_key")}
_KEYS = {
    "schedule": ("every", "cron", "timezone"),
    "webhook": ("path", "secret", "filter"),
    "file": ("pattern", "path", "folder", "machine", "filter"),
    "wecom": ("path", "chat_id", "corp_id", "token", "encoding_aes_key", "filter"),
}
_COMMON = ("type", "name", "enabled", "goal", "overlap")
_HOOK_PATH = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]*(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)*")


def _scalars(conditions: dict[str, Any]) -> dict[str, Any]:
    for path, allowed in conditions.items():
        values = allowed if isinstance(allowed, list) else [allowed]
        if not 0 < len(values) <= 100 or any(isinstance(value, list | dict) for value in values):
            raise ValueError(f"give {quoted(path)} a value or a list of values; nest with a.b.c")
        if not 0 < len(path) <= 500 or any(len(str(value)) > 1000 for value in values):
            raise ValueError("a name has 1 to 500 characters, and a value up to 1,000")
    return conditions


SourceType = Literal["schedule", "webhook", "file", "wecom"]
Storable = BeforeValidator(storable_json)
Short = Annotated[str, Field(min_length=1, max_length=500), Storable]
Conditions = Annotated[dict[str, Any], Field(max_length=50), Storable, AfterValidator(_scalars)]


class Filter(BaseModel):
    """Every condition must hold. A list allows any of its values."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    headers: Conditions = {}
    """By name, in any letter case."""
    payload: Conditions = {}
    """By path, such as issue.user.login."""


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    type: SourceType
    """What fires it."""
    goal: Annotated[str, Field(min_length=1, max_length=100_000), Storable] | None = None
    """For its runs; {{payload.a.b}} and {{headers.name}} are filled in. Default: the team's."""
    overlap: Literal["each", "merge", "skip"] | None = None
    """While its last run is open. Default: merge for a schedule, each for the others."""
    filter: Filter | None = None
    """Which events count. Not for a schedule."""
    every: Short | None = None
    """Such as 30m, 2h or 1d."""
    cron: Short | None = None
    """5 fields, or 6 with the seconds first. It beats `every`."""
    timezone: Short | None = None
    """For `cron`. Default: the server's."""
    path: Short | None = None
    """A hook is served at /hooks/PATH. For a file trigger: text that the full path must hold."""
    secret: Short | None = None
    """${NAME}, a variable of the API server's. Default: a new one, shown once."""
    pattern: Short | None = None
    """A glob on the path within the folder."""
    folder: Annotated[str, Field(min_length=1, max_length=2000), Storable] | None = None
    """What to watch. A relative path starts at the team file. Default: the space's folder."""
    machine: Machine | None = None
    """The machine name or label of the workers that have the folder. Default: the server's own."""
    chat_id: Short | None = None
    """Only this WeCom chat's messages."""
    corp_id: Short | None = None
    """Only WeCom messages that were encrypted for this company."""
    token: Short | None = None
    """WeCom's Token, like `secret`."""
    encoding_aes_key: Short | None = None
    """WeCom's EncodingAESKey, like `secret`."""

    @field_validator("every", "cron", "timezone", "goal")
    @classmethod
    def _readable(cls, value: str | None, field: ValidationInfo) -> str | None:
        if value is not None:
            match field.field_name:
                case "every":
                    clock.duration(value)
                case "cron":
                    clock.next_by_cron(value, "UTC", datetime.now(UTC))
                case "timezone":
                    clock.zone_named(value)
                case "goal":
                    events.placeholders(value)
        return value

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        for key in self.model_dump(exclude_none=True):
            if self.type not in types_with(key):
                raise ValueError(f"a {self.type} trigger has no {key}; remove it")
        if self.type == "schedule" and not (self.every or self.cron):
            raise ValueError("a schedule needs `every` or `cron`")
        if self.timezone and not self.cron:
            raise ValueError("a timezone goes with `cron`; `every` counts elapsed time")
        if self.type == "schedule" and events.placeholders(self.goal or ""):
            raise ValueError("a schedule has no payload to fill its goal from")
        if self.type != "webhook" and self.filter and self.filter.headers:
            raise ValueError(f"a {self.type} trigger has no headers to filter on")
        if self.machine and not self.folder:
            raise ValueError("a machine says where a folder is, so give the folder too")
        if self.type == "webhook" and not self.path:
            raise ValueError("a webhook needs a `path`; it is then served at /hooks/PATH")
        if self.type != "file" and self.path and not _HOOK_PATH.fullmatch(self.path.strip("/")):
            raise ValueError("a hook's path has letters, digits, '-', '_', '.' and '/'")
        return self

    def secrets(self) -> dict[str, str | None]:
        return {key: getattr(self, key) for key in SECRET_KEYS.get(self.type, ())}


class TriggerSpec(Source):
    """Something that starts a run with no person there."""

    name: Name
    """Tells a team's triggers apart."""
    enabled: bool = True
    """Whether it fires."""


def types_with(key: str) -> list[str]:
    return [kind for kind, keys in _KEYS.items() if key in (*_COMMON, *keys)]


def check_triggers(triggers: list[TriggerSpec], team_goal: str | None) -> None:
    for index, trigger in enumerate(triggers):
        if not (trigger.goal or team_goal):
            raise FieldMistake(
                ("triggers", index, "name"),
                f"the trigger {trigger.name} has no goal, and nor has the team; add one",
            )
        for key, value in trigger.secrets().items():
            if value is None:
                continue
            written_out = (
                f"{key} would be stored as written; write ${{NAME}} for a variable of the "
                "API server's, or leave it out to have one made"
            )
            is_named = references.is_reference(value)
            mistake = references.mistake_in(key, value) if is_named else written_out
            if mistake:
                raise FieldMistake(("triggers", index, key), mistake)
