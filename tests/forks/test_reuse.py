"""What a fork takes from the old run, and what it must not."""

import json
import re

import pytest

from rota import RotaError
from rota.testing import Fail, Hold, Say, UseTools, delegate, eventually
from tests.cli.conftest import lone_rota, rota
from tests.coding.support import FakeCli
from tests.files.support import read, write
from tests.folders.support import calls, delivered, delivering, sh
from tests.forks.support import number_of, speakers
from tests.support.teams import apply, by_member, first_then, in_order

__all__ = ["lone_rota", "rota"]
PRICES = {"openai:test": {"input": 1, "output": 1}}


def test_commands_are_not_run_again_nor_folders_rewound_nor_steps_paid_for(client, model, tmp_path):
    lead = {"name": "lead", "tools": ["shell"], "folder": str(tmp_path)}
    model.script = in_order(*(UseTools(sh(f"echo {n} >> log; cat log")) for n in "12"), Say("Done"))
    team = apply(client, lead, prices=PRICES)
    run = client.wait(client.start(team, "Go").id)
    model.script = in_order(UseTools(sh("cat log")), Say("Seen"))
    model.calls.clear()

    fork = client.wait(client.fork(run.id, 3).id)

    steps = client.steps(fork.id)
    assert [(s.number, s.reused) for s in steps] == [(n, n < 3) for n in range(1, 6)]
    assert model.calls[0].last == client.steps(run.id)[1].text and "2" not in model.calls[0].last
    assert "1\n2" in model.calls[1].last and (tmp_path / "log").read_text() == "1\n2\n"
    assert [s.number for s in steps if s.usage] == [3, 5]
    assert fork.usage.usd == pytest.approx(steps[2].usage.usd + steps[4].usage.usd)

    # No call would fit in this budget.
    free = client.wait(client.fork(run.id, 5, result="Mine", budget_tokens=1).id)
    assert (free.result, free.usage.tokens, free.usage.usd or 0) == ("Mine", 0, 0)

    model.script = lambda call: Say(call.last)
    assert client.wait(client.fork(run.id, 4, result="Put right").id).result == "Put right"
    assert (tmp_path / "log").read_text() == "1\n2\n"

    assert "1\n2\n2" in client.wait(client.fork(run.id, 4).id).result  # That very step is redone.


def test_work_that_read_a_stored_file_is_redone_only_if_the_file_differs(client, model):
    def writing(text):
        return first_then(UseTools(write("n.txt", text)), Say("written"))

    def reading(call):
        return Say(call.last) if call.messages[-1]["role"] == "tool" else UseTools(read("n.txt"))

    plan = [
        {"key": "one", "owner": "a", "brief": "Write"},
        {"key": "two", "owner": "b", "brief": "Read", "after": ["one"]},
    ]
    members = ({"name": name, "tools": ["files"]} for name in "ab")
    model.script = by_member(a=writing("old"), b=reading)
    run = client.wait(client.start(apply(client, "lead", *members, tasks=plan), "Go").id)

    for text, redone in (("old", ["a", "a"]), ("new", ["a", "a", "b", "lead"])):
        model.script = by_member(a=writing(text), b=reading)
        model.calls.clear()
        fork = client.wait(client.fork(run.id, number_of(client, run, "a")).id)
        assert speakers(model) == redone and text in client.tasks(fork.id)[1].result


def test_a_passed_check_and_a_coding_clis_task_are_not_run_again(client, model, tmp_path):
    fake = FakeCli(client, tmp_path / "cli")
    (folder := tmp_path / "checked").mkdir()
    plan = [
        {"key": "code", "owner": "coder", "brief": "Code"},
        {"key": "check", "owner": "a", "brief": "Check", "verify": "echo ran >> log"},
    ]
    members = fake.member([["say", "coded"]]), {"name": "a", "folder": str(folder)}
    model.script = by_member()
    run = client.wait(client.start(apply(client, "lead", *members, tasks=plan), "Go").id)
    model.calls.clear()

    fork = client.wait(client.fork(run.id, number_of(client, run, "lead")).id)

    assert [task.result for task in client.tasks(fork.id)] == ["coded", "from a"]
    assert (speakers(model), len(fake.noted("prompt"))) == (["lead"], 1)
    assert (folder / "log").read_text() == "ran\n"
    assert [step.member for step in client.steps(fork.id) if not step.reused] == ["lead"]


def test_a_cancelled_run_is_taken_up_where_it_stopped(client, model):
    model.script = by_member(lead=first_then(delegate("a", "b")), b=Hold(Say("never")))
    run = client.start(apply(client, "lead", "a", "b"), "Go")
    eventually(lambda: "b" in speakers(model) and any(t.result for t in client.tasks(run.id)))
    with pytest.raises(RotaError, match="has not ended"):
        client.retry(run.id)
    client.cancel(run.id)
    model.script = by_member()
    model.calls.clear()

    retried = client.wait(client.retry(run.id).id)

    assert (retried.result, speakers(model)) == ("from lead", ["b", "lead"])


def test_what_cannot_be_forked_is_refused_and_starts_nothing(client, model):
    model.script = by_member()
    team = apply(client, "lead", prices=PRICES, budget={"usd": 1})
    run, chat = client.wait(client.start(team, "Go").id), client.wait(client.chat(team, "Hi").id)
    for of, at, changes, complaint in (
        (run, 2, {}, "no step 2"),
        (run, 1, {"result": " "}, "needs some text"),
        (run, 1, {"model": "nowhere:x"}, "nowhere"),
        (run, 1, {"model": "openai:unpriced"}, "price"),
        (chat, 1, {}, "began on a goal"),
    ):
        with pytest.raises(RotaError, match=complaint):
            client.fork(of.id, at, **changes)
    assert len(client.runs(team)) == 2


def test_the_commands(rota, client, model):
    model.script = by_member(lead=in_order(delegate("a"), Fail(400, "bad")))
    run = client.wait(client.start(apply(client, "lead", "a"), "Go").id)
    model.script = by_member(lead=lambda call: Say(call.last))

    retried = json.loads(rota("retry", run.id[:8], "--json").stdout)
    assert (retried["status"], retried["usage"]["calls"]) == ("completed", 1)
    assert retried["origin"] == {"kind": "retry", "runId": run.id, "at": None, "model": None}

    shown = rota("show", retried["id"], "--steps").stdout.splitlines()
    headings = [line for line in shown if not line.startswith(" ")]
    assert [line.endswith(", reused") for line in headings] == [True, True, True, False]
    assert headings[2].startswith("3. a, ")

    forked = rota("fork", retried["id"], "--at", "3", "--result", "by hand")
    assert forked.returncode == 0 and "by hand" in forked.stdout
    origin = f"a fork of {retried['id'][:8]} at step 3"
    assert origin in rota("show", client.runs(limit=1)[0].id).stdout


def test_an_approval_and_a_summary_are_reused(client, model):
    member = {"name": "lead", "model": "narrow:test", "tools": ["files"], "approve": ["files"]}
    model.script = in_order(UseTools(write("n.txt", "word " * 2500)), Say("In short"))
    run = client.wait(client.start(apply(client, member), "Go").id)
    client.answer(client.decisions(run.id)[0].id, "allow")
    assert client.wait(run.id).status == "completed"
    steps = client.steps(run.id)
    assert "compaction" in [step.kind for step in steps]
    before = model.calls[-1]
    model.calls.clear()

    fork = client.wait(client.fork(run.id, steps[-1].number).id)

    assert fork.status == "completed" and [each.text for each in model.calls] == [before.text]


def test_a_task_that_failed_before_the_step_stays_failed_until_a_retry(client, model):
    model.script = by_member(lead=first_then(delegate("a", "b")), b=Fail(400, "bad"))
    run = client.wait(client.start(apply(client, "lead", "a", "b"), "Go").id)
    model.script = by_member()
    model.calls.clear()

    fork = client.wait(client.fork(run.id, number_of(client, run, "lead", -1), result="Mine").id)
    assert (fork.result, speakers(model)) == ("Mine", [])

    client.wait(client.retry(fork.id).id)
    assert speakers(model) == ["b", "lead"]


def test_a_persons_comment_on_a_task_is_read_again(client, model):
    working = Hold(UseTools(write("n.txt")))
    model.script = by_member(lead=first_then(delegate("a")), a=first_then(working, Say("In euros")))
    run = client.start(apply(client, "lead", {"name": "a", "tools": ["files"]}), "Go")
    eventually(lambda: "a" in speakers(model))
    client.board.comment(client.tasks(run.id)[0].id, "Use euros")
    working.gate.set()
    run = client.wait(run.id)
    model.script = lambda call: Say(call.last)

    fork = client.wait(client.fork(run.id, number_of(client, run, "a", -1), result="Mine").id)
    again = client.wait(client.fork(fork.id, number_of(client, fork, "a", -1)).id)

    assert "Mine" in fork.result and "Use euros" in again.result


def test_a_fork_keeps_no_tool_that_its_member_has_lost(client, model):
    def team(**lead):
        return client.apply(json.dumps({"name": "t", "members": [{"name": "lead", **lead}]})).id

    run = client.run(team(tools=["files"]), "Go")
    fork = client.wait(client.fork(run.id, 1, instructions="Read it all.").id)
    assert "files" in model.calls[-1].tools

    client.members.send(team(), "lead", "Again", epoch=fork.thread_id)
    call = eventually(lambda: next((c for c in model.calls if "Again" in c.last), None))
    assert "Read it all." in call.system and "files" not in call.tools


def test_a_fork_that_misses_its_correction_fails(client, model):
    def team(*names):
        members = [{"name": name} for name in names]
        return client.apply(json.dumps({"name": "parting", "members": members})).id

    model.script = by_member(lead=in_order(delegate("a"), delegate("b"), Say("Done")))
    run = client.run(team("lead", "a", "b"), "Go")
    team("lead", "b")
    model.script = by_member()

    # The lead parts before its own step, and so b never gets to its.
    for at in (number_of(client, run, "lead", -1), number_of(client, run, "b")):
        fork = client.wait(client.fork(run.id, at, result="Mine").id)

        assert fork.status == "failed" and "correction was not used" in fork.error
        with pytest.raises(RotaError, match="never got to its correction"):
            client.retry(fork.id)


@pytest.mark.parametrize(("change", "files"), [("echo 2 > r.txt", [b"2\n"]), ("rm r.txt", [])])
def test_a_fork_has_a_file_as_it_was_after_rework(client, model, change, files):
    def send_back(call):
        return calls("delegate", task=re.search(r'id="#(\d+)', call.last)[1], message="Fix")

    model.script = by_member(
        lead=in_order(delegate("a"), send_back, Say("Over")),
        a=in_order(delivering("echo 1 > r.txt", "r.txt"), UseTools(sh(change)), Say("Fixed")),
    )
    team = apply(client, "lead", {"name": "a", "tools": ["shell"]})
    run = client.wait(client.start(team, "Go").id)
    model.calls.clear()
    fork = client.wait(client.fork(run.id, number_of(client, run, "lead", -1)).id)

    assert (delivered(client, fork), speakers(model)) == (files, ["lead"])
