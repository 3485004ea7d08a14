"""What every request passes, whether it is REST or RPC: its token, and the stated limits."""

import time
from collections import Counter
from urllib.parse import unquote

from flask import request

from rota_api.auditing import attribute_request
from rota_api.backend import backend
from rota_services.access.identity import authenticate, is_stored
from rota_services.actors import Actor, operator_for
from rota_services.errors import Invalid, RateLimited, Unauthenticated
from rota_services.guests import visits
from rota_services.settings import settings
from rota_services.spaces import find_space
from rota_services.telemetry.scraper import scraper_for
from rota_services.text import storable

LONGEST_KEY = 255
MOST_SUBSCRIPTIONS = 256  # Of one socket.
SPACE_HEADER = "Rota-Space"


def bearer_token() -> str:
    header: str = request.environ.get("HTTP_AUTHORIZATION", "")
    scheme, _, token = header.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def sent_token() -> str:
    """From the header or, for a caller that cannot set one, the query."""
    in_header = "HTTP_AUTHORIZATION" in request.environ
    return bearer_token() if in_header else request.args.get("token", "")


def actor_for(token: str | None, *, may_scrape: bool = False, may_visit: bool = False) -> Actor:
    if not token:
        raise Unauthenticated("No authorization token")
    if known := operator_for(token) or (scraper_for(token) if may_scrape else None):
        return known
    if is_stored(token):
        return backend().keyring.actor_for(token)
    is_visitors = may_visit and visits.is_visitors(token)
    return backend().database.do(visits.authenticate if is_visitors else authenticate, token)


def admit(actor: Actor) -> Actor:
    """Counts this request against the actor's rate, and has what it changes audited."""
    count_request(actor)
    attribute_request(actor)
    return actor


def in_chosen_space(actor: Actor, space: str | None = None) -> Actor:
    """By default, the one that this request's header names, if any. A member has only its own."""
    space = storable(unquote(request.headers.get(SPACE_HEADER, "")) if space is None else space)
    if not space or actor.seat or actor.visit:
        return actor
    return actor.within(backend().database.do(find_space, actor, space).id)


def idempotency_key() -> str:
    """Empty if none was sent."""
    key = request.headers.get("Idempotency-Key", "") if request.method == "POST" else ""
    if len(key) > LONGEST_KEY:
        raise Invalid(f"An Idempotency-Key may have {LONGEST_KEY} characters at most.")
    return storable(key)


def check_subscriptions(count: int) -> None:
    if count > MOST_SUBSCRIPTIONS:
        raise Invalid(f"A connection may have {MOST_SUBSCRIPTIONS} subscriptions at most.")


class _Rates:
    """Each token's requests in this second. A process counts by itself, and so waits for none."""

    def __init__(self) -> None:
        self._second = 0
        self._counts: Counter[str] = Counter()

    def count(self, actor: Actor) -> None:
        now, most = time.monotonic(), settings().rate_limit
        most = min(most, actor.rate_limit or most)
        if int(now) != self._second:
            self._second, self._counts = int(now), Counter()
        self._counts[actor.id] += 1
        if self._counts[actor.id] > most:
            message = f"A token may make {most:,} requests a second. Try again in a second."
            raise RateLimited(message, seconds=self._second + 1 - now)


count_request = _Rates().count
