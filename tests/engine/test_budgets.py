import itertools
import threading

import pytest

from rota import RotaError
from rota.testing import Hold, Say, Usage, UseTools, delegate, eventually
from tests.support.teams import apply, by_member, first_then, said_by

# Input is free and a reply of 1,000 tokens costs ten cents.
DIME = {"prices": {"openai:test": {"input": 0, "output": 100}}}
FULL_REPLY = Usage(input_tokens=10, output_tokens=1000)


def member(name):
    return {"name": name, "max_tokens": 1000}


def busy_for(calls):
    """Calls a tool, each time differently, until the session has made that many calls."""
    numbers = itertools.count()

    def script(call):
        if len(call.messages) // 2 + 1 >= calls:
            return Say("done", usage=FULL_REPLY)
        return UseTools(("nothing", {"n": next(numbers)}), usage=FULL_REPLY)

    return script


def test_a_run_waits_at_its_wall_and_goes_on_from_there_when_it_is_raised(client, model):
    model.script = busy_for(8)
    run = client.start(apply(client, member("lead"), **DIME), "Go", budget_usd=0.5)

    waiting = client.wait(run.id)
    assert (waiting.status, waiting.usage.usd, len(model.calls)) == ("waiting_user", 0.5, 5)
    (decision,) = client.decisions(run.id)
    assert decision.kind == "budget" and "$0.50 of $0.50" in decision.question
    with pytest.raises(RotaError, match="a new total above"):
        client.answer(decision.id, usd=0.4)
    client.answer(decision.id, usd=0.8)

    done = client.wait(run.id)
    assert (done.status, done.usage.usd, len(model.calls)) == ("completed", 0.8, 8)


def test_a_budget_of_what_the_question_names_pays_for_the_call(client, model):
    team = apply(client, member("lead"), prices={"openai:test": {"input": 0, "output": 6.61}})
    run = client.wait(client.start(team, "Go", budget_usd=0.001).id)
    (decision,) = client.decisions(run.id)
    assert "may take $0.0067," in decision.question  # It is $0.00661.

    client.answer(decision.id, usd=0.0067)
    assert client.wait(run.id).status == "completed"


@pytest.mark.parametrize("number", [float("nan"), float("inf")])
def test_a_number_that_json_cannot_hold_is_not_sent_as_no_limit(client, number):
    team = apply(client, "lead")
    for given in ({"budget_usd": number}, {"timeout": number}, {"input": {"sums": [number]}}):
        with pytest.raises(RotaError, match="NaN or infinite"):
            client.start(team, "Go", **given)
    assert client.runs(team) == []


def test_stopping_at_the_wall_ends_the_run_with_the_reason(client, model):
    model.script = busy_for(99)
    run = client.wait(client.start(apply(client, member("lead"), **DIME), "Go", budget_usd=0.2).id)
    client.answer(client.decisions(run.id)[0].id, "stop")

    run = client.get_run(run.id)
    assert run.status == "cancelled" and "budget has run out" in run.error


def test_ten_runs_share_a_teams_daily_cap_exactly(client, model):
    model.script = busy_for(2)
    team = apply(client, member("lead"), budget={"per_day": {"usd": 0.5}}, **DIME)
    runs = [client.start(team, "Go").id for _ in range(10)]

    assert "waiting_user" in {client.wait(run).status for run in runs}
    assert len(model.calls) == 5 and client.team_budget(team)[0].spent_usd == 0.5

    client.answer(client.decisions()[0].id, usd=2)
    eventually(lambda: all(client.get_run(run).status == "completed" for run in runs))
    assert len(model.calls) == 20 and client.decisions() == []


def test_a_run_goes_on_by_itself_when_the_day_turns(client, model, stack):
    model.script = busy_for(3)
    team = apply(client, member("lead"), budget={"per_day": {"usd": 0.2}}, **DIME)
    run = client.wait(client.start(team, "Go").id)
    assert run.status == "waiting_user"

    # Move the end of the day, and what was due then, to now.
    stack.sql(
        """WITH day AS (SELECT period_ends_at FROM budgets WHERE owner_id = %s),
        ended AS (UPDATE budgets SET period_ends_at = now() WHERE owner_id = %s)
        UPDATE turns SET due_at = now() WHERE due_at = (SELECT period_ends_at FROM day)""",
        *(team, team),
    )

    eventually(lambda: client.get_run(run.id).status == "completed")
    assert client.team_budget(team)[0].spent_usd == 0.1
    assert [d.kind for d in client.decisions(run.id, status="withdrawn")] == ["budget"]


def test_a_spaces_cap_counts_earlier_spend_and_spares_other_spaces(client, model):
    model.script = busy_for(2)
    space = client.create_space("capped").id
    inside = apply(client, member("lead"), space=space, **DIME)
    assert client.wait(client.start(inside, "Go").id).status == "completed"
    path = f"/api/spaces/{space}/budget"
    assert client.request("PUT", path, {"perMonth": {"usd": 0.3}})[0]["spentUsd"] == 0.2

    walled = client.wait(client.start(inside, "Go").id)
    outside = client.wait(client.start(apply(client, member("lead"), **DIME), "Go").id)
    assert (walled.status, walled.usage.usd, outside.status) == ("waiting_user", 0.1, "completed")

    client.request("PUT", path, {})
    eventually(lambda: client.get_run(walled.id).status == "completed")


def test_a_tasks_budget_covers_what_it_delegates(client, model):
    model.script = by_member(
        a=first_then(UseTools(("delegate", {"member": "b", "brief": "x"}), usage=FULL_REPLY)),
        b=busy_for(99),
    )
    plan = [{"key": "x", "owner": "a", "brief": "x", "budget": {"usd": 0.3}}]
    team = apply(client, *map(member, ("lead", "a", "b")), tasks=plan, **DIME)
    run = client.wait(client.start(team, "Go").id)

    assert (run.status, run.usage.usd, len(said_by(model, "b"))) == ("waiting_user", 0.3, 2)
    assert "budget of the task 'x'" in client.decisions(run.id)[0].question


def test_calls_blocked_only_by_reservations_wait_and_ask_nobody(client, model):
    gate, cheap = threading.Event(), Usage(10, 10)
    model.script = by_member(
        lead=first_then(delegate(*"aaaaaa"), Say("done", usage=cheap)),
        a=Hold(Say("part", usage=cheap), gate),
    )
    team = apply(client, member("lead"), member("a"), **DIME)
    run = client.start(team, "Go", budget_usd=0.25)
    eventually(lambda: sum(turn.status == "parked" for turn in client.turns(run.id)) == 4)
    model.wait_for(lambda calls: len(calls) == 3)
    gate.set()

    assert client.wait(run.id).status == "completed"
    assert len(model.calls) == 8 and client.decisions(run.id, status="withdrawn") == []


def test_a_default_output_limit_shrinks_to_what_the_budget_allows(client, model):
    run = client.wait(client.start(apply(client, "lead", **DIME), "Go", budget_usd=0.07).id)
    assert (run.status, model.calls[0].max_tokens) == ("completed", 700)


def test_a_reply_that_the_budget_cut_short_waits_at_the_wall_and_then_ends_whole(client, model):
    def long_answer(call):
        left = 5000 - sum(earlier.max_tokens for earlier in model.calls[:-1])
        written, finish = min(left, call.max_tokens), "length" if left > call.max_tokens else "stop"
        return Say("x" * written, usage=Usage(10, written), finish=finish)

    model.script = long_answer
    run = client.start(apply(client, "lead", **DIME), "Go", budget_usd=0.06)
    while (run := client.wait(run.id)).status == "waiting_user":
        client.answer(client.decisions(run.id)[0].id, "raise")

    assert (run.status, run.result, run.usage.usd) == ("completed", "x" * 5000, 0.5)


def test_members_share_a_modest_budget_and_work_side_by_side(client, model):
    gate = threading.Event()
    model.script = by_member(lead=first_then(delegate(*"aaaaa")), a=Hold(Say("part"), gate))
    prices = {"openai:test": {"input": 3, "output": 15}}
    run = client.start(apply(client, "lead", "a", prices=prices), "Go", budget_usd=0.25)

    model.wait_for(lambda calls: len(calls) == 6)
    gate.set()
    assert client.wait(run.id).status == "completed"


def test_an_unpriced_model_is_shown_as_such_and_stopped_by_the_default_token_cap(client, model):
    model.script = lambda call: UseTools(("nothing", {}), usage=Usage(1_000_000, 5))
    run = client.wait(client.start(apply(client, "lead"), "Go").id)

    assert (run.status, len(model.calls)) == ("waiting_user", 1)
    assert (run.usage.usd, run.usage.unpriced_tokens) == (None, 1_000_005)
    assert (run.budget.tokens, run.budget.usd) == (2_000_000, 5)


@pytest.mark.parametrize(
    ("keys", "budget_usd"),
    [
        ({}, 1),
        ({"budget": {"usd": 1}}, None),
        ({"budget": {"per_month": {"usd": 1}}}, None),
        ({"tasks": [{"key": "x", "owner": "lead", "brief": "x", "budget": {"usd": 1}}]}, None),
    ],
)
def test_a_usd_budget_on_an_unpriced_model_is_refused_at_the_start(client, model, keys, budget_usd):
    team = apply(client, {"name": "lead", "fallbacks": ["backup:free"]}, **DIME, **keys)

    with pytest.raises(RotaError, match="backup:free, which has no known price"):
        client.start(team, "Go", budget_usd=budget_usd)
    assert client.runs(team=team) == [] and model.calls == []


@pytest.mark.parametrize("provider", ["openai", "anthropic", "openai-responses"])
def test_cached_tokens_are_booked_at_their_own_price(client, model, provider):
    model.script = lambda call: Say("ok", usage=Usage(1000, 100, cache_read_tokens=600))
    name = f"{provider}:test"
    prices = {name: {"input": 3, "output": 15, "cache_read": 0.3}}
    run = client.wait(client.start(apply(client, "lead", model=name, prices=prices), "Go").id)

    assert (run.usage.input_tokens, run.usage.cache_read_tokens) == (1000, 600)
    assert run.usage.usd == 0.00288
