"""A space's walls as the engine reads them. Each revision is built once per process."""

import functools
import shlex
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase

from rota_services.addresses import Allowed
from rota_services.db.schema.access import SpacePolicy, SpaceProvider
from rota_services.db.statements import Statement, decoder
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.models import catalog
from rota_services.models.catalog import ModelInfo, Tenant
from rota_services.models.prices import Tariff, standing_tariff
from rota_services.policy.own_provider import opened
from rota_services.settings import settings
from rota_services.spaces import DEFAULT

ANY = "*"
SEARCH = "search"  # The installation's search service is granted like a provider.
# For a statement that is made anyway, so that nobody has to ask whether the rules have changed.
REVISION = "(SELECT CAST(revision AS text) FROM space_policies WHERE space_id = {space_id})"

_MOST_MODELS = 256
_READ = Statement("""
    SELECT name,
        (SELECT CAST(json_agg(p) AS text) FROM space_policies p WHERE space_id = spaces.id),
        (SELECT CAST(json_agg(p ORDER BY name) AS text) FROM space_providers p
            WHERE space_id = spaces.id),
        (SELECT json_agg(json_build_array(id, team_id, events)) FROM webhooks
            WHERE space_id = spaces.id AND enabled)
    FROM spaces WHERE id = :space_id
""")


@dataclass(frozen=True, eq=False)
class Rules:
    space_name: str
    policy: SpacePolicy
    providers: dict[str, SpaceProvider]  # Its own.
    # Its webhooks' ids, by team (None: every one) and event.
    listeners: dict[tuple[str | None, str], list[str]] = field(default_factory=dict)
    _own_models: dict[str, ModelInfo] = field(default_factory=dict, repr=False)

    @property
    def shared_providers(self) -> tuple[str, ...]:
        if (granted := self.policy.shared_providers) is not None:
            return granted
        return (ANY,) if self.space_name == DEFAULT else tuple(settings().shared_providers)

    @property
    def is_operators_alone(self) -> bool:
        """Nobody has been let in, and nothing granted: it has all the installation's providers."""
        return self.policy.shared_providers is None and self.space_name != DEFAULT

    @functools.cached_property
    def addresses(self) -> Allowed:
        in_settings = settings().allow_addresses if self.space_name == DEFAULT else ()
        advice = f"with `rota spaces grant {shlex.quote(self.space_name)} --address HOST`"
        return Allowed.of((*in_settings, *self.policy.addresses), advice)

    @property
    def default_model(self) -> str | None:
        return self.policy.default_model or catalog.default_model()

    @property
    def default_is_small(self) -> bool:
        try:
            return bool(self.default_model and self.info(self.default_model).small)
        except Invalid:  # A run that needs it will say what is wrong with it.
            return False

    def shares(self, provider: str) -> bool:
        granted = self.shared_providers
        return self.is_operators_alone or ANY in granted or provider in granted

    def info(self, model: str) -> ModelInfo:
        """What is known of a model, whether or not the space may call it."""
        if not self.providers:
            return catalog.model_info(model)
        if info := self._own_models.get(model):
            return info
        provider, name = catalog.split(model)
        own = self.providers.get(catalog.key_holder(provider))
        if own is None:
            return catalog.model_info(model)
        if len(self._own_models) >= _MOST_MODELS:
            self._own_models.clear()
        tenant = Tenant(own.space_id, self.addresses)
        info = self._own_models[model] = catalog.describe(
            provider, name, opened(own, provider), tenant
        )
        return info

    def usable(self, model: str) -> ModelInfo:
        """Every model call is let through here."""
        self.require_listed(model)
        info = self.info(model)
        if not (info.tenant or self.shares(provider := catalog.key_holder(info.provider))):
            space = shlex.quote(self.space_name)
            raise Invalid(
                f"The space {self.space_name} may not use the installation's provider {provider}. "
                f"The operator grants it with `rota spaces grant {space} --provider {provider}`; "
                "or add a key of the space's own with `rota providers set`."
            )
        return info

    def require_listed(self, model: str) -> None:
        patterns = self.policy.models
        if patterns is not None and not any(fnmatchcase(model, each) for each in patterns):
            raise Invalid(
                f"The space {self.space_name} may not use {model}. Choose one of its models "
                f"({', '.join(patterns) or 'it has none'}), or ask the operator to change them."
            )

    def require_cli(self, harness: str) -> None:
        self.require_listed(f"cli:{harness}")

    def tariff(self, model: str, at: datetime | None = None) -> Tariff | None:
        """Its provider's price, else the list's. None: unpriced."""
        return standing_tariff(self.info(model), at)


_latest: dict[str, Rules] = {}


def cached(space_id: str, revision: str | None) -> Rules | None:
    known = _latest.get(space_id)
    return known if known and known.policy.revision == revision else None


def latest(space_id: str) -> Rules:
    """For a turn's tools: the rules as this process last read them, which it does at each step."""
    return _latest[space_id]


def rules_of(tx: Tx, space_id: str) -> Rules:
    """As they are committed now."""
    ((name, policies, providers, webhooks),) = tx.execute(_READ, space_id=space_id)
    (policy,) = (
        decoder(SpacePolicy).decode(policies) if policies else [SpacePolicy(space_id=space_id)]
    )
    own = {each.name: each for each in decoder(SpaceProvider).decode(providers or "[]")}
    listeners: dict[tuple[str | None, str], list[str]] = {}
    for webhook_id, team_id, events in webhooks or ():
        for event in events:
            listeners.setdefault((team_id, event), []).append(webhook_id)
    rules = cached(space_id, policy.revision) or Rules(name, policy, own, listeners)
    _latest[space_id] = rules
    return rules


def address_rules(tx: Tx, space_id: str) -> Allowed:
    """What `addresses.resolve` needs, for any address that somebody in the space has chosen."""
    return rules_of(tx, space_id).addresses
