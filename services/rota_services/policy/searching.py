"""Whether a member with the `web` tool has a way to search, by this process's settings."""

from decimal import Decimal
from typing import NamedTuple
from urllib.parse import urlsplit

from rota_services.errors import Invalid
from rota_services.models.catalog import ModelInfo
from rota_services.models.price_list import listed_search_fee
from rota_services.models.prices import Tariff
from rota_services.policy.rules import SEARCH, Rules
from rota_services.settings import settings

_ADVICE = "Set ROTA_WEB__SEARXNG_URL or ROTA_WEB__BRAVE_KEY, or use Anthropic or OpenAI directly."
_OWN_HOSTS = (".api.anthropic.com", ".api.openai.com")


class ProviderSearch(NamedTuple):
    info: ModelInfo
    rates: Tariff
    each: Decimal  # For one search, without its tokens.


def has_service(rules: Rules) -> bool:
    web = settings().web
    return bool(web.searxng_url or web.brave_key) and rules.shares(SEARCH)


def provider_search(rules: Rules, model: str) -> ProviderSearch | None:
    """None unless the space may use the model, and its provider can search at a known price."""
    try:
        info = rules.usable(model)
    except Invalid:
        return None
    wanted = info.config.web_search
    if wanted is None:
        wanted = f".{urlsplit(info.base_url).hostname}".endswith(_OWN_HOSTS)
    each = listed_search_fee(info.listing) if wanted and info.listing else None
    if each is None or (rates := rules.tariff(model)) is None:
        return None
    return ProviderSearch(info, rates, each)


def can_search(rules: Rules, model: str | None) -> bool:
    return has_service(rules) or bool(model and provider_search(rules, model))


def advice(rules: Rules) -> str:
    grant = " The operator must also grant this space the provider `search` for the first two."
    return _ADVICE + ("" if rules.shares(SEARCH) else grant)
