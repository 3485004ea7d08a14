import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from rota_api.app import ENDPOINTS
from tests.support.http import call
from tests.support.teams import apply

PUBLIC = {"/healthz", "/readyz"}
UNKNOWN = "63b234ee-52f1-4d67-a178-67f805328c65"
OF_ANOTHER_SERVER = "/api/teams/<id>/join"
WITH_ID = [it for it in ENDPOINTS if "<id>" in it.path and it.path != OF_ANOTHER_SERVER]
NULL_IF_UNKNOWN = {"get_team", "get_detail", "dissolve_team"}
REQUIRED = {
    "add_cli_member": {"harness": "codex", "folder": "/nowhere"},
    "add_comment": {"text": "x"},
    "add_member": {"appId": "x"},
    "add_note": {"text": "x"},
    "create_task": {"subject": "x"},
    "edit_note": {"text": "x"},
    "fork_run": {"at": 1},
    "give_role": {"role": "viewer", "group": "x"},
    "import_canvas": {"canvas": {}},
    "join_team": {"teamId": "x"},
    "rename_conversation": {"title": "x"},
    "review_task": {"verdict": "approve"},
    "save_trigger": {"trigger": {}},
    "send_message": {"message": "x"},
    "send_to_member": {"message": "x"},
    "set_default_model": {"model": None},
    "set_edges": {"edges": []},
    "set_retention": {"days": None},
}


@pytest.mark.parametrize("token", [None, "wrong", "turn_x_y", f"turn_{UNKNOWN}_y"])
def test_everything_but_the_probes_needs_a_token(stack, token):
    stranger = SimpleNamespace(url=stack.url, token=token)
    for endpoint in ENDPOINTS:
        if endpoint.route == "POST /api/guests":  # Its token, an invite, is in its body.
            continue
        status, reply = call(stranger, endpoint.method, re.sub("<.*?>", "x", endpoint.path))
        signed = endpoint.path.startswith("/hooks/")  # And there is no hook at that path.
        expected = 200 if endpoint.path in PUBLIC else 404 if signed else 401
        assert (status, "error" in reply) == (expected, expected != 200), endpoint.path


@pytest.mark.parametrize("unknown", [UNKNOWN, "nonsense", "a%00b", "%27%3B--"])
def test_an_unknown_id_is_not_found(stack, unknown):
    for endpoint in WITH_ID:
        path = re.sub("<.*?>", unknown, endpoint.path) + "?appId=x&group=x"
        body = REQUIRED.get(endpoint.handler.__name__)
        status, reply = call(stack, endpoint.method, path, body)
        if endpoint.handler.__name__ in NULL_IF_UNKNOWN:
            assert (status, reply["data"]) == (200, None), endpoint.path
        else:
            code = "TEAM_NOT_FOUND" if endpoint.path.endswith("/invite") else "NOT_FOUND"
            assert (status, reply.get("code")) == (404, code), endpoint.path


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"{", "not valid JSON"),
        (b"\xff", "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"teamId": "x", "budget": {"usd": NaN}}', "not a number"),
        (b'{"teamId": "x", "budget": {"usd": 1e999}}', "the number 1e999 is too large"),
        (b'{"teamId": "x", "input": [-1e999]}', "the number -1e999 is too large"),
        ([], "Expected `object`"),
        ({}, "teamId"),
        ({"teamId": "x", "budgett": {"usd": 1}}, "budgett"),
        ({"teamId": "x", "budget": {"usd": -1}}, "budget.usd"),
        ({"teamId": "x", "goal": 7}, "goal"),
        ({"teamId": "x", "goal": "x" * 100_001}, "100000"),
    ],
    ids=range(12),
)
def test_a_bad_body_is_refused_with_its_cause(stack, body, complaint):
    status, reply = call(stack, "POST", "/api/runs", body)
    assert (status, reply["code"]) == (400, "INVALID") and complaint in reply["error"]


@pytest.mark.parametrize("query", ["limit=0", "limit=x", "status=done", "cursor=1_2"])
def test_a_bad_query_is_refused(stack, query):
    assert call(stack, "GET", f"/api/runs?{query}")[0] == 400


def test_errors_outside_any_endpoint_have_the_envelope_too(stack):
    assert call(stack, "GET", "/api/nothing")[1]["code"] == "NOT_FOUND"
    assert call(stack, "DELETE", "/api/runs")[0] == 405
    status, reply = call(stack, "POST", "/api/runs", b"", {"Content-Length": str(10**9)})
    assert (status, reply["code"]) == (413, "TOO_LARGE")


def test_an_unknown_team_is_answered_with_the_nearest_name(stack):
    status, reply = call(stack, "POST", "/api/runs", {"teamId": "strategy-rom", "goal": "x"})
    assert status == 404 and "strategy-room" in reply["error"]


def test_requests_with_one_idempotency_key_start_one_run(client, stack):
    team = apply(client, "lead")
    key, body = {"Idempotency-Key": str(uuid.uuid4())}, {"teamId": team, "goal": "Go"}

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: call(stack, "POST", "/api/runs", body, key), range(6)))

    assert replies == [replies[0]] * 6 and len(client.runs(team=team)) == 1
    assert call(stack, "POST", "/api/runs", body | {"goal": "Other"}, key)[0] == 409


def test_runs_are_listed_a_page_at_a_time(client, stack):
    team = apply(client, "lead")
    started = [client.start(team, "Go").id for _ in range(5)]

    listed, cursor = [], ""
    for size in (2, 2, 1):
        _, page = call(stack, "GET", f"/api/runs?teamId={team}&limit=2&cursor={cursor}")
        assert len(page["data"]) == size
        listed, cursor = listed + [run["id"] for run in page["data"]], page.get("nextCursor")
    assert (listed, cursor) == (started[::-1], None)


def test_the_description_covers_every_endpoint(stack):
    _, document = call(stack, "GET", "/openapi.json")

    assert sum(map(len, document["paths"].values())) == len(ENDPOINTS)
    schemas = document["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/([\w.]+)", str(document))) <= schemas.keys()
    assert schemas["NewTaskInput"]["required"] == ["subject"]


def test_nodes_are_listed(client, stack):
    nodes = client.nodes()
    assert {(node.pid, node.status) for node in nodes} == {(w.pid, "online") for w in stack.workers}
