"""From "provider:name" to what is known of that model. No network, and no key needed."""

import difflib
import functools
import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from rota_services.addresses import Allowed
from rota_services.errors import Invalid
from rota_services.models import families
from rota_services.models.builtin import PRICE_LISTS, URL_VARIABLES, builtin_providers, variable
from rota_services.models.price_list import Listing, find_listing, list_for_url
from rota_services.models.prices import FREE
from rota_services.models.providers import Api, LimitField, Provider
from rota_services.settings import settings

_MODEL = re.compile(r"([A-Za-z0-9_-]+):(\S+)")
_OPENAI_HOST = re.compile(r"(.+\.)?api\.openai\.com")
BY_RESPONSES: dict[str, object] = {"api": "responses", "extra_body": {}}


@dataclass(frozen=True, slots=True)
class Tenant:
    """The space whose own a provider is."""

    space_id: str
    addresses: Allowed


@dataclass(frozen=True, slots=True, eq=False)
class ModelInfo:
    provider: str
    name: str
    api: Api
    base_url: str = field(repr=False)  # Empty if this process was not given the address.
    limit_field: LimitField
    takes_temperature: bool
    context_tokens: int | None
    max_tokens: int
    max_calls: int | None
    small: bool
    config: Provider = field(repr=False)
    listing: "Listing | None" = field(repr=False)
    tenant: Tenant | None = None  # None: the provider is the installation's.

    @property
    def model(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def at_ollama(self) -> bool:
        """Over whichever API."""
        return self.api == "ollama" or _is_ollama(self.provider, self.base_url)

    def source(self, key: str) -> str:
        """Where that field of its provider is changed."""
        if self.tenant:
            return f"the {key} of this space's provider {key_holder(self.provider)}"
        if key == "base_url":
            return url_source(self.provider)
        return f"the setting providers.{self.provider}.{key}"

    def served_by(self, provider: str, domain: str) -> bool:
        """Under its built-in name, or under any name at its own address."""
        return self.provider == provider or domain in self.base_url


@functools.cache
def default_model() -> str | None:
    if model := settings().model:
        if not _MODEL.fullmatch(model):
            raise Invalid(f"ROTA_MODEL is {model!r}; write it as provider:name, like ollama:qwen3.")
        return model
    if variable("ANTHROPIC_API_KEY"):
        return "anthropic:claude-sonnet-5-6"
    if variable("OPENAI_API_KEY"):
        # A gateway may speak only chat completions, where later models take no tools.
        direct = _OPENAI_HOST.fullmatch(_host("openai", _provider("openai")))
        return "openai:gpt-6.2-sol" if direct else "openai:gpt-5.4"
    return None


def split(model: str) -> tuple[str, str]:
    match = _MODEL.fullmatch(model)
    if not match:
        raise Invalid(f"The model {model!r} must be written as provider:name, like ollama:qwen3.")
    return match[1], match[2]


def key_holder(provider: str) -> str:
    """The provider whose key and address this one uses."""
    return "openai" if provider == "openai-responses" else provider


def installed_providers() -> list[str]:
    return sorted(set(map(key_holder, (*builtin_providers(), *settings().providers))))


@functools.lru_cache(maxsize=1024)
def model_info(model: str) -> ModelInfo:
    """At the installation's providers. For a space, ask its `Rules`."""
    provider, name = split(model)
    return describe(provider, name, _provider(provider))


def check_provider(model: str) -> None:
    """Refuses what `model_info` would, but loads the large price list only if one is named."""
    provider, name = split(model)
    config = _provider(provider)
    _host(provider, config)
    if config.price_list:
        find_listing(config.price_list, name)


def describe(provider: str, name: str, config: Provider, tenant: Tenant | None = None) -> ModelInfo:
    host = _host(provider, config)
    if provider == "ollama" and _is_own_ollama(host, name):
        config = config.model_copy(update={"prices": {"*": FREE, **config.prices}})

    at_openai = bool(_OPENAI_HOST.fullmatch(host))
    # Ollama and DeepSeek know only the older field; OpenAI's reasoning models refuse it.
    newer_field = at_openai or families.is_openai_reasoning(name)
    listing = _listing(provider, config, host, name)
    context_tokens = config.context_tokens or (listing.context_window if listing else None)
    return ModelInfo(
        provider=provider,
        name=name,
        api=config.api or _usual_api(provider, name, config.base_url or "", at_openai),
        base_url=config.base_url or "",
        limit_field=config.limit_field
        or ("max_completion_tokens" if newer_field else "max_tokens"),
        takes_temperature=families.takes_temperature(name),
        context_tokens=context_tokens,
        max_tokens=config.max_tokens or families.default_output_limit(name, context_tokens),
        max_calls=config.max_calls,
        small=config.small,
        config=config,
        listing=listing,
        tenant=tenant,
    )


def url_source(provider: str) -> str:
    """Where an operator changes this provider's address."""
    override = settings().providers.get(provider)
    if provider in URL_VARIABLES and not (override and override.base_url):
        return URL_VARIABLES[provider]
    return f"the setting providers.{provider}.base_url"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _provider(name: str) -> Provider:
    builtins, configured = builtin_providers(), settings().providers
    if name not in builtins and name not in configured:
        known = sorted({*builtins, *configured})
        near = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, known, 1))
        raise Invalid(
            f"There is no provider named {name}.{near} "
            f"Use one of {', '.join(known)}, or add it under providers in the settings."
        )
    fields = dict(builtins.get(name, {}))
    if name == "openai-responses":
        # It shares the key of openai, so it must also share its address and route.
        fields |= _set_fields(configured.get("openai")) | BY_RESPONSES
    own = _set_fields(configured.get(name))
    if "api_key_env" in own:
        fields.pop("api_key", None)
    config = Provider.model_validate(fields | own)
    if name not in builtins and not config.base_url:
        raise Invalid(f"The provider {name} has no address; set {url_source(name)}.")
    return config


def _set_fields(config: Provider | None) -> dict[str, object]:
    return {name: getattr(config, name) for name in config.model_fields_set} if config else {}


def _host(provider: str, config: Provider) -> str:
    if not config.base_url:
        return ""
    try:
        url = urlsplit(config.base_url)
        printable = re.fullmatch(r"[!-~]+", config.base_url)
        if printable and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.hostname
    except ValueError:
        pass
    raise Invalid(f"Set {url_source(provider)} to a URL that starts with http:// or https://.")


def _usual_api(provider: str, name: str, base_url: str, at_openai: bool) -> Api:
    if (at_openai or provider == "azure") and families.needs_responses_api(name):
        return "responses"
    # Ollama's own API lies beside its /v1. Any other path is a gateway's.
    last_part = urlsplit(base_url).path.rstrip("/").rpartition("/")[2]
    return "ollama" if _is_ollama(provider, base_url) and last_part in ("", "v1") else "chat"


def _is_ollama(provider: str, base_url: str) -> bool:
    return provider == "ollama" or urlsplit(base_url).port == 11434


def _is_own_ollama(host: str, name: str) -> bool:
    """A local Ollama passes models tagged `cloud` on to the paid service."""
    return not f".{host}".endswith(".ollama.com") and not name.endswith((":cloud", "-cloud"))


def _listing(provider: str, config: Provider, host: str, name: str) -> "Listing | None":
    price_list = config.price_list
    if not price_list and config.base_url and not is_loopback(host):
        price_list = list_for_url(config.base_url)
    price_list = price_list or PRICE_LISTS.get(provider)
    return find_listing(price_list, name) if price_list else None
