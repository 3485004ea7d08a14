"""What this process knows of stored tokens, and the open streams that rest on each.

See `access.revision` for why a request can be let in without asking Postgres.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import gevent
import structlog

from rota_services.access import identity
from rota_services.access.revision import LEASE_SECONDS, current_revision
from rota_services.actors import Actor, digest
from rota_services.db.database import Database
from rota_services.db.tx import Tx
from rota_services.errors import Refusal, Unauthenticated, Unavailable

log = structlog.get_logger(__name__)

UNCHECKED_SECONDS = 10  # A stream outlasts a restart of Postgres, but no longer an outage.
_RENEW_SECONDS = 0.1
_IDLE_SECONDS = 2  # After a longer pause, the next request renews the lease itself.
_MOST_KNOWN = 50_000

# Given the actor as it now is, or why there is none. It must not wait.
Tell = Callable[[Actor | Refusal], None]


class _Known(NamedTuple):
    actor: Actor
    until: float


@dataclass
class _Holds:
    tells: set[Tell] = field(default_factory=set)
    told: Actor | None = None


class Keyring:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[str, _Known] = {}  # By a secret's digest, or by a token's id.
        self._holds: dict[str, _Holds] = {}  # By a token's id.
        self._revision: str | None = None
        self._trusted_until = self._used_at = 0.0
        self._renewer: gevent.Greenlet[[], None] | None = None

    def actor_for(self, secret: str) -> Actor:
        return self._look_up(digest(secret), identity.identify, secret)

    def current(self, actor: Actor) -> Actor:
        """As its token stands now, for a request that has waited."""
        return self._by_id(actor.token_id).at_home_like(actor) if actor.token_id else actor

    def hold(self, actor: Actor, tell: Tell) -> Callable[[], None]:
        """Tell of each change to its token, until the result is called."""
        if (token_id := actor.token_id) is None:
            return lambda: None
        holds = self._holds.setdefault(token_id, _Holds())
        holds.tells.add(tell)
        if holds.told and holds.told.at_home_like(actor) != actor:  # It is from before that news.
            holds.told = None
        self._keep_renewing()

        def release() -> None:
            holds.tells.discard(tell)
            if not holds.tells and self._holds.get(token_id) is holds:
                del self._holds[token_id]

        return release

    def _by_id(self, token_id: str) -> Actor:
        return self._look_up(token_id, identity.identify_again, token_id)

    def _look_up(self, key: str, read: Callable[[Tx, str], identity.Identity], what: str) -> Actor:
        now = self._used_at = time.monotonic()
        if now >= self._trusted_until:
            self._renew()
            self._keep_renewing()
        known = self._known  # If the revision changes during the read, its result is not kept.
        found = known.get(key)
        if found is None or now >= found.until:
            fresh = self._database.do(read, what)
            if len(known) >= _MOST_KNOWN:
                known.clear()
            found = known[key] = _Known(fresh.actor, now + fresh.seconds_left)
        return found.actor

    def _renew(self) -> None:
        began = time.monotonic()
        revision = self._database.do(current_revision)
        if revision != self._revision:
            self._revision, self._known = revision, {}
        self._trusted_until = began + LEASE_SECONDS

    def _keep_renewing(self) -> None:
        self._renewer = self._renewer or gevent.spawn(self._renew_while_needed)

    def _renew_while_needed(self) -> None:
        checked_at = time.monotonic()
        while self._holds or time.monotonic() - self._used_at < _IDLE_SECONDS:
            gevent.sleep(_RENEW_SECONDS)
            try:
                self._renew()
                self._check_holds()
                checked_at = time.monotonic()
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("cannot check the tokens of open streams")
                if time.monotonic() - checked_at > UNCHECKED_SECONDS:
                    for token_id in list(self._holds):
                        self._tell(token_id, Unavailable("The token cannot be checked just now."))

    def _check_holds(self) -> None:
        for token_id in list(self._holds):
            try:
                self._tell(token_id, self._by_id(token_id))
            except Unauthenticated as refusal:
                self._tell(token_id, refusal)

    def _tell(self, token_id: str, news: Actor | Refusal) -> None:
        holds = self._holds.get(token_id)
        if holds is None or news == holds.told:
            return
        if isinstance(news, Actor):
            holds.told = news
        else:
            del self._holds[token_id]
        for tell in list(holds.tells):
            tell(news)
