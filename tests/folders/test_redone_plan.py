"""A goal's delivery stays whole, current and checked through retries and reworks of a plan."""

import pytest

from rota import RotaError
from rota.testing import Fail, Hold, Say, UseTools, delegate, speaker
from tests.folders.support import delivered, delivering, finish, member, results_of, send_back, sh
from tests.support.teams import apply, by_member, in_order

X, Y = "2", "3"  # The numbers that models know the two tasks by.


def again(*tasks):
    return UseTools(*(("delegate", {"task": task, "message": "Fix"}) for task in tasks))


def two_files(client, model, folder, lead=None, **terms):
    """A plan whose first task delivers another r.txt each time that it is done."""
    versions = (delivering(f"echo good {n} > r.txt", "r.txt") for n in (1, 2))
    model.script = by_member(
        lead=in_order(Say("Here"), lead or Say("Redone"), Say("Redone")),
        a=in_order(*versions),
        b=delivering("echo b > b.txt", "b.txt"),
    )
    plan = [
        {"key": "x", "owner": "a", "brief": "x", **terms},
        {"key": "y", "owner": "b", "brief": "y"},
    ]
    return apply(client, *(member(name, folder) for name in ("lead", "a", "b")), tasks=plan)


def task_of(client, run, owner="a"):
    return next(task.id for task in client.tasks(run.id) if task.owner == owner)


def newest(client):
    return client.wait(client.runs()[0].id)


def test_a_task_that_was_retried_meanwhile_is_part_of_the_delivery(client, model, folder):
    first = finish(client, two_files(client, model, folder))
    client.board.retry(task_of(client, first))

    assert sorted(delivered(client, newest(client))) == [b"b\n", b"good 2\n"]
    assert sorted(delivered(client, send_back(client))) == [b"b\n", b"good 2\n"]
    assert sorted(delivered(client, first)) == [b"b\n", b"good 1\n"]


def test_a_delivery_is_not_sent_back_while_another_run_is_changing_it(client, model, folder):
    first = finish(client, two_files(client, model, folder))
    model.script = by_member(lead=Say("Redone"), a=Hold(Say("never")))
    client.board.retry(task_of(client, first))

    with pytest.raises(RotaError, match="Another run is changing"):
        send_back(client)
    client.cancel(client.runs()[0].id)
    assert sorted(delivered(client, send_back(client))) == [b"b\n", b"good 1\n"]


def test_the_run_that_finishes_a_failed_plan_has_all_its_files(client, model, folder):
    model.script = by_member(
        a=in_order(
            delivering("echo w > r.txt", "r.txt"),
            Fail(400, "no"),
            delivering("echo x > r.txt", "r.txt"),
        )
    )
    plan = [{"key": "w", "owner": "a", "brief": "w"}]
    plan += [{"key": "x", "owner": "a", "brief": "x", "after": ["w"], "retries": 0}]
    first = client.wait(
        client.start(apply(client, "lead", member("a", folder), tasks=plan), "Go").id
    )
    client.board.retry(client.tasks(first.id)[1].id)

    assert first.status == "failed"
    assert sorted(delivered(client, newest(client))) == [b"w\n", b"x\n"]


@pytest.mark.parametrize("by", ["lead", "a"])
def test_new_work_cannot_take_the_place_of_a_file_that_passed_a_check(client, model, folder, by):
    finish(client, two_files(client, model, folder, verify="grep good r.txt"))
    bypass = in_order(delivering("echo bad > r.txt", "r.txt"), Say("Refused"))
    lead = bypass if by == "lead" else in_order(delegate("a"), Say("Redone"))
    model.script = by_member(lead=lead, a=bypass)

    assert sorted(delivered(client, send_back(client))) == [b"b\n", b"good 1\n"]
    assert "r.txt is delivered by task #" in results_of(model, by)[-1]


def test_a_lead_passes_a_rework_on_to_a_plans_task_which_is_judged_again(client, model, folder):
    def approved():
        client.board.review(task_of(client, newest(client)), "approve")
        return newest(client)

    terms = {"verify": "grep good r.txt", "review": "user"}
    client.start(two_files(client, model, folder, again(X), **terms), "Go")
    approved()
    second = send_back(client)

    assert second.status == "waiting_user"
    assert [step.kind for step in client.steps(second.id)].count("verify") == 1
    assert sorted(delivered(client, approved())) == [b"b\n", b"good 2\n"]


@pytest.mark.parametrize(
    ("then", "files"),
    [
        (lambda board, task: board.skip(task), [b"b\n"]),
        (lambda board, task: board.review(task, "approve"), [b"b\n", b"good 1\n"]),
    ],
)
def test_a_rejected_file_is_not_delivered_unless_it_is_approved_after_all(
    client, model, folder, then, files
):
    run = client.wait(client.start(two_files(client, model, folder, review="user"), "Go").id)
    client.board.review(task := task_of(client, run), "reject")
    client.wait(run.id)
    then(client.board, task)

    assert sorted(delivered(client, run)) == files


BAD = delivering("echo bad > r.txt", "r.txt")


@pytest.mark.parametrize(
    ("reworks", "version"),
    [
        ([[again(X), BAD]], b"good 2\n"),
        ([[again(Y)]], b"good 1\n"),
        ([[delivering("true", "r.txt")], [BAD]], b"good 1\n"),
        (
            [[delivering("true", "r.txt")], [UseTools(sh("echo bad > r.txt")), Say("Done")]],
            b"good 1\n",
        ),
    ],
)
def test_no_later_step_takes_a_checked_files_name(client, model, folder, reworks, version):
    finish(client, two_files(client, model, folder, verify="grep good r.txt"))
    for steps in reworks:
        model.script = by_member(
            lead=in_order(*steps, delivering("echo c > c.txt", "c.txt")),
            a=delivering("echo good 2 > r.txt", "r.txt"),
            b=in_order(BAD, Say("Refused")),
        )
        run = send_back(client)

    assert set(delivered(client, run)) - {b"c\n"} == {b"b\n", version}


def test_the_leads_copy_of_a_file_goes_when_its_task_changes_it(client, model, folder):
    team = two_files(client, model, folder)
    plan = model.script
    model.script = lambda call: (
        delivering("true", "r.txt") if speaker(call) == "lead" else plan(call)
    )
    client.board.retry(task_of(client, finish(client, team)))

    assert sorted(delivered(client, newest(client))) == [b"b\n", b"good 2\n"]


@pytest.mark.parametrize("first", ["retry", "rework"])
def test_a_retry_joins_the_run_that_has_the_delivery(client, model, folder, first):
    run = finish(client, two_files(client, model, folder))
    held = Hold(delivering("echo new > b.txt", "b.txt"))
    model.script = by_member(
        lead=in_order(again(Y), Say("Redone")), a=delivering("echo good 2 > r.txt", "r.txt"), b=held
    )
    if first == "retry":
        client.board.retry(task_of(client, run, "b"))
    else:
        client.answer(client.decisions()[0].id, "rework", text="Again")
    client.board.retry(task_of(client, run))
    held.gate.set()

    assert len(client.runs()) == 2
    assert sorted(delivered(client, newest(client))) == [b"good 2\n", b"new\n"]


def test_a_lead_sends_back_a_task_that_failed_its_rework(client, model, folder):
    finish(client, two_files(client, model, folder, retries=0))
    model.script = by_member(
        lead=in_order(again(X), again(X), Say("Redone")),
        a=in_order(Fail(400, "no"), delivering("echo good 2 > r.txt", "r.txt")),
    )
    run = send_back(client)

    assert (run.status, sorted(delivered(client, run))) == ("completed", [b"b\n", b"good 2\n"])


@pytest.mark.parametrize("both", [again("2", "3"), again("3", "2")])
def test_a_task_is_not_reworked_beside_one_that_it_builds_on(client, model, folder, both):
    finish(client, two_files(client, model, folder, after=["y"]))
    model.script = by_member(lead=in_order(both, Say("Redone")))
    send_back(client)

    assert "Task #3 builds on task #2" in results_of(model, "lead")[-1]
