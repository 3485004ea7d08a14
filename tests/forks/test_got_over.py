"""A task that failed and was done again within the old run is not paid for a third time."""

import re

import pytest

from rota.testing import Fail, Say, UseTools, delegate, eventually
from tests.forks.support import number_of, speakers
from tests.support.teams import apply, by_member, in_order

NO = Fail(400, "no")


def failed_task(call):
    return re.search(r'id="#(\d+)" status="failed"', call.text)[1]


def send_back(call):
    return UseTools(("delegate", {"task": failed_task(call), "message": "Try again"}))


def start_again(call):
    return UseTools(("board", {"action": "retry", "task": failed_task(call)}))


def mended(client, model, way, *replies):
    model.script = by_member(
        lead=in_order(delegate("a"), *[way] * (len(replies) - 1), lambda call: Say(call.last)),
        a=in_order(*replies, Say("Anew")),
    )
    run = client.wait(client.start(apply(client, "lead", "a", goal="Go")).id)
    model.calls.clear()
    return run


@pytest.mark.parametrize("way", [send_back, start_again])
@pytest.mark.parametrize("failures", [1, 2])
def test_a_fork_repeats_how_the_lead_got_over_a_failure(client, model, way, failures):
    run = mended(client, model, way, *[NO] * failures, Say("Second"))

    fork = client.wait(client.fork(run.id, client.steps(run.id)[-1].number, result="Mine").id)

    assert (fork.result, model.calls) == ("Mine", [])
    assert [task.result for task in client.tasks(fork.id)] == ["Second"]


@pytest.mark.parametrize("way", [send_back, start_again])
def test_the_later_try_can_itself_be_corrected(client, model, way):
    run = mended(client, model, way, NO, Say("Second"))

    fork = client.wait(client.fork(run.id, number_of(client, run, "a", -1), result="Mine").id)

    assert "Mine" in fork.result and speakers(model) == ["lead"]


@pytest.mark.parametrize("way", [send_back, start_again])
def test_a_retry_redoes_only_the_last_failure(client, model, way):
    run = mended(client, model, way, NO, NO)

    retry = client.wait(client.retry(run.id).id)

    assert "Anew" in retry.result and speakers(model) == ["a", "lead"]


def waiting_with_a_failure(client):
    plan = [{"key": "x", "owner": "a", "brief": "x", "retries": 0}]
    plan += [{"key": "y", "owner": "b", "brief": "y", "after": ["x"]}]
    plan += [{"key": "z", "owner": "b", "brief": "z", "review": "user"}]
    run = client.wait(client.start(apply(client, "lead", "a", "b", tasks=plan), "Go").id)
    return run, {task.subject: task.id for task in client.tasks(run.id)}


def finish_plan(client, model, run, tasks):
    eventually(lambda: client.board.get(tasks["y"]).status == "completed")
    client.board.review(tasks["z"], "approve")
    client.wait(run.id)
    model.calls.clear()


def test_a_fork_has_the_try_that_a_person_started(client, model):
    model.script = by_member(a=in_order(NO, Say("Second"), Say("Anew")))
    run, tasks = waiting_with_a_failure(client)
    client.board.retry(tasks["x"])
    finish_plan(client, model, run, tasks)

    fork = client.wait(client.fork(run.id, client.steps(run.id)[-1].number).id)

    assert (fork.status, speakers(model)) == ("completed", ["lead"])


def test_a_persons_skip_stands_unless_the_fork_is_of_that_task(client, model):
    model.script = by_member(a=in_order(NO, Say("Anew")))
    run, tasks = waiting_with_a_failure(client)
    client.board.skip(tasks["x"])
    finish_plan(client, model, run, tasks)

    fork = client.wait(client.fork(run.id, client.steps(run.id)[-1].number).id)
    assert (fork.status, speakers(model)) == ("completed", ["lead"])

    fork = client.wait(client.fork(run.id, number_of(client, run, "a")).id)
    assert "Anew" in [task.result for task in client.tasks(fork.id)]
