"""A run that is done again has the old one's budget."""

from rota.testing import Fail, Say
from tests.support.teams import apply

DEAR = "openai:dear"
PRICES = {DEAR: {"input": 0, "output": 10_000}}  # A call reserves $10.
LEAD = {"name": "lead", "model": DEAR, "max_tokens": 1000}


def test_a_limit_raised_from_the_default_is_kept_and_needs_no_more_prices(client, model):
    team = apply(client, LEAD, {"name": "ann", "model": "openai:unpriced"}, prices=PRICES)
    model.script = lambda _: Fail(400, "No.")
    old = client.wait(client.start(team, "Go").id)
    client.answer(client.decisions(old.id)[0].id, "raise", usd=40)
    assert client.wait(old.id).status == "failed"

    model.script = lambda _: Say("Done")
    retried = client.wait(client.retry(old.id).id)
    assert (retried.status, retried.budget.usd) == ("completed", 40)
    forked = client.wait(client.fork(retried.id, 1, budget_tokens=90_000).id)
    assert (forked.status, forked.budget.usd, forked.budget.tokens) == ("completed", 40, 90_000)


def test_a_limit_that_is_given_replaces_only_its_own_kind(client, model):
    model.script = lambda _: Say("Done")
    team = apply(client, LEAD, prices=PRICES)
    old = client.wait(client.start(team, "Go", budget_usd=30, budget_tokens=80_000).id)
    for given, kept in (({"budget_usd": 20}, (20, 80_000)), ({"budget_tokens": 7000}, (30, 7000))):
        budget = client.wait(client.fork(old.id, 1, **given).id).budget
        assert (budget.usd, budget.tokens) == kept
