"""The team file's `cli`."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from rota_services.phrases import quoted, suggestion
from rota_services.teams import references
from rota_services.teams.mistakes import Location
from rota_services.teams.references import VARIABLE_NAME
from rota_services.teams.tool_servers import ROOTED, Argument, Value

PRESETS = ("claude", "codex", "opencode", "gemini")
# Keys of a member that only Rota's own loop of model and tools could honour.
NOT_WITH_CLI = ("model", "fallbacks", "advisors", "max_tokens", "temperature", "tools")


class CliSpec(BaseModel):
    """A coding CLI that speaks the Agent Client Protocol. ${NAME} is a variable of the worker's."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)
    short_form: ClassVar[str] = "harness"

    harness: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)]
    """claude, codex, opencode or gemini. With a `command`, any name."""
    command: list[Argument] = Field(default=[], max_length=200)
    """The program, then each argument. Default: the preset's."""
    env: dict[str, Value] = Field(default={}, max_length=200)
    """Variables for the program. Write a secret as ${NAME}."""
    readable: list[Argument] = Field(default=[], max_length=50)
    """Further paths that it may read."""
    writable: list[Argument] = Field(default=[], max_length=50)
    """Further paths that it may change, such as where it keeps its login and sessions."""
    model: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """As the CLI names it. Default: the CLI's own choice."""
    permissions: Literal["ask", "edits", "allow", "deny"] = "edits"
    """The answer to its requests. `edits` allows reading and editing, and asks about the rest."""
    allowance_usd: Decimal = Field(default=Decimal(2), gt=0, le=10**6)
    """Reserved for each prompt. It is stopped at its first report of more."""
    allowance_tokens: int = Field(default=1_000_000, gt=0, le=10**9)
    """Likewise, in tokens."""
    wait: float = Field(default=3600, gt=0, le=86_400)
    """Seconds that it waits for a person."""
    silence: float = Field(default=1800, gt=0, le=86_400)
    """Seconds without a word from it, after which it has failed."""


def _spelled_out(value: Any) -> Any:
    return {CliSpec.short_form: value} if isinstance(value, str) else value


CliOrPreset = Annotated[CliSpec, BeforeValidator(_spelled_out, CliSpec | Literal[PRESETS])]


def cli_mistakes(cli: CliSpec) -> Iterator[tuple[Location, str]]:
    """No message repeats a value, which may be a secret."""
    if not cli.command and cli.harness not in PRESETS:
        advice = suggestion(cli.harness, PRESETS)
        yield (), f"{quoted(cli.harness)} is not a preset, and has no `command`; {advice}"
    for name, text in cli.env.items():
        if not re.fullmatch(VARIABLE_NAME, name):
            yield ("env", name), "a name in env may hold only letters, digits and '_'"
        if mistake := references.mistake_in(name, text):
            yield ("env", name), mistake
    for key in ("command", "readable", "writable"):
        for index, text in enumerate(getattr(cli, key)):
            if mistake := references.mistake_in(key, text):
                yield (key, index), mistake
            if key != "command" and not text.startswith(ROOTED):
                yield (key, index), f"{key} is read on the worker's machine; give full paths"
