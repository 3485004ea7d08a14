"""Teams as tools, through the official client."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from rota.testing import Hold, Say, UseTools
from rota_services.files.contents import PART
from tests.files.support import report, team_with_files, write
from tests.support.http import opened
from tests.support.teams import apply, by_member, first_then

PAGES = "a" + "é" * 30_000  # The first page ends within a character.


@asynccontextmanager
async def connected(stack, token, mode="auto"):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as web,
        mcp.Client(streamable_http_client(f"{stack.url}/mcp", http_client=web), mode=mode) as it,
    ):
        yield it


async def use(assistant, tool, **arguments):
    result = await assistant.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def follow(assistant, run_id):
    return await use(assistant, "get_run", run_id=run_id, wait_seconds=50)


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_an_assistant_runs_a_team_and_a_person_decides(stack, client, model, mode, version):
    plan = [{"key": "draft", "owner": "clerk", "brief": "Draft it.", "review": "user"}]
    team = client.get_team(apply(client, "lead", {"name": "clerk", "tools": ["files"]}, tasks=plan))
    delivery = UseTools(write("brief.md", PAGES), report("brief.md"))
    model.script = by_member(lead=Say("Done"), clerk=first_then(delivery))
    token = client.access.make_token("assistant", "admin").token

    async def converse():
        async with connected(stack, token, mode) as assistant:
            assert assistant.protocol_version == version
            tools = (await assistant.list_tools()).tools
            writers = {tool.name for tool in tools if not tool.annotations.read_only_hint}
            assert writers == {"start_run", "cancel_run"}
            listed = await use(assistant, "list_teams")
            assert [each["name"] for each in listed["teams"]] == [team.name]
            assert "strategy-room" in [each["name"] for each in listed["templates"]]

            asked = {"team": team.name, "goal": "Brief me", "files": {"notes.txt": "Seven pears"}}
            run = await use(assistant, "start_run", **asked, wait_seconds=50)
            run_id, (decision,) = run["run_id"], client.decisions()
            assert run["status"] == "waiting_user"
            assert [each["question"] for each in run["decisions"]] == [decision.question]
            assert "Seven pears" in model.calls[0].system + model.calls[0].text

            client.answer(decision.id, "approve")
            run = await follow(assistant, run_id)
            assert (run["status"], run["result"]) == ("completed", "Done")
            assert run["tasks"] == [{"subject": "draft", "owner": "clerk", "status": "completed"}]
            (artifact,) = run["artifacts"]
            reading = {"run_id": run_id, "artifact_id": artifact["artifact_id"]}
            first = await use(assistant, "read_artifact", **reading)
            rest = await use(assistant, "read_artifact", **reading, offset=first["next_offset"])
            assert (first["text"] + rest["text"], rest["next_offset"]) == (PAGES, None)

    asyncio.run(converse())


def test_a_task_that_waits_for_another_is_blocked_here_too(stack, client, model):
    plan = [
        {"key": "draft", "owner": "clerk", "brief": "Draft it.", "review": "user"},
        {"key": "send", "owner": "clerk", "brief": "Send it.", "after": ["draft"]},
    ]
    run = client.wait(client.start(apply(client, "lead", "clerk", tasks=plan), "Go").id)

    async def read():
        async with connected(stack, stack.token) as assistant:
            return await use(assistant, "get_run", run_id=run.id)

    shown = [task["status"] for task in asyncio.run(read())["tasks"]]
    assert shown == [task.status for task in client.tasks(run.id)] == ["waiting_review", "blocked"]


def test_a_late_page_of_an_artifact_is_read_without_the_parts_before_it(
    stack, client, model, tmp_path
):
    text, offset = "".join(f"{n:07}\n" for n in range(300_000)), 2 * PART - 1000
    (tmp_path / "long.txt").write_text(text)
    model.script = lambda call: UseTools(report("long.txt"))
    run = client.wait(client.start(team_with_files(client, tmp_path), "Go").id)
    reading = {"run_id": run.id, "artifact_id": client.artifacts(run.id)[0].id, "offset": offset}

    async def read():
        async with connected(stack, stack.token) as assistant:
            return await use(assistant, "read_artifact", **reading)

    assert stack.sql("UPDATE content_parts SET number = 99 WHERE number = 0 RETURNING 1")
    page = asyncio.run(read())
    stack.sql("UPDATE content_parts SET number = 0 WHERE number = 99")
    assert page["next_offset"] > 2 * PART and page["text"] == text[offset : page["next_offset"]]


def test_an_assistant_cancels_and_is_told_what_it_got_wrong(stack, client, model):
    team = apply(client, "lead", goal="Go")
    model.script = lambda call: Hold(Say("never"))

    async def converse():
        async with connected(stack, stack.token) as assistant:
            for arguments, words in (
                ({"team": "nobody"}, "There is no team"),
                ({"team": team, "budget": {"usd": 900}}, "unknown field `budget`"),
                ({"team": team, "wait_seconds": 51}, "wait_seconds"),
            ):
                refused = await assistant.call_tool("start_run", arguments)
                assert refused.is_error and words in refused.content[0].text
            with pytest.raises(mcp.MCPError, match="There is no tool answer"):
                await assistant.call_tool("answer", {})

            run_id = (await use(assistant, "start_run", team=team))["run_id"]
            await use(assistant, "cancel_run", run_id=run_id)
            (listed,) = (await use(assistant, "list_runs"))["runs"]
            assert (listed["run_id"], listed["status"]) == (run_id, "cancelled")

    asyncio.run(converse())
    audited = [action for (action,) in stack.sql("SELECT action FROM audit")]
    assert {"mcp start_run", "mcp cancel_run"} <= set(audited)


def test_what_is_not_mcp_is_refused_as_the_protocol_says(stack):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    newest = {"MCP-Protocol-Version": "2026-07-28"}
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    whole = ping | {"params": {"_meta": meta}}
    for token, body, headers, status, code in (
        ("wrong", ping, {}, 401, -32000),
        (stack.token, b"{", {}, 400, -32700),
        (stack.token, ping, {"MCP-Protocol-Version": "1999-01-01"}, 400, -32022),
        (stack.token, ping, newest, 400, -32602),
        (stack.token, whole, newest | {"Mcp-Method": "tools/list"}, 400, -32020),
        (stack.token, whole, newest | {"Mcp-Method": "ping"}, 404, -32601),
    ):
        with opened(stack.url, token, "POST", "/mcp", body, headers) as reply:
            assert (reply.status, json.load(reply)["error"]["code"]) == (status, code)
    with opened(stack.url, stack.token, "GET", "/mcp") as reply:
        assert reply.status == 405
