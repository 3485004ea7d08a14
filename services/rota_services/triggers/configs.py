"""A trigger's `config` as callers spell it: in camel case, with its secrets masked."""

from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel, to_snake

from rota_services.db.schema.triggers import Trigger, TriggerKind
from rota_services.errors import Invalid
from rota_services.phrases import quoted, suggestion
from rota_services.teams.files import explain
from rota_services.triggers import credentials
from rota_services.triggers.spec import Source, types_with


def parse_config(kind: TriggerKind, config: dict[str, Any]) -> Source:
    keys = [to_camel(key) for key in Source.model_fields if key != "type"]
    for key in config:
        if len(key) > 100 or to_camel(to_snake(key)) not in keys:
            raise Invalid(f"A trigger's config has no {quoted(key)}; {suggestion(key, keys)}")
    given = {to_snake(key): value for key, value in config.items() if value not in (None, "")}
    try:
        return Source.model_validate(given | {"type": kind.value})
    except ValidationError as error:
        problem = error.errors()[0]
    why = explain(problem) if problem["loc"] else problem["ctx"]["error"]
    raise Invalid(f"The trigger was not saved: {why}.")


def shown_config(trigger: Trigger, made: dict[str, str]) -> dict[str, Any]:
    config = trigger.config | dict.fromkeys(trigger.secrets, credentials.MASK) | made
    return {to_camel(key): value for key, value in config.items()}


def config_schema() -> dict[str, Any]:
    """The JSON Schema of a `config`, with no references."""
    schema = Source.model_json_schema()
    keys = {to_camel(key): part for key, part in schema["properties"].items() if key != "type"}
    keys["filter"]["anyOf"] = [schema["$defs"]["Filter"], {"type": "null"}]
    for key in keys:
        types = ", ".join(types_with(to_snake(key)))
        keys[key]["description"] = f"For {types}. {keys[key].get('description', '')}".strip()
    return {"properties": keys}
