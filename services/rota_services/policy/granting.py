"""Changing a space's walls, which only the operator does."""

import re
import shlex
from collections.abc import Iterable

from msgspec import UNSET, Struct, UnsetType

from rota_services.actors import Actor
from rota_services.addresses import Allowed
from rota_services.db.rows import new_id
from rota_services.db.schema.access import SpacePolicy
from rota_services.db.schema.organisation import Space
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.models.catalog import installed_providers
from rota_services.phrases import quoted, suggestion
from rota_services.policy.rules import ANY, SEARCH, Rules, rules_of
from rota_services.spaces import find_space

_PATTERN = re.compile(r"\*|[^\s:]+:\S+")


class Grants(Struct, kw_only=True):
    """What is left unset stays as it is."""

    models: list[str] | UnsetType | None = UNSET
    shared_providers: list[str] | UnsetType = UNSET
    addresses: list[str] | UnsetType = UNSET


def read_rules(tx: Tx, actor: Actor, space: str | None) -> Rules:
    return rules_of(tx, find_space(tx, actor, space).id)


def grant(tx: Tx, actor: Actor, space: str | None, grants: Grants) -> Rules:
    found = find_space(tx, actor, space)
    actor.require_operator()
    policy = revise(tx, found.id)
    if grants.models is not UNSET:
        policy.models = None if grants.models is None else _patterns(grants.models)
    if grants.shared_providers is not UNSET:
        policy.shared_providers = _providers(grants.shared_providers, policy.shared_providers or ())
    if grants.addresses is not UNSET:
        try:
            Allowed.of(grants.addresses)
        except ValueError as mistake:
            raise Invalid(f"{mistake}.") from None
        policy.addresses = _distinct(grants.addresses)
    return Rules(found.name, policy, rules_of(tx, found.id).providers)


def let_in(tx: Tx, space_id: str) -> list[str]:
    """Before anyone gets a role in a space. From then on, it has only what it is granted.

    Gives a warning for the operator, if the space has just lost providers by that.
    """
    rules = rules_of(tx, space_id)
    if not rules.is_operators_alone:
        return []
    policy = revise(tx, space_id)
    if policy.shared_providers is not None:  # Another got there before the lock.
        return []
    kept = policy.shared_providers = rules.shared_providers
    if ANY in kept:
        return []
    return [
        f"The space {rules.space_name} is no longer the operator's alone, so of the installation's "
        f"providers it now has {'only ' + ', '.join(kept) if kept else 'none'}. Teams that use "
        "one that it lacks will fail, also in mid-run. Grant each with "
        f"`rota spaces grant {shlex.quote(rules.space_name)} --provider NAME`."
    ]


def revise(tx: Tx, space_id: str) -> SpacePolicy:
    """Begin a change, which every process will notice. The space's row is the lock."""
    tx.lock(Space, [space_id])
    found = tx.find(SpacePolicy, space_id=space_id)
    policy = found[0] if found else tx.add(SpacePolicy(space_id=space_id))
    policy.revision = new_id()
    return policy


def _patterns(patterns: list[str]) -> tuple[str, ...]:
    for pattern in patterns:
        if not _PATTERN.fullmatch(pattern):
            raise Invalid(f"Write {quoted(pattern)} as provider:name, in which * is any text.")
    return _distinct(patterns)


def _providers(names: list[str], granted: tuple[str, ...]) -> tuple[str, ...]:
    known = (*installed_providers(), SEARCH, ANY)
    for name in names:
        if name not in (*known, *granted):
            advice = suggestion(name, known)
            raise Invalid(f"The installation has no provider {quoted(name)}; {advice}")
    return _distinct(names)


def _distinct(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words))
