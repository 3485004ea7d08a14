"""A webhook's address and signing secrets. An address often holds a key, so it is sealed too."""

import base64
import secrets
from datetime import datetime, timedelta

from rota_services import addresses, receipts
from rota_services.addresses import Allowed, WebUrl
from rota_services.db.schema.notices import Webhook
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.secrets_at_rest import seal, unseal
from rota_services.settings import settings
from rota_services.teams import references

_OVERLAP = timedelta(hours=24)  # For receivers to take up a new secret.


def set_address(webhook: Webhook, text: str, allowed: Allowed) -> None:
    """A name is looked up, and checked again, at each try."""
    url = addresses.web_url(text)
    addresses.check(url.host, addresses.evident_addresses(url.host), allowed)
    webhook.secrets = webhook.secrets | {"url": seal(str(url).encode())}
    webhook.config = webhook.config | {"origin": f"{url.scheme}://{url.authority}"}


def set_reference(webhook: Webhook, reference: str | None) -> None:
    """Only for a team file, in which the operator has to have written it."""
    webhook.secrets, webhook.config = {}, {"reference": reference} if reference else {}


def reference_of(webhook: Webhook) -> str | None:
    return webhook.config.get("reference")


def shown_address(webhook: Webhook) -> str | None:
    """None: it has yet to be given one."""
    return reference_of(webhook) or webhook.config.get("origin")


def address_of(webhook: Webhook) -> WebUrl:
    reference = reference_of(webhook)
    if not reference:
        return addresses.web_url(unseal(webhook.secrets["url"]).decode())
    address = references.look_up(reference, f"the workers on {settings().machine}")
    try:
        return addresses.web_url(address)
    except Invalid as mistake:
        raise Invalid(f"{references.name_in(reference)} is wrong. {mistake}") from None


def lacks_variable(webhook: Webhook) -> bool:
    """Whether this process has no address in the variable that it names. Another may have."""
    if reference_of(webhook):
        try:
            address_of(webhook)
        except (Conflict, Invalid):
            return True
    return False


def make_secret(tx: Tx, webhook: Webhook) -> str:
    """Only for a caller that will show it."""
    receipts.keep_secret(tx)
    made = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    if earlier := webhook.secrets.get("signing"):
        webhook.secrets = webhook.secrets | {"earlier": earlier}
        webhook.config = webhook.config | {"earlier_until": (tx.now + _OVERLAP).timestamp()}
    webhook.secrets = webhook.secrets | {"signing": seal(made.encode())}
    return made


def signing_secrets(webhook: Webhook, now: datetime) -> list[str]:
    overlaps = now.timestamp() < webhook.config.get("earlier_until", 0)
    keys = ("signing", "earlier") if overlaps else ("signing",)
    return [unseal(webhook.secrets[key]).decode() for key in keys]
