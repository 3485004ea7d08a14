import json
from contextlib import contextmanager

import pytest

from rota import RotaError
from rota.testing import eventually
from rota.testing.cluster import Api
from tests.access.support import holder

KEY = "sk-of-the-space-0123456789"


class Space:
    """A new space, with a client for each kind of person in it."""

    def __init__(self, stack, name):
        client = stack.client()
        self.name, self.id = name, client.create_space(name).id
        self.tokens = {
            role: client.access.make_token(role, role, name).token
            for role in ("operator", "admin", "member", "runner", "viewer")
        }
        self.operator, self.admin, self.member, self.runner, self.viewer = (
            holder(stack, token) for token in self.tokens.values()
        )

    def add_provider(self, server, name="ours"):
        self.operator.policy.change(addresses=["127.0.0.1"])
        self.admin.policy.set_provider(name, base_url=f"{server.url}/v1", api_key=server.key)


def team_file(name="crew", lead=None, **keys):
    return json.dumps({"name": name, "members": [{"name": "lead", **(lead or {})}], **keys})


@contextmanager
def refused(status, saying=""):
    with pytest.raises(RotaError) as raised:
        yield
    assert raised.value.status == status and saying in str(raised.value), raised.value


@contextmanager
def api_with(stack, name, **env):
    """Another API process of the shared cluster."""
    api = Api(stack, name, env)
    api.launch()
    try:
        eventually(api.is_ready)
        yield api
    finally:
        api.kill()
