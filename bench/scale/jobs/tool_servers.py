"""MCP servers and Python functions. The CPU time of those that a worker starts counts."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import SENTENCE, Job, Stage, ToolCall, Uses
from tests.support.teams import apply
from tests.tools.http_server import BEARER, serving_plainly
from tests.tools.support import PLAIN, functions


def _served(stage: Stage, server: object, calls: list[ToolCall], gives: str) -> Uses:
    lead = {"name": "lead", "tools": ["s"]}
    team = apply(stage.client, lead, tool_servers={"s": server}, budget=ROOMY)
    return reads_of(stage, stage.call_tools(team, calls, gives))


def mcp_calls(stage: Stage, count: int, server: object = PLAIN) -> Uses:
    return _served(stage, server, [("s__echo", {"order": n}) for n in range(count)], "order")


def large_result(stage: Stage, characters: int, server: object = PLAIN) -> Uses:
    return _served(stage, server, [("s__big", {"size": characters})], "xend")


@contextmanager
def _over_http(stage: Stage) -> Iterator[object]:
    with serving_plainly() as server:
        yield {"url": server.url, "headers": BEARER}


def python_calls(stage: Stage, count: int) -> Uses:
    calls = [("s__quote", {"parcel": {"kilos": n % 30}}) for n in range(count)]
    return _served(stage, functions("quote"), calls, "euros")


def many_functions(stage: Stage, count: int) -> Uses:
    """All are offered with each of ten calls."""
    names, file = [f"find_{n}" for n in range(count)], stage.new_folder() / "shop.py"
    body = f'(order: str, limit: int = 5) -> str:\n    "{SENTENCE}"\n    return order\n'
    file.write_text("".join(f"def {name}{body}" for name in names))
    calls = [("s__find_0", {"order": f"order {n}"}) for n in range(10)]
    return _served(stage, {"python": str(file), "functions": names}, calls, "order")


JOBS = {
    "mcp_calls": Job("calls to an MCP server", 20, mcp_calls),
    "mcp_result": Job("characters of an MCP result", 1_000_000, large_result),
    "http_calls": Job.with_extra("calls to an MCP server over HTTP", 20, mcp_calls, _over_http),
    "http_result": Job.with_extra(
        "characters of an MCP result over HTTP", 1_000_000, large_result, _over_http
    ),
    "python_calls": Job("calls to a Python function", 20, python_calls),
    "functions": Job("Python functions of a member", 20, many_functions),
}
