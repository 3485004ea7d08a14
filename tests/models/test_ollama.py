"""Ollama's own API, on a real Ollama and on the scripted server."""

import json
import shutil

import pytest

from rota.testing import Fail, Hold, Raw, Say, UseTools
from rota_services.models.calls import (
    AssistantMessage,
    Fault,
    Finish,
    Progress,
    Reply,
    Request,
    Stored,
    Tool,
    ToolResult,
    Usage,
    UserMessage,
)
from rota_services.models.catalog import model_info
from rota_workers.runtimes.model import call_model, images
from tests.models.calling import HELLO, answered, ask, play
from tests.models.ollama import CONTEXT_TOKENS, MODEL, Ollama

CITY = {"properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = Tool("weather", "Tells the weather in a city", CITY)


@pytest.fixture
def ollama(tmp_path, configure, request):
    ollama = Ollama(tmp_path)
    request.addfinalizer(lambda: shutil.rmtree(tmp_path / ".ollama"))  # A copy of the weights.
    request.addfinalizer(ollama.stop)
    ollama.start()
    ollama.add_model()
    configure(OLLAMA_HOST=ollama.host)


@pytest.fixture
def scripted(server, configure):
    configure(OLLAMA_HOST=server.url, OLLAMA_API_KEY=server.key)
    return server


def filler(tokens):
    """Has no words, so that a cut would not show in the count."""
    return "§ " * tokens


@pytest.mark.xdist_group("small model")
@pytest.mark.timeout(900)  # With an empty cache, it downloads the model.
def test_a_real_ollama_uses_tools_and_never_cuts_a_prompt(ollama, configure, monkeypatch):
    def say(*messages, tools=(), limit=100, **more):
        request = Request(MODEL, "You help.", list(messages), tools, limit, temperature=0, **more)
        return call_model(request, lambda text: None, Progress())

    question = UserMessage("What is the weather in Paris?")
    reply = say(question, tools=(WEATHER,)).result
    (call,) = reply.tool_calls
    assert (call.name, json.loads(call.arguments)["city"]) == ("weather", "Paris")
    result = ToolResult(call.id, "Sunny, 31 degrees")
    answer = say(question, AssistantMessage(reply, MODEL), result, tools=(WEATHER,))
    assert "31" in answer.result.text

    # This model can neither see nor think.
    monkeypatch.setattr(images, "encoded", lambda image: image.id)
    shown = UserMessage("Look.", images=(Stored("YWJj", 3, "", "image/png"),))
    told = UserMessage(f"Look.\n{images.UNSEEN}")
    assert say(shown, limit=1, effort="low").usage == say(told, limit=1).usage

    story = "Write a long story about a fox."
    at_limit = say(UserMessage(story), limit=5)
    assert (at_limit.result.finish, at_limit.usage.output_tokens) == (Finish.CUT_OFF, 5)
    at_end = say(UserMessage(f"{filler(CONTEXT_TOKENS - 35)}\n{story}"))
    # The last token is written, but never read.
    assert (at_end.result.finish, at_end.usage.tokens) == (Finish.CUT_OFF, CONTEXT_TOKENS + 1)

    long = UserMessage(filler(CONTEXT_TOKENS)), AssistantMessage(Reply("Noted."), MODEL), HELLO
    refused = say(*long)
    assert (refused.result.fault, refused.accepted) == (Fault.OVERFLOW, False)
    assert "providers.ollama.context_tokens" in refused.result.message
    configure({"ollama": {"context_tokens": 2 * CONTEXT_TOKENS}})
    assert say(*long, limit=1).usage.input_tokens > CONTEXT_TOKENS


@pytest.mark.parametrize(
    ("name", "provider", "api"),
    [
        ("ollama", {"base_url": "http://gpu:8080"}, "ollama"),
        ("ollama", {"base_url": "https://gate/ollama/v1/"}, "ollama"),
        ("ollama", {"base_url": "https://gate/api"}, "chat"),
        ("ollama", {"api": "chat"}, "chat"),
        ("gpu", {"base_url": "http://gpu:11434/v1"}, "ollama"),
        ("gpu", {"base_url": "http://gpu:8000/v1"}, "chat"),
    ],
)
def test_it_is_the_default_where_ollama_serves_it(configure, name, provider, api):
    configure({name: provider})
    assert model_info(f"{name}:m").api == api


def test_a_gateway_without_it_names_the_way_back(scripted, configure):
    failure = play(scripted, Fail(404, "no such page"), "ollama:m").result
    assert failure.fault is Fault.SETUP and 'providers.ollama.api to "chat"' in failure.message
    assert "model's name" in play(scripted, Fail(404, "model not found"), "ollama:m").result.message

    configure({"ollama": {"api": "chat"}})
    assert play(scripted, Say("ok"), "ollama:m").result.text == "ok"
    assert scripted.calls[-1].path == "/v1/chat/completions"


def test_text_is_passed_on_before_the_reply_ends(scripted):
    hold, heard = Hold(Say("abc", Usage(20, 3)), after_chunks=1), []
    scripted.script = lambda call: hold

    def on_text(text):
        heard.append(text)
        hold.gate.set()

    outcome = call_model(Request("ollama:m", "", [HELLO], (), 50), on_text, Progress())
    assert (heard[0], outcome.result, outcome.usage) == ("a", Reply("abc"), Usage(20, 3))


def test_lines_may_be_split_anywhere_and_the_last_needs_no_end(scripted):
    lines = '{"message":{"content":"data: ü\\n"}}\r\n\n{"done_reason":"stop"}'.encode()
    script = Raw(bytes([byte]) for byte in lines)
    assert play(scripted, script, "ollama:m").result == Reply("data: ü\n")


@pytest.mark.parametrize(
    ("ending", "words"),
    [([], "unfinished"), ([{"error": "it crashed"}], "it crashed"), ([b'{"done'], "format")],
)
def test_a_stream_that_goes_wrong_is_never_a_reply(scripted, ending, words):
    failure = play(scripted, Raw([{"message": {"content": "a"}}, *ending]), "ollama:m").result
    assert failure.fault is Fault.TRANSIENT and words in failure.message


def test_thinking_that_fills_the_context_is_an_overflow(scripted):
    def thinks(tokens):
        return play(scripted, Say("", Usage(4000, tokens), "length", "Hm."), "ollama:m")

    assert (thinks(96).result.fault, thinks(96).usage) == (Fault.OVERFLOW, Usage(4000, 96))
    assert thinks(100).result.finish is Finish.CUT_OFF  # By the output limit.


def test_thinking_calls_and_images_go_back(scripted, monkeypatch):
    monkeypatch.setattr(images, "encoded", lambda image: image.id)
    script = UseTools(("add", {"a": 1}), ("add", {"a": "ü"}), reasoning="Hm.")
    reply = play(scripted, script, "ollama:m").result
    *history, last = answered(reply, "ollama:m")
    shown = ToolResult(last.call_id, "done", images=(Stored("YWJj", 3, "", "image/png"),))

    play(scripted, Say("ok"), "ollama:m", messages=[HELLO, *history, shown], effort="low")

    call = scripted.calls[1]
    _, _, said, result, _, _ = call.body["messages"]
    assert [each["arguments"] for each in call.messages[1]["tool_calls"]] == [{"a": 1}, {"a": "ü"}]
    assert (said["thinking"], result["tool_name"], call.body["think"]) == ("Hm.", "add", "low")
    assert call.images == [b"abc"]


@pytest.mark.parametrize(
    ("extra", "options", "fields"),
    [
        ({"seed": 7, "stop": "."}, {"seed": 7, "stop": ["."]}, {}),
        ({"reasoning_effort": "none"}, {}, {"think": False}),
        ({"reasoning": {"effort": "high"}}, {}, {"think": "high"}),
        ({"response_format": {"type": "json_object"}}, {}, {"format": "json"}),
        ({"response_format": {"json_schema": {"schema": CITY}}}, {}, {"format": CITY}),
        ({"options": {"top_k": 3, "num_predict": -1}, "truncate": True}, {"top_k": 3}, {}),
    ],
)
def test_extra_fields_are_put_in_its_words(scripted, configure, extra, options, fields):
    configure({"ollama": {"extra_body": extra, "temperature": 0.2}})
    ask("ollama:m", tools=(), effort="low")
    (call,) = scripted.calls
    options = options | {"temperature": 0.2, "num_predict": 100}
    usual = {"model": "m", "stream": True, "truncate": False, "shift": False, "think": "low"}
    assert call.body == usual | fields | {"options": options, "messages": call.body["messages"]}
