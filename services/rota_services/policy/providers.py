"""A space's admin sets its providers and its default model."""

from typing import Any

import msgspec
from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.db.schema.access import SpaceProvider
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Forbidden, Invalid, NotFound
from rota_services.models.catalog import key_holder, split
from rota_services.phrases import quoted
from rota_services.policy import own_provider
from rota_services.policy.granting import revise
from rota_services.policy.own_provider import HEADERS, KEY, PRICING
from rota_services.policy.rules import Rules, rules_of
from rota_services.secrets_at_rest import seal
from rota_services.spaces import find_space

MOST_PROVIDERS = 50


class Changes(Struct, kw_only=True):
    """What is None stays as it is. An empty secret, or an option that is None, is removed."""

    base_url: str | None = None
    api_key: str | None = None
    headers: dict[str, str] | None = None
    options: dict[str, Any] = {}


def set_provider(
    tx: Tx, actor: Actor, space: str | None, name: str, changes: Changes
) -> SpaceProvider:
    space_id = find_space(tx, actor, space, Right.MANAGE).id
    revise(tx, space_id)
    rows = {row.name: row for row in tx.find(SpaceProvider, space_id=space_id)}
    if name not in rows and len(rows) >= MOST_PROVIDERS:
        raise Invalid(f"A space may have {MOST_PROVIDERS} providers at most. Remove one first.")
    row = rows.get(name) or tx.add(
        SpaceProvider(space_id=space_id, name=name, config={}, updated_at=tx.now)
    )
    options = dict(row.config)
    old_url = options.pop("base_url", None)
    url = own_provider.checked_url(
        name, changes.base_url or old_url, rules_of(tx, space_id).addresses
    )
    options = {key: v for key, v in (options | changes.options).items() if v is not None}
    offered = {KEY: changes.api_key and changes.api_key.strip(), HEADERS: changes.headers}
    given = {key: value for key, value in offered.items() if value is not None}
    own_provider.check_fields(name, options, given)
    if not actor.is_operator:
        _require_pricing_kept(row.config, options, moved=url != old_url)
    kept = {key: sealed for key, sealed in row.secrets.items() if key not in given}
    if kept and url != old_url:  # Or a server of one's own would show what nobody may see again.
        raise Invalid(f"A stored secret goes to no new address. Give {' and '.join(kept)} again.")
    row.secrets = kept | {key: seal(msgspec.json.encode(v)) for key, v in given.items() if v}
    if not url and KEY not in row.secrets:
        raise Invalid(f"{name} needs a key.")
    row.config, row.updated_at = options | ({"base_url": url} if url else {}), tx.now
    return row


def _require_pricing_kept(before: dict[str, Any], after: dict[str, Any], *, moved: bool) -> None:
    for option in PRICING:
        if after.get(option) != before.get(option):
            raise Forbidden(
                f"Only the operator may set a provider's {option}. A team file's `prices` will "
                "do for a space that has no USD budget."
            )
        if moved and option in after:
            raise Forbidden("The operator has priced this provider, so only they may move it.")


def remove_provider(tx: Tx, actor: Actor, space: str | None, name: str) -> SpaceProvider:
    space_id = find_space(tx, actor, space, Right.MANAGE).id
    default = revise(tx, space_id).default_model
    for row in tx.find(SpaceProvider, space_id=space_id, name=name):
        if default and "base_url" in row.config and key_holder(split(default)[0]) == name:
            raise Conflict(f"The space's default model is {default}. Change that first.")
        tx.delete(row)
        return row
    raise NotFound(f"The space has no provider {quoted(name)}.")


def set_default_model(tx: Tx, actor: Actor, space: str | None, model: str | None) -> Rules:
    """For runs that start from now on. None: the installation's."""
    found = find_space(tx, actor, space, Right.MANAGE)
    policy = revise(tx, found.id)
    rules = Rules(found.name, policy, rules_of(tx, found.id).providers)
    if model:
        rules.usable(model)
    policy.default_model = model or None
    return rules
