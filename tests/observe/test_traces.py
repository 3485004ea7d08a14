import secrets
import subprocess
import sys

import pytest

from rota.testing import Fail, Say, Usage, UseTools, delegate, eventually
from tests.coding.support import FakeCli
from tests.observe.scraping import Scrape
from tests.support.http import call
from tests.support.rpc import Socket
from tests.support.teams import apply, by_member, first_then

CALLER = "00f067aa0ba902b7"


def traced_run(stack, collector, team, spans):
    trace = secrets.token_hex(16)
    body, headers = {"teamId": team, "goal": "MARKER"}, {"traceparent": f"00-{trace}-{CALLER}-01"}
    run = stack.client().wait(call(stack, "POST", "/api/runs", body, headers)[1]["data"]["id"])
    eventually(lambda: len(collector.spans(trace)) >= spans, 10, "the spans")
    return run, collector.spans(trace)


def lineage(spans):
    names = {span.id: span.name for span in spans} | {CALLER: "the caller"}
    return sorted((names[span.parent], span.name) for span in spans)


def test_a_trace_runs_from_the_request_to_each_turn_and_model_call(stack, client, model, collector):
    model.script = by_member(
        lead=first_then(delegate("a", brief="MARKER")), a=Say("MARKER", usage=Usage(70, 30))
    )
    team = apply(client, {"name": "lead", "instructions": "MARKER"}, "a")

    run, spans = traced_run(stack, collector, team, 7)

    assert lineage(spans) == [
        ("POST /api/runs", "invoke_agent a"),
        *[("POST /api/runs", "invoke_agent lead")] * 2,
        ("invoke_agent a", "chat test"),
        *[("invoke_agent lead", "chat test")] * 2,
        ("the caller", "POST /api/runs"),
    ]
    turn = next(span for span in spans if span.name == "invoke_agent a")
    assert (turn.facts["gen_ai.agent.name"], turn.facts["rota.run.id"]) == ("a", run.id)
    assert {
        "service.name": "rota",
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "test",
        "gen_ai.usage.input_tokens": 70,
        "gen_ai.usage.output_tokens": 30,
        "gen_ai.response.finish_reasons": ["stop"],
    }.items() <= next(span for span in spans if span.parent == turn.id).facts.items()
    assert not any(span.failed for span in spans)
    assert b"MARKER" not in b"".join(collector.bodies)


def test_a_tool_call_is_a_span_without_its_arguments(stack, client, model, collector, tmp_path):
    (tmp_path / "tools.py").write_text("def echo(text: str) -> str:\n    return text\n")
    servers = {"own": {"python": str(tmp_path / "tools.py"), "functions": ["echo"]}}
    model.script = first_then(UseTools(("own__echo", {"text": "MARKER"})))
    team = apply(client, {"name": "lead", "tools": ["own"]}, tool_servers=servers)

    _, spans = traced_run(stack, collector, team, 5)

    assert "MARKER" in model.calls[-1].last
    assert ("invoke_agent lead", "execute_tool own__echo") in lineage(spans)
    assert not any(span.failed for span in spans)
    assert b"MARKER" not in b"".join(collector.bodies)


def test_a_failure_shows_its_kind_and_not_its_words(stack, client, model, collector):
    model.script = lambda call: Fail(400, "cannot take MARKER")

    _, spans = traced_run(stack, collector, apply(client, "lead"), 3)

    failures = {span.name: span.facts["error.type"] for span in spans if span.failed}
    assert failures == {"chat test": "rejected", "invoke_agent lead": "failed"}
    assert b"MARKER" not in b"".join(collector.bodies)


def test_a_coding_clis_prompt_is_traced_and_timed(stack, client, collector, tmp_path):
    team = apply(client, FakeCli(client, tmp_path).member([["say", "MARKER"]]))

    run, spans = traced_run(stack, collector, team, 4)

    assert run.status == "completed"
    assert ("invoke_agent coder", "invoke_agent fake") in lineage(spans)
    eventually(lambda: Scrape(stack)("model_call_seconds_count", model="cli:fake") == 2)


def test_a_call_on_a_socket_is_counted_and_begins_its_runs_trace(stack, client, model, collector):
    model.script = by_member()
    with Socket(stack.url, stack.token) as rpc:
        rpc.refusal("made.up")
        run_id = rpc("teams.chat.send", team_id=apply(client, "lead"), message="Hi")["run_id"]
    ((parent,),) = stack.sql("SELECT traceparent FROM runs WHERE id = %s", run_id)

    def names():
        return {span.name for span in collector.spans(parent.split("-")[1])}

    eventually(lambda: names() == {"teams.chat.send", "invoke_agent lead", "chat test"})
    eventually(lambda: Scrape(stack)("rpc_call_seconds_count", method="teams.chat.send") == 1)
    assert Scrape(stack)("rpc_calls_total", method="unknown", outcome="method") == 1


def test_a_malformed_traceparent_is_ignored(stack, client):
    body = {"teamId": apply(client, "lead"), "goal": "Go"}
    _, reply = call(stack, "POST", "/api/runs", body, {"traceparent": "nonsense"})
    assert client.wait(reply["data"]["id"]).status == "completed"


@pytest.mark.parametrize(
    ("module", "env"),
    [
        ("rota_api.server", {}),
        ("rota_workers.worker", {"OTEL_EXPORTER_OTLP_ENDPOINT": "x", "OTEL_SDK_DISABLED": "true"}),
    ],
    ids=["unset", "disabled"],
)
def test_opentelemetry_is_not_imported_unless_it_is_wanted(module, env):
    script = (
        f"import sys, {module}; from rota_services.telemetry.traces import tracer; tracer();"
        "print('opentelemetry' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == b"False\n"
