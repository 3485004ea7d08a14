import pytest

from tests.items.support import Refused, Staged
from tests.support.http import call


@pytest.fixture
def team(stack):
    return Staged(stack)


def refusal(action, *arguments, **keys):
    with pytest.raises(Refused) as caught:
        action(*arguments, **keys)
    return caught.value.status, str(caught.value)


def test_an_item_goes_through_both_gates_and_keeps_every_decision(team):
    made = team.put(title="Landing page", phase="01")
    assert made == {
        "schema": 1,
        "ts": made["ts"],
        "by": "lead",
        "id": "x",
        "title": "Landing page",
        "phase": "01",
        "stage": "discuss",
        "owner": None,
        "status": "todo",
        "gate": None,
        "budget": {"usd": 5, "spentUsd": 0, "codexRuns": 0},
        "builders": {"claude": [], "codex": []},
    }
    team.open_gate("discuss")
    assert refusal(team.decide, "redirect")[0] == 400
    sent_back = team.decide("redirect", note="Smaller: it's $50 too much")
    assert (sent_back["stage"], sent_back["status"]) == ("discuss", "working")

    team.open_gate("discuss")
    approved = team.decide(usd=20)
    assert (approved["stage"], approved["owner"], approved["by"]) == ("plan", "lead", "user")
    assert approved["budget"]["usd"] == 20
    team.put(stage="verify", gate=None)
    assert team.pass_gate("ship")["stage"] == "ship"

    done = team.put(status="done")
    states = [(each["name"], each["state"]) for each in done["decisions"]]
    assert states == [("discuss", "redirected"), ("discuss", "approved"), ("ship", "approved")]
    assert team.posts()[0][:2] == ("user", "gate")
    assert team.posts()[0][2].endswith("it's $50 too much")
    assert team.ask("board") == [done]
    assert [run.status for run in team.client.runs()] == ["completed"] * 3


def test_a_stale_answer_writes_nothing(team):
    stamps = [team.put(n=n)["ts"] for n in range(10)]
    assert stamps == sorted(set(stamps))
    seen = {"ts": team.open_gate("discuss")["ts"]}
    team.decide(expect=seen)
    after = team.put(stage="execute")

    status, why = refusal(team.decide, expect=seen)
    assert (status, why) == (409, f'--expect failed on x: ts is "{after["ts"]}"; nothing written')
    assert refusal(team.decide, expect={})[0] == refusal(team.decide, expect={"gate": {}})[0] == 400
    assert refusal(team.put, "new", expect={"status": None})[0] == 409
    assert team.ask("board") == [after]
    assert team.put(expect={"gate": {"state": "approved"}, "missing": None}, n=0)["n"] == 0


def test_no_patch_goes_round_a_gate_or_a_budget(team):
    team.put()
    approved = {"name": "discuss", "state": "approved"}
    for patch in (
        {"stage": "plan"},
        {"status": "done"},
        {"gate": approved},
        {"gate": {"name": "ship", "state": "pending"}},
        {"budget": {"usd": 50}},
        {"budget": None},
        {"builders": {"claude": ["ann"]}},
        {"decisions": [approved]},
    ):
        assert refusal(team.put, **patch)[0] == 409, patch
    for patch in (
        {"stage": "build"},
        {"status": "finished"},
        {"owner": ["ann", "nobody"]},
        {"gate": {"name": "legal", "state": "pending"}},
        {"title": 5},
    ):
        assert refusal(team.put, **patch)[0] == 400, patch
    assert refusal(team.put, "y", budget={"usd": 50})[0] == 409
    assert refusal(team.ask, "put", patch={"id": "x"}, **{"from": "ann"})[0] == 403

    pending = team.open_gate("discuss")
    for patch in ({"gate": None}, {"status": "working"}, {"stage": "plan"}):
        assert "waits for a person" in refusal(team.put, **patch)[1]
    restated = team.ask("put", patch=pending)["item"]
    assert restated | {"ts": ""} == pending | {"ts": ""}
    assert [item["id"] for item in team.ask("board")] == ["x"]


def test_an_approval_opens_only_its_own_gate_and_only_once(team):
    team.put()
    team.pass_gate("discuss")
    team.put(stage="verify")
    assert team.pass_gate("discuss")["stage"] == "verify"
    team.pass_gate("ship")
    team.put(stage="execute")
    assert "needs the ship gate" in refusal(team.put, stage="ship")[1]


def test_no_other_surface_passes_a_gate(team, stack):
    team.put()
    team.open_gate("discuss")
    task = {"task_id": team.task_id()}

    def rpc(method, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": f"teams.{method}", "params": params}
        return call(stack, "POST", "/rpc", body)[1]

    for method, more in (
        ("update_task", {"status": "completed"}),
        ("update_task", {"status": "pending"}),
        ("task.skip", {}),
        ("task.retry", {}),
        ("workflow.approve_step", {"reviewer_kind": "user"}),
    ):
        assert rpc(method, **task, **more)["error"]["code"] != -32601, method
    assert team.item()["gate"] == {"name": "discuss", "state": "pending"}

    assert "result" in rpc("update_task", **task, status="cancelled")
    assert (team.item()["status"], team.item()["gate"]) == ("done", None)
    assert team.client.decisions() == []


def test_a_gate_is_decided_in_the_inbox_on_what_is_shown_there(team, stack):
    team.put(title="Landing page")
    team.open_gate("discuss")
    (first,) = team.client.decisions()
    team.ask("post", item="x", kind="gate", text="I propose $20.", **{"from": "lead"})
    (second,) = team.client.decisions()
    assert "I propose $20." in second.detail and "It has no repository" in second.detail

    answer = {"choice": "approve", "usd": 20}
    assert call(stack, "POST", f"/api/decisions/{first.id}", answer)[0] == 409
    assert call(stack, "POST", f"/api/decisions/{second.id}", answer)[0] == 200
    assert (team.item()["stage"], team.item()["budget"]["usd"]) == ("plan", 20)


def test_stopping_a_gates_run_approves_nothing(team):
    team.put()
    team.open_gate("discuss")
    team.client.cancel(team.client.decisions()[0].run_id)

    item = team.item()
    assert (item["stage"], item["status"], item["gate"]) == ("discuss", "working", None)
    assert refusal(team.put, stage="plan")[0] == 409
