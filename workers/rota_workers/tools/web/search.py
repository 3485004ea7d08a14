"""`web_search`: through the operator's service, or else the member's provider."""

from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct

from rota_services.db.schema.journal import Fee
from rota_services.engine.moves import ListTools, OutsideTool, ToolOutput
from rota_services.engine.prompts import material
from rota_services.errors import Invalid
from rota_services.models.calls import Tool
from rota_services.policy.rules import latest
from rota_services.policy.searching import has_service
from rota_services.settings import settings
from rota_services.tools.base import typed
from rota_workers.tools.source import ReadyTool
from rota_workers.tools.web.findings import MOST_HITS, Findings, Hit, Searcher
from rota_workers.tools.web.provider_search import provider_searcher
from rota_workers.tools.web.service_search import service_searcher

_OFFER = Tool(
    "web_search",
    "Search the web. It gives links with short excerpts; read a page before you rely on it.",
    {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
)
_LONGEST_LINE = 600
_LONGEST_URL = 2000


class Arguments(Struct):
    query: Annotated[str, Meta(pattern=r"\S", max_length=400)]


def searcher_for(space_id: str, model: str | None) -> Searcher | None:
    rules = latest(space_id)
    service = service_searcher(settings().web) if has_service(rules) else None
    return service or (provider_searcher(rules, model) if model else None)


def tool(wanted: ListTools, fee: Fee | None) -> ReadyTool:
    def run(given: dict[str, Any], call_id: str) -> ToolOutput:
        try:
            query = typed(given, Arguments).query
        except Invalid as refusal:
            return ToolOutput(str(refusal), is_error=True, usd=Decimal(0))
        searcher = searcher_for(wanted.space_id, wanted.default_model)  # The rules may change.
        if searcher is None or _most(searcher.fee) > _most(fee):  # No more has been reserved.
            return ToolOutput("This space may no longer search.", is_error=True, usd=Decimal(0))
        found = searcher.search(query)
        text = f"The search failed. {found.failure}" if found.failure else _shown(query, found)
        return ToolOutput(
            text,
            bool(found.failure),
            usd=found.usd,
            usage=found.usage,
            retry_after=found.retry_after,
        )

    return ReadyTool(OutsideTool(_OFFER, fee=fee), run)


def _most(fee: Fee | None) -> Decimal:
    return fee.usd if fee else Decimal(0)


def _shown(query: str, found: Findings) -> str:
    hits: dict[str, Hit] = {}
    for hit in found.hits:
        if hit.url.startswith(("http://", "https://")) and len(hit.url) <= _LONGEST_URL:
            hits.setdefault(hit.url, hit)
    if not hits:  # A summary with no source is only what a model remembers.
        return "Nothing was found. Try other words."
    entries = [_entry(hit) for hit in list(hits.values())[:MOST_HITS]]
    text = "\n\n".join(filter(None, [*entries, found.summary and f"Summary: {found.summary}"]))
    return material("result", text, **{"from": "a web search", "query": query})


def _entry(hit: Hit) -> str:
    title, date, excerpt = (
        " ".join((text or "")[:_LONGEST_LINE].split())
        for text in (hit.title, hit.date, hit.excerpt)
    )
    return "\n".join(filter(None, (title, hit.url, date, excerpt)))
