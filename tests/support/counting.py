"""Counting the statements behind a read."""

import sys
from contextlib import contextmanager
from pathlib import Path

from rota.testing.cluster import Api
from tests.support.http import opened


@contextmanager
def query_counter(cluster):
    """Gives a function from a path to its count, served by an API process of its own."""
    api = Api(cluster, "counting-api", {})
    api.argv = [sys.executable, "-P", Path(__file__).with_name("counting_api.py"), *api.argv[-4:]]

    def count(path, headers=None):
        with opened(api.url, cluster.token, "GET", path, headers=headers) as reply:
            body = reply.read()
            assert reply.status == 200, (path, body)
            return int(reply.headers["X-Queries"])

    try:
        api.start()
        yield count
    finally:
        api.kill()
