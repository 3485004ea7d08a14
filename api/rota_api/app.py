"""The Flask app."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

import structlog
from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

import rota_services.telemetry.plain_redis  # noqa: F401
from rota_api.console import assets, pages, stream  # noqa: F401
from rota_api.console.routes import ROUTES, failure_page
from rota_api.endpoints import ENDPOINTS, failure
from rota_api.mcp import serving  # noqa: F401
from rota_api.openai import completions, failures  # noqa: F401
from rota_api.rest import (  # noqa: F401
    access,
    agents,
    apps,
    assistant,
    budgets,
    canvas,
    chat,
    cli_members,
    conversations,
    decisions,
    detail,
    epochs,
    files,
    forks,
    guests,
    hooks,
    journal,
    manager,
    members,
    metrics,
    notes,
    operation,
    people,
    policy,
    published,
    reference,
    retention,
    runs,
    snapshots,
    spaces,
    tasks,
    team_verbs,
    teams,
    templates,
    transcripts,
    triggers,
    usage,
    webhooks,
)
from rota_api.rpc import post  # noqa: F401
from rota_api.telemetry import WatchedFlask
from rota_services import errors
from rota_services.ceilings import LARGEST_BODY

log = structlog.get_logger(__name__)


class _App(WatchedFlask):
    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] != "/ws":
            return super().__call__(environ, start_response)
        from rota_api.live.sockets import serve_socket  # Not at start-up: it is slow to import.

        return serve_socket(environ, start_response)


def create_app() -> Flask:
    app = _App(__name__)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_BODY
    for endpoint in ENDPOINTS:
        name = f"{endpoint.method} {endpoint.path}"
        app.add_url_rule(endpoint.path, name, endpoint.serve, methods=[endpoint.method])
    for route in ROUTES.values():
        app.add_url_rule(route.path, route.name, route.serve, methods=[route.method])
    app.register_error_handler(errors.Refusal, _refused)
    app.register_error_handler(HTTPException, _not_served)
    app.register_error_handler(Exception, _broken)
    return app


def _failure(status: int, code: str, message: str) -> Response:
    shaped = failures.failure if request.path.startswith("/v1/") else failure
    return shaped(status, code, message)


def _refused(refusal: errors.Refusal) -> Response:
    status = refusal.status
    response = _failure(status, refusal.code, str(refusal))
    if status in (429, 503):
        response.headers["Retry-After"] = "1"
    elif status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _not_served(error: HTTPException) -> Response:
    if error.code == 413:
        return _failure(413, "TOO_LARGE", f"A request may have {LARGEST_BODY // 2**20} MB at most.")
    code = error.name.upper().replace(" ", "_")
    response = _failure(error.code or 400, code, f"{error.name}: {request.method} {request.path}")
    response.headers.extend(header for header in error.get_headers() if header[0] == "Allow")
    is_browsing = error.code == 404 and request.headers.get("Sec-Fetch-Dest") == "document"
    return failure_page(response) if is_browsing else response


def _broken(error: Exception) -> Response:
    log.exception("request failed", method=request.method, path=request.path)
    return _failure(500, "INTERNAL", "Rota failed on this request. See the API's log.")
