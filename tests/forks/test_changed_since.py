"""A fork repeats the old run's tasks as that run left them, whatever has become of them since."""

import pytest

from rota.testing import Fail, Say, delegate, eventually
from tests.forks.support import speakers
from tests.support.teams import apply, by_member, first_then, in_order


def settled(client):
    eventually(lambda: all(run.status != "running" for run in client.runs()))


CHANGES = {
    "retried": lambda board, task: board.retry(task),
    "skipped": lambda board, task: board.skip(task),
    "given away": lambda board, task: board.set(task, owner="b"),
    "given away and reopened": lambda board, task: board.set(task, owner="b", status="pending"),
    "edited": lambda board, task: board.set(task, result="Typed in"),
}


@pytest.mark.parametrize("planned", [True, False])
@pytest.mark.parametrize("change", CHANGES)
def test_a_task_that_was_changed_by_hand_is_not_paid_for_again(client, model, change, planned):
    def lead(call):
        return Say(call.last) if "<result" in call.last else delegate("a")

    model.script = by_member(lead=lead, a=in_order(Say("First"), Say("Second")), b=Say("Second"))
    plan = [{"key": "x", "owner": "a", "brief": "x"}] * planned
    run = client.wait(client.start(apply(client, "lead", "a", "b", tasks=plan), "Go").id)
    (task,) = client.tasks(run.id)
    CHANGES[change](client.board, task.id)
    settled(client)
    model.calls.clear()

    fork = client.wait(client.fork(run.id, client.steps(run.id)[-1].number).id)

    assert "First" in fork.result and speakers(model) == ["lead"]
    assert [each.id for each in client.tasks(run.id)] == [task.id]


def test_a_run_whose_failed_task_was_mended_in_another_can_still_be_retried(client, model):
    model.script = by_member(
        lead=first_then(delegate("a", "b")), a=in_order(Fail(400, "no"), Say("Yes")), b=Say("B")
    )
    run = client.wait(client.start(apply(client, "lead", "a", "b"), "Go").id)
    client.board.retry(client.tasks(run.id)[0].id)
    settled(client)
    model.calls.clear()

    retry = client.wait(client.retry(run.id).id)

    assert [task.status for task in client.tasks(run.id)] == ["failed", "completed"]
    assert retry.status == "completed" and speakers(model) == ["a", "lead"]


def test_an_ended_run_still_says_why_a_task_could_not_start(client, model):
    model.script = by_member(a=in_order(Fail(400, "no"), Say("Yes")))
    plan = [{"key": "x", "owner": "a", "brief": "x", "retries": 0}]
    plan += [{"key": k, "owner": "b", "brief": k, "after": [up]} for k, up in ("yx", "zy")]
    run = client.wait(client.start(apply(client, "lead", "a", "b", tasks=plan), "Go").id)
    before = client.tasks(run.id)

    client.board.retry(before[0].id)
    settled(client)

    assert client.tasks(run.id) == before and before[2].error
