"""A team as a model, through the official client."""

import base64
import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx2
import openai
import pytest
from pydantic import BaseModel

from rota.testing import Fail, Hold, Say, Usage, delegate
from rota.testing.cluster import Api
from tests.files.support import last_run, picture, stored
from tests.support.http import opened
from tests.support.teams import apply, by_member, first_then, in_order

HELLO = [{"role": "user", "content": "Hello"}]
REVIEWED = [{"key": "draft", "owner": "clerk", "brief": "Draft it.", "review": "user"}]


def connect(url, token, **options):
    options.setdefault("http_client", httpx2.Client(trust_env=False))
    return openai.OpenAI(base_url=f"{url}/v1", api_key=token, **options)


@pytest.fixture
def sdk(stack):
    with connect(stack.url, stack.token) as sdk:
        yield sdk


def deltas(chunks, field="content"):
    return "".join(getattr(c.choices[0].delta, field, None) or "" for c in chunks if c.choices)


def test_a_team_answers_a_conversation_whole_or_streamed(sdk, client, model):
    team = client.get_team(apply(client, "lead", "clerk"))
    client.disband_team(apply(client, "gone"))
    elsewhere = apply(client, "lead", space=client.create_space("sales").id)
    used = Usage(100, 10, cache_read_tokens=40)
    handing_over = delegate("clerk")
    handing_over.text, handing_over.usage = "Let me ask.", used
    model.script = by_member(
        lead=first_then(handing_over, Say("Thé answer", used)), clerk=Say("notes", used)
    )
    image = f"data:image/png;base64,{base64.b64encode(picture()).decode()}"
    last = [
        {"type": "text", "text": "And now?"},
        {"type": "image_url", "image_url": {"url": image}},
    ]
    messages = [
        {"role": "system", "content": "Be brief."},
        *HELLO,
        {"role": "assistant", "content": "Good day"},
        {"role": "user", "content": last},
    ]

    assert [each.id for each in sdk.models.list()] == [team.name, elsewhere]
    assert sdk.models.retrieve(team.name).owned_by == "rota"
    answer = sdk.chat.completions.create(
        model=team.name, messages=messages, temperature=0, max_tokens=50, metadata={"ticket": "7"}
    )

    (run,), (choice,) = client.runs(labels={"ticket": "7"}), answer.choices
    assert (answer.id, answer.model) == (f"chatcmpl-{run.id}", team.name)
    assert (choice.message.content, choice.finish_reason) == ("Thé answer", "stop")
    assert (answer.usage.prompt_tokens, answer.usage.total_tokens) == (300, 330)
    assert answer.usage.prompt_tokens_details.cached_tokens == 120
    assert run.goal.startswith("And now?") and len(model.calls[0].images) == 1
    assert all(words in model.calls[0].text for words in ("Be brief.", "Hello", "Good day"))

    with sdk.chat.completions.stream(
        model=team.name, messages=HELLO, stream_options={"include_usage": True}
    ) as stream:
        streamed = stream.get_final_completion()
    assert streamed.choices[0].message.content == "Thé answer"
    assert streamed.usage == answer.usage


def test_a_token_limit_cuts_the_reply_and_leaves_the_runs_result_whole(sdk, client, model):
    team, result = apply(client, "lead"), "One café, twice."  # 17 bytes; the é is 8 and 9.
    model.script = lambda call: Say(result)
    for limits, expected in (
        ({"max_tokens": 2}, ("One caf", "length")),
        ({"max_completion_tokens": 4}, ("One café, twice", "length")),
        ({"max_tokens": 9, "max_completion_tokens": 1}, ("One ", "length")),
        ({"max_tokens": 5}, (result, "stop")),
    ):
        ask = partial(sdk.chat.completions.create, model=team, messages=HELLO, **limits)
        (choice,), chunks = ask().choices, list(ask(stream=True))
        assert (choice.message.content, choice.finish_reason) == expected
        assert (deltas(chunks), chunks[-1].choices[0].finish_reason) == expected
    assert [run.result for run in client.runs()] == [result] * 8


def test_files_of_one_name_all_arrive(sdk, client, model):
    def file(text):
        data = f"data:text/plain;base64,{base64.b64encode(text).decode()}"
        return {"type": "file", "file": {"filename": "a.txt", "file_data": data}}

    content = [{"type": "text", "text": "Compare"}, *map(file, (b"one", b"two", b"one"))]
    sdk.chat.completions.create(
        model=apply(client, "lead"), messages=[{"role": "user", "content": content}]
    )
    assert stored(client, last_run(client)) == {"a.txt": b"one", "a-2.txt": b"two"}


def test_a_response_format_is_the_runs_output_schema(sdk, client, model):
    class Verdict(BaseModel):
        score: int

    model.script = in_order(Say('{"score": "high"}'), Say('{"score": 3}'))
    parsed = sdk.chat.completions.parse(
        model=apply(client, "lead"), messages=HELLO, response_format=Verdict
    )
    assert parsed.choices[0].message.parsed == Verdict(score=3)


def test_refusals_have_openais_shape_and_start_nothing(sdk, client):
    team = apply(client, "lead")
    linked = [{"type": "image_url", "image_url": {"url": "https://x.invalid/a.png"}}]
    for change, status, code, words in (
        ({"model": "nobody"}, 404, "model_not_found", "nobody"),
        ({"max_tokens": 0}, 400, "invalid", "max_tokens"),
        ({"n": 2}, 400, "invalid", "`n` must be 1"),
        ({"tool_choice": "required"}, 400, "invalid", "its own tools"),
        ({"messages": []}, 400, "invalid", "messages"),
        ({"messages": [{"role": "assistant", "content": "x"}]}, 400, "invalid", "the user's"),
        ({"messages": [{"role": "user", "content": linked}]}, 400, "invalid", "fetches none"),
        ({"messages": [{"role": "user", "content": [{"type": "file"}]}]}, 400, "invalid", "data:"),
        ({"messages": HELLO * 6000}, 400, "context_length_exceeded", "100,000"),
        ({"budgets": 1}, 400, "invalid", "cannot set"),
    ):
        with pytest.raises(openai.APIStatusError, match=words) as refused:
            sdk.post(
                "/chat/completions",
                body={"model": team, "messages": HELLO} | change,
                cast_to=object,
            )
        assert (refused.value.status_code, refused.value.code) == (status, code)
    with pytest.raises(openai.AuthenticationError) as refused:
        sdk.with_options(api_key="wrong").models.list()
    assert refused.value.code == "invalid_api_key"
    assert client.runs() == []


def test_a_failed_run_is_an_error_that_the_client_does_not_retry(sdk, client, model):
    team = apply(client, "lead")
    model.script = lambda call: Fail(400, "no such luck")

    with pytest.raises(openai.InternalServerError, match="no such luck") as failed:
        sdk.chat.completions.create(model=team, messages=HELLO)
    (run,) = client.runs()
    assert (failed.value.code, failed.value.response.headers["Rota-Run"]) == ("run_failed", run.id)
    assert failed.value.request.headers["X-Stainless-Retry-Count"] == "0"

    with pytest.raises(openai.APIError, match="no such luck"):
        list(sdk.chat.completions.create(model=team, messages=HELLO, stream=True))


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_cancels_the_run_and_its_retry_starts_no_other(stack, client, model, stream):
    body = {"model": apply(client, "lead"), "messages": HELLO, "stream": stream}
    model.script = lambda call: Hold(Say("never"))
    asking = http.client.HTTPConnection("127.0.0.1", stack.apis[0].port, timeout=60)
    bearer = {"Authorization": f"Bearer {stack.token}"}
    asking.request("POST", "/v1/chat/completions", json.dumps(body), bearer)
    (call,) = model.wait_for(lambda calls: calls)
    if stream:
        assert b": still here\n" in iter(asking.getresponse().readline, b"")

    asking.close()

    assert call.aborted.wait(60)
    retry = {"X-Stainless-Retry-Count": "1"}
    with opened(stack.url, stack.token, "POST", "/v1/chat/completions", body, retry) as reply:
        assert b'"run_cancelled"' in reply.read()
    assert [run.status for run in client.runs()] == ["cancelled"]


def test_a_retry_gets_the_answer_that_was_lost_and_a_new_request_does_not(stack, client, model):
    class Lossy(httpx2.HTTPTransport):
        def handle_request(self, request):
            response = super().handle_request(request)
            if request.headers["X-Stainless-Retry-Count"] == "0":
                response.close()
                raise httpx2.ReadError("lost")
            return response

    asked = {"model": apply(client, "lead"), "messages": HELLO}
    model.script = in_order(*(Say(word) for word in ("one", "two", "three", "four", "five")))
    other = client.access.make_token("other", "member").token
    retry, key = {"X-Stainless-Retry-Count": "1"}, {"Idempotency-Key": "k"}

    with connect(stack.url, stack.token, http_client=httpx2.Client(transport=Lossy())) as sdk:

        def ask(sdk=sdk, **headers):
            answer = sdk.chat.completions.create(**asked, extra_headers=headers)
            return answer.choices[0].message.content

        assert [ask(), ask()] == ["one", "two"]
        assert ask(sdk.with_options(api_key=other), **retry) == "three"
        stack.sql("UPDATE runs SET ended_at = ended_at - interval '2 minutes'")
        assert ask(**retry) == "four"
        assert [ask(**retry, **key), ask(**retry, **key)] == ["five", "five"]
    assert len(client.runs()) == 5


def test_a_decision_ends_a_plain_request_and_holds_a_stream(sdk, client, model):
    team = apply(client, "lead", "clerk", tasks=REVIEWED)
    model.script = by_member(lead=Say("Approved text"))
    asked = {"model": team, "messages": HELLO, "extra_headers": {"Idempotency-Key": "k"}}

    with pytest.raises(openai.ConflictError) as waiting:
        sdk.chat.completions.create(**asked)
    (decision,) = client.decisions()
    assert waiting.value.code == "waiting_for_decision"
    assert decision.question in waiting.value.body["message"]
    client.answer(decision.id, "approve")
    assert sdk.chat.completions.create(**asked).choices[0].message.content == "Approved text"

    chunks = iter(sdk.chat.completions.create(model=team, messages=HELLO, stream=True))
    next(each for each in chunks if "waits for a person" in deltas([each], "reasoning_content"))
    (decision,) = client.decisions()
    client.answer(decision.id, "approve")
    assert deltas(chunks) == "Approved text"
    assert len(client.runs()) == 2


def test_a_server_that_stops_leaves_the_run_for_the_retry(stack, client, model):
    class Balancing(httpx2.HTTPTransport):
        def handle_request(self, request):
            if request.headers["X-Stainless-Retry-Count"] != "0":
                request.url = request.url.copy_with(port=stack.apis[0].port)
                gate.set()
            return super().handle_request(request)

    gate, team = threading.Event(), apply(client, "lead")
    model.script = lambda call: Hold(Say("kept"), gate)
    leaving = Api(stack, "leaving-api", {})
    leaving.start()
    web = httpx2.Client(transport=Balancing())
    with ThreadPoolExecutor() as pool, connect(leaving.url, stack.token, http_client=web) as sdk:
        try:
            asking = pool.submit(sdk.chat.completions.create, model=team, messages=HELLO)
            model.wait_for(lambda calls: calls)
        finally:
            leaving.stop()
        assert asking.result().choices[0].message.content == "kept"
    assert len(client.runs()) == len(model.calls) == 1
