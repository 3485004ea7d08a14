"""Reads a team file, or says in one line what is wrong with it."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rota_services.errors import Invalid
from rota_services.phrases import quoted
from rota_services.teams.mistakes import FieldMistake, LineMistake
from rota_services.teams.spec import TeamSpec
from rota_services.teams.typed_values import typed_value
from rota_services.teams.yaml_tree import Node, read_tree
from rota_services.text import storable

_NOT_A_MODEL = "is not a model; write provider:name, such as anthropic:claude-sonnet-4-5"
_NOT_A_NAME = "is not a name; use A-Z, a-z, 0-9, '-' and '_', and start with a letter or digit"
_MESSAGES = {
    "missing": "{key} is missing or blank; add `{key}: ...`",
    "too_short": "{key} is empty; add at least one",
    "too_long": "{key} has {actual_length:,} items; keep it to {max_length:,}",
    "string_too_long": "{key} is too long; keep it to {max_length:,} characters",
    "greater_than": "{key} cannot be {value}; make it more than {gt}, or leave it out",
    "greater_than_equal": "{key} cannot be {value}; make it at least {ge}",
    "less_than_equal": "{key} cannot be {value}; make it at most {le}",
    "int_from_float": "{key} cannot be {value}; write a whole number",
    "bool_parsing": "{key} cannot be {value}; write true or false",
}


def parse_team(source: str, file_name: str) -> TeamSpec:
    """Raises Invalid, as `file:line: cause; what to do`."""
    try:
        return _team(read_tree(source))
    except LineMistake as mistake:
        message = f"{file_name}:{mistake.line}: {mistake}"
        raise Invalid(storable(" ".join(message.splitlines()))) from None


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **TeamSpec.model_json_schema(),
        "title": "Rota team file",
    }


def _team(tree: Node) -> TeamSpec:
    if not tree.value:
        raise LineMistake(1, "the file holds no team; `rota init` writes one to start from")
    try:
        return TeamSpec.model_validate(typed_value(tree, TeamSpec, "a team file"))
    except ValidationError as error:
        problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, FieldMistake):
        raise LineMistake(tree.line_of(cause.location), str(cause))
    raise LineMistake(tree.line_of(problem["loc"]), explain(problem))


def explain(problem: ErrorDetails) -> str:
    key = next(step for step in reversed(problem["loc"]) if isinstance(step, str))
    given, context = problem["input"], problem.get("ctx", {})
    value = quoted(given) if isinstance(given, str) else given
    if problem["type"] == "string_pattern_mismatch":
        return f"{value} {_NOT_A_MODEL if ':' in context['pattern'] else _NOT_A_NAME}"
    if template := _MESSAGES.get(problem["type"]):
        return template.format(key=key.replace("[key]", "the name"), value=value, **context)
    return f"{key} is wrong; {context.get('error', problem['msg'])}"
