"""What a CLI has said and done during one prompt."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from rota_services.engine.cli import Activity
from rota_services.models.calls import Tool, ToolCall
from rota_services.text import storable
from rota_workers.runtimes.acp.presets import ERROR_FORMS
from rota_workers.runtimes.acp.team_server import NAME
from rota_workers.tools.secrets import Secrets

LOOKING = frozenset({"read", "search", "think"})
_CHANGING = frozenset({"edit", "delete", "move"})
_VERDICTS = ("approve", "rework")
_LONGEST_TITLE, _LONGEST_OUTPUT = 200, 4000
_MOST_GATHERED = 2**16
_OWN_WARNING = re.compile(r"Warning: .*\n\n")  # Codex sends one whole, before its model speaks.
# How Claude Code, Codex and OpenCode title a call to one of Rota's tools.
_TEAM_TITLES = (f"{NAME}: %s", f"mcp__{NAME}__%s", f"{NAME}_%s")

ToolUpdate = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


@dataclass
class Action:
    """One of its tool calls, as its updates have described it so far."""

    title: str = "a tool"
    whole_title: str = ""
    kind: str = "other"
    given: Any = None
    output: str = ""
    is_mcp: bool = False
    server: str | None = None
    is_teams: bool = False
    ended: bool = False
    asked: bool = False  # It needed permission.
    refused: bool = False
    setbacks_before: int = 0
    places: list[str] = field(default_factory=list)

    def detail(self) -> str:
        """Gemini CLI gives a command only as the title, which a person must see whole."""
        rest = {"paths": self.places} if self.places else {"action": self.whole_title}
        return json.dumps(self.given or rest, ensure_ascii=False)


class Account:
    def __init__(self, tools: tuple[Tool, ...], secrets: Secrets) -> None:
        self.unsaved: list[Activity | str] = []
        self.setback: Action | None = None  # A refusal or a failed edit that it has not got past.
        self.running = 0
        self._team_titles = {title % tool.name for title in _TEAM_TITLES for tool in tools}
        self._secrets = secrets
        self._said: list[str] = []
        self._held_back = self._last_piece = ""
        self._actions: dict[str, Action] = {}
        self._setbacks = 0
        self._broke = False

    @property
    def answer(self) -> str:
        """What it has said since it last began a tool call."""
        return "".join(self._said) + self._held_back

    @property
    def ended_on_error(self) -> bool:
        """A CLI sends an error in one piece, whatever its model had said until then."""
        texts = (self._last_piece, self.answer)
        return self._broke or any(ERROR_FORMS.match(text.strip()) for text in texts)

    def note(self, update: schema.SessionInfoUpdate) -> None:
        """Codex gives a provider's error as its own message, and ends as if all were well."""
        match update.field_meta:
            case {"codex": {"threadStatus": {"type": "systemError"}}}:
                self._broke = True

    def hear(self, text: str) -> str:
        """Gives what may be shown of it."""
        if not (self._said or self._actions) and _OWN_WARNING.fullmatch(text):
            self.unsaved.append(self._secrets.redact(text.strip()))
            return ""
        shown, self._held_back = self._secrets.redact_so_far(self._held_back + storable(text))
        self._said.append(shown)
        self._last_piece = text.strip() or self._last_piece
        return shown

    def follow(self, update: ToolUpdate) -> Action:
        action = self._actions.get(update.tool_call_id) or self._begin(update.tool_call_id)
        if update.title:
            action.whole_title = self._secrets.redact(update.title)
            action.title = " ".join(action.whole_title.split())[:_LONGEST_TITLE]
        action.kind = update.kind or action.kind
        action.given = self._secrets.redact_json(update.raw_input) or action.given
        action.places = [place.path for place in update.locations or ()] or action.places
        action.output = _text_of(update) or ("" if update.content == [] else action.output)
        match update.field_meta:
            case {"is_mcp_tool_call": True}:  # Codex gives these the same kind as a command.
                action.is_mcp = True
            case {"terminal_output_delta": {"data": str(more)}}:  # Codex, from a command.
                action.output = self._secrets.redact(action.output + more)[-_MOST_GATHERED:]
            case {"gemini-cli": {"mcp": {"server_name": str(server)}}}:
                action.server = server
        # The model chooses the title of a command, so a title alone proves nothing.
        named_so = action.is_teams or action.title in self._team_titles
        looks_so = named_so and (action.kind == "other" or action.is_mcp)
        action.is_teams = action.server == NAME if action.server else looks_so
        if update.status in ("completed", "failed") and not action.ended:
            self._end(update.tool_call_id, action, failed=update.status == "failed")
        return action

    def refuse(self, action: Action) -> None:
        action.refused = True
        self._set_back(action)

    def accept(self, call: ToolCall) -> None:
        """A team tool has worked. With some, the CLI itself says what becomes of its job."""
        is_verdict = call.name == "board" and json.loads(call.arguments).get("action") in _VERDICTS
        if is_verdict or call.name in ("report", "delegate"):
            self.setback = None

    def _set_back(self, action: Action) -> None:
        self._setbacks += 1
        if action.kind in _CHANGING or not (self.setback and self.setback.kind in _CHANGING):
            self.setback = action

    def _gets_past_setback(self, action: Action) -> bool:
        """A command may be only an `ls`, so it makes up for no edit, and unasked for nothing."""
        if not self.setback or action.setbacks_before != self._setbacks or action.is_teams:
            return False
        was_allowed = action.asked and action.kind not in LOOKING
        return action.kind in _CHANGING or (was_allowed and self.setback.kind not in _CHANGING)

    def _begin(self, call_id: str) -> Action:
        if self.answer.strip():
            self.unsaved.append(self.answer)
        self._said, self._held_back, self._last_piece = [], "", ""
        self.running += 1
        action = self._actions[call_id] = Action(setbacks_before=self._setbacks)
        return action

    def _end(self, call_id: str, action: Action, *, failed: bool) -> None:
        action.ended = True
        self.running -= 1
        if failed and action.kind in _CHANGING and not action.refused:
            self._set_back(action)
        elif not failed and self._gets_past_setback(action):
            self.setback = None
        if not action.is_teams:  # The engine has recorded those itself.
            output = self._secrets.redact(action.output)
            if len(output) > _LONGEST_OUTPUT:
                output = f"{output[: _LONGEST_OUTPUT // 2]}\n…\n{output[-_LONGEST_OUTPUT // 2 :]}"
            self.unsaved.append(Activity(call_id[:_LONGEST_TITLE], action.title, output, failed))
        action.output, action.given = "", None


def _text_of(update: ToolUpdate) -> str:
    lines = []
    for part in update.content or ():
        if isinstance(part, schema.FileEditToolCallContent):
            lines.append(f"Edit of {part.path}")
        elif isinstance(part, schema.ContentToolCallContent):
            lines.append(getattr(part.content, "text", ""))
    if not lines and (raw := update.raw_output) is not None:
        return raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)
    return "\n".join(lines)
