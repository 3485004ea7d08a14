import asyncio
import socket
import threading

import pytest

from tests.tools.http_server import BEARER, serving_plainly
from tests.tools.support import script, team_with, use


@pytest.fixture
def sdk_server():
    import uvicorn
    from mcp.server.mcpserver import MCPServer

    tools = MCPServer("test", log_level="CRITICAL")
    tools.entered, tools.cancelled = threading.Event(), threading.Event()

    @tools.tool()
    def add(a: int, b: int) -> int:
        return a + b

    @tools.tool()
    async def linger() -> None:
        tools.entered.set()
        try:
            await asyncio.sleep(100)
        finally:
            tools.cancelled.set()

    config = uvicorn.Config(tools.streamable_http_app(), log_config=None)
    config.timeout_graceful_shutdown = 1
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tools.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield tools
        server.should_exit = True
        thread.join()


@pytest.fixture
def plain():
    with serving_plainly() as server:
        yield server


def test_a_call_reaches_an_sdk_server_and_so_does_a_cancel(client, model, sdk_server):
    team = team_with(client, s={"url": sdk_server.url})
    assert use(client, model, team, ("s__add", {"a": 2, "b": 3})) == ["5"]

    script(model, ("s__linger", {}))
    run = client.start(team, "Go")
    assert sdk_server.entered.wait(20)
    client.cancel(run.id)

    assert sdk_server.cancelled.wait(20)


def test_headers_carry_secrets_and_bad_answers_are_survived(client, model, plain):
    odd, echoed, dropped, huge, after = use(
        client,
        model,
        team_with(client, s={"url": plain.url, "headers": BEARER}),
        ("s__odd_text", {}),
        ("s__echo", {"heard": None}),
        ("s__crash", {}),
        ("s__big", {"size": 17_000_000}),
        ("s__echo", {}),
    )

    assert odd == "a\ufffdb \\ud83d \U0001f600 ok \ufffd"
    assert echoed == '{"heard": "Bearer ${SERVICE_KEY}"}'
    assert "Outcome unknown" in dropped and plain.called.count("crash") == 1
    assert "over 16 MB" in huge and after == "{}"


def test_a_restarted_server_gets_a_new_session(client, model, plain):
    team = team_with(client, s={"url": plain.url, "headers": BEARER})
    use(client, model, team, ("s__echo", {}))

    plain.session = "second"

    assert use(client, model, team, ("s__echo", {})) == ["{}"]


def test_a_refused_key_is_named_as_the_cause(client, plain):
    run = client.wait(client.start(team_with(client, s={"url": plain.url}), "Go").id)

    assert run.status == "failed" and "HTTP 401" in run.error
