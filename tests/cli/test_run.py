"""`rota run`, in a pipe and on a terminal."""

import json
import re
import signal

import pytest

from rota.testing import Fail, Hold, Say, UseTools
from tests.cli.teams import script, write_team
from tests.items.support import Staged

HOSTILE = "[bold]a[/nothing] \x1b]0;title\x07"


def test_the_result_is_alone_on_stdout(rota, model):
    write_team(rota)
    (rota.folder / "notes.txt").write_bytes(b"\xef\xbb\xbfflour\r\nyeast")
    model.script = script(lead=Say(HOSTILE))
    done = rota("run", "team.yaml", "--file", "notes.txt", "Bake bread")
    assert (done.returncode, done.stdout) == (0, "[bold]a[/nothing] ␛]0;title␇\n")
    assert {"ann | words of ann", "bob | words of bob"} <= set(done.stderr.splitlines())
    assert re.search(r"Completed after .* tokens .*unpriced.*\nModels: .*openai:ann", done.stderr)
    assert not re.search("[$\x1b]|demonstration", done.stderr)
    prompt = model.calls[0].system + model.calls[0].text
    assert "Bake bread" in prompt and "flour\r\nyeast" in prompt and "\ufeff" not in prompt


def test_json_is_the_apis_record(rota, model, client):
    write_team(
        rota, tasks=[], members=[{"name": "a"}], prices={"openai:test": {"input": 9, "output": 9}}
    )
    model.script = script(test=Say(HOSTILE))
    done = rota("run", "team.yaml", "--json", "--budget", "$2", "--tokens", "900,000")
    record = json.loads(done.stdout)
    assert record == client.request("GET", f"/api/runs/{record['id']}")
    assert (record["result"], record["budget"]) == (HOSTILE, {"usd": 2, "tokens": 900_000})
    assert "$0.0" in done.stderr


def test_a_failed_run_ends_with_its_error(rota, model, client):
    team = write_team(rota, tasks=[])
    model.script = script(lead=Fail(400, "that model is retired"))
    done = rota("run", "team.yaml")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[-1] == f"rota: {client.runs(team)[0].error}"


def test_a_result_that_may_rest_on_rejected_work_stays_off_stdout(rota, model, client):
    write_team(rota, review=True)
    model.script = script()
    run = client.wait(rota("run", "team.yaml", "--detach").stdout.strip())
    client.answer(client.decisions(run.id)[0].id, "reject")
    run = client.wait(run.id)
    assert (run.status, run.result) == ("failed", "words of lead")

    watched, shown = rota("watch", run.id), rota("show", run.id)
    assert (watched.returncode, watched.stdout) == (1, "")
    assert run.result not in shown.stdout
    assert all(f"\n  {run.result}\n" in done.stderr for done in (watched, shown))
    assert json.loads(rota("show", run.id, "--json").stdout)["result"] == run.result


def test_a_refused_start_leaves_the_stored_team_as_it_was(rota, model, client):
    team = write_team(rota, goal=None)
    for refused in (["run", "team.yaml"], ["run", "team.yaml", "go", "--budget", "1"]):
        assert rota(*refused).returncode == 2
    assert team not in [each.name for each in client.teams()]

    assert rota("run", "team.yaml", "go").returncode == 0
    stored = client.get_team(team)
    write_team(rota, name=team, description="Changed", budget={"usd": 1})
    for command in ("run", "chat"):
        done = rota(command, "team.yaml", "go")
        assert done.returncode == 2 and "price" in done.stderr
        assert client.get_team(team) == stored

    write_team(rota, name=team, description="Changed")
    assert rota("chat", "team.yaml", "go").returncode == 0
    assert client.get_team(team).description == "Changed"


def test_a_model_server_that_is_down_is_reported_once(rota):
    members = [{"name": name, "model": "down:any"} for name in ("lead", "ann", "bob")]
    write_team(rota, members=members)
    lines = rota("run", "team.yaml").stderr.splitlines()
    assert [line for line in lines if "Cannot reach" in line] == lines[-1:]
    assert all(line.startswith("* New task") for line in lines if line.startswith("*"))


def test_a_wrong_token_says_what_to_set(rota):
    done = rota("run", "strategy-room", "go", ROTA_TOKEN="wrong")
    assert done.returncode == 1 and "Set ROTA_TOKEN" in done.stderr and done.stderr.count("\n") == 1


def test_an_unknown_team_is_bad_input(rota):
    done = rota("run", "nobody", "go")
    assert done.returncode == 2 and "nobody" in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize(("terminal", "stop"), [(True, signal.SIGINT), (False, signal.SIGTERM)])
def test_words_stream_until_a_signal_cancels(rota, model, client, terminal, stop):
    team = write_team(rota)
    # A delta is not replayed, so each reply is held until the command follows the run.
    ann, bob = (
        Hold(Hold(Say(f"{name} begins\n" + "x" * 40, chunks=2), after_chunks=1))
        for name in ("ann", "bob")
    )
    model.script = script(ann=ann, bob=bob)
    running = rota.start("run", "team.yaml", terminal=terminal)
    running.expect("New task for bob")
    for name, reply in (("ann", ann), ("bob", bob)):
        reply.gate.set()
        running.expect(f"{name} begins")

    running.process.send_signal(stop)
    assert running.finish() == 1
    assert client.runs(team)[0].status == "cancelled"
    assert running.seen.rfind("\x1b[?25h") >= running.seen.rfind("\x1b[?25l"), "cursor hidden"


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("command", ["run", "chat"])
def test_a_member_whose_machine_is_away_says_so(rota, command, terminal):
    write_team(rota, tasks=[], members=[{"name": "ann", "machine": "lab"}])
    running = rota.start(command, "team.yaml", "Measure it", terminal=terminal)
    running.expect("ann waits: No worker that is online has the machine name or label lab.")


def test_with_no_terminal_a_decision_exits_3_and_says_how_to_answer(rota, model):
    write_team(rota, review=True)
    model.script = script()
    waiting = rota("run", "team.yaml")
    assert (waiting.returncode, waiting.stdout) == (3, "")
    decision = re.search(r"rota inbox (\w+) approve\|rework\|reject", waiting.stderr)[1]
    run = re.search(r"rota watch (\w+)", waiting.stderr)[1]

    assert decision in rota("inbox", "--run", run).stdout
    assert "words of ann" in rota("inbox", decision).stdout
    assert rota("inbox", decision, "perhaps").returncode == 2
    assert rota("inbox", decision, "approve").returncode == 0
    watched = rota("watch", run)
    assert (watched.returncode, watched.stdout) == (0, "words of lead\n")


def test_watching_exits_3_at_a_gate_that_replaced_another(rota, stack, client):
    team = Staged(stack)
    team.put(title="Landing page")
    team.open_gate("discuss")
    (replaced,) = client.decisions()
    assert client.wait(replaced.run_id).status == "waiting_user"
    team.fund(50)
    (gate,) = client.decisions()

    watched = rota("watch", gate.run_id)
    assert gate.id != replaced.id and watched.returncode == 3
    assert gate.id.startswith(re.search(r"rota inbox (\w+) approve", watched.stderr)[1])


def test_on_wait_fail_does_not_ask(rota, model):
    write_team(rota, review=True)
    running = rota.start("run", "team.yaml", "--on-wait", "fail", terminal=True)
    assert running.finish() == 1
    assert "Your choice" not in running.seen


def test_a_review_is_asked_on_the_terminal(rota, model):
    write_team(rota, review=True)
    model.script = script(ann=Say(HOSTILE))
    running = rota.start("run", "team.yaml", terminal=True)
    for prompt, typed in [
        ("Your choice: ", "sure\n"),
        ("Your choice: ", "Rework\n"),
        ("What should change? ", "Add prices\n"),
        ("Your choice: ", "1\n"),
    ]:
        running.expect(prompt)
        running.type(typed)
    assert running.finish() == 0
    assert any("Add prices" in call.text for call in model.calls if call.model == "ann")
    assert "[bold]a[/nothing]" in running.seen and "\x1b]0;" not in running.seen


def test_a_question_and_a_budget_are_asked_on_the_terminal(rota, model, client):
    team = write_team(rota, tasks=[])
    question = UseTools(("ask_user", {"question": "Which day?"}))
    model.script = lambda call: Say("Done") if "Tuesday" in call.text else question
    running = rota.start("run", "team.yaml", "--tokens", "1", terminal=True)
    for prompt, typed in [
        ("Your choice: ", "raise\n"),
        ("New total", "500000 tokens\n"),
        ("Your answer: ", "Tuesday\n"),
    ]:
        running.expect(prompt)
        running.type(typed)
    assert running.finish() == 0
    assert client.runs(team)[0].budget.tokens == 500_000


def test_a_dollar_wall_takes_a_bare_number_and_asks_again_only_for_that(rota, client):
    prices = {"openai:test": {"input": 900, "output": 1}}
    team = write_team(rota, tasks=[], members=[{"name": "a"}], prices=prices)
    running = rota.start("run", "team.yaml", "--budget", "0.01", terminal=True)
    running.expect("Your choice: ")
    running.type("raise\n")
    for typed in ("lots", "0.001", "50"):
        running.expect("New total in dollars")
        running.type(f"{typed}\n")
    assert running.finish() == 0
    assert client.runs(team)[0].budget.usd == 50


def test_a_prompt_gives_way_to_an_answer_from_elsewhere(rota, model, client):
    team = write_team(rota, review=True)
    running = rota.start("run", "team.yaml", terminal=True)
    running.expect("Your choice: ")
    client.answer(client.decisions(client.runs(team)[0].id)[0].id, "approve")
    assert running.finish() == 0


def test_ctrl_d_leaves_the_decision_for_the_inbox(rota, model, client):
    team = write_team(rota, review=True)
    running = rota.start("run", "team.yaml", terminal=True)
    running.expect("Your choice: ")
    running.type("\x04")
    assert running.finish() == 3

    run = client.runs(team)[0]
    inbox = rota.start("inbox", "--run", run.id, terminal=True)
    inbox.expect("Your choice: ")
    inbox.type("approve\n")
    assert inbox.finish() == 0
    assert client.wait(run.id).status == "completed"


def test_a_default_model_that_is_not_used_need_not_be_known(rota, stack, model):
    write_team(rota, tasks=[], members=[{"name": "a", "model": "openai:test"}])
    model.script = script(test=Say("done"))
    api = stack.add_api(ROTA_MODEL="nowhere:model")
    try:
        done = rota("run", "team.yaml", ROTA_URL=api.url)
    finally:
        api.stop()
    assert (done.returncode, done.stdout) == (0, "done\n")


def test_files_reach_the_server_as_they_are(rota, model, client):
    given = {"lines.txt": b"flour\r\nyeast", "photo.bmp": b"BM\x89\0\0"}
    for name, content in given.items():
        (rota.folder / name).write_bytes(content)
    write_team(rota, tasks=[], members=[{"name": "a"}])
    model.script = script(test=Say("done"))
    assert rota("run", "team.yaml", *(f"--file={name}" for name in given)).returncode == 0
    prompt = model.calls[0].system + model.calls[0].text
    assert "flour\r\nyeast" in prompt and "5 bytes that are not UTF-8 text" in prompt
