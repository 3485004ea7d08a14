"""The OpenAPI description, generated from the route table."""

import functools
import inspect
import re
from typing import Any, get_args, get_origin

import msgspec
from flask import Response

from rota_api.admission import LONGEST_KEY
from rota_api.endpoints import ENDPOINTS, Endpoint, Paged
from rota_services.ceilings import LARGEST_BODY
from rota_services.process import VERSION
from rota_services.settings import settings
from rota_services.text import DEEPEST

_VARIABLE = re.compile(r"<(?:path:)?(\w+)>")
_TEXT = {"type": "string"}
_ERROR = {
    "type": "object",
    "properties": {"success": {"const": False}, "error": _TEXT, "code": _TEXT},
    "required": ["success", "error", "code"],
}


@functools.cache
def document() -> dict[str, Any]:
    shapes = [shape for endpoint in ENDPOINTS for shape in _shapes(endpoint).values()]
    described = {endpoint: endpoint.describe() for endpoint in ENDPOINTS}
    shapes += _shapes_in(list(described.values()))
    references, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(shapes, references, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in ENDPOINTS:
        own = {role: schemas[shape] for role, shape in _shapes(endpoint).items()}
        path = paths.setdefault(_VARIABLE.sub(r"{\1}", endpoint.path), {})
        path[endpoint.method.lower()] = _operation(endpoint, own, components) | _resolved(
            described[endpoint], schemas
        )
    return {
        "openapi": "3.1.0",
        "info": {"title": "Rota", "version": VERSION, "description": _conventions()},
        "paths": paths,
        "components": {
            "schemas": {**components, "Error": _ERROR},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _conventions() -> str:
    return (
        "Send the header Authorization: Bearer TOKEN. Times are epoch milliseconds. "
        "A refusal has its true status, and the shape Error. "
        "A POST that repeats an Idempotency-Key gets the first answer, and does nothing.\n\n"
        f"A body may have {LARGEST_BODY // 2**20} MB and be nested {DEEPEST} deep. "
        f"A token may make {settings().rate_limit:,} requests a second of each API process."
    )


def _shapes_in(part: Any) -> list[type]:
    """A part that an endpoint describes by itself may hold a type in place of its schema."""
    if isinstance(part, dict):
        return _shapes_in(list(part.values()))
    if isinstance(part, list):
        return [shape for each in part for shape in _shapes_in(each)]
    return [part] if isinstance(part, type) else []


def _resolved(part: Any, schemas: dict[Any, Any]) -> Any:
    if isinstance(part, dict):
        return {key: _resolved(each, schemas) for key, each in part.items()}
    if isinstance(part, list):
        return [_resolved(each, schemas) for each in part]
    return schemas[part] if isinstance(part, type) else part


def _shapes(endpoint: Endpoint) -> dict[str, Any]:
    shapes = {role: endpoint.hints.get(role) for role in ("body", "query", "return")}
    if get_origin(shapes["return"]) is Paged:
        shapes["return"] = list[get_args(shapes["return"])[0]]  # type: ignore[misc]
    return {role: shape for role, shape in shapes.items() if shape not in (None, Response)}


def _operation(endpoint: Endpoint, schemas: dict[str, Any], components: Any) -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": _TEXT}
        for name in _VARIABLE.findall(endpoint.path)
    ]
    if "query" in schemas:
        query = components[schemas["query"]["$ref"].rpartition("/")[2]]
        parameters += [
            {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            for name, schema in query["properties"].items()
        ]
    if endpoint.method == "POST":
        key = _TEXT | {"maxLength": LONGEST_KEY}
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": key})
    answer: dict[str, Any] = {}
    if "return" in schemas:
        properties = {"success": {"const": True}, "data": schemas["return"]}
        if get_origin(endpoint.hints["return"]) is Paged:
            properties["nextCursor"] = _TEXT
        answer = {"type": "object", "properties": properties, "required": ["success", "data"]}
    summary, _, more = (inspect.getdoc(endpoint.handler) or "").partition("\n\n")
    module = endpoint.handler.__module__
    tag = "rpc" if ".rpc." in module else module.rpartition(".")[2]
    operation: dict[str, Any] = {
        "operationId": f"{tag}.{endpoint.handler.__name__}",
        "tags": [tag.replace("_", " ")],
        "summary": summary,
        **({"description": more} if more else {}),
        "parameters": parameters,
        "security": [{"token": []}] if "actor" in endpoint.hints else [],
        "responses": {
            "200": {"description": "Success", **_content(endpoint.media_type, answer)},
            "default": {
                "description": "A refusal",
                **_content("application/json", {"$ref": "#/components/schemas/Error"}),
            },
        },
    }
    if "body" in schemas:
        operation["requestBody"] = _content("application/json", schemas["body"])
    return operation


def _content(media_type: str, schema: object) -> dict[str, Any]:
    return {"content": {media_type: {"schema": schema}}}
