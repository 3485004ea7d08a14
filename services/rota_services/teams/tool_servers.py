"""The team file's `tool_servers`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetPydanticSchema

from rota_services.phrases import quoted, suggestion
from rota_services.teams import references
from rota_services.teams.mistakes import FieldMistake, Location

BUILT_IN_TOOLS = ("files", "shell", "web")
ROOTED = ("/", "~", "${")

_KINDS = ("command", "url", "python")
_GOES_WITH = {
    "functions": ("python",),
    "env": ("command", "python"),
    "cwd": ("command", "python"),
    "headers": ("url",),
}
_ENTRY_NAMES = {"env": references.VARIABLE_NAME, "headers": r"[A-Za-z0-9_-]+"}
_SWITCH = {"true": True, "yes": True, "all": True, "false": False, "no": False, "none": False}


class _Whole(str):
    """Not `str`, a list of which may be typed on one line and is then split at each comma."""


def _switch(value: Any) -> Any:
    """A file's `approve: true` arrives as a list of one word."""
    is_word = isinstance(value, list) and len(value) == 1
    return _SWITCH.get(str(value[0]).lower(), value) if is_word else value


Value = Annotated[str, Field(max_length=10_000)]
Argument = Annotated[_Whole, GetPydanticSchema(lambda _, handler: handler(Value))]


class ToolServer(BaseModel):
    """Has one of `command`, `url` and `python`. ${NAME} is a variable of the worker's."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    command: Annotated[list[Argument], Field(min_length=1, max_length=200)] | None = None
    """An MCP server that speaks on stdio: the program, then each argument."""
    url: Value | None = None
    """An MCP server that speaks streamable HTTP."""
    python: Value | None = None
    """A .py file, or a module's name."""
    functions: list[Value] = Field(default=[], max_length=500)
    """The functions of `python` to offer as tools."""
    cwd: Value | None = None
    """The folder that the program runs in. Default: the home of the worker's user."""
    env: dict[str, Value] = Field(default={}, max_length=200)
    """Variables for the program. Write a secret as ${NAME}."""
    headers: dict[str, Value] = Field(default={}, max_length=50)
    """Sent with each request to `url`. Write a secret as ${NAME}."""
    approve: Annotated[list[Value] | bool, BeforeValidator(_switch)] = False
    """The tools whose every call a person must allow, or `true` for all."""
    timeout: float = Field(default=120, gt=0, le=86_400)
    """Seconds that one call may take."""

    def needs_approval(self, tool: str) -> bool:
        return self.approve if isinstance(self.approve, bool) else tool in self.approve


def check_server(name: str, server: ToolServer) -> None:
    """Raises FieldMistake. No message repeats a value, which may be a secret."""
    if name.lower() in BUILT_IN_TOOLS:
        raise FieldMistake(
            ("tool_servers", name), f"the name {quoted(name)} is reserved; choose another"
        )
    for where, message in _mistakes(name, server):
        raise FieldMistake(("tool_servers", name, *where), message)


def _mistakes(name: str, server: ToolServer) -> Iterator[tuple[Location, str]]:
    kinds = [kind for kind in _KINDS if getattr(server, kind)]
    if len(kinds) != 1:
        yield (), f"the tool server {quoted(name)} needs exactly one of command, url and python"
    for key, fitting in _GOES_WITH.items():
        if getattr(server, key) and kinds[0] not in fitting:
            yield (key,), f"{key} goes with {' or '.join(fitting)}, not {kinds[0]}; remove it"
    for key, pattern in _ENTRY_NAMES.items():
        for entry in getattr(server, key):
            if not re.fullmatch(pattern, entry):
                yield (key, entry), f"a name in {key} may hold only letters, digits and '_'"
    for where, label, text in _texts(server):
        if mistake := references.mistake_in(label, text):
            yield where, mistake
    if server.url and not server.url.startswith("${") and not _is_web_address(server.url):
        yield ("url",), "url is not a web address; write it as https://host/path"
    if server.cwd and not server.cwd.startswith(ROOTED):
        yield ("cwd",), "cwd is read on the worker's machine; give its full path"
    if server.python:
        yield from _python_mistakes(server, server.python)


def _python_mistakes(server: ToolServer, source: str) -> Iterator[tuple[Location, str]]:
    if source.endswith(".py"):
        if not server.cwd and not source.startswith(ROOTED):
            yield ("python",), "the file is read on the worker's machine; give its full path or cwd"
    elif not all(part.isidentifier() for part in source.split(".")):
        yield ("python",), "python names neither a .py file nor a module"
    if not server.functions:
        yield ("python",), "python needs the functions to offer; add `functions: [...]`"
    for function in server.functions:
        if not function.isidentifier():
            yield ("functions",), f"{quoted(function)} is not the name of a function"
    for tool in server.approve if isinstance(server.approve, list) else ():
        if tool not in server.functions:
            advice = suggestion(tool, server.functions)
            yield ("approve",), f"approve names {quoted(tool)}, not one of the functions; {advice}"


def _texts(server: ToolServer) -> Iterator[tuple[Location, str, str]]:
    """Each text that may hold references, with the name that it goes by."""
    for index, argument in enumerate(server.command or ()):
        yield ("command", index), "command", argument
    for key in ("url", "python", "cwd"):
        yield (key,), key, getattr(server, key) or ""
    for key in _ENTRY_NAMES:
        yield from (((key, name), name, text) for name, text in getattr(server, key).items())


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
