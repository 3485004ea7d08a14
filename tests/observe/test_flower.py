import subprocess

import psutil
import pytest

from rota.testing import Hold, Say, delegate, eventually
from rota_local.child import python_module
from tests.observe.flower import Flower
from tests.support.teams import apply, by_member, first_then, said_by


@pytest.fixture(scope="module")
def flower(observed):
    flower = Flower(observed)
    flower.launch()
    try:
        observed.await_ready(flower)
        client = observed.client()
        team = apply(client, "lead")

        def every_worker_reports():
            client.wait(client.start(team, "Go").id)
            return len({task["worker"] for task in flower.get("/api/tasks").values()} - {None}) == 2

        eventually(every_worker_reports)
        yield flower
    finally:
        flower.kill()


def test_it_does_not_start_without_a_password():
    done = subprocess.run(python_module("rota_workers.flower"), env={}, capture_output=True)

    assert done.returncode == 1
    assert done.stderr.decode().startswith("ROTA_FLOWER_PASSWORD is not set.")


@pytest.mark.parametrize("path", ["/", "/tasks", "/api/tasks", "/api/workers", "/metrics"])
def test_every_page_needs_the_password(flower, path):
    assert flower.ask("GET", path)[0] == 200
    for wrong in (None, "guess", "sésame"):
        assert flower.ask("GET", path, wrong)[0] == 401


def test_the_password_is_in_no_command_line_or_log(flower):
    assert "sesame" not in " ".join(psutil.Process(flower.pid).cmdline()) + flower.log.read_text()


def test_a_turn_shows_its_team_and_member_and_no_secret(flower, stack, client, model):
    model.script = lambda call: Hold(Say("MARKER reply"))
    run = client.start(
        apply(client, {"name": "scout", "instructions": "MARKER role"}), "MARKER goal"
    )
    model.wait_for(lambda calls: calls)

    task = flower.task_of(client.turns(run.id)[0], "STARTED")

    assert "scout" in task["args"] and run.team_name in task["args"]
    table = "draw=1&start=0&length=5&search[value]=scout&order[0][column]=0&order[0][dir]=asc"
    status, rows = flower.ask("POST", f"/tasks/datatable?{table}&columns[0][data]=name")
    assert status == 200 and run.team_name in rows
    pages = [f"/task/{task['uuid']}", "/api/workers?refresh=1", f"/worker/{task['worker']}"]
    shown = [flower.ask("GET", path) for path in (*pages, "/api/tasks", "/broker")]
    assert {status for status, _ in shown} == {200}
    redis_password = stack.redis.url.rpartition("@")[0].rpartition(":")[2]
    for secret in ("MARKER", redis_password, model.key, stack.token):
        assert secret not in str(shown)


def test_terminate_cancels_that_turn_and_no_other(flower, client, model):
    other = Hold(Say("B"))
    model.script = by_member(lead=first_then(delegate("a", "b")), a=Hold(Say("A")), b=other)
    run = client.start(apply(client, "lead", "a", "b"), "Go")
    model.wait_for(lambda calls: len(calls) == 3)
    turn = next(turn for turn in client.turns(run.id) if turn.member == "a")
    task = flower.task_of(turn, "STARTED")

    assert flower.ask("POST", f"/api/task/revoke/{task['uuid']}?terminate=true")[0] == 200

    assert said_by(model, "a")[0].aborted.wait(10)
    other.gate.set()
    assert client.wait(run.id).status == "completed"
    assert [task.status for task in client.tasks(run.id)] == ["cancelled", "completed"]
    flower.task_of(turn, "REVOKED")
    untouched = next(turn for turn in client.turns(run.id) if turn.member == "b")
    assert flower.task_of(untouched, "SUCCESS")["result"] == "'completed'"


def test_no_other_control_reaches_a_worker(flower, client, model):
    reply = Hold(Say("done"))
    model.script = lambda call: reply
    run = client.start(apply(client, "lead"), "Go")
    model.wait_for(lambda calls: calls)
    task = flower.task_of(client.turns(run.id)[0], "STARTED")
    worker = task["worker"]

    for path in (
        f"worker/shutdown/{worker}",
        f"worker/pool/shrink/{worker}?n=3000",
        f"worker/queue/cancel-consumer/{worker}?queue=rota",
        f"task/timeout/rota.turn?workername={worker}&hard=0.01",
        "task/send-task/rota.turn",
    ):
        status, text = flower.ask("POST", f"/api/{path}")
        assert status == 403 and "terminate a turn" in text
    # Without `terminate`, a revoke leaves a turn that has started alone.
    assert flower.ask("POST", f"/api/task/revoke/{task['uuid']}")[0] == 200

    reply.gate.set()
    assert client.wait(run.id).status == "completed"
