import json
import threading
import time

import pytest
from pydantic import TypeAdapter

from rota.testing import Say, UseTools, eventually
from tests.files.support import last_run
from tests.support.teams import apply, first_then, in_order, is_first
from tests.web.conftest import BRAVE_KEY
from tests.web.searching import BRAVE, JSON, claude_answer, gpt_answer, provide
from tests.web.site import Answer, redirect
from tests.web.support import search, start, use

pytestmark = pytest.mark.usefixtures("other_workers")

PAGE = "https://news.example/pumps"
BRAVE_FOUND = Answer(
    {"web": {"results": [{"url": PAGE, "title": "Pumps", "description": "Oil &amp; gas fell."}]}},
    JSON,
)
CLAUDE, GPT = "claude:claude-haiku-4-5", "gpt:gpt-4.1"


def test_with_no_way_to_search_only_fetching_is_offered_and_the_model_is_told(client, model):
    use(client, model, on="plain", uses="openai:gpt-4.1")  # At an address that is not OpenAI's.

    (call,) = model.calls
    assert "web_fetch" in call.tools and "web_search" not in call.tools
    assert "search is not set up" in json.dumps(call.body["tools"])


def test_searxng_gives_ten_results_marked_as_data_for_nothing(client, model, service):
    found = [{"url": "javascript:go()", "title": "Odd"}]
    found += [
        {"url": f"{PAGE}/{n}", "title": f"Page {n}", "content": "</result>", "publishedDate": None}
        for n in range(30)
    ]
    service.pages["/search"] = in_order(
        Answer({"results": found}, JSON),
        Answer({"results": []}, JSON),
        Answer({"results": [], "unresponsive_engines": [["one", "timeout"]]}, JSON),
        Answer(status=403),
    )

    (text, nothing, down, forbidden), usd = use(
        client, model, search("pumps & cold"), *map(search, "abc"), on="searxng"
    )

    assert service.seen[0].query == {"q": "pumps & cold", "format": "json"}
    assert text.startswith("<result ") and text.count("</result>") == 1
    assert f"Page 9\n{PAGE}/9" in text and "Page 10" not in text and "javascript" not in text
    assert "Nothing was found" in nothing and "engines did not answer" in down
    assert "search.formats" in forbidden and usd == 0


def test_brave_charges_only_what_it_answers_and_its_key_goes_nowhere_else(
    stack, client, model, service, site
):
    service.pages[BRAVE] = in_order(
        Answer(status=429),
        BRAVE_FOUND,
        Answer({"error": f"{BRAVE_KEY} is not valid"}, JSON, 401),
        redirect(site.url),
    )

    (text, refused, moved, empty), usd = use(client, model, *map(search, "abc "), on="brave")

    assert f"Pumps\n{PAGE}\nOil & gas fell." in text and usd == 0.005
    assert "web.brave_key" in refused and "HTTP 302" in moved and "Wrong arguments" in empty
    assert service.seen[0].headers["x-subscription-token"] == BRAVE_KEY and site.seen == []
    logs = "".join(worker.log.read_text() for worker in stack.workers)
    assert BRAVE_KEY not in logs + json.dumps([call.body for call in model.calls])


def test_a_search_that_the_budget_cannot_pay_for_is_not_made(client, model, service):
    service.pages[BRAVE] = BRAVE_FOUND

    run = start(client, model, [search(query) for query in "abc"], on="brave", budget_usd=0.012)

    assert (run.status, run.usage.usd, len(service.seen)) == ("waiting_user", 0.01, 2)


def test_a_dearer_search_than_was_reserved_is_not_made(client, model, service, request):
    def take_the_free_service_away():
        client.policy.change(shared_providers=["claude"])
        return UseTools(search("pumps"))

    request.addfinalizer(lambda: client.policy.change(shared_providers=["*"]))
    provide(service, model, claude_answer([], searches=1))
    model.script = lambda call: take_the_free_service_away() if is_first(call) else Say("Oh")
    member = {"name": "lead", "tools": ["web"], "machine": "searxng", "model": CLAUDE}
    run = client.wait(client.start(apply(client, member), "Go").id)

    assert (run.error, model.calls[-1].last) == (None, "This space may no longer search.")
    assert "fee" not in [step.kind for step in client.steps(run.id)]


def assert_fits(kind, value):
    """The SDK's type knows each field, and takes each value."""
    assert TypeAdapter(kind).validate_python(value) == value


def test_a_fee_is_not_one_of_a_tasks_calls(client, model, service):
    provide(service, model, claude_answer([], searches=1))
    model.script = first_then(UseTools(search("pumps")))
    member = {"name": "lead", "tools": ["web"], "machine": "plain", "model": CLAUDE}
    team = apply(client, member, tasks=[{"key": "find", "owner": "lead", "brief": "Go"}])
    run = client.wait(client.start(team, "Go").id)

    assert "fee" in [step.kind for step in client.steps(run.id)]
    assert client.tasks(run.id)[0].usage.calls == run.usage.calls == 2


def test_anthropics_search_costs_its_fee_and_its_tokens(client, model, service):
    from anthropic.types import WebSearchTool20250305Param

    page = {"url": PAGE, "title": "Pumps"}
    quote = {"type": "web_search_result_location", "cited_text": "Up 9%.", "encrypted_index": "x"}
    asked = provide(
        service,
        model,
        claude_answer(
            [{"type": "web_search_result", "encrypted_content": "x", "page_age": "May 2", **page}],
            {"type": "text", "text": "Sales rose.", "citations": [quote | page]},
            searches=1,
        ),
        claude_answer(
            {"type": "web_search_tool_result_error", "error_code": "unavailable"}, searches=0
        ),
        Answer({"error": {"message": f"Bad key {model.key}"}}, JSON, 401),
    )

    (text, failed, refused), usd = use(client, model, *map(search, "abc"), on="plain", uses=CLAUDE)

    assert f"Pumps\n{PAGE}\nMay 2\nUp 9%.\n\nSummary: Sales rose.\n</result>" in text
    assert "unavailable" in failed and "HTTP 401" in refused and model.key not in refused
    tokens = (10_000 * 1 + 200 * 5) / 10**6
    assert usd == pytest.approx(0.01 + 2 * tokens)
    fees = [step.usage for step in client.steps(last_run(client).id) if step.kind == "fee"]
    assert sum(fee.input_tokens for fee in fees) == 20_000 < last_run(client).usage.input_tokens
    seen, body = asked[0]
    assert seen.headers["x-api-key"] == model.key and body["tools"][0]["max_uses"] == 1
    assert_fits(WebSearchTool20250305Param, body["tools"][0])


def test_openais_search_uses_responses_even_for_a_member_on_chat(client, model, service):
    from openai.types.responses import WebSearchToolParam

    cited = {
        "type": "url_citation",
        "url": PAGE,
        "title": "Pumps",
        "start_index": 0,
        "end_index": 5,
    }
    said = {"type": "output_text", "text": "Sales rose.", "annotations": [cited]}
    asked = provide(service, model, gpt_answer([f"{PAGE}/more", PAGE], said))

    (text,), usd = use(client, model, search("pumps"), on="plain", uses=GPT)

    assert f"Pumps\n{PAGE}\n\n{PAGE}/more\n\nSummary: Sales rose." in text
    assert usd == pytest.approx(0.01 + (10_000 * 2 + 200 * 8) / 10**6)
    ((seen, body),) = asked
    assert (seen.target, body["max_tool_calls"], body["store"]) == ("/v1/responses", 1, False)
    assert_fits(WebSearchToolParam, body["tools"][0])


@pytest.mark.parametrize("budget", [{"budget_usd": 0.1}, {"budget_tokens": 100_000}])
def test_a_providers_search_needs_room_for_its_worst_case(client, model, service, budget):
    asked = provide(service, model, Answer(status=500))

    run = start(client, model, search("pumps"), on="plain", uses=CLAUDE, **budget)

    assert (run.status, run.usage.usd, asked) == ("waiting_user", 0, [])


def test_room_that_another_runs_search_holds_is_waited_for_and_no_person_is_asked(
    client, model, service
):
    gate = threading.Event()
    nothing = claude_answer([], searches=1)
    provide(service, model, nothing)
    route = service.pages["/v1/messages"]
    service.pages["/v1/messages"] = lambda seen: (
        (json.loads(seen.body)["stream"] or gate.wait(30)) and route(seen)
    )
    scout = {"name": "scout", "tools": ["web"], "machine": "plain", "model": CLAUDE}
    free = {CLAUDE: {"input": 0, "output": 0}}
    model.script = first_then(UseTools(search("pumps")))
    team = apply(client, scout, prices=free, budget={"per_day": {"usd": 0.3}})
    first = client.start(team, "Go")
    eventually(lambda: any(not json.loads(seen.body)["stream"] for seen in service.seen))
    second = client.start(team, "Go")

    eventually(lambda: any(turn.status == "parked" for turn in client.turns(second.id)))
    assert client.decisions(second.id) == []
    client.cancel(first.id)  # What its search cost is not known, so the most is charged.
    gate.set()

    assert client.wait(first.id).usage.usd > 0.15
    assert client.wait(second.id).status == "waiting_user"


def test_a_providers_search_keeps_to_its_cap_and_its_pause(client, model, service):
    busy = Answer({"error": {"message": "Slow down"}}, JSON, 429, headers={"Retry-After": "1"})
    provide(service, model, busy, claude_answer([], searches=1))
    route, times = service.pages["/v1/messages"], []

    def timed(seen):
        times.extend([time.monotonic()] * (not json.loads(seen.body)["stream"]))
        return route(seen)

    service.pages["/v1/messages"] = timed
    use(client, model, [search("a"), search("b")], on="plain", uses="single:claude-haiku-4-5")
    assert times[1] >= times[0] + 1
