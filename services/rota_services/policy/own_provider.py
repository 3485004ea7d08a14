"""What a space's own provider may be. Nothing in it comes from a server's environment or disk."""

import re
from typing import Any

import msgspec
from pydantic import ValidationError

from rota_services import addresses
from rota_services.addresses import Allowed
from rota_services.db.schema.access import SpaceProvider
from rota_services.errors import Conflict, Invalid
from rota_services.models import catalog
from rota_services.models.builtin import builtin_providers, hosted_providers
from rota_services.models.providers import Provider
from rota_services.phrases import quoted, suggestion
from rota_services.secrets_at_rest import unseal
from rota_services.settings import settings

KEY, HEADERS = "api_key", "headers"
# A field that is added to `Provider` is the operator's alone, until it is named here.
OPTIONS = (
    *("api", "key_header", "extra_body", "limit_field", "prices", "price_list", "max_calls"),
    *("connect_seconds", "first_token_seconds", "stall_seconds", "context_tokens", "max_tokens"),
    *("temperature", "web_search", "images", "small"),
)
PRICING = ("prices", "price_list")  # The space's budget rests on them, so they are the operator's.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_RESERVED = ("cli", "search")
_MOST_BYTES = 32 * 1024


def checked_url(name: str, base_url: str | None, allowed: Allowed) -> str | None:
    """A name that the installation has keeps its address, or a list of models would mean little."""
    if not _NAME.fullmatch(name):
        raise Invalid("A provider's name has up to 64 letters, digits, '_' and '-'.")
    if name in hosted_providers():
        if base_url:
            raise Invalid(f"{name} has a fixed address. For another, choose another name.")
        return None
    if name in (*_RESERVED, *builtin_providers(), *settings().providers):
        raise Invalid(f"The name {name} is the installation's. Choose another.")
    if not base_url:
        raise Invalid(f"{name} needs an address, as only {', '.join(hosted_providers())} have one.")
    url = addresses.web_url(base_url)
    if "?" in url.target:
        raise Invalid("The address may not have a query, which anyone in the space could read.")
    addresses.check(url.host, addresses.evident_addresses(url.host), allowed)
    return str(url).rstrip("/")


def check_fields(name: str, options: dict[str, Any], secrets: dict[str, Any]) -> None:
    for option in options:
        if option not in OPTIONS:
            raise Invalid(
                f"A space's provider cannot set {quoted(option)}; {suggestion(option, OPTIONS)}"
            )
    if len(msgspec.json.encode((options, secrets))) > _MOST_BYTES:
        raise Invalid(f"A provider's settings may take {_MOST_BYTES // 1024} KB at most.")
    try:
        config = Provider.model_validate(options | secrets)
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(f"{quoted(str(first['loc'][0]))} is wrong: {first['msg']}.") from None
    texts = (secrets.get(KEY, ""), *secrets.get(HEADERS, {}).values())
    if not all(text.isascii() and text.isprintable() for text in texts):
        raise Invalid("A key or a header must be one line of ASCII; copy it again.")
    catalog.describe(name, "any", config)  # Refuses an unknown price list.


def opened(row: SpaceProvider, named: str) -> Provider:
    """With its secrets. `named` is how a model names it."""
    try:
        secrets = {key: msgspec.json.decode(unseal(each)) for key, each in row.secrets.items()}
    except Conflict as unreadable:
        raise Invalid(f"The key of {row.name} cannot be read. {unreadable}") from None
    fields = hosted_providers().get(row.name, {}) | row.config | secrets
    return Provider.model_validate(fields if named == row.name else fields | catalog.BY_RESPONSES)
