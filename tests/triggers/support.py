import hmac
import json
import secrets

from rota.testing import eventually
from rota_services.cluster.rest import IS_STIRRING
from tests.support.http import opened
from tests.support.teams import apply

SECRET = "a-secret-of-the-senders"


class Trigger:
    """One trigger on a new team, as the API shows it."""

    def __init__(self, stack, kind, config, team=None):
        self.stack, self.client = stack, stack.client()
        self.team = team or apply(self.client, "lead", goal="Keep watch")
        self.url = f"/api/teams/{self.team}/triggers"
        body = {"trigger": {"sourceType": kind, "config": config}}
        self.saved = self.client.request("POST", self.url, body)
        self.id = self.saved["id"]

    def change(self, **trigger):
        return self.client.request("POST", self.url, {"triggerId": self.id, "trigger": trigger})

    def read(self):
        return next(t for t in self.client.request("GET", self.url) if t["id"] == self.id)

    def firings(self):
        return list(self.client.listing(f"{self.url}/{self.id}/firings"))[::-1]

    def outcomes(self):
        return [firing["outcome"] for firing in self.firings()]

    def await_outcomes(self, *outcomes):
        eventually(lambda: self.outcomes() == list(outcomes), 15, outcomes)

    def runs(self):
        started = (firing for firing in self.firings() if firing["outcome"] == "started")
        return [self.client.wait(firing["runId"]) for firing in started]

    def deliver(self, payload, headers=None, secret=SECRET):
        return deliver(self.stack, self.saved["hookPath"], payload, headers, secret)


def webhook(stack, team=None, **config):
    config = {"path": f"hook/{secrets.token_hex(4)}", "secret": SECRET, **config}
    return Trigger(stack, "webhook", config, team)


def signature(body, secret=SECRET):
    return hmac.digest(secret.encode(), body, "sha256").hex()


def deliver(server, path, payload, headers=None, secret=SECRET):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    signed = {"X-Hub-Signature-256": f"sha256={signature(body, secret)}"} if secret else {}
    with opened(server.url, None, "POST", path, body, signed | (headers or {})) as reply:
        return reply.status, json.load(reply)


def make_due(stack, trigger_id, ago="0 s"):
    """Bring its next tick forward."""
    stack.sql(
        "UPDATE triggers SET next_at = now() - %s::interval, due_at = now(), not_before = NULL "
        "WHERE id = %s",
        ago,
        trigger_id,
    )


def is_at_rest(stack):
    """Whether a heartbeat now would let its worker's duties slow down."""
    return stack.sql(f"SELECT {IS_STIRRING}") == [(False,)]
