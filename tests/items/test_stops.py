"""What a person has stopped, no member starts again."""

import threading

import pytest

from rota.testing import Hold, Say, UseTools, eventually
from tests.items.support import Refused, Staged, step
from tests.support import rpc
from tests.support.teams import by_member, in_order, said_by

DRIVEN = {"drive": None, "stages": ["discuss", "plan"], "gates": []}


def stop(team, key, status):
    if status == "paused":  # The board pauses only what has not started.
        team.put(key, status=status)
    else:
        rpc.post(team.stack, "teams.update_task", task_id=team.task_id(key), status=status)


def only_key(team):
    (item,) = team.ask("board")
    return item["id"]


@pytest.mark.parametrize(
    ("status", "ending"), [("paused", "cancelled"), ("completed", "completed")]
)
def test_a_lead_in_a_model_call_does_not_undo_a_stop(stack, model, status, ending):
    team, stopped = Staged(stack, **DRIVEN), threading.Event()
    tries = step("dispatch", member="ann"), step("done"), Say("I cannot.")
    model.script = by_member(lead=in_order(Hold(step("move", stage="plan"), stopped), *tries))
    run = team.client.start(team.id, "Build the site")
    eventually(lambda: model.calls)
    stop(team, key := only_key(team), status)
    stopped.set()

    run = team.client.wait(run.id)
    assert (run.status, run.result) == (ending, "I cannot.")
    assert stack.sql("SELECT status, stage FROM tasks") == [(status, "discuss")]
    assert f"A person has stopped {key}" in model.calls[1].last


@pytest.mark.parametrize("during", ["gate", "seat", "call"])
def test_cancelling_an_item_cancels_its_run(command, stack, model, during):
    team = Staged(stack, drive=None)
    first = {
        "gate": step("gate", stage="discuss", text="A page."),
        "seat": step("dispatch", member="ann"),
        "call": Hold(Say("never")),
    }
    model.script = by_member(lead=first[during], ann=Hold(Say("never")))
    run = team.client.start(team.id, "Build the site")
    eventually(lambda: team.client.decisions() or len(model.calls) > (during != "call"))
    command("cancel", team.id, key := only_key(team))

    run = team.client.wait(run.id)
    assert run.status == "cancelled" and key in run.error and not team.client.decisions()
    assert stack.sql("SELECT DISTINCT status FROM tasks") == [("cancelled",)]


@pytest.mark.parametrize("way", ["put", "drive"])
def test_a_pause_that_is_lifted_in_time_leaves_the_run_to_complete(stack, model, way):
    team, lifted = Staged(stack, **DRIVEN), threading.Event()
    model.script = by_member(lead=in_order(Hold(step("done"), lifted), Say("Done.")))
    run = team.client.start(team.id, "Build the site")
    eventually(lambda: model.calls)
    team.put(key := only_key(team), status="paused")
    RESUMES[way](team, key)
    lifted.set()
    assert team.client.wait(run.id).status == "completed"


def test_a_run_is_no_success_while_its_item_is_unfinished(rota, stack, model):
    team = Staged(stack, drive=None)
    model.script = by_member(lead=in_order(step("done"), Say("Shipped.")))
    done = rota("run", team.id, "Build the site")

    assert (done.returncode, done.stdout) == (1, "")
    assert "unfinished: it is in the stage discuss, and is working. To go on:" in done.stderr


def test_a_run_ends_although_its_item_has_been_deleted(stack, model):
    team, deleted = Staged(stack, **DRIVEN), threading.Event()
    model.script = by_member(lead=Hold(Say("Gone."), deleted))
    run = team.client.start(team.id, "Build the site")
    eventually(lambda: model.calls)
    team.client.board.remove(team.task_id(only_key(team)))
    deleted.set()

    assert team.client.wait(run.id).result == "Gone."


def test_an_item_goes_on_with_the_budget_and_labels_of_its_goal(stack, model):
    team = Staged(stack, **DRIVEN)
    model.script = by_member(lead=in_order(Say("Later."), Say("Not yet."), step("done"), Say("Ok")))
    team.client.wait(team.client.start(team.id, "Build", budget_usd=0.5, labels={"t": "1"}).id)
    later = [team.client.wait(team.ask("drive", item=only_key(team))["runId"]) for _ in range(2)]

    assert [(run.status, run.budget.usd) for run in later] == [("failed", 0.5), ("completed", 0.5)]
    assert len(team.client.runs(labels={"t": "1"})) == 3
    with pytest.raises(Refused, match="has already ended"):
        team.ask("drive", item=only_key(team))


def test_an_item_goes_on_with_the_schema_of_its_goal(stack, model):
    team = Staged(stack, **DRIVEN, output_schema={"type": "object"})
    model.script = by_member(lead=in_order(Say("{}"), step("done"), Say("not JSON")))
    team.client.wait(team.client.start(team.id, "Build").id)

    later = team.client.wait(team.ask("drive", item=only_key(team))["runId"])
    assert "does not fit the output schema" in later.error


def test_a_delivery_that_is_sent_back_opens_its_item_again(stack, model):
    team = Staged(stack, {"name": "lead", "tools": ["files"], "max_tokens": 100}, **DRIVEN)
    writes = UseTools(("files", {"action": "write", "path": "a.md", "content": "A"}))
    reports = UseTools(("report", {"summary": "Written", "artifacts": ["a.md"]}))
    model.script = in_order(writes, step("done"), reports, Say("Later."))
    team.client.wait(team.client.start(team.id, "Build").id)
    team.client.answer(team.client.decisions()[0].id, "rework", text="Longer")

    assert "unfinished" in team.client.wait(team.client.runs()[0].id).error


def test_a_lead_cannot_set_a_member_to_work_before_the_gate_of_its_stage(stack, model):
    team = Staged(stack, "lead", {"name": "ann", "stages": ["execute"]}, drive=None)
    gate, dispatch = step("gate", stage="discuss", text="A page."), step("dispatch", member="ann")
    model.script = by_member(lead=in_order(dispatch, gate, dispatch, Say("Built.")))
    run = team.client.wait(team.client.start(team.id, "Build the site").id)

    assert "Work by ann needs the discuss gate" in model.calls[1].last and len(model.calls) == 2
    team.client.answer(team.client.decisions()[0].id, "approve")
    assert team.client.wait(run.id).result == "Built." and said_by(model, "ann")


RESUMES = {
    "board": lambda team, key: rpc.post(team.stack, "teams.task.resume", task_id=team.task_id(key)),
    "put": lambda team, key: team.put(key, status="working"),
    "budget": lambda team, key: team.fund(6, key),
    "drive": lambda team, key: team.ask("drive", item=key),
}


@pytest.mark.parametrize("way", RESUMES)
def test_a_seat_that_ends_in_a_pause_is_reported_once_a_person_resumes(stack, model, way):
    team, paused = Staged(stack, **DRIVEN), threading.Event()
    lead = in_order(step("dispatch", member="ann"), step("move", stage="plan"), Say("Moved."))
    model.script = by_member(lead=lead, ann=Hold(Say("Three pages.\ndone: all"), paused))
    run = team.client.start(team.id, "Build the site")
    eventually(lambda: said_by(model, "ann"))
    team.put(key := only_key(team), status="paused")
    paused.set()

    assert "rota team drive" in team.client.wait(run.id).error
    assert (team.item(key)["status"], len(said_by(model, "lead"))) == ("paused", 1)

    RESUMES[way](team, key)
    (resumed,) = (each for each in team.client.runs() if each.id != run.id)
    assert team.client.wait(resumed.id).result == "Moved."
    assert said_by(model, "lead")[1].text.count("Three pages.") == 1
    assert (team.item(key)["stage"], team.item(key)["status"]) == ("plan", "working")


def test_a_lead_with_a_token_lifts_only_its_own_stops(command, stack, monkeypatch):
    team = Staged(stack, gates=["ship"])
    team.put()
    monkeypatch.setenv("ROTA_CONVERSATION", "leading")
    offer = command.json("session", "offer", "--team", team.id)
    command("session", "acknowledge", "--activation", offer["activation_token"])

    def put(patch):
        return "put", team.id, f'{{"id": "x", {patch}}}'

    command(*put('"status": "paused"'))
    command(*put('"status": "working"'))
    command(*put('"status": "paused"'))
    rpc.post(stack, "teams.task.pause", task_id=team.task_id())
    command(*put('"status": "paused", "title": "Noted"'))
    for refused in (
        put('"status": "working"'),
        put('"stage": "plan"'),
        put('"gate": {"name": "ship", "state": "pending"}'),
        ("merge", team.id, "x", "ann"),
    ):
        assert "A person has stopped x" in command.refusal(*refused)

    team.put(status="todo")
    command(*put('"status": "working"'))
    assert team.client.runs() == []
