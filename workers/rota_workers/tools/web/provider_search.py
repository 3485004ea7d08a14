"""Searches with Anthropic's or OpenAI's own tool: a model call on the side, with one search."""

import dataclasses
import functools
from decimal import Decimal
from typing import Any

import msgspec

from rota_services.db.schema.journal import Fee
from rota_services.errors import Invalid
from rota_services.models.calls import Failure, Progress, Request, Usage, UserMessage
from rota_services.models.catalog import ModelInfo
from rota_services.models.prices import Tariff
from rota_services.policy.rules import Rules
from rota_services.policy.searching import provider_search
from rota_workers.runtimes.model.call import Attempt
from rota_workers.runtimes.model.draft import count
from rota_workers.runtimes.model.endpoint import endpoint_of
from rota_workers.runtimes.model.history import Json
from rota_workers.runtimes.model.messages import MessagesDraft
from rota_workers.runtimes.model.responses import ResponsesDraft
from rota_workers.tools.web.findings import Findings, Hit, Searcher

# OpenAI's limit for a search's context. Anthropic states none, and a request cannot set one.
_MOST_INPUT = 128_000
_MOST_OUTPUT = 2000
_INSTRUCTIONS = (
    "Search the web once, for the user's words as they stand. Then say in under 200 words what the "
    "best results state, and cite them. Add nothing from memory."
)


class AnthropicSearch(MessagesDraft):
    answer: Json = {}

    def body(self) -> Json:
        # Later versions of the tool filter results by running code, which takes more calls.
        tool = {"type": "web_search_20250305", "name": "web_search", "max_uses": 1}
        return super().body() | {"stream": False, "tools": [tool]}

    def absorb_whole(self, answer: bytes) -> None:
        super().absorb_whole(answer)
        self.answer = _decoded(answer)

    def searches(self) -> int:
        return count(self.answer, "usage", "server_tool_use", "web_search_requests")

    def hits(self) -> list[Hit]:
        blocks = _objects(self.answer, "content")
        quotes = {
            c.get("url"): c.get("cited_text") for b in blocks for c in _objects(b, "citations")
        }
        return [
            _hit(found, quotes.get(found.get("url")), found.get("page_age"))
            for block in blocks
            for found in _objects(block, "content")
        ]

    def trouble(self) -> str | None:
        """A search that failed still comes with status 200."""
        contents = (block.get("content") for block in _objects(self.answer, "content"))
        return next((str(c.get("error_code")) for c in contents if isinstance(c, dict)), None)


class OpenAISearch(ResponsesDraft):
    answer: Json = {}

    def body(self) -> Json:
        # Without a location, the results would be those for the United States.
        tool = {"type": "web_search", "user_location": {"type": "approximate"}}
        return super().body() | {
            "stream": False,
            "tools": [tool],
            "tool_choice": "required",
            "max_tool_calls": 1,
            "include": ["web_search_call.action.sources"],
        }

    def absorb_whole(self, answer: bytes) -> None:
        self.answer = _decoded(answer)
        super().absorb_whole(answer)

    def searches(self) -> int:
        return sum(call.get("status") != "failed" for call in self._searches())

    def hits(self) -> list[Hit]:
        parts = (p for item in _objects(self.answer, "output") for p in _objects(item, "content"))
        cited = [note for part in parts for note in _objects(part, "annotations")]
        read = [s for call in self._searches() for s in _objects(call.get("action"), "sources")]
        return [_hit(found) for found in cited + read]

    def trouble(self) -> str | None:
        return "failed" if self._searches() and not self.searches() else None

    def _searches(self) -> list[Json]:
        return [i for i in _objects(self.answer, "output") if i.get("type") == "web_search_call"]


def provider_searcher(rules: Rules, model: str) -> Searcher | None:
    if not (found := provider_search(rules, model)):
        return None
    info, rates, each = found
    if info.api in ("chat", "ollama"):  # They have no such tool, and extra fields of their own.
        config = info.config.model_copy(update={"extra_body": {}})
        info = dataclasses.replace(info, api="responses", config=config)
    fee = Fee(each + rates.worst_case(_MOST_INPUT, _MOST_OUTPUT), model, _MOST_INPUT, _MOST_OUTPUT)
    return Searcher(fee, functools.partial(_search, info, rates, each))


def _search(info: ModelInfo, rates: Tariff, each: Decimal, query: str) -> Findings:
    if info.api == "anthropic":  # A budget for thinking would not fit the output limit.
        extra = {name: v for name, v in info.config.extra_body.items() if name != "thinking"}
        info = dataclasses.replace(
            info, config=info.config.model_copy(update={"extra_body": extra})
        )
    try:
        endpoint = endpoint_of(info)
    except Invalid as refusal:
        return Findings(Decimal(0), failure=str(refusal))
    request = Request(info.model, _INSTRUCTIONS, [UserMessage(query)], (), _MOST_OUTPUT)
    draft = (AnthropicSearch if info.api == "anthropic" else OpenAISearch)(request, info)
    attempt = Attempt(request, endpoint, lambda text: None, Progress())
    attempt.draft = draft
    outcome = attempt.run()

    usd = None if outcome.accepted else Decimal(0)
    if outcome.usage and draft.answer:
        usd = rates.cost(outcome.usage) + each * draft.searches()
    usage = outcome.usage or Usage()
    if isinstance(result := outcome.result, Failure):
        return Findings(usd, failure=result.message, usage=usage, retry_after=result.retry_after)
    hits = draft.hits()
    if not hits and (draft.trouble() or not draft.searches()):
        reason = (draft.trouble() or "the model did not search")[:60]
        return Findings(usd, failure=f"{info.provider} gave no results ({reason}).", usage=usage)
    return Findings(usd, hits, result.text.strip(), usage=usage)


def _decoded(answer: bytes) -> Json:
    try:
        return msgspec.json.decode(answer, type=dict[str, Any])
    except ValueError:
        return {}


def _objects(parent: object, key: str) -> list[Json]:
    found = parent.get(key) if isinstance(parent, dict) else None
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _hit(found: Json, excerpt: str | None = None, date: str | None = None) -> Hit:
    return Hit(str(found.get("url")), found.get("title"), excerpt, date)
