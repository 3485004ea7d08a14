"""Searching and fetching, on a site of the benchmark's own."""

from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import SENTENCE, Job, Stage, ToolCall, Uses
from tests.support.teams import apply
from tests.web.site import Answer, article
from tests.web.support import fetch, search


def _browse(stage: Stage, calls: list[ToolCall]) -> Uses:
    stage.client.policy.change(addresses=["127.0.0.1"])
    team = apply(stage.client, {"name": "lead", "tools": ["web"]}, budget=ROOMY)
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


def searches(stage: Stage, count: int) -> Uses:
    found = [
        {"url": f"{stage.site.url}/{n}", "title": "Prices", "content": SENTENCE} for n in range(30)
    ]
    stage.site.pages["/search"] = Answer({"results": found}, "application/json")
    return _browse(stage, [search(f"prices in week {n}") for n in range(count)])


JOBS = {
    "pages": Job.with_reader("pages fetched", 5, pages),
    "long_page": Job.with_reader("paragraphs of a fetched page", 200, long_page),
    "searches": Job("web searches", 10, searches),
}
