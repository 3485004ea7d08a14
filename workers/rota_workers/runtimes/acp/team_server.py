"""The team's tools, over MCP on loopback. The port and the secret last as long as one CLI."""

import asyncio
import hmac
import itertools
import json
import logging
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from typing import Any

import uvicorn
from acp import schema
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from rota_services.models.calls import Tool
from rota_services.process import VERSION
from rota_workers.runtimes.acp.calls import Call

NAME = "rota"
_PROGRESS_SECONDS = 10.0

for _name in ("mcp", "uvicorn"):  # They log each CLI that hangs up as an error.
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class TeamServer:
    def __init__(self, post: Callable[[Call], None]) -> None:
        self.tools: tuple[Tool, ...] = ()
        self._post = post
        self._authorization = f"Bearer {secrets.token_urlsafe(32)}"
        self._sessions = StreamableHTTPSessionManager(
            Server(NAME, version=VERSION, on_list_tools=self._list, on_call_tool=self._call)
        )

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[schema.HttpMcpServer]:
        config = uvicorn.Config(
            self._admit,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        server = _Server(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            # Or each answer on a kept connection waits 40 ms for a delayed acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            header = schema.HttpHeader(name="Authorization", value=self._authorization)
            running = asyncio.create_task(server.serve([listener]))
            try:
                async with self._sessions.run():
                    yield schema.HttpMcpServer(type="http", name=NAME, url=url, headers=[header])
            finally:
                server.should_exit = True
                await running

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope["headers"]).get(b"authorization", b"")
        if hmac.compare_digest(given, self._authorization.encode()):
            await self._sessions.handle_request(scope, receive, send)
        else:
            await Response(status_code=401)(scope, receive, send)

    async def _list(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=t.name, description=t.description, input_schema=t.parameters)
                for t in self.tools
            ]
        )

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = Call.of(params.name[:200], json.dumps(params.arguments or {}))
        answer = asyncio.create_task(call.put(self._post))
        try:
            for beat in itertools.count(1):
                if (await asyncio.wait([answer], timeout=_PROGRESS_SECONDS))[0]:
                    break
                # A client that hears progress does not time out while a person thinks.
                await context.session.report_progress(beat)
        finally:
            answer.cancel()
        if answer.cancelled():
            return _result("Not run: the prompt has ended.", is_error=True)
        return _result(answer.result().text, is_error=answer.result().is_error)


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # They are the worker's.
