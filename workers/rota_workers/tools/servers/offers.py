"""A server's tools, as a member sees and calls them."""

import asyncio
import base64
import json
from dataclasses import dataclass
from typing import Any, cast

from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types

from rota_services.engine.moves import ListTools, OutsideTool, ToolOutput
from rota_services.engine.prompts import OUTCOME_UNKNOWN
from rota_services.errors import Invalid, Refusal
from rota_services.files.kinds import is_image
from rota_services.models.calls import Tool
from rota_services.phrases import quoted, suggestion
from rota_services.teams.tool_servers import ToolServer
from rota_workers.asyncio_bridge import run_async
from rota_workers.sandbox import freezing
from rota_workers.tools.images import keep_image
from rota_workers.tools.servers import CALL_ID
from rota_workers.tools.servers.connection import Connection, NotStarted, connection_to
from rota_workers.tools.source import ReadyTool
from rota_workers.watched_folders import watched_places

_MOST_TOOLS = 500
_LONGEST_DESCRIPTION = 10_000
_LIST_SECONDS = 30
_MOST_IMAGES = 8


def ready_tools(wanted: ListTools, names: list[str]) -> list[ReadyTool]:
    ids = (wanted.space_id, wanted.team_id, wanted.thread_id)
    wrapper = tuple(freezing(watched_places(wanted)))
    servers = [_Server(*ids, name, wanted.servers[name], wrapper) for name in names]

    async def open_all() -> list[list[ReadyTool] | BaseException]:
        return await asyncio.gather(*(each.open() for each in servers), return_exceptions=True)

    tools = []
    for name, opened in zip(names, run_async(open_all()), strict=True):
        if isinstance(opened, Invalid | NotStarted):
            raise Invalid(f"The tool server {name} cannot be used: {str(opened).rstrip('?')}.")
        if isinstance(opened, BaseException):
            raise opened
        tools += opened
    return tools


@dataclass(frozen=True)
class _Server:
    space_id: str
    team_id: str
    thread_id: str
    name: str
    config: ToolServer
    wrapper: tuple[str, ...]  # The command that its program is run through.

    async def open(self) -> list[ReadyTool]:
        while True:
            connection = self._connect()
            was_kept = connection.started
            async with connection.use() as client:
                try:
                    listed = await _list_tools(client)
                    break
                except Exception as error:
                    connection.retire()
                    if not was_kept:  # A kept one may only have gone stale.
                        raise Invalid(connection.explain(error)) from None
        # A misspelt name would let the tool run unasked.
        for name in self.config.approve if isinstance(self.config.approve, list) else ():
            if name not in listed:
                advice = suggestion(name, listed)
                raise Invalid(f"approve names {quoted(name)}, not one of its tools; {advice}")
        return [self._ready(tool, connection) for tool in listed.values()]

    def _connect(self) -> Connection:
        return connection_to(self.space_id, self.team_id, self.name, self.config, self.wrapper)

    def _ready(self, tool: types.Tool, connection: Connection) -> ReadyTool:
        offer = Tool(
            # Always with the server's name, so that no tool's name depends on what others exist.
            f"{self.name}__{tool.name}",
            connection.secrets.redact(tool.description or "")[:_LONGEST_DESCRIPTION],
            connection.secrets.redact_json(tool.input_schema),
        )

        def run(arguments: dict[str, Any], call_id: str) -> ToolOutput:
            output, images = run_async(self._call(tool.name, arguments, call_id))
            return _with_images(output, images, self.thread_id)

        return ReadyTool(OutsideTool(offer, self.config.needs_approval(tool.name)), run)

    async def _call(
        self, tool: str, arguments: dict[str, Any], call_id: str
    ) -> tuple[ToolOutput, list[str]]:
        """Sent once, whatever happens. Also gives its images, in base64."""
        connection = self._connect()
        meta = cast(types.RequestParamsMeta, {CALL_ID: call_id})
        try:
            async with connection.use() as client, asyncio.timeout(self.config.timeout):
                try:
                    result = await client.call_tool(tool, arguments, meta=meta)
                except asyncio.CancelledError:
                    # A server is told of the cancel, but never says whether it obeyed.
                    if not self.config.url:
                        connection.retire()
                    raise
        except Exception as error:
            return ToolOutput(self._failure(connection, error), is_error=True), []
        images = [image for block in result.content if (image := _image_of(block))]
        return ToolOutput(connection.secrets.redact(_text_of(result)), result.is_error), images

    def _failure(self, connection: Connection, error: Exception) -> str:
        server = f"The tool server {self.name}"
        if isinstance(error, NotStarted):
            return f"Not run. {server} did not start: {error}."
        if isinstance(error, TimeoutError):
            return f"{server} gave no answer in {self.config.timeout:g} s. {OUTCOME_UNKNOWN}"
        if isinstance(error, SessionNotFoundError):
            connection.retire()
            return f"Not run. {server} has restarted. Make the call again."
        if isinstance(error, ConnectionClosedError):
            connection.retire()
        elif isinstance(error, MCPError) and error.code not in _SAYS_NOTHING_OF_EFFECT:
            return f"{server} refused the call: {connection.secrets.redact(str(error))}"
        return f"{server} failed: {connection.explain(error)}. {OUTCOME_UNKNOWN}"


# The SDK also gives these for a gateway's error page and for an answer that it cannot read.
_SAYS_NOTHING_OF_EFFECT = (types.INTERNAL_ERROR, types.PARSE_ERROR, types.CONNECTION_CLOSED)


async def _list_tools(client: Client) -> dict[str, types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    try:
        async with asyncio.timeout(_LIST_SECONDS):
            for _ in range(_MOST_TOOLS):
                page = await client.list_tools(cursor=cursor)
                tools |= {tool.name: tool for tool in page.tools}
                if len(tools) > _MOST_TOOLS:
                    break
                if not (cursor := page.next_cursor):
                    return tools
    except TimeoutError:
        raise Invalid(f"it did not list its tools in {_LIST_SECONDS} s") from None
    raise Invalid(f"its list of tools does not end within {_MOST_TOOLS}")


def _with_images(output: ToolOutput, images: list[str], thread_id: str) -> ToolOutput:
    lines, kept = [output.text], []
    for number, image in enumerate(images[:_MOST_IMAGES], 1):
        try:
            kept.append(keep_image(thread_id, base64.b64decode(image), f"image {number}"))
        except (Refusal, ValueError) as error:
            lines.append(f"[Not shown. {error}]")
    if len(images) > _MOST_IMAGES:
        lines.append(f"[Only the first {_MOST_IMAGES} images are shown.]")
    return ToolOutput("\n".join(lines), output.is_error, tuple(kept))


def _image_of(block: types.ContentBlock) -> str | None:
    if isinstance(block, types.ImageContent):
        return block.data
    resource = block.resource if isinstance(block, types.EmbeddedResource) else None
    if isinstance(resource, types.BlobResourceContents) and is_image(resource.mime_type or ""):
        return resource.blob
    return None


def _text_of(result: types.CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(map(_block_text, result.content))


def _block_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if _image_of(block):
        return "[image]"
    if isinstance(block, types.ResourceLink):
        return f"[{block.name}: {block.uri}]"
    if not isinstance(block, types.EmbeddedResource):
        return f"[{block.mime_type} content, not shown]"
    if isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return f"[{block.resource.uri}: binary content, not shown]"
