import threading

from rota.testing import Fail, Hold, Say, Usage, UseTools
from tests.support.teams import apply

ADVISED = {"name": "lead", "max_tokens": 1000, "advisors": ["openai:wise", "anthropic:wiser"]}


def advising(**replies):
    return lambda call: replies.get(call.model, Say("my answer", usage=Usage(1, 2)))


def test_advisors_are_asked_side_by_side_and_their_spend_is_kept_apart(board, client, model):
    gate = threading.Event()
    model.script = advising(
        wise=Hold(Say("Go left", usage=Usage(10, 20)), gate),
        wiser=Hold(Say("Go right", usage=Usage(30, 40)), gate),
    )
    run = client.start(board.of(ADVISED).team, "Which way?")
    model.wait_for(lambda calls: len(calls) == 2)
    gate.set()

    run = client.wait(run.id)
    assert (run.result, run.usage.tokens) == ("my answer", 103)
    *advisors, answering = model.calls
    assert all("Which way?" in call.last and call.tools == [] for call in advisors)
    assert "Go left" in answering.text and "Go right" in answering.text
    usage = board.rpc("usage", team_id=board.team)
    assert (usage["total"]["output_tokens"], usage["moa_advisors"]["output_tokens"]) == (2, 60)


def test_advisors_are_asked_once_for_a_request_and_one_that_fails_is_done_without(client, model):
    replies = iter([UseTools(("nothing", {})), Say("done")])
    model.script = lambda call: (
        next(replies) if call.model == "test" else advising(wise=Fail(400, "no"))(call)
    )
    run = client.wait(client.start(apply(client, ADVISED), "Go").id)

    assert run.result == "done"
    assert sorted(call.model for call in model.calls) == ["test", "test", "wise", "wiser"]


def test_advisors_see_the_earlier_work_which_is_stored_once(board, stack, model):
    model.script = advising()
    board.of(ADVISED)
    for text in ("The first thing", "The second thing"):
        board.say(text)
        board.settle()

    asked = [call for call in model.calls if call.model == "wise"][-1]
    assert "The first thing" in asked.system and "The second thing" not in asked.system
    assert "The second thing" in asked.last
    assert len(stack.sql("SELECT FROM inputs WHERE strpos(text, 'The first thing') > 0")) == 3


def test_advice_counts_against_the_budget(client, model):
    model.script = lambda call: Say("ok", usage=Usage(1, 1000))
    prices = {name: {"input": 0, "output": 100} for name in ("openai:test", *ADVISED["advisors"])}
    run = client.wait(client.start(apply(client, ADVISED, prices=prices), "Go", budget_usd=0.2).id)

    assert (run.status, run.usage.usd, len(model.calls)) == ("waiting_user", 0.2, 2)


def test_advice_counts_against_its_tasks_budget(client, model):
    model.script = lambda call: Say("ok", usage=Usage(1, 1000))
    prices = {name: {"input": 0, "output": 100} for name in ("openai:test", *ADVISED["advisors"])}
    plan = [{"key": "x", "owner": "lead", "brief": "Go", "budget": {"usd": 0.2}}]
    run = client.wait(client.start(apply(client, ADVISED, prices=prices, tasks=plan), "Go").id)

    assert (run.status, run.usage.usd, len(model.calls)) == ("waiting_user", 0.2, 2)


def test_a_cancel_stops_the_advisors(client, model):
    model.script = lambda call: Hold(Say("never"))
    run = client.start(apply(client, ADVISED), "Go")
    model.wait_for(lambda calls: len(calls) == 2)
    client.cancel(run.id)

    model.wait_for(lambda calls: all(call.aborted.is_set() for call in calls))
    assert len(model.calls) == 2
