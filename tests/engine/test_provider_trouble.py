import threading

import pytest

from rota.testing import Fail, Hold, Raw, Say, Usage, UseTools, delegate, eventually, speaker
from tests.support.teams import apply, by_member, first_then, in_order, said_by


def run_alone(client, goal="Go", files=None, **lead):
    return client.wait(client.start(apply(client, {"name": "lead", **lead}), goal, files=files).id)


@pytest.mark.parametrize(
    "trouble",
    [
        Fail(500, "boom"),
        Fail(429, "slow down"),
        Raw([{"error": {"message": "boom"}}]),
        Raw([{"choices": [{"delta": {"content": "half an ans"}}]}], drop=True),
    ],
    ids=["500", "429", "error inside a 200", "stream cut"],
)
def test_a_passing_failure_is_tried_again(client, model, trouble):
    model.script = in_order(trouble, trouble, Say("whole"))
    run = run_alone(client)

    assert (run.status, run.result) == ("completed", "whole")
    assert model.calls[2].messages == model.calls[0].messages
    assert [bool(step.error) for step in client.steps(run.id)] == [True, True, False]


def test_retries_come_to_an_end_and_refused_calls_cost_nothing(client, model):
    model.script = lambda call: Fail(503, "overloaded")
    run = run_alone(client)

    assert (run.status, len(model.calls), run.usage.tokens) == ("failed", 4, 0)
    assert "overloaded" in run.error


@pytest.mark.parametrize(
    ("provider", "advice"), [("wrongkey", "key"), ("down", "127.0.0.1:1")], ids=["key", "down"]
)
def test_a_provider_that_is_not_set_up_fails_the_run_in_one_line(client, model, provider, advice):
    run = run_alone(client, model=f"{provider}:test")

    assert run.status == "failed" and advice in run.error
    assert "\n" not in run.error and "sk-not-the-key" not in run.error


def test_fallbacks_are_tried_in_order(client, model):
    model.script = lambda call: Say("third") if call.model == "third" else Fail(500, "boom")
    run = run_alone(client, fallbacks=["wrongkey:x", "backup:second", "anthropic:third"])

    assert (run.result, run.models) == ("third", ["anthropic:third"])
    assert [call.model for call in model.calls] == ["test", "second", "third"]


def test_every_worker_honours_retry_after(client, model):
    model.script = in_order(Fail(429, "slow down", headers={"Retry-After": "2"}), Say("ok"))
    team = apply(client, "lead", model="busy:test")
    runs = [client.start(team, "Go")]
    next(event for event in client.events(runs[0].id) if event.type == "turn.parked")
    runs += [client.start(team, "Go") for _ in range(10)]

    assert {client.wait(run.id).status for run in runs} == {"completed"}
    first, *later = model.calls
    assert len(later) == 11 and min(call.at for call in later) >= first.at + 2


def test_a_providers_cap_holds_across_workers(client, model):
    gate = threading.Event()
    model.script = lambda call: Hold(Say("ok"), gate)
    team = apply(client, "lead", model="capped:test")
    runs = [client.start(team, "Go") for _ in range(12)]
    eventually(lambda: sum(client.turns(run.id)[0].status == "parked" for run in runs) == 10)
    model.wait_for(lambda calls: len(calls) == 2)
    gate.set()

    assert {client.wait(run.id).status for run in runs} == {"completed"}


def test_a_reply_that_is_cut_off_is_continued(client, model):
    model.script = in_order(Say("The first ha", finish="length"), Say("lf and the second."))
    assert run_alone(client).result == "The first half and the second."


def test_a_tool_call_between_the_parts_of_a_reply_loses_none(client, model):
    first, tool = Say("One, ", finish="length"), UseTools(("nothing", {}), text="two, ")
    model.script = in_order(first, tool, Say("three."))
    assert run_alone(client).result == "One, two, three."


def test_silence_does_not_finish_a_reply_that_was_cut_off(client, model):
    model.script = in_order(Say("1. first, 2. sec", finish="length"), Say(""))
    run = run_alone(client)
    assert (run.status, run.result) == ("failed", None) and "cut off" in run.error


@pytest.mark.parametrize("fallbacks", [[], ["wrongkey:x"], ["backup:refuses"]])
def test_a_key_that_stops_working_midway_is_put_to_a_person(client, model, fallbacks):
    own = in_order(UseTools(("nothing", {})), Fail(401, "revoked"), Say("done"))
    model.script = lambda call: Fail(400, "no") if call.model == "refuses" else own(call)
    run = run_alone(client, fallbacks=fallbacks)

    (decision,) = client.decisions(run.id)
    assert run.status == "waiting_user" and "key" in decision.question
    client.answer(decision.id, "continue")
    assert client.wait(run.id).result == "done"


def test_a_reply_that_never_ends_is_not_passed_off_as_whole(client, model):
    model.script = lambda call: Say("and then ", finish="length")
    run = run_alone(client)

    assert (run.status, run.result, len(model.calls)) == ("failed", None, 3)
    assert "cut off" in run.error


def test_tool_calls_of_a_cut_off_reply_are_not_run(client, model):
    arguments = '{"member": "a", "brief": "Delete the"}'
    call = {"index": 0, "id": "c", "function": {"name": "delegate", "arguments": arguments}}
    cut = Raw([{"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "length"}]}])
    model.script = first_then(cut)
    run = client.wait(client.start(apply(client, "lead", "a"), "Go").id)

    assert client.tasks(run.id) == [] and model.calls[1].last.startswith("Not run")


def test_a_filtered_reply_fails(client, model):
    model.script = lambda call: Say("Partial", finish="content_filter")
    run = run_alone(client)
    assert (run.status, run.result) == ("failed", None) and "refused" in run.error


def test_a_call_with_no_reported_usage_is_charged_an_estimate(client, model):
    model.script = lambda call: Raw(
        [{"choices": [{"delta": {"content": "x" * 400}, "finish_reason": "stop"}]}, "[DONE]"]
    )
    usage = run_alone(client).usage
    assert usage.input_tokens > 0 and usage.output_tokens == 100


def test_nul_and_half_emoji_are_stored_and_passed_on(client, model):
    nasty = "a\0b ok \ud83d"
    model.script = by_member(lead=first_then(delegate("a", brief=nasty), Say(nasty)), a=Say(nasty))
    team = apply(client, "lead", "a")
    run = client.wait(client.start(team, "a\0b", files={"f\0": "\0"}).id)

    assert (run.status, run.result) == ("completed", "a\ufffdb ok \ufffd")
    assert client.tasks(run.id)[0].brief == run.result
    assert run.result in said_by(model, "lead")[1].last


def test_a_tool_call_without_an_id_keeps_the_one_it_is_given(client, model):
    function = {"name": "delegate", "arguments": '{"member": "a", "brief": "x"}'}
    delta = {"tool_calls": [{"id": "", "function": function}]}
    nameless = Raw([{"choices": [{"delta": delta, "finish_reason": "stop"}]}, "[DONE]"])
    model.script = by_member(lead=in_order(nameless, nameless, Say("done")))
    run = client.wait(client.start(apply(client, "lead", "a"), "Go").id)

    assert (run.result, len(client.tasks(run.id))) == ("done", 2)
    _, second, third = said_by(model, "lead")
    ids = [[m["call_id"] for m in call.messages if m["role"] == "tool"] for call in (second, third)]
    assert ids[1][0] == ids[0][0] != ids[1][1]


@pytest.mark.parametrize("provider", ["openai", "anthropic", "openai-responses"])
def test_reasoning_goes_back_unchanged_in_a_later_turn(client, model, provider):
    thinking = UseTools(("delegate", {"member": "a", "brief": "x"}), reasoning="Let me think.")
    model.script = by_member(lead=first_then(thinking))
    run = client.wait(client.start(apply(client, "lead", "a", model=f"{provider}:test"), "Go").id)

    assert (run.status, model.refusals) == ("completed", [])


OVERFLOWS = [
    Fail(400, "the request exceeds the available context size, try increasing it"),
    Fail(500, "Context size has been exceeded."),
]


def long_results(limit, overflow):
    """Four members each give 5,000 characters; the server takes only so many."""

    def script(call):
        if len(call.text) > limit:
            return overflow
        if speaker(call) is None:
            return Say(" ".join(sorted({w for w in call.text.split() if w.startswith("FACT")})))
        if speaker(call) != "lead":
            return Say(f"FACT-{speaker(call)} " + "word " * 1000)
        return Say("done") if "FACT" in call.text else delegate(*"abcd")

    return script


@pytest.mark.parametrize("overflow", OVERFLOWS, ids=["400", "500"])
def test_a_transcript_that_overflows_is_compacted_and_nothing_goes_unread(client, model, overflow):
    model.script = long_results(7000, overflow)
    run = client.wait(client.start(apply(client, "lead", *"abcd"), "Find the facts").id)

    assert (run.status, run.result) == ("completed", "done")
    last = model.calls[-1].text
    assert last.startswith("Find the facts") and all(f"FACT-{name}" in last for name in "abcd")
    texts = [call.system + call.text for call in model.calls]
    assert len(set(texts)) == len(texts)
    assert run.usage.calls == sum(len(call.text) <= 7000 for call in model.calls)


def test_a_known_context_is_compacted_before_it_overflows(client, model):
    model.script = long_results(16000, OVERFLOWS[0])
    run = client.wait(client.start(apply(client, "lead", *"abcd", model="narrow:x"), "Go").id)

    steps = client.steps(run.id)
    assert run.result == "done" and "compaction" in {step.kind for step in steps}
    assert not any(step.error for step in steps)


@pytest.mark.parametrize("blanks", [1, 2])
def test_a_blank_summary_never_replaces_the_transcript(client, model, blanks):
    usual, summaries = long_results(16000, OVERFLOWS[0]), []

    def script(call):
        summaries.extend([call] * (speaker(call) is None))
        return Say(" ") if call in summaries[:blanks] else usual(call)

    model.script = script
    run = client.wait(client.start(apply(client, "lead", *"abcd", model="narrow:x"), "Go").id)

    if blanks == 1:
        assert run.result == "done" and summaries[1].text == summaries[0].text
        assert all(f"FACT-{name}" in model.calls[-1].text for name in "abcd")
    else:
        assert run.status == "failed" and "gave no summary" in run.error


def test_an_input_that_cannot_fit_fails_clearly_and_is_sent_once(client, model):
    model.script = lambda call: OVERFLOWS[0]
    run = run_alone(client, files={"big.txt": "word " * 20_000})

    assert (run.status, len(model.calls)) == ("failed", 1) and "context" in run.error


def test_usage_in_a_last_chunk_without_choices_is_booked(client, model):
    model.script = lambda call: Say("ok", usage=Usage(10, 5, reasoning_tokens=2))
    usage = run_alone(client).usage
    assert (usage.input_tokens, usage.output_tokens, usage.reasoning_tokens) == (10, 5, 2)
