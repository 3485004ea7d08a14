import re

import pytest

from rota.testing import Hold, Say, UseTools, delegate, eventually
from tests.folders.support import (
    BARE,
    MARKER,
    Stubborn,
    calls,
    finish,
    member,
    results_of,
    sh,
)
from tests.support.teams import apply, by_member, first_then, in_order, is_first, said_by


def blocked(responder):
    return calls("report", blocked={"responder": responder, "action": "Which colour?"})


def revisit(call, **arguments):
    return calls("delegate", task=re.search(r"#(\d+)", call.text)[1], **arguments)


def statuses(client, run):
    return [task.status for task in client.tasks(run.id)]


def test_a_delivery_is_copied_and_no_link_leads_it_out_of_the_folder(client, model, folder):
    (folder.parent / "outside.txt").write_text(MARKER)
    model.script = by_member(
        lead=in_order(delegate("a"), UseTools(sh("cat delivered/*/*")), Say("done")),
        a=in_order(
            UseTools(sh("echo findings > brief.md; ln -s ../outside.txt link")),
            calls("report", summary="Done", artifacts=["brief.md", "link"]),
            calls("report", summary="Done", artifacts=["brief.md"], evidence=["It reads well"]),
        ),
    )
    finish(client, apply(client, member(), member("a", folder)))

    assert "Nothing was delivered" in results_of(model, "a")[1]
    woken = said_by(model, "lead")[1].last
    assert re.search(r"shared:delivered/\d+/brief.md", woken) and "It reads well" in woken
    assert results_of(model, "lead")[-1] == "findings\n"


def test_work_is_sent_back_as_the_same_task(client, model):
    def lead(call):
        if is_first(call):
            return delegate("a")
        return revisit(call, message="Shorter") if "rambling" in call.last else Say("done")

    model.script = by_member(lead=lead, a=in_order(Say("rambling"), Say("short")))
    run = finish(client, apply(client, "lead", "a"))

    assert [task.result for task in client.tasks(run.id)] == ["short"]
    again = said_by(model, "a")[1]
    assert "Shorter" in again.last and "rambling" in again.text


def test_work_that_is_called_off_stops_and_is_not_reported_back(client, model, folder):
    stubborn = Stubborn()

    def lead(call):
        if is_first(call):
            return delegate("a", wait=False)
        if "cancelled" in call.last:
            return Say("done")
        stubborn.await_running()
        return revisit(call, cancel=True)

    model.script = by_member(lead=lead, a=UseTools(sh(stubborn.command)))
    run = finish(client, apply(client, "lead", member("a", folder)))

    assert statuses(client, run) == ["cancelled"] and len(said_by(model, "lead")) == 3
    eventually(lambda: not stubborn.alive())


def test_two_children_wake_their_parent_once_and_not_while_a_grandchild_works(client, model):
    held = Hold(Say("deep result"))
    model.script = by_member(
        lead=first_then(delegate("a", "b")), a=first_then(delegate("c"), Say("via a")), c=held
    )
    run = client.start(apply(client, "lead", "a", "b", "c"), "Go")
    eventually(lambda: said_by(model, "c") and "completed" in statuses(client, run))
    assert len(said_by(model, "lead")) == 1
    held.gate.set()

    assert client.wait(run.id).status == "completed"
    _, woken = said_by(model, "lead")
    assert "via a" in woken.last and "from b" in woken.last


@pytest.mark.parametrize("responder", ["user", "supervisor", "lead", "b"])
def test_a_blocker_is_answered_and_the_task_goes_on(client, model, responder):
    def lead(call):
        if is_first(call):
            return delegate("a")
        asked = "Which colour?" in call.last
        return revisit(call, message="Teal") if asked else Say("done")

    model.script = by_member(
        lead=lead, a=in_order(blocked("nobody"), blocked(responder), Say("painted")), b=Say("Teal")
    )
    run = client.start(apply(client, "lead", "a", "b"), "Go")
    if responder == "user":
        (question,) = eventually(lambda: client.decisions(run.id))
        assert question.question == "Which colour?"
        client.answer(question.id, text="Teal")

    assert client.wait(run.id).status == "completed"
    assert "responder must be" in results_of(model, "a")[0]
    assert "Teal" in said_by(model, "a")[-1].last
    assert (statuses(client, run)[0], client.tasks(run.id)[0].result) == ("completed", "painted")


def test_a_blocker_that_nobody_answers_stays_on_its_task(client, model):
    model.script = by_member(lead=first_then(delegate("a")), a=blocked("lead"))
    run = client.wait(client.start(apply(client, "lead", "a"), "Go").id)

    assert [task.blocker for task in client.tasks(run.id)] == ["Which colour?"]


def test_an_answer_that_comes_before_the_asking_turn_ends_is_not_lost(client, model, folder):
    asking = UseTools(*blocked("b").calls, sh("until [ -e go ]; do sleep 0.02; done"))
    model.script = by_member(
        lead=first_then(delegate("a")), a=in_order(asking, Say("painted")), b=Say("Teal")
    )
    run = client.start(apply(client, "lead", member("a", folder), "b"), "Go")
    eventually(lambda: statuses(client, run) == ["in_progress", "completed"])
    (folder / "go").touch()

    assert client.wait(run.id).status == "completed"
    assert said_by(model, "a")[-1].text.count("Teal") == 1


def test_a_report_counts_only_once_its_turn_ends_and_silence_never_does(client, model, folder):
    waits = sh("touch begun; until [ -e go ]; do sleep 0.02; done")
    model.script = by_member(
        lead=first_then(delegate("a", "mute")),
        a=UseTools(("report", {"summary": "Ready"}), waits),
        mute=Say(""),
    )
    run = client.start(apply(client, "lead", member("a", folder), "mute"), "Go")
    eventually((folder / "begun").exists)
    assert statuses(client, run)[0] == "in_progress"
    (folder / "go").touch()

    client.wait(run.id)
    assert statuses(client, run) == ["completed", "failed"]


def verified(client, verify, folder=None, **keys):
    task = {"key": "fix", "owner": "a", "brief": "Fix it", "verify": verify, "review": "user"}
    return client.start(apply(client, "lead", member("a", folder, **keys), tasks=[task]), "Go")


@pytest.mark.parametrize("has_folder", [True, False])
def test_a_failed_check_goes_back_and_only_a_pass_is_reviewed(client, model, folder, has_folder):
    (outside := folder.parent / "outside.txt").write_text(MARKER)
    model.script = by_member(
        a=in_order(Say("trust me"), UseTools(sh("echo ok > fixed")), Say("fixed now"))
    )
    run = verified(client, f"cat {outside}; grep ok fixed", folder if has_folder else None)

    assert client.wait(run.id).status == "waiting_user"
    (review,) = client.decisions(run.id)
    assert "fixed now" in review.detail
    returned = said_by(model, "a")[1].last
    assert "fixed: No such file" in returned and MARKER not in returned
    client.answer(review.id, "approve")
    assert client.wait(run.id).status == "completed"


def test_a_check_that_keeps_failing_fails_the_task_unreviewed(client, model, folder):
    model.script = by_member()
    run = client.wait(verified(client, "echo 2 tests failed; false", folder).id)

    (task,) = client.tasks(run.id)
    assert task.status == "failed" and "after 3 deliveries: 2 tests failed" in task.error
    assert len(said_by(model, "a")) == 3 and not client.decisions(run.id)


@pytest.mark.parametrize(
    ("verify", "deliveries"),
    [
        ("cd . && CI=1 no-such-runner -q", 0),
        ("/etc/passwd", 0),
        ("true && no-such-runner", 1),
        ("./no-such-runner", 3),  # The owner could write these.
        (". /dev/null && no-such-runner", 3),
        ("sh -c 'true && no-such-runner x && true'", 3),
    ],
)
def test_a_check_that_no_delivery_could_start_is_not_sent_back(
    client, model, folder, verify, deliveries
):
    model.script = by_member()
    (task,) = client.tasks(client.wait(verified(client, verify, folder).id).id)

    assert (task.status, len(said_by(model, "a"))) == ("failed", deliveries)
    assert ("cannot run. Install it" in task.error) == (deliveries < 3)


def test_with_no_sandbox_a_check_is_never_run(client, model, folder):
    model.script = by_member()
    run = client.wait(verified(client, "touch ran", folder, machine=BARE).id)

    assert "There is no sandbox on bare" in client.tasks(run.id)[0].error
    assert not (folder / "ran").exists() and not said_by(model, "a")


def test_a_task_that_settles_in_the_middle_of_its_reply_wakes_nobody_early(client, model, folder):
    waits = sh("until [ -e go ]; do sleep 0.02; done")
    held = Hold(Say("from b"))
    reply = UseTools(*delegate("a").calls, waits, *delegate("b").calls)
    model.script = by_member(lead=first_then(reply), b=held)
    run = client.start(apply(client, member(folder=folder), "a", "b"), "Go")
    eventually(lambda: statuses(client, run) == ["completed"])
    (folder / "go").touch()
    eventually(lambda: said_by(model, "b"))
    assert [turn.member for turn in client.turns(run.id)].count("lead") == 1
    held.gate.set()

    assert client.wait(run.id).status == "completed"
    _, woken = said_by(model, "lead")
    assert "from a" in woken.last and "from b" in woken.last
