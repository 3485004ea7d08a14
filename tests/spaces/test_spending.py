"""The models that a space may call, and what it and its members may spend."""

from rota.records import Cap
from rota.testing import Fail, Hold, Say, Usage
from tests.spaces.support import refused, team_file
from tests.support.teams import apply, in_order

FREE, DIME = {"input": 0, "output": 0}, {"input": 0, "output": 100}  # For 1,000 tokens of reply.
FULL_REPLY = Say("ok", usage=Usage(input_tokens=10, output_tokens=1000))


def test_the_list_of_models_holds_for_every_call(sales, model, own_server, rota):
    sales.add_provider(own_server)
    admin, fallen = sales.admin, {"name": "lead", "fallbacks": ["backup:test"]}
    team = apply(admin, fallen)
    model.script = in_order(held := Hold(Fail(400, "no")), Say("ok"))
    run = admin.start(team, "Go")
    model.wait_for(len)
    assert "Models: openai:te*" in rota("spaces", "grant", "sales", "--model", "openai:te*")[1]
    held.gate.set()
    assert "may not use backup:test" in admin.wait(run.id).error

    for lead, named in (
        (fallen, "backup:test"),
        ({"model": "openai:large"}, "openai:large"),
        ({"advisors": ["openai:large"]}, "openai:large"),
        ({"model": "ours:test"}, "ours:test"),
    ):
        with refused(400, f"may not use {named}"):
            admin.start(apply(admin, {"name": "lead", **lead}), "Go")
    with refused(400, "may not use cli:claude"):
        admin.start(apply(sales.operator, {"name": "lead", "cli": "claude"}), "Go")
    with refused(400, "may not use openai:large"):
        admin.policy.set_default_model("openai:large")
    with refused(403):
        admin.policy.change(models=["*"])
    assert (len(model.calls), own_server.calls) == (1, [])

    run = admin.run(apply(admin, "lead"), "Go")
    with refused(400, "may not use openai:large"):
        admin.request("POST", f"/api/runs/{run.id}/fork", {"at": 1, "model": "openai:large"})


def test_only_the_operator_moves_a_spaces_budget(client, sales, model):
    model.script = lambda call: FULL_REPLY
    lead, prices = {"name": "lead", "max_tokens": 1000}, {"openai:test": DIME}
    first, second = (apply(sales.operator, lead, prices=prices) for _ in range(2))
    sales.operator.set_space_budget(per_day=Cap(usd=0.15))
    sales.admin.run(first, "Go")

    run = sales.admin.wait(sales.admin.start(second, "Go", budget_usd=100).id)
    (decision,) = sales.admin.decisions(run.id)
    assert "space's budget" in decision.question and len(model.calls) == 1
    with refused(403):
        sales.admin.answer(decision.id, "raise")
    with refused(403):
        sales.admin.set_space_budget()
    assert client.run(apply(client, lead, prices=prices), "Go").result == "ok"
    sales.operator.answer(decision.id, usd=1)
    assert sales.admin.wait(run.id).status == "completed"
    assert sales.viewer.space_budget()[0].spent_usd == 0.2


def test_no_price_of_an_admins_gets_round_the_spaces_budget(sales, model, own_server):
    model.script = own_server.script = lambda call: FULL_REPLY
    sales.add_provider(own_server)
    admin, operator = sales.admin, sales.operator

    def team_on(name):
        return admin.apply(team_file(name, model=name, prices={name: FREE})).id

    assert admin.run(team_on("ours:big"), "Go", budget_usd=1).usage.usd == 0
    operator.set_space_budget(per_month=Cap(usd=10))
    assert admin.run(team_on("openai:gpt-4o"), "Go").usage.usd > 0  # The list knows better.
    for name in ("openai:test", "ours:big"):
        with refused(400, "the operator has not priced"):
            admin.start(team_on(name), "Go")
    admin.save_template(team_file("kept", prices={"openai:test": FREE}))
    with refused(400, "the operator has not priced"):
        operator.start("kept", "Go")
    for options in ({"prices": {"*": FREE}}, {"price_list": "openai"}):
        with refused(403, "Only the operator"):
            admin.policy.set_provider("ours", options=options)

    operator.policy.set_provider("ours", options={"prices": {"*": DIME}})
    admin.policy.set_provider("ours", options={"max_calls": 3})
    assert admin.run(team_on("ours:big"), "Go").usage.usd == 0.1
    with refused(403, "Only the operator"):
        admin.policy.set_provider("ours", options={"prices": None})
    with refused(403, "only they may move it"):
        admin.policy.set_provider("ours", base_url=model.url, api_key="another")


def test_only_an_admin_gives_a_run_more_than_its_team_allows(sales, model):
    model.script = lambda call: FULL_REPLY
    member, lead = sales.member, {"name": "lead", "max_tokens": 1000}
    budget = {"usd": 0.05, "tokens": 50_000}
    team = apply(sales.admin, lead, budget=budget, prices={"openai:test": DIME})
    with refused(403, "allows a run $0.05"):
        member.start(team, "Go", budget_usd=0.06)
    with refused(403, "allows a run 50,000 tokens"):
        member.start(team, "Go", budget_tokens=50_001)

    run = member.wait(member.start(team, "Go", budget_usd=0.01).id)
    (decision,) = member.decisions(run.id)
    with refused(403, "Only an admin"):
        member.answer(decision.id, usd=0.2)
    sales.admin.answer(decision.id, usd=0.2)
    assert member.wait(run.id).status == "completed"

    fork = f"/api/runs/{run.id}/fork"
    with refused(403, "Only an admin"):
        member.request("POST", fork, {"at": 1, "budget": {"usd": 0.2}})
    assert member.request("POST", fork, {"at": 1})["budget"]["usd"] == 0.05
    assert sales.admin.request("POST", fork, {"at": 1})["budget"]["usd"] == 0.2
    assert member.run(apply(sales.admin, lead), "Go", budget_tokens=10**8).result == "ok"
    with refused(403, "allows a run 2,000,000 tokens"):
        sales.runner.start(apply(sales.admin, lead), "Go", budget_tokens=10**8)
