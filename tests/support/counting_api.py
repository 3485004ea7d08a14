"""An API server that says, in `X-Queries`, how many statements each request made."""

from gevent import monkey

monkey.patch_all()

import runpy  # noqa: E402

from flask import g, has_request_context  # noqa: E402

from rota_api.telemetry import WatchedFlask  # noqa: E402
from rota_services.access import revision  # noqa: E402
from rota_services.db.link import Link  # noqa: E402

execute, dispatch = Link.execute, WatchedFlask.full_dispatch_request


def counted(link, statement, *arguments, **keywords):
    # Whether a request has to renew the lease on tokens depends on the clock.
    if has_request_context() and statement is not revision._READ:
        g.queries = g.get("queries", 0) + 1
    return execute(link, statement, *arguments, **keywords)


def reported(app):
    response = dispatch(app)
    response.headers["X-Queries"] = str(g.get("queries", 0))
    return response


Link.execute, WatchedFlask.full_dispatch_request = counted, reported
runpy.run_module("rota_api", run_name="__main__")
