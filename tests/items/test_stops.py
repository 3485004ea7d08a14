"""What a person has stopped, no member starts again."""

import threading

import pytest

from rota.testing import Hold, Say, UseTools, eventually
from tests.items.support import Staged
from tests.support import rpc
from tests.support.teams import by_member, in_order, said_by

DRIVEN = {"drive": None, "stages": ["discuss", "plan"], "gates": []}


def step(action, **arguments):
    return UseTools(("items", {"action": action, **arguments}))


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
    model.script = by_member(lead=Hold(Say("Done."), lifted))
    run = team.client.start(team.id, "Build the site")
    eventually(lambda: model.calls)
    team.put(key := only_key(team), status="paused")
    RESUMES[way](team, key)
    lifted.set()
    assert team.client.wait(run.id).status == "completed"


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
