"""rota run, with no server to reach."""

import json
import os
import signal

import psutil
import pytest

from rota.testing import Hold, Say, eventually
from rota_local import postgres
from rota_services.host import programs
from tests.local.machine import finish, is_alive


def without_a_model(tmp_path):
    """The settings of a machine that has the programs, but no weights and no key."""
    (cache := tmp_path / "cache").mkdir()
    (cache / "programs").symlink_to(programs.fetch(*postgres.PROGRAM).parent)
    unset = dict.fromkeys(("ROTA_MODEL", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "")
    return {"ROTA_CACHE": str(cache), **unset}


def test_two_runs_share_a_stack_that_the_last_one_stops(machine, model):
    holds = {goal: Hold(Say(f"{goal} done")) for goal in ("apples", "pears")}
    model.script = lambda call: holds["apples" if "apples" in call.text else "pears"]
    runs = {goal: machine.spawn("run", "solo.yaml", goal) for goal in holds}
    model.wait_for(lambda calls: len(calls) == 2)
    supervisor = machine.server["pid"]
    starter = next(g for g, run in runs.items() if run.pid == psutil.Process(supervisor).ppid())
    (joiner,) = holds.keys() - {starter}

    holds[starter].gate.set()
    assert finish(runs[starter]).stdout == f"{starter} done\n"
    assert is_alive(supervisor)

    holds[joiner].gate.set()
    assert finish(runs[joiner]).stdout == f"{joiner} done\n"
    assert machine.processes() == []
    assert len(model.calls) == 2


@pytest.mark.usefixtures("warm")
def test_ctrl_c_cancels_the_run_before_the_stack_stops(machine, model):
    model.script = lambda call: Hold(Say("never"))
    run = machine.spawn("run", "solo.yaml", "Hello", "--json")
    model.wait_for(len)

    os.killpg(run.pid, signal.SIGINT)  # As a terminal does.

    done = finish(run)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "cancelled")
    assert machine.processes() == []


def test_ctrl_c_during_the_start_leaves_nothing(machine):
    run = machine.spawn("run", "solo.yaml", "Hello")
    eventually(lambda: machine.pid_of("run/api.json"))

    os.killpg(run.pid, signal.SIGINT)

    assert "Traceback" not in finish(run).stderr
    assert machine.processes() == []


@pytest.mark.usefixtures("warm")
def test_a_killed_run_releases_the_stack_and_only_a_command_that_works_resumes_it(machine, model):
    model.script = lambda call: Hold(Say("never"))
    run = machine.spawn("run", "solo.yaml", "Hello", ROTA_DRAIN_SECONDS="0")
    model.wait_for(len)

    run.kill()

    eventually(lambda: not machine.processes())
    worker_log = (machine.home / "logs/worker-1.log").read_text()
    listed = machine.run("runs", OPENAI_API_KEY="not the key")
    id, _, _, status, *_ = listed.stdout.splitlines()[1].split()
    assert status == "running" and f"rota watch {id}" in listed.stderr
    assert (machine.home / "logs/worker-1.log").read_text() == worker_log
    assert len(model.calls) == 1 and machine.processes() == []

    model.script = lambda call: Say("resumed")
    assert machine.run("watch", id).stdout == "resumed\n"
    assert machine.processes() == []


@pytest.mark.usefixtures("warm")
def test_a_detached_run_keeps_the_stack_until_it_ends(machine, model, tmp_path):
    held = Hold(Say("finished alone"))
    model.script = lambda call: held
    (machine.folder / "own.yaml").write_text(
        "name: own\nmembers:\n  - {name: ada, role: Answers, model: 'mine:house'}\n"
    )
    machine.env |= without_a_model(tmp_path) | {
        "ROTA_PROVIDERS__MINE__BASE_URL": f"{model.url}/v1",
        "ROTA_PROVIDERS__MINE__API_KEY": model.key,
    }

    run = machine.run("run", "own.yaml", "Hello", "--detach").stdout.strip()
    model.wait_for(len)
    assert not (machine.home / "model").exists()  # Every member names its own.
    assert "needs a default model" in machine.refusal("run", "solo.yaml", "Hello")
    assert is_alive(machine.server["pid"])

    held.gate.set()
    eventually(lambda: not machine.processes())
    assert json.loads(machine.run("show", run, "--json").stdout)["result"] == "finished alone"


@pytest.mark.usefixtures("warm")
def test_a_team_of_coding_clis_fetches_no_model(machine, model, tmp_path):
    coder = {"name": "coder", "cli": {"harness": "idle", "command": ["false"]}}
    (machine.folder / "clis.yaml").write_text(json.dumps({"name": "clis", "members": [coder]}))
    machine.env |= without_a_model(tmp_path) | {
        "HF_ENDPOINT": model.url,  # Which has no weights to give.
    }

    for team in ("clis.yaml", "clis"):
        started = finish(machine.spawn("run", team, "Hello", "--on-wait", "fail", "--json"))
        assert "granite" not in started.stderr and json.loads(started.stdout)["teamName"] == "clis"


def test_a_refusal_of_the_stack_reaches_the_terminal(machine):
    assert "REDIS_URL" in machine.refusal("run", "solo.yaml", "Hello", REDIS_URL="nonsense")
    assert machine.processes() == []
