"""Spares a command the downloads for a run that is sure to be refused, or needs no local model."""

import os
from collections.abc import Iterable

from rota.cli.connection import connect
from rota.cli.inputs import TeamFile
from rota_local import configuration, small_model
from rota_local.home import home
from rota_services.errors import Invalid
from rota_services.teams.spec import TeamSpec, needs_model
from rota_services.teams.templates import template_source, templates


def check_and_need_model(team: str, team_file: TeamFile | None, lacks_goal: bool) -> bool:
    """Whether the embedded stack must have a default model. Raises a refusal."""
    if team_file:
        return _check(team_file.parse(), team, lacks_goal)
    if _is_new_home():
        template_source(team)  # Refuses any other name, and suggests the nearest.
        return _check(templates()[team], team, lacks_goal)
    configuration.load(home())
    if small_model.is_fetched() or configuration.own_model():
        return True  # Which downloads nothing.
    with connect() as client:
        stored = [each for each in client.teams() if team in (each.id, each.name)]
        if stored or all(each.name != team for each in client.templates()):
            members = client.get_team(team).members
            return _use_default(member.model for member in members if member.needs_model)
        template = client.get_template(team)
    return _check(TeamFile(template.file_name, template.source).parse(), team, lacks_goal)


def _check(spec: TeamSpec, team: str, lacks_goal: bool) -> bool:
    if lacks_goal and not (spec.goal or "").strip():
        raise Invalid(f'{spec.name} has no goal of its own. Give one: rota run {team} "your goal"')
    return _use_default(member.model or spec.model for member in filter(needs_model, spec.members))


def _use_default(models: Iterable[str | None]) -> bool:
    return any(model in (None, small_model.MODEL) for model in models)


def _is_new_home() -> bool:
    """Whether no team can be stored yet."""
    if os.environ.get("DATABASE_URL") or os.environ.get("ROTA_SETTINGS"):
        return False
    try:
        return not any(home().iterdir())
    except OSError as error:
        return isinstance(error, FileNotFoundError)
