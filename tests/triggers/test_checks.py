import re
import threading

import pytest

from rota.testing import Hold, Say, UseTools, eventually, speaker
from tests.support.http import call
from tests.support.teams import apply, said_by
from tests.triggers.support import is_at_rest, make_due

LOOK = {"action": "set", "member": "scout", "instruction": "Look at the queue"}


def set_checks(stack, model, *calls, scout=lambda call: Say("seen"), team=None):
    """Gives the team, and what the tool said to each call."""

    def script(call):
        if speaker(call) == "scout":
            return scout(call)
        asked = any(message["tool_calls"] for message in call.messages)
        return Say("set") if asked else UseTools(*(("schedule", c) for c in calls))

    model.script, client = script, stack.client()
    team = team or apply(client, "lead", "scout", goal="Watch the queue")
    assert client.wait(client.start(team).id).status == "completed"
    return team, [m["text"] for m in said_by(model, "lead")[-1].messages[-len(calls) :]]


def checks(client, team):
    return client.request("GET", f"/api/teams/{team}/detail")["checks"]


def test_a_member_that_accepts_no_checks_gets_no_new_one_and_loses_the_old(stack, client, model):
    team, _ = set_checks(stack, model, LOOK | {"every": "1h"})
    (check,) = checks(client, team)
    assert client.members.set(team, "scout", accepts_checks=False).accepts_checks is False
    make_due(stack, check["id"])
    eventually(lambda: not checks(client, team))
    _, (told,) = set_checks(stack, model, LOOK | {"every": "1h"}, team=team)
    assert "scout takes no checks" in told and not said_by(model, "scout")


def test_ticks_on_a_busy_member_merge_and_a_person_can_stop_the_check(stack, client, model):
    gate = threading.Event()
    team, _ = set_checks(
        stack, model, LOOK | {"every": "1h"}, scout=lambda c: Hold(Say("ok"), gate)
    )
    (check,) = checks(client, team)
    assert check["schedule"] == {"kind": "every", "every": "1h"}
    assert (check["targetMemberName"], check["createdByMemberName"]) == ("scout", "lead")
    assert client.team_budget(team)[0].tokens == 10_000_000

    for ticks in (1, 2, 3):
        make_due(stack, check["id"])
        eventually(lambda ticks=ticks: len(stack.sql("SELECT FROM firings")) == ticks)
    gate.set()
    eventually(lambda: not stack.sql("SELECT FROM firings WHERE live"))
    assert checks(client, team)[0]["runCount"] == len(said_by(model, "scout")) == 2
    assert "Look at the queue" in said_by(model, "scout")[0].last

    for owner, left in ((apply(client, "lead"), 1), (team, 0), (team, 0)):
        assert call(stack, "DELETE", f"/api/teams/{owner}/checks/{check['id']}")[1]["success"]
        assert len(checks(client, team)) == left


def test_a_stopped_thread_suspends_a_check_and_once_is_removed_when_it_fires(stack, client, model):
    team, _ = set_checks(stack, model, LOOK | {"once": "1h"})
    (check,) = checks(client, team)
    stack.sql("UPDATE threads SET stopped = true WHERE id = %s", check["epochId"])
    make_due(stack, check["id"])
    eventually(lambda: stack.sql("SELECT FROM triggers WHERE suspended"))
    assert said_by(model, "scout") == []
    eventually(lambda: is_at_rest(stack), 10)

    message = {"appId": "lead", "epochId": check["epochId"], "message": "Go on"}
    client.request("POST", f"/api/teams/{team}/members/lead/send", message)
    eventually(lambda: said_by(model, "scout"))
    assert checks(client, team) == []


def test_a_member_that_is_woken_can_stop_its_check(stack, client, model):
    def scout(call):
        due = re.search(r"The check (\w+),", call.last)
        return UseTools(("schedule", {"action": "stop", "id": due[1]})) if due else Say("over")

    team, _ = set_checks(stack, model, LOOK | {"cron": "0 9 * * *"}, scout=scout)
    make_due(stack, checks(client, team)[0]["id"])
    eventually(lambda: checks(client, team) == [])


def test_bad_checks_and_too_many_are_refused_and_a_one_off_run_has_none(stack, client, model):
    bad = [
        (LOOK, "give one of"),
        (LOOK | {"cron": "0 25 * * *"}, "bad hour"),
        (LOOK | {"once": "2001-01-01T00:00Z"}, "within the next year"),
        (LOOK | {"every": "1h", "member": "loner"}, "no edge to loner"),
        (LOOK | {"every": "1h", "member": "nobody"}, "no such member"),
        ({"action": "stop", "id": "x"}, "no checks here"),
    ]
    team = apply(client, {"name": "lead", "delegates_to": ["scout"]}, "scout", "loner", goal="Go")
    stack.sql("UPDATE teams SET structured = true, revision = 9 WHERE id = %s", team)
    good = [LOOK | {"every": f"{hours}h"} for hours in range(1, 12)]
    _, said = set_checks(stack, model, *(c for c, _ in bad), *good, {"action": "list"}, team=team)
    for (_, cause), answer in zip(bad, said, strict=False):
        assert cause in answer
    assert "Stop one first" in said[-2] and len(said[-1].splitlines()) == 10

    model.script = lambda call: Say("done")
    client.wait(client.start(team, "Just this").id)
    assert "schedule" not in model.calls[-1].tools


@pytest.mark.parametrize("how", ["pause", "cancel"])
def test_stopping_a_team_suspends_the_checks_of_a_run_that_is_over(stack, client, model, how):
    team, _ = set_checks(stack, model, LOOK | {"every": "1h"})
    (check,) = checks(client, team)
    client.request("POST", f"/api/teams/{team}/{how}")
    make_due(stack, check["id"])

    eventually(lambda: stack.sql("SELECT FROM triggers WHERE suspended AND id = %s", check["id"]))
    assert len(client.runs(team)) == 1
