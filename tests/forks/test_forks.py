import pytest

from rota.testing import Fail, Say, UseTools, delegate, speaker
from tests.files.support import read, report, write
from tests.forks.support import number_of, speakers
from tests.support.http import call
from tests.support.teams import apply, by_member, first_then, in_order, is_first, said_by


def summing_up(call):
    results = sorted(line for line in call.last.splitlines() if line.startswith("from "))
    return Say(" + ".join(results))


@pytest.fixture
def fanned_out(client, model):
    model.script = by_member(lead=lambda c: delegate("a", "b") if is_first(c) else summing_up(c))
    run = client.wait(client.start(apply(client, "lead", "a", "b"), "Go").id)
    assert run.result == "from a + from b"
    model.calls.clear()
    return run


def test_a_corrected_result_costs_only_what_depends_on_it(client, model, fanned_out):
    at = number_of(client, fanned_out, "a")
    fork = client.wait(client.fork(fanned_out.id, at, result="from a person").id)

    assert (fork.result, fork.usage.calls) == ("from a person + from b", 1)
    assert speakers(model) == ["lead"]
    assert client.get_run(fanned_out.id) == fanned_out

    again = client.wait(client.fork(fork.id, number_of(client, fork, "b"), result="from b").id)
    assert (again.result, again.usage.calls) == ("from a person + from b", 0)


def test_reused_steps_keep_their_place_after_their_cause(client, fanned_out):
    last = len(client.steps(fanned_out.id))
    for _ in range(6):  # A tie would be broken by a random id.
        fork = client.wait(client.fork(fanned_out.id, last).id)
        members = [step.member for step in client.steps(fork.id)]
        assert members[:3] == ["lead"] * 3 and members[-1] == "lead"


def test_another_model_and_instructions_hold_for_that_member_in_that_run(client, model, fanned_out):
    at = number_of(client, fanned_out, "b")
    fork = client.wait(
        client.fork(fanned_out.id, at, model="backup:other", instructions="Be brief.").id
    )

    (asked,) = model.calls  # It says the same, so the lead's answer stands too.
    assert (speaker(asked), asked.model, "Be brief." in asked.system) == ("b", "other", True)
    assert fork.result == fanned_out.result

    model.calls.clear()
    client.wait(client.start(fanned_out.team_id, "Go").id)
    assert "Be brief." not in said_by(model, "b")[0].system


def test_they_hold_in_a_fork_or_a_retry_of_that_fork_too(client, model, fanned_out):
    def asked(member):
        last = said_by(model, member)[-1]
        return last.model, "Be brief." in last.system

    at = number_of(client, fanned_out, "b")
    fork = client.wait(
        client.fork(fanned_out.id, at, model="openai:other", instructions="Be brief.").id
    )
    model.script = lambda call: Fail(400, "bad")
    at = number_of(client, fork, "lead")
    failed = client.wait(client.fork(fork.id, at, model="openai:third").id)
    model.script = by_member(lead=first_then(delegate("b", brief="Another")))
    model.calls.clear()

    client.wait(client.retry(failed.id).id)

    assert (asked("lead"), asked("b")) == (("third", False), ("other", True))


def test_files_are_rewound_and_outlive_the_old_run(stack, client, model):
    steps = write("n.txt", "one"), write("n.txt", "two"), read("n.txt"), report("n.txt")
    model.script = in_order(*map(UseTools, steps))
    team = apply(client, {"name": "lead", "tools": ["files"]})
    run = client.wait(client.start(team, "Go", files={"given.txt": b"hello"}).id)
    model.script = in_order(UseTools(read("n.txt")), UseTools(report("n.txt", "given.txt")))
    model.calls.clear()

    fork = client.wait(client.fork(run.id, 3).id)
    whole = client.wait(client.fork(run.id, 8).id)
    stack.sql("DELETE FROM threads WHERE id = %s", run.thread_id)

    assert "one" in model.calls[1].last and "hello" in model.calls[0].text
    assert (fork.usage.calls, whole.usage.calls) == (2, 0)
    for each, expected in (
        (fork, {"n.txt": b"one", "given.txt": b"hello"}),
        (whole, {"n.txt": b"two"}),
    ):
        found = {a.name: b"".join(client.download(each.id, a)) for a in client.artifacts(each.id)}
        assert found == expected


def test_a_retry_redoes_only_what_failed_and_asks_nobody_twice(stack, client, model):
    plan = [
        {"key": "one", "owner": "a", "brief": "x", "review": "user"},
        {"key": "two", "owner": "b", "brief": "y", "after": ["one"], "retries": 0},
    ]
    asks = UseTools(("ask_user", {"question": "Which?"}))
    model.script = by_member(a=first_then(asks, Say("from a")), b=Fail(400, "bad"))
    run = client.start(apply(client, "lead", "a", "b", tasks=plan), "Go")
    for choice in (None, "approve"):
        assert client.wait(run.id).status == "waiting_user"
        client.answer(client.decisions()[0].id, choice, text="This")
    run = client.wait(run.id)
    assert run.status == "failed"
    model.script = by_member()
    model.calls.clear()

    retried = client.wait(client.retry(run.id).id)

    assert (retried.status, speakers(model)) == ("completed", ["b", "lead"])
    assert call(stack, "POST", f"/api/runs/{retried.id}/retry", {})[0] == 409


def test_a_retry_does_not_repeat_the_reply_that_failed(client, model):
    model.script = by_member(lead=in_order(delegate("a"), Say(""), Say("At last")))
    run = client.wait(client.start(apply(client, "lead", "a"), "Go").id)
    assert run.status == "failed"

    retried = client.wait(client.retry(run.id).id)
    assert (retried.result, retried.usage.calls) == ("At last", 1)


def test_replies_that_name_tasks_or_had_advice_are_reused_too(stack, client, model):
    def lead(call):
        if "from a" not in call.text:
            return delegate("a")
        if "again" in call.last:
            return Say("final")
        number = call.last.partition('id="#')[2].partition('"')[0]
        return UseTools(("delegate", {"task": number, "message": "More"}))

    model.script = by_member(lead=lead, a=in_order(Say("from a"), Say("from a again")))
    team = apply(client, "lead", {"name": "a", "advisors": ["openai:wise"]})
    run = client.wait(client.start(team, "Go").id)
    model.calls.clear()

    fork = client.wait(client.fork(run.id, len(client.steps(run.id))).id)
    assert (fork.result, speakers(model)) == ("final", ["lead"])
    assert call(stack, "POST", f"/api/runs/{run.id}/fork", {"at": 99})[0] == 400
