"""Searching and fetching, on a site of the benchmark's own."""

from contextlib import AbstractContextManager

from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import SENTENCE, Job, Stage, ToolCall, Uses
from tests.support.teams import apply
from tests.web.searching import BRAVE, JSON, claude_answer, gpt_answer, provide
from tests.web.site import Answer, article
from tests.web.support import fetch, search

_NO_SEARXNG = {"ROTA_WEB__SEARXNG_URL": ""}


def _browse(stage: Stage, calls: list[ToolCall], **lead: str) -> Uses:
    stage.client.policy.change(addresses=["127.0.0.1"])
    team = apply(stage.client, {"name": "lead", "tools": ["web"], **lead}, budget=ROOMY)
    return reads_of(stage, stage.call_tools(team, calls, "Prices held"))


def _page(stage: Stage, paragraphs: int) -> str:
    texts = (f"{n}. {SENTENCE * 5} <a href='/{n}'>More</a>" for n in range(paragraphs))
    stage.site.pages["/prices"] = article("Prices", *texts)
    return f"{stage.site.url}/prices"


def pages(stage: Stage, count: int) -> Uses:
    url = _page(stage, 20)
    return _browse(stage, [fetch(f"{url}?week={n}") for n in range(count)])


def long_page(stage: Stage, paragraphs: int) -> Uses:
    return _browse(stage, [fetch(_page(stage, paragraphs))])


def _found(stage: Stage, **each: str) -> list[dict[str, str]]:
    return [{"url": f"{stage.site.url}/{n}", "title": "Prices", **each} for n in range(30)]


def _search(stage: Stage, count: int, **lead: str) -> Uses:
    return _browse(stage, [search(f"prices in week {n}") for n in range(count)], **lead)


def searches(stage: Stage, count: int) -> Uses:
    stage.site.pages["/search"] = Answer({"results": _found(stage, content=SENTENCE)}, JSON)
    return _search(stage, count)


def _with_brave(stage: Stage) -> AbstractContextManager[str]:
    brave = {"ROTA_WEB__BRAVE_KEY": "unused", "ROTA_WEB__BRAVE_URL": stage.site.url}
    return stage.labelled_worker("brave", _NO_SEARXNG | brave)


def brave(stage: Stage, count: int, machine: str) -> Uses:
    found = {"results": _found(stage, description=SENTENCE)}
    stage.site.pages[BRAVE] = Answer({"web": found}, JSON)
    return _search(stage, count, machine=machine)


def _with_no_service(stage: Stage) -> AbstractContextManager[str]:
    return stage.labelled_worker("plain", _NO_SEARXNG)


def _through(stage: Stage, answers: list[Answer], machine: str, model: str, **api: str) -> Uses:
    provide(stage.site, stage.model, *answers)
    policy, options = stage.client.policy, {"web_search": True, **api}
    policy.change(addresses=["127.0.0.1"])
    name, url = model.partition(":")[0], f"{stage.site.url}/v1"
    policy.set_provider(name, base_url=url, api_key=stage.model.key, options=options)
    return _search(stage, len(answers), machine=machine, model=model)


def anthropic(stage: Stage, count: int, machine: str) -> Uses:
    found = _found(stage, type="web_search_result", encrypted_content=SENTENCE)
    answers = [claude_answer(found, {"type": "text", "text": SENTENCE}, searches=1)] * count
    api = {"api": "anthropic", "price_list": "anthropic"}
    return _through(stage, answers, machine, "claude:claude-haiku-4-5", **api)


def openai(stage: Stage, count: int, machine: str) -> Uses:
    said = {"type": "output_text", "text": SENTENCE, "annotations": []}
    answers = [gpt_answer([page["url"] for page in _found(stage)], said)] * count
    return _through(stage, answers, machine, "gpt:gpt-4.1", price_list="openai")


JOBS = {
    "pages": Job.with_reader("pages fetched", 5, pages),
    "long_page": Job.with_reader("paragraphs of a fetched page", 200, long_page),
    "searches": Job("web searches", 10, searches),
    "brave": Job.with_extra("searches with Brave", 10, brave, _with_brave),
    "anthropic_search": Job.with_extra("searches by Anthropic", 5, anthropic, _with_no_service),
    "openai_search": Job.with_extra("searches by OpenAI", 5, openai, _with_no_service),
}
