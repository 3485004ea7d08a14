"""Allowances, running totals and sessions."""

import pytest

from rota.testing import eventually
from tests.coding.support import charges
from tests.support.teams import apply

DONE = ["team", "report", {"summary": "done", "done": True}]
DELEGATE = ["team", "delegate", {"member": "helper", "brief": "Help."}]


def totals(tokens):
    return ["report", {"cumulativeUsage": {"totalTokens": tokens, "outputTokens": tokens // 10}}]


def test_tokens_are_counted_whichever_way_the_cache_is(fake, stack):
    apart = {"inputTokens": 10, "cachedReadTokens": 80, "outputTokens": 10, "totalTokens": 100}
    for counts in (apart, apart | {"inputTokens": 90}):
        run = fake.run([DONE, ["cost", 0.5], ["end", "end_turn", counts]])
        assert (run.usage.input_tokens, run.usage.output_tokens) == (90, 10)
        assert charges(stack, run) == [(0.5, 100, False)]


def test_an_unreported_cost_is_unknown_and_uses_up_the_allowance_of_a_budget(fake, stack):
    assert charges(stack, fake.run([["say", "done"], DONE, ["cost", 0]])) == [(None, 1, True)]
    run = fake.run([["say", "done"], DONE], allowance_usd=0.5, budget={"usd": 3})
    assert charges(stack, run) == [(0.5, 1, True)]


def test_a_cli_that_is_not_logged_in_costs_nothing(fake, stack):
    run = fake.run([["error", -32000, "Authentication required"]], budget={"usd": 3})
    assert run.status == "failed" and charges(stack, run) == []


@pytest.mark.parametrize("reason", ["cancelled", "end_turn"])
def test_it_is_stopped_at_its_first_report_over_the_allowance(fake, stack, reason):
    first = [["cost", 0.5], ["say", "Half"], ["cost", 1.25], ["until_cancelled", reason]]
    run = fake.run(first, [["cost", 1.5], DONE], allowance_usd=1)

    assert (run.result, fake.noted("heard")) == ("done", ["session/cancel"])
    assert [usd for usd, _, _ in charges(stack, run)] == [1.25, 0.25]
    assert len(fake.noted("start")) == 1
    assert "You are coder" not in fake.noted("prompt")[1]


def test_context_sizes_count_against_the_token_allowance(fake, stack):
    call = [["report", {"used": 590}], ["report", {"used": 600}], ["tool", "ls"]]
    run = fake.run([*call, *call, ["until_cancelled"]], [DONE], allowance_tokens=1000)
    assert charges(stack, run)[0] == (None, 1200, True)


def test_a_spent_budget_stops_it_until_a_person_decides(client, fake):
    run = fake.run([["cost", 0.95], ["until_cancelled"]], allowance_usd=0.9, budget={"usd": 1})
    assert [decision.kind for decision in client.decisions(run.id)] == ["budget"]
    eventually(lambda: not fake.processes(), what="the CLI's end")
    assert len(fake.noted("prompt")) == 1


def test_a_resumed_session_is_neither_stored_nor_charged_twice(client, fake, stack):
    coder = fake.member(
        [DELEGATE, ["cost", 0.5], totals(1000)], [["cost", 0.75], totals(1300), DONE]
    )
    run = client.start(apply(client, coder, "helper"), "/logout")
    events = list(client.events(run.id))

    assert client.get_run(run.id).result == "done"
    assert len(fake.noted("session/new")) == len(fake.noted("session/load")) == 1
    assert "replayed" not in str(events) + str(client.steps(run.id))
    assert charges(stack, run) == [(0.5, 1000, False), (0.25, 300, False)]
    first, second = fake.noted("prompt")
    assert "/logout" in first and "/logout" not in second and "<result" in second


def test_a_lost_session_starts_anew_from_the_history(client, fake, stack):
    prompts = [["say", "Asking."], ["tool", "ls"], DELEGATE, ["cost", 0.5]], [["cost", 0.75], DONE]
    team = apply(client, fake.member(*prompts, forgets=True), "helper")
    run = client.wait(client.start(team, "The goal").id)

    again = fake.noted("prompt")[1]
    assert again.startswith("You are coder")
    assert again.count("The goal") == again.count("Asking.") == 1
    assert [usd for usd, _, _ in charges(stack, run)] == [0.5, 0.75]


def test_the_session_goes_on_after_its_worker_is_killed(client, fake, stack):
    run = fake.start([["cost", 0.5], ["hang", str(fake.own)]], [["cost", 0.75], DONE])
    eventually(lambda: stack.sql("SELECT FROM turns WHERE call->>'reported_usd' IS NOT NULL"))
    fake.await_note("hanging")
    doomed = set(fake.processes())
    stack.workers[0].kill()
    stack.repair()

    assert client.wait(run.id).result == "done"
    assert not doomed & set(fake.processes())
    assert "You were interrupted" in fake.noted("prompt")[1]
    assert [usd for usd, _, _ in charges(stack, run)] == [0.5, 0.25]
