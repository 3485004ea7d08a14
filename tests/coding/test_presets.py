"""The fake CLI, doing what the real Codex, Gemini CLI and OpenCode do."""

import json

import pytest

from tests.coding.support import charges, waiting

DONE = ["say", "done"]


@pytest.fixture
def own_home(fake):
    return {"HOME": str(fake.own)}


def test_codex_works_freely_if_allowed_and_is_metered_without_its_tools(
    client, fake, stack, own_home
):
    sizes = [["report", {"used": used}] for used in (500, 500, 600)]
    first = [["terminal", "make", "one\n", "two\n"], *sizes, ["until_cancelled"]]
    keys = {"permissions": "allow", "allowance_tokens": 1000, "env": own_home}
    run = fake.run(first, [DONE], harness="codex", **keys)

    assert (run.result, fake.noted("mode")) == ("done", ["agent-full-access"])
    assert charges(stack, run)[0] == (None, 1100, True)
    assert client.steps(run.id)[0].text == "one\ntwo\n"


def test_codex_has_failed_when_it_passes_on_its_providers_words(fake, own_home):
    broken = ["info", {"codex": {"threadStatus": {"type": "systemError"}}}]
    run = fake.run([broken, ["say", "No such model."]], harness="codex", env=own_home)

    assert run.status == "failed" and "ended on an error: No such model." in run.error
    assert fake.noted("mode") == ["read-only"] and "escalated" in fake.noted("prompt")[0]


def test_gemini_shows_a_whole_command_and_pays_for_its_reasoning(client, fake, stack, own_home):
    command = f"echo {'x' * 300}\nrm -r src"
    counts = {"inputTokens": 1000, "outputTokens": 70, "thoughtTokens": 30, "totalTokens": 1070}
    steps = [["ask", command, "execute", None, False], DONE, ["end", "end_turn", counts]]
    run = fake.start(steps, harness="gemini", env=own_home)

    decision = waiting(client, run)
    assert json.loads(decision.detail) == {"action": command}
    client.answer(decision.id, "allow")
    assert charges(stack, client.wait(run.id))[0] == (None, 1100, False)


def test_opencode_keeps_its_settings_and_pays_for_each_call(fake, stack, own_home):
    env = own_home | {"OPENCODE_CONFIG_CONTENT": '{"plugin": ["mine"], "share": "disabled"}'}
    steps = [["call", 0.25, 100], ["call", 0.5, 200], ["cost", 0.25], DONE]
    run = fake.run(steps, harness="opencode", env=env)

    assert charges(stack, run)[0] == (0.75, 300, False)
    given = json.loads(fake.noted("start")[0]["OPENCODE_CONFIG_CONTENT"])
    assert (given["share"], given["plugin"][0], len(given["plugin"])) == ("disabled", "mine", 2)
