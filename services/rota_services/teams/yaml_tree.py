"""Reads YAML or JSON into a tree that remembers its lines.

Every scalar stays text, since only the field knows whether `no` or `2024` is meant as a word.
The tree is built from the parser's events, so that the limits hold before any recursion.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import yaml

from rota_services.phrases import quoted
from rota_services.teams.mistakes import LineMistake, Location
from rota_services.text import storable

MAX_CHARACTERS = 5_000_000
MAX_DEPTH = 20
MAX_WEIGHT = 20_000_000
NODE_WEIGHT = 20

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = {"~", "null", "Null", "NULL"}
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_ODD_INDENT = re.compile(r"^[ -]*([^\S ])\s*\S|^\s*[\w-]+:(\xa0)")
_JSON_ESCAPE = re.compile(r"((?:\\u[dD][89a-fA-F][0-9a-fA-F]{2})+)|\\.")
_NEEDS_QUOTES = re.compile(r"""^[\s-]*[\w-]+:\s+(?:[@`%*]|[{\["'].*[}\]"']\s*\w|\w.*:(?:\s|$))""")


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    """A null is the empty text."""
    line: int
    """For a mapping's value, the line of its key."""
    weight: int
    """Roughly its size in characters, with every alias written out."""
    in_braces: bool = False
    plain: bool = False
    """A scalar with no quotes and no tag, which free-form JSON may take for more than text."""
    with_blanks: "list[Node] | None" = None
    """A list's items, with the blank ones."""

    @property
    def is_blank(self) -> bool:
        return isinstance(self.value, str) and not self.value.strip()

    def line_of(self, location: Location) -> int:
        """The line of the deepest part of `location` that the file has."""
        node = self
        for step in location:
            match node.value, step:
                case dict(entries), str(key) if key in entries:
                    node = entries[key]
                case list(items), int(index):
                    node = items[index]
                case _:
                    break
        return node.line


def read_tree(source: str) -> Node:
    """The file's one document. Raises LineMistake."""
    if len(source) > MAX_CHARACTERS:
        raise LineMistake(
            1, f"the file has over {MAX_CHARACTERS:,} characters; give long texts to a run as files"
        )
    source = source.lstrip("\ufeff")
    if found := _UNPRINTABLE.search(source):
        raise LineMistake(
            len(_LINE_BREAK.split(source[: found.start()])),
            f"U+{ord(found[0]):04X} is not a text character; remove it, or save the file as UTF-8",
        )
    try:
        return _Builder(yaml.parse(_without_json_surrogates(source), _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, _LINE_BREAK.split(source)) from None


def _without_json_surrogates(source: str) -> str:
    """JSON writes an emoji as two escapes, which libyaml refuses."""
    try:
        json.loads(source)
    except (ValueError, RecursionError):
        return source
    return _JSON_ESCAPE.sub(
        lambda escape: storable(json.loads(f'"{escape[1]}"')) if escape[1] else escape[0], source
    )


def _syntax_mistake(error: yaml.MarkedYAMLError, lines: list[str]) -> LineMistake:
    problem, context = error.problem or "", error.context or ""
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    began = min(error.context_mark.line if error.context_mark else index, index)
    for suspect in (index, began, max(index - 1, 0)):
        if odd := _ODD_INDENT.match(lines[suspect]):
            name = "a tab" if odd[1] == "\t" else f"the space U+{ord(odd[1] or odd[2]):04X}"
            return LineMistake(suspect + 1, f"YAML cannot be laid out with {name}; use spaces")
    for suspect in (index, max(index - 1, 0), 0):
        if lines[suspect].lstrip().startswith(("//", "/*")):
            return LineMistake(suspect + 1, "a comment starts with #; change or remove this one")
    if "nesting" in problem:
        advice = "check the brackets"
    elif "escape" in problem or "hexdecimal" in problem:
        advice = "write the character itself, or use single quotes, where a backslash is plain text"
    elif "quoted scalar" in context:
        index, advice = began, "close the quote that opens on this line"
    elif "flow" in context and "node" not in context:
        advice = f"check the commas and quotes in the brackets that open on line {began + 1}"
    elif "simple key" in context:
        index, advice = began, "write `key: value`, with a space after the colon"
    elif lines[index].startswith("```"):
        advice = "remove the Markdown fence"
    elif _NEEDS_QUOTES.match(lines[index]):
        advice = "put the whole value in quotes"
    else:
        advice = "check the indentation, colons and quotes of this line and the one above"
    return LineMistake(index + 1, f"this is not valid YAML ({problem}); {advice}")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, Node] = {}

    def document(self) -> Node:
        found = Node("", 1, 0)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (node := self._node(event, 0)).value:
                if found.value:
                    raise LineMistake(
                        node.line, "a second document starts here; give each team its own file"
                    )
                found = node
        return found

    def _node(self, event: yaml.Event, depth: int) -> Node:
        line = _line(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise LineMistake(
                    line,
                    f"{quoted(f'*{event.anchor}')} is an alias with no anchor before it; "
                    "if it is text, put it in quotes",
                )
            return replace(self._anchors[event.anchor], line=line)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag and not event.tag.removeprefix("tag:yaml.org,2002:").isalpha():
            raise LineMistake(
                line, f"{quoted(event.tag)} is read as a YAML tag; if it is text, put it in quotes"
            )
        if isinstance(event, yaml.ScalarEvent):
            plain = not event.style and not event.tag
            text = "" if plain and event.value in _NULLS else event.value
            node = Node(text, line, NODE_WEIGHT + len(event.value), plain=plain)
        else:
            node = self._collection(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, start: yaml.CollectionStartEvent, depth: int) -> Node:
        line, weight = _line(start), NODE_WEIGHT
        if depth > MAX_DEPTH:
            raise LineMistake(line, f"this is nested over {MAX_DEPTH} deep; check the brackets")
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(child := self._node(event, depth))
            weight += child.weight
            if weight > MAX_WEIGHT:
                raise LineMistake(
                    child.line, "the team is too large; use fewer aliases or shorter lists"
                )
        if isinstance(start, yaml.SequenceStartEvent):
            # A bare dash is no item.
            items = [child for child in children if not child.is_blank]
            return Node(items, line, weight, with_blanks=children)
        return Node(_mapping(children), line, weight, in_braces=bool(start.flow_style))


def _mapping(keys_and_values: list[Node]) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    for key, value in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
        if not isinstance(key.value, str):
            raise LineMistake(key.line, "a key must be a word; put text with brackets in quotes")
        if key.value in entries:
            raise LineMistake(
                key.line,
                f"{quoted(key.value)} is already set on line {entries[key.value].line}; "
                "remove one, or start a new list item with '- '",
            )
        entries[key.value] = Node(
            value.value, key.line, value.weight, value.in_braces, value.plain, value.with_blanks
        )
    if merged := entries.pop("<<", None):
        for base in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(base.value, dict):
                raise LineMistake(
                    merged.line, "'<<' merges mappings only; name one, as `<<: *base`"
                )
            entries = base.value | entries
    return entries
