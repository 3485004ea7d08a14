"""Turns a file's tree into the values that a model's fields take, as people type them."""

import functools
import json
import re
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from rota_services.phrases import quoted, suggestion
from rota_services.teams.mistakes import LineMistake
from rota_services.teams.yaml_tree import Node

# What other tools call our keys: spelling alone would suggest the wrong one, or none.
_OTHER_NAMES = {
    "agents": ("members",),
    "agent": ("owner",),
    "assignee": ("owner",),
    "backstory": ("instructions",),
    "dependencies": ("after",),
    "depends_on": ("after",),
    "description": ("brief", "role"),
    "id": ("key", "name"),
    "name": ("key",),
    "needs": ("after",),
    "prompt": ("instructions", "brief"),
    "steps": ("tasks",),
    "system_prompt": ("instructions",),
    "title": ("subject", "name"),
}
_NUMBER = re.compile(r"[-+]?(\d[\d_]{0,24}(\.\d{0,20})?|\.\d{1,20})([eE][-+]?\d\d?)?")
_JSON_WORD = re.compile(
    r"|true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?(e[-+]?[0-9]+)?", re.I | re.A
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([, \xa0\u202f]\d{3})+")
_DOLLARS = re.compile(r"^(US)?\$\s*|\s?(\$|USD)$", re.IGNORECASE)


def typed_value(node: Node, annotation: Any, key: str) -> object:
    """The value of `node` for a field of this type. Raises LineMistake if its shape is wrong."""
    kind = _bare(annotation)
    origin = get_origin(kind)
    if kind is Any:
        return _json(node)
    if origin is list:
        return _items(node, get_args(kind)[0], key)
    if origin is dict:
        entries = _entries(node, key, "NAME")
        return {name: typed_value(item, get_args(kind)[1], name) for name, item in entries.items()}
    if origin is Literal:
        return _choice(node, get_args(kind), key)
    if issubclass(kind, BaseModel):
        return _section(node, kind, key)
    text = _text(node, key)
    return _number(text.strip(), kind, node.line, key) if kind in (int, float, Decimal) else text


def _json(node: Node) -> object:
    """Where no field says what is meant, as in a JSON Schema, YAML's own types hold."""
    if isinstance(node.value, dict):
        return {name: _json(item) for name, item in node.value.items()}
    if isinstance(node.value, list):
        return [_json(item) for item in node.with_blanks or ()]
    if node.plain and _JSON_WORD.fullmatch(node.value):
        return json.loads(node.value.lower() or "null")
    return node.value


def _bare(annotation: Any) -> Any:
    """A type without its constraints and its `| None`."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = next(part for part in get_args(annotation) if part is not NoneType)
    return annotation


@functools.cache
def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return {name: _bare(field.annotation) for name, field in model.model_fields.items()}


def _section(node: Node, model: type[BaseModel], key: str) -> dict[str, object]:
    fields = _fields(model)
    if isinstance(node.value, str) and (short_form := getattr(model, "short_form", None)):
        return {short_form: node.value}
    values = {}
    for name, child in _entries(node, key, next(iter(fields))).items():
        if name not in fields:
            advice = _advice_on_key(name, fields, node.in_braces and child.is_blank)
            raise LineMistake(child.line, f"unknown key {quoted(name)}; {advice}")
        if not child.is_blank:
            values[name] = typed_value(child, fields[name], name)
    return values


def _advice_on_key(name: str, fields: dict[str, Any], stands_alone: bool) -> str:
    if re.split("[:=]", name)[0].strip() in fields:
        return "write `key: value`, with a plain space after the colon"
    if stands_alone:
        return "inside { } a comma ends a value, so put a value that has one in quotes"
    meant = next((ours for ours in _OTHER_NAMES.get(name, ()) if ours in fields), name)
    return suggestion(meant, fields)


def _entries(node: Node, key: str, example: str) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        found = quoted(node.value) if isinstance(node.value, str) else "a list"
        raise LineMistake(
            node.line, f"{key} needs keys and values, not {found}; write `{example}: ...`"
        )
    return node.value


def _items(node: Node, annotation: Any, key: str) -> list[Any]:
    if isinstance(node.value, list):
        label = f"an item of {key}"
        return [typed_value(item, annotation, label) for item in node.value]
    if isinstance(node.value, str) and _bare(annotation) is str:
        return node.value.replace(",", " ").split()
    raise LineMistake(node.line, f"{key} must be a list; start each item on a new line with '- '")


def _text(node: Node, key: str) -> str:
    if not isinstance(node.value, str):
        found = "a list" if isinstance(node.value, list) else "keys and values"
        raise LineMistake(
            node.line,
            f"{key} takes one value, not {found}; put text in quotes, or on the lines after a '|'",
        )
    return node.value


def _choice(node: Node, choices: tuple[str, ...], key: str) -> str:
    text = _text(node, key)
    if (choice := text.strip().lower()) not in choices:
        raise LineMistake(
            node.line,
            f"{key} cannot be {quoted(text)}; write {' or '.join(choices)}, or leave it out",
        )
    return choice


def _number(text: str, kind: type, line: int, key: str) -> Decimal:
    digits = _DOLLARS.sub("", text) if kind is Decimal else text
    if kind is int and _GROUPED.fullmatch(digits):
        digits = re.sub(r"\D", "", digits)
    # Much of the world writes two thousand as 2.000, which must not pass for 2.
    if not _NUMBER.fullmatch(digits) or (kind is int and re.search(r"\.\d{3}$", digits)):
        example = "2000" if kind is int else "1.5"
        raise LineMistake(
            line, f"{key} cannot be {quoted(text)}; write a plain number, such as {example}"
        )
    return Decimal(digits.replace("_", ""))
