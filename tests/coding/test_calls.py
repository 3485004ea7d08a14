"""Team tools and permissions."""

import json
import shutil
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from rota.testing import eventually
from tests.coding.support import FAKE, waiting
from tests.support.rpc import post
from tests.support.teams import apply

DONE = ["say", "done"]
EDIT, COMMAND = ["ask", "Edit a.py", "edit"], ["ask", "rm -r build", "execute"]
REPORT = ["team", "report", {"summary": "reported", "done": True}]


def test_by_default_it_may_edit_and_a_person_decides_on_the_rest(client, fake):
    run = fake.start([EDIT, COMMAND, DONE])
    decision = waiting(client, run)
    assert decision.kind == "approval" and "rm -r build" in decision.question
    assert fake.noted("permission") == ["allow_once"]
    client.answer(decision.id, "allow")

    assert client.wait(run.id).result == "done"
    assert fake.noted("permission") == ["allow_once"] * 2


def test_a_cli_that_stops_after_a_refusal_has_failed(client, fake):
    run = fake.start([EDIT, ["tool", "ls"], ["say", "I cannot."]], permissions="ask")
    client.answer(waiting(client, run).id, "deny")
    run = client.wait(run.id)
    assert run.status == "failed" and "refused permission for Edit a.py" in run.error


def test_no_answer_in_time_is_a_refusal(client, fake):
    run = fake.start([COMMAND, DONE], wait=0.3)
    eventually(lambda: client.get_run(run.id).status == "failed")
    assert fake.noted("permission") == ["reject_once"]
    assert client.decisions(run.id, status="open") == []


def test_cancel_while_it_waits_for_a_person(client, fake):
    run = fake.start([COMMAND, DONE])
    waiting(client, run)
    client.cancel(run.id)
    eventually(lambda: not fake.processes(), what="the CLI's end")
    assert "allow_once" not in fake.noted("permission")


def test_allow_asks_nobody(fake):
    assert fake.run([COMMAND, DONE], permissions="allow").result == "done"


def test_deny_refuses_all_but_the_teams_tools(fake):
    def gemini(server):
        return {"gemini-cli": {"mcp": {"server_name": server}}}

    ours = [
        ["ask", "rota: report", "other"],
        ["ask", "rota: report", "execute", {"is_mcp_tool_call": True}],
        ["ask", "report(summary: x)", "other", gemini("rota")],
    ]
    others = [
        ["ask", "rota: report", "execute"],
        ["ask", "rota_report", "other", gemini("x")],
        EDIT,
    ]
    assert fake.run([*ours, *others, REPORT], permissions="deny").result == "reported"
    assert fake.noted("permission") == ["allow_once"] * 3 + ["reject_once"] * 3


def test_it_asks_a_person_and_delivers_a_file(client, fake):
    report = ["team", "report", {"summary": "made", "artifacts": ["out.txt"], "done": True}]
    ask = ["team", "ask_user", {"question": "Which?"}]
    run = fake.start([["team", "shell", {}], ask, ["shell", "echo 1 > out.txt"], report])
    client.answer(waiting(client, run).id, text="The first.")

    assert client.wait(run.id).result == "made"
    unknown, answered, reported = fake.noted("team")
    assert "There is no tool 'shell'" in unknown and "The first." in answered
    assert reported.startswith("Reported.")
    assert [step.tool for step in client.steps(run.id) if "report" in str(step.tool)] == ["report"]
    assert [each.name for each in client.artifacts(run.id)] == ["out.txt"]


def test_the_teams_tools_need_the_secret_and_end_with_the_claim(client, fake):
    run = fake.start([["until_exists", "go"], DONE])
    (server,) = fake.await_note("session/new")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        with pytest.raises(urllib.error.HTTPError, match="401"):
            opener.open(urllib.request.Request(server["url"], b"{}", headers))
    (fake.folder / "go").touch()
    client.wait(run.id)

    fake.run([DONE])
    assert fake.noted("session/new")[1][0]["headers"] != server["headers"]


def test_a_failed_check_goes_back_to_the_same_process(client, fake):
    coder = fake.member([DONE], [["shell", "touch fixed"], ["say", "fixed"]])
    tasks = [{"key": "fix", "owner": "coder", "brief": "Fix it.", "verify": "test -e fixed"}]
    run = client.wait(client.start(apply(client, "lead", coder, tasks=tasks), "Go").id)

    assert [task.result for task in client.tasks(run.id)] == ["fixed"]
    assert len(fake.noted("start")) == 1
    assert "failed its check" in fake.noted("prompt")[1]


def test_a_preset_added_over_rpc_does_its_task(client, stack, home, tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps({"prompts": [[["shell", "touch made"], DONE]]}))
    python, program = Path(sys.executable).resolve(), home / "bin/gemini"
    program.write_text(f"#!/bin/sh\nexec {python} -S {shutil.copy(FAKE, tmp_path)} plan.json")
    program.chmod(0o755)
    team = {"team_id": apply(client, "lead")}
    added = post(stack, "teams.acp_member.add", **team, harness_id="gemini", cwd=str(tmp_path))
    post(stack, "teams.create_task", **team, subject="Make it", owner=added["member"]["agent_id"])

    def tasks():
        return post(stack, "teams.list_tasks", **team)["tasks"]

    eventually(lambda: tasks()[0]["result"] == "done", what="the task's result")
    assert (tmp_path / "made").exists()
