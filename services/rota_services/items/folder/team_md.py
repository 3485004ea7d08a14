"""TEAM.md. It is read as any YAML, and written in the subset that every reader of it knows."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from rota_services.items.roster_rows import ALL_STAGES, INHERIT
from rota_services.phrases import quoted, suggestion
from rota_services.teams.files import explain
from rota_services.teams.mistakes import LineMistake
from rota_services.teams.spec_parts import Section
from rota_services.teams.stage_spec import DEFAULT_STAGES, MOST_ITEM_USD
from rota_services.teams.typed_values import typed_value
from rota_services.teams.yaml_tree import Node, read_tree

_FRONT_MATTER = re.compile(r"(\s*---[ \t]*\n.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
# The format's values run to the end of their line, where YAML would see a key or a comment.
_PROSE = re.compile(r"""^( *(?:- +)?(?:name|role|voice): +)([^\s"'|>#].*)$""", re.MULTILINE)
_NOT_PLAIN_YAML = re.compile(r"^[@`%*&!\[{]|:( |$)| #")
_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off)$)[^\W\d]([\w ./-]*[\w.])?")
_KEY = re.compile(r"[A-Za-z_][\w-]{0,99}", re.ASCII)
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_KEPT = ("type", "name", "reportsTo", "parent", "notify", "updated", "agent", "skills", "voice")
PER_ITEM = "per-phase"


class MemberEntry(Section):
    id: str
    role: str = ""
    provider: str | None = None
    model: str = INHERIT
    effort: Literal["inherit", "low", "medium", "high"] = "inherit"
    stage: list[str] = [ALL_STAGES]
    paused: bool = False
    about: dict[str, Any] = {}  # Every other key.


class Allowance(Section):
    mode: str = PER_ITEM
    default: Annotated[Decimal, Field(ge=0, le=MOST_ITEM_USD, decimal_places=2)] = Decimal(0)


class TeamEntry(Section):
    id: str = ""
    lead: str = ""
    stages: list[str] = list(DEFAULT_STAGES)
    gates: list[str] = []
    budget: Allowance = Allowance()
    members: list[MemberEntry] = Field(min_length=1, max_length=1000)
    about: dict[str, Any] = {}  # Every other key.


def read(text: str) -> tuple[TeamEntry, Node, list[LineMistake]]:
    """With its lines, and what is odd but can be kept. Raises LineMistake."""
    if not (found := _FRONT_MATTER.match(text)):
        raise LineMistake(1, "it must start with its keys, between two lines of ---")
    tree, oddities = read_tree(_PROSE.sub(_quote_prose, found[1])), list[LineMistake]()
    tree = _gathered(tree, TeamEntry, oddities)
    members = tree.value.get("members") if isinstance(tree.value, dict) else None
    if members and isinstance(members.value, list):
        members.value = [_gathered(each, MemberEntry, oddities) for each in members.value]
    try:
        team = TeamEntry.model_validate(typed_value(tree, TeamEntry, "the front matter"))
    except ValidationError as error:
        problem = error.errors()[0]
        raise LineMistake(tree.line_of(problem["loc"]), explain(problem)) from None
    if team.budget.mode != PER_ITEM:
        message = f"the mode {quoted(team.budget.mode)} is taken as {PER_ITEM}: a budget per item"
        oddities.append(LineMistake(tree.line_of(("budget",)), message))
    team.stages = team.stages or list(DEFAULT_STAGES)
    if body := text[found.end() :]:
        team.about["body"] = body
    return team, tree, oddities


def write(keys: dict[str, Any], members: list[dict[str, Any]], body: str) -> str:
    lines = ["---", *_lines(keys), "members:"]
    for member in members:
        first, *others = _lines(member)
        lines += [f"  - {first}", *(f"    {line}" for line in others)]
    return "\n".join([*lines, "---", body])


def writable(about: dict[str, Any], entry: type[BaseModel]) -> dict[str, Any]:
    """What can stand beside the entry's own keys."""
    own = entry.model_fields.keys() - {"about"}
    return {k: v for k, v in about.items() if _KEY.fullmatch(k) and k.lower() not in own}


def _quote_prose(line: re.Match[str]) -> str:
    value = line[2].rstrip()
    return line[1] + _in_quotes(value) if _NOT_PLAIN_YAML.search(value) else line[0]


def _gathered(node: Node, entry: type[BaseModel], oddities: list[LineMistake]) -> Node:
    """With the keys that the entry lacks under `about`."""
    if not isinstance(node.value, dict):
        return node
    known = [name for name in entry.model_fields if name != "about"]
    own: dict[str, Node] = {}
    about: dict[str, Node] = {}
    for key, child in node.value.items():
        if key.lower() in known:
            if own.setdefault(key.lower(), child) is not child:
                raise LineMistake(child.line, f"{key.lower()} is set twice; remove one")
        elif not _KEY.fullmatch(key):
            raise LineMistake(child.line, f"{quoted(key)} is not a key; write `key: value`")
        elif not (child.is_blank and child.plain):
            about[key] = child
            if key not in _KEPT:
                advice = suggestion(key, known)
                oddities.append(LineMistake(child.line, f"{quoted(key)} has no effect; {advice}"))
    return replace(node, value=own | {"about": Node(about, node.line, 0)})


def _lines(keys: dict[str, Any]) -> Iterator[str]:
    return (f"{key}: {_value(value)}" for key, value in keys.items() if value is not None)


def _value(value: Any) -> str:
    """What is nested, or has a comma within brackets, goes as the text of its JSON."""
    if isinstance(value, list | tuple) and all(map(_fits_inline, value)):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict) and all(
        _KEY.fullmatch(key) and _fits_inline(inner) for key, inner in value.items()
    ):
        return "{" + ", ".join(f"{key}: {_value(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return json.dumps(value)
    return value if _PLAIN.fullmatch(value) else _in_quotes(value)


def _fits_inline(value: Any) -> bool:
    return "," not in value if isinstance(value, str) else isinstance(value, int | float)


def _in_quotes(text: str) -> str:
    encoded = json.dumps(text, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)
