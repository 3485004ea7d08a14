"""The templates, and the names that every one of them can use."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from flask import request, url_for
from jinja2.runtime import Context

from rota_api.console import assets, prose, session, wording
from rota_api.console.routes import ROUTES
from rota_api.console.stream import draft_of
from rota_services.actors import Actor
from rota_services.tasks.standing import shown_status
from rota_services.views import run_error

_THEMES = ("light", "dark")


def render(template: str, actor: Actor | None, facts: dict[str, Any]) -> str:
    theme = request.cookies.get(session.THEME)
    common = {"actor": actor, "now": datetime.now(UTC), "theme": theme if theme in _THEMES else ""}
    return _templates.get_template(template).render(common | facts)


@jinja2.pass_context
def _can(context: Context, name: str) -> bool:
    """Whether to show the controls of a route."""
    actor, right = context["actor"], ROUTES[name].right
    return right is None or actor.may(right, actor.home)


def _here(**changes: object) -> str:
    """This page, with some of its query changed. None takes a parameter away."""
    query = {**request.args.to_dict(), **changes}
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{request.path}?{given}" if given else request.path


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "url": url_for,
    "here": _here,
    "can": _can,
    "request": request,
    "csrf_token": session.csrf_token,
    "asset": assets.address,
    "assets": assets.addresses,
    "draft_of": draft_of,
    "shown_status": shown_status,
    "run_error": run_error,
}
_templates.filters |= wording.FILTERS | prose.FILTERS
