"""Serves a user's Python functions over MCP, as a child process: SOURCE FUNCTION..."""

import importlib
import inspect
import json
import sys
from contextlib import redirect_stdout
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import anyio
from mcp import stdio_server, types
from mcp.server.lowlevel import Server
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from pydantic_core import to_jsonable_python

from rota_services.phrases import quoted, suggestion
from rota_services.text import storable
from rota_workers.tools.servers import CALL_ID

_ID_PARAMETER = "call_id"


def _load(source: str) -> ModuleType:
    if not source.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return importlib.import_module(source)
    file = Path(source).absolute()
    sys.path.insert(0, str(file.parent))
    # By its path and under a name of ours, since it may be called email.py or calendar.py.
    spec = spec_from_file_location(f"rota_tools_{file.stem}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _tool(module: ModuleType, name: str) -> Tool:
    function = getattr(module, name, None)
    if not callable(function):
        defined = [found for found, _ in inspect.getmembers(module, inspect.isfunction)]
        sys.exit(f"there is no function {quoted(name)}; {suggestion(name, defined)}")
    # The SDK hides the context parameter from the model, and fills it with what `run` is given.
    wants_id = _ID_PARAMETER in inspect.signature(function).parameters
    return Tool.from_function(
        function,
        name=name,
        description=inspect.getdoc(function),
        context_kwarg=_ID_PARAMETER if wants_id else None,
        structured_output=False,
    )


def _result(value: object, *, is_error: bool = False) -> types.CallToolResult:
    if not isinstance(value, str):
        value = json.dumps(to_jsonable_python(value, fallback=str), ensure_ascii=False)
    return types.CallToolResult(
        content=[types.TextContent(text=storable(value))], is_error=is_error
    )


async def _serve(tools: dict[str, Tool]) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=name, description=tool.description, input_schema=tool.parameters)
                for name, tool in tools.items()
            ]
        )

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        call_id: Any = (call.meta or {}).get(CALL_ID)
        try:
            return _result(await tools[call.name].run(call.arguments or {}, call_id))
        except ToolError as error:
            cause = error.__cause__ or error
            return _result(f"{type(cause).__name__}: {cause}", is_error=True)

    server = Server("functions", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        _module = _load(sys.argv[1])
    anyio.run(_serve, {name: _tool(_module, name) for name in sys.argv[2:]})
