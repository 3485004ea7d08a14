import threading

import pytest

from rota.testing import Fail, Hold, Say, Usage, UseTools, eventually
from tests.items.support import Refused, Staged, step
from tests.support.http import call
from tests.support.teams import by_member, in_order, said_by

DIME = Usage(input_tokens=10, output_tokens=100)


def test_a_seat_works_under_its_items_budget_and_its_last_line_is_posted(stack, model):
    model.script = by_member(ann=Say("It is written.\nhandoff: over to bob", usage=DIME))
    team = Staged(stack)
    team.put(title="Landing page", owner=["ann", "bob"])
    team.ask("post", item="x", kind="assign", text="Keep it short.", **{"from": "lead"})

    started = team.dispatch("ann", waves=[1, 2], note="Mind the logo")
    row = team.ended(started)

    assert (row["status"], row["usd"], row["posted"]) == ("ok", 0.1, "handoff")
    assert team.posts()[-1] == ("ann", "handoff", "over to bob")
    assert team.ask("wait", item="x", member="ann", since=started["startedAt"]) == row
    item = team.item()
    assert (item["stage"], item["status"], item["budget"]["spentUsd"]) == ("discuss", "todo", 0.1)
    (request,) = model.calls
    assert all(words in request.context for words in ("Landing", "Keep it short", "Mind the logo"))
    assert team.client.wait(started["runId"]).status == "completed"


def test_dispatch_says_why_it_refuses(stack, model):
    team = Staged(stack, "lead", "ann", "bob", {"name": "eve", "provider": "opposite"})
    team.put(owner=["ann", "eve"])
    for member, more, why in (
        ("lead", {}, "leads the team"),
        ("bob", {}, "does not own"),
        ("zed", {}, "no member"),
        ("eve", {}, "Nobody has built"),
        ("ann", {"maxUsd": 0.005}, "whole cents"),
        ("ann", {"provider": "codex"}, "runs on openai"),
    ):
        with pytest.raises(Refused, match=why):
            team.dispatch(member, **more)
    assert team.dispatch("ann", dryRun=True, maxUsd=2)["maxUsd"] == 2
    team.open_gate("discuss")
    with pytest.raises(Refused, match="waits for a person"):
        team.dispatch("ann")
    with pytest.raises(Refused, match="No run of ann"):
        team.ask("wait", item="x", member="ann", timeoutMin=0.0001)
    assert model.calls == []


def test_parallel_seats_share_the_budget_and_it_cannot_drop_below_them(stack, model):
    gate = threading.Event()
    model.script = lambda call: Hold(Say("done: built", usage=DIME), gate)
    team = Staged(stack, "lead", "ann", "bob", "cat")
    team.put(owner=["ann", "bob", "cat"])
    seats = [team.dispatch("ann", maxUsd=2), team.dispatch("bob")]

    with pytest.raises(Refused, match="no budget left"):
        team.dispatch("cat")
    with pytest.raises(Refused, match=r"\$5.00 spent or reserved"):
        team.fund(4.99)
    gate.set()

    assert [team.ended(seat)["status"] for seat in seats] == ["ok", "ok"]
    assert team.fund(0.2)["budget"] == {"usd": 0.2, "spentUsd": 0.2, "codexRuns": 0}


def test_the_least_budget_that_a_refusal_names_is_enough(stack, model):
    model.script = lambda call: Say("done: built", usage=Usage(input_tokens=10, output_tokens=1004))
    team = Staged(stack, "lead", {"name": "ann", "max_tokens": 2000})
    team.put(owner="ann")
    team.ended(team.dispatch("ann"))

    with pytest.raises(Refused, match=r"\$1.01 spent or reserved"):
        team.fund(1)
    assert team.fund(1.01)["budget"]["usd"] == 1.01


@pytest.mark.parametrize("raised_in", ["the inbox", "the item"])
def test_a_seat_waits_at_the_wall_until_a_person_raises_it(stack, model, raised_in):
    busy = UseTools(("nothing", {}), usage=DIME)
    model.script = in_order(busy, Say("done: at last", usage=DIME))
    team = Staged(stack, budget={"per_item": {"usd": 0.15}})
    team.put(owner="ann")
    started = team.dispatch("ann")
    assert team.client.wait(started["runId"]).status == "waiting_user"
    assert len(model.calls) == 1

    if raised_in == "the item":
        team.fund(0.3)
    else:
        (decision,) = team.client.decisions()
        assert call(stack, "POST", f"/api/decisions/{decision.id}", {"usd": 0.3})[0] == 200

    assert team.ended(started)["usd"] == 0.2
    assert team.item()["budget"]["usd"] == 0.3


def test_a_seat_that_fails_or_is_stopped_ends_once_with_one_blocker(stack, model):
    model.script = by_member(ann=Fail(400, "bad request"), bob=Hold(Say("never")))
    team = Staged(stack)
    team.put(owner=["ann", "bob"])
    failed, stopped = team.dispatch("ann", maxUsd=1), team.dispatch("bob", maxUsd=1)
    assert team.ended(failed)["status"] == "failed"
    eventually(lambda: said_by(model, "bob"))
    team.client.cancel(stopped["runId"])

    assert team.ended(stopped)["status"] == "killed"
    assert [post[:2] for post in team.posts()] == [("dispatch", "blocker")] * 2
    assert call(stack, "POST", f"/api/tasks/{stopped['run']}/retry")[0] == 409
    assert team.client.wait(failed["runId"]).status == "failed"


def test_a_built_in_lead_drives_a_goal_through_the_gates(stack, model):
    both = (("items", {"action": "dispatch", "member": m, "max_usd": 1}) for m in ("ann", "bob"))
    lead = in_order(
        step("move", stage="execute"),  # Refused.
        step("gate", stage="discuss", text="A page and a form."),
        step("move", stage="execute"),
        UseTools(*both),
        step("move", stage="verify"),
        step("gate", stage="ship", text="Both are built."),
        step("done"),
        Say("Shipped."),
    )
    model.script = by_member(lead=lead)
    team = Staged(stack, drive=None)
    run = team.client.start(team.id, "Build the site")

    for proposal in ("A page and a form.", "Both are built."):
        assert team.client.wait(run.id).status == "waiting_user"
        (decision,) = team.client.decisions()
        assert proposal in decision.detail
        call(stack, "POST", f"/api/decisions/{decision.id}", {"choice": "approve"})

    ended = team.client.wait(run.id)
    assert (ended.status, ended.result, ended.usage.calls) == ("completed", "Shipped.", 10)
    (item,) = team.ask("board")
    assert (item["title"], item["stage"], item["status"]) == ("Build the site", "ship", "done")
    calls = said_by(model, "lead")
    assert "needs the discuss gate" in calls[1].context
    assert all(f"from {member}" in calls[4].context for member in ("ann", "bob"))
    assert "delegate" not in str(calls[0].tools)


def test_stopping_the_leads_run_stops_its_seats_and_wakes_nobody(stack, model):
    model.script = by_member(lead=step("dispatch", member="ann"), ann=Hold(Say("never")))
    team = Staged(stack, drive=None)
    run = team.client.start(team.id, "Build the site")
    eventually(lambda: said_by(model, "ann"))
    team.client.cancel(run.id)

    (key,) = (item["id"] for item in team.ask("board"))
    assert (
        team.ask("wait", item=key, member="ann", since="2020-01-01T00:00:00Z")["status"] == "killed"
    )
    assert [each.id for each in team.client.runs()] == [run.id]

    model.script = by_member(lead=Say("Taken up."))
    assert team.client.wait(team.ask("drive", item=key)["runId"]).result == "Taken up."


def test_a_lead_is_woken_by_a_seat_that_a_person_dispatched(stack, model):
    team = Staged(stack, drive=None)
    team.put(owner="ann")
    team.client.wait(team.dispatch("ann")["runId"])

    (woken,) = said_by(model, "lead")
    assert "ann's run on x ended as ok" in woken.context


def test_a_seat_cannot_set_a_teammate_to_work_past_a_gate(stack, model):
    blocked = {"blocked": {"responder": "bob", "action": "Build it."}}
    model.script = by_member(ann=in_order(UseTools(("report", blocked)), Say("I need bob.")))
    team = Staged(stack)
    team.put(owner="ann")
    team.ended(team.dispatch("ann"))

    assert not said_by(model, "bob") and "lead's dispatch" in said_by(model, "ann")[1].last


def test_stopping_one_seat_leaves_the_others_in_a_run_that_a_dispatch_opened(stack, model):
    both = (("items", {"action": "dispatch", "member": m, "max_usd": 1}) for m in ("bob", "cy"))
    held = Hold(Say("Built."), gate := threading.Event())
    model.script = by_member(lead=in_order(UseTools(*both), Say("Noted.")), bob=held, cy=held)
    members = ({"name": name, "max_tokens": 100} for name in ("lead", "ann", "bob", "cy"))
    team = Staged(stack, *members, drive=None)
    team.put(owner="ann")
    run_id = team.dispatch("ann")["runId"]
    eventually(lambda: said_by(model, "bob") and said_by(model, "cy"))

    assert team.ask("stop", item="x", member="bob")["status"] == "killed"
    gate.set()
    assert team.client.wait(run_id).status == "completed"
    assert "cy's run on x ended as ok" in said_by(model, "lead")[-1].context
