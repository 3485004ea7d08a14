import json

import pytest

from rota.testing import Cluster
from tests.web.site import Site

BRAVE_KEY = "marker-brave-key"


@pytest.fixture(scope="package")
def sites():
    with Site("127.0.0.2") as allowed, Site() as private, Site() as service:
        yield allowed, private, service


@pytest.fixture
def site(sites):
    """At the one address that the operator has allowed."""
    return sites[0].reset()


@pytest.fixture
def private(sites):
    return sites[1].reset()


@pytest.fixture
def service(sites):
    """Stands in for the search services and the providers."""
    return sites[2].reset()


@pytest.fixture(scope="package")
def shared_cluster(tmp_path_factory, server_env, model_server, sites):
    """Its worker searches through SearXNG."""
    url = sites[2].url
    gateway = {"base_url": f"{url}/v1", "api_key": model_server.key, "web_search": True}
    providers = {
        "claude": gateway | {"api": "anthropic", "price_list": "anthropic"},
        "single": gateway | {"api": "anthropic", "price_list": "anthropic", "max_calls": 1},
        "gpt": gateway | {"price_list": "openai"},
    }
    env = server_env | {
        "ROTA_ALLOW_ADDRESSES": "127.0.0.2",
        "ROTA_PROVIDERS": json.dumps(providers),
    }
    with Cluster(tmp_path_factory.mktemp("web"), env, workers=0) as cluster:
        cluster.add_worker(ROTA_LABELS="searxng", ROTA_WEB__SEARXNG_URL=url)
        yield cluster


@pytest.fixture(scope="module")
def other_workers(shared_cluster, sites):
    """One with Brave, and one with no service. A member picks one by its `machine`."""
    brave = {"ROTA_WEB__BRAVE_KEY": BRAVE_KEY, "ROTA_WEB__BRAVE_URL": sites[2].url}
    workers = (
        shared_cluster.add_worker(wait=False, ROTA_LABELS="plain"),
        shared_cluster.add_worker(wait=False, ROTA_LABELS="brave", **brave),
    )
    shared_cluster.await_ready(*workers)
    yield
    for worker in workers:
        worker.stop()
