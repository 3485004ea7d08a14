"""Reads the TOML form of a template."""

import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from pydantic import ValidationError

from rota_services.errors import Invalid
from rota_services.models.families import maker_of
from rota_services.phrases import quoted
from rota_services.syntax_errors import explained
from rota_services.teams.files import explain
from rota_services.teams.mistakes import FieldMistake
from rota_services.teams.spec import TeamSpec
from rota_services.teams.yaml_tree import MAX_CHARACTERS
from rota_services.text import storable

_CALLER = "self"
_DELEGATING = ("team_delegate", "delegate")
# Here one tool does the work of several, so a member has it only if it may use them all.
_BOARD = ("task_list", "task_create", "task_comment")
_LEADS_BOARD = (*_BOARD, "task_update", "task_review", "team_task_control")
# Every member answers: in the chat, and to whoever gave it work.
_UNDENIABLE = ("message_send", "report")
_OUR_WORDS = {
    "`after`": "`depends_on`",
    "after names": "depends_on names",
    "have the name": "have the id",
}

_Patterns = Annotated[list[Annotated[str, Meta(max_length=200)]], Meta(max_length=500)]


class _Member(Struct, forbid_unknown_fields=True):
    id: str
    name: Annotated[str, Meta(max_length=200)] = ""
    role: str = ""
    model: str = ""
    prompt_addendum: str = ""
    tools: _Patterns | None = None
    tools_denied: _Patterns = []

    def denies(self, tool: str) -> bool:
        return _matches(tool, self.tools_denied)

    def lists(self, tool: str) -> bool:
        return self.tools is None or _matches(tool, self.tools)

    def may(self, *names_of_a_tool: str) -> bool:
        return any(map(self.lists, names_of_a_tool)) and not any(map(self.denies, names_of_a_tool))


class _Task(Struct, forbid_unknown_fields=True):
    key: str
    subject: Annotated[str, Meta(pattern=r"\S")]
    owner: str
    description: str = ""
    priority: Literal["low", "normal", "high", "critical"] = "normal"
    depends_on: list[str] = []


class _Template(Struct, forbid_unknown_fields=True):
    leader: _Member
    description: str = ""
    default_goal: str = ""
    strategy: str = ""
    members: list[_Member] = []
    tasks: list[_Task] = []


def is_toml(file_name: str) -> bool:
    return file_name.lower().endswith(".toml")


def parse_toml(source: str, file_name: str) -> TeamSpec:
    """Named after its file. Raises Invalid, as `file: cause; what to do`."""
    try:
        if len(source) > MAX_CHARACTERS:
            raise ValueError(f"the file has over {MAX_CHARACTERS:,} characters")
        template = msgspec.convert(tomllib.loads(source.lstrip("\ufeff")), _Template)
        # A Windows path splits on both kinds of slash.
        return TeamSpec.model_validate(_team(template, PureWindowsPath(file_name).stem))
    except ValidationError as error:
        cause = _cause(error)
    except RecursionError:
        cause = "the file is nested too deeply"
    except tomllib.TOMLDecodeError as error:
        cause = f"this is not valid TOML: {explained(error, source)}"
    except ValueError as error:
        cause = explained(error, source).replace("`$.", "`")
    raise Invalid(storable(" ".join(f"{file_name}: {cause}".splitlines())))


def _team(template: _Template, name: str) -> dict[str, Any]:
    leader = template.leader.name or template.leader.id

    def filled(text: str) -> str:
        return text.replace("{leader}", leader).strip()

    tasks = [
        {
            "key": task.key,
            "owner": task.owner,
            "subject": filled(task.subject),
            "brief": filled(f"{task.subject}\n\n{task.description}"),
            "priority": task.priority,
            "after": task.depends_on,
        }
        for task in template.tasks
    ]
    members = [
        _member(template.leader, "leader", _LEADS_BOARD),
        *(_member(m, "member", _BOARD) for m in template.members),
    ]
    return {
        "name": name,
        "description": filled(template.description),
        "goal": filled(template.default_goal) or None,
        "protocol": filled(template.strategy),
        "members": [m | {"instructions": filled(m["instructions"])} for m in members],
        "tasks": tasks,
    }


def _member(member: _Member, default_role: str, board_tools: tuple[str, ...]) -> dict[str, Any]:
    _check_tools(member)
    title = f"Your title: {member.name}." if member.name not in ("", member.id) else ""
    maker = maker_of(member.model)
    # A shared agent's model and tools are not one team's to choose, or to limit.
    has_own_settings = member.model or member.tools is not None or member.tools_denied
    return {
        "name": member.id,
        "role": member.role or default_role,
        "instructions": f"{title}\n\n{member.prompt_addendum}",
        "agent": None if has_own_settings or member.id.lower() == _CALLER else member.id,
        "model": f"{maker}:{member.model}" if maker else member.model or None,
        "delegates_to": None if member.may(*_DELEGATING) else [],
        "asks": member.may("ask_user"),
        "schedules": member.may("schedule"),
        "board": all(member.may(tool, "board") for tool in board_tools),
    }


def _check_tools(member: _Member) -> None:
    if denied := next(filter(member.denies, _UNDENIABLE), None):
        raise ValueError(
            f"tools_denied keeps {quoted(member.id)} from {denied}, but every member can answer "
            "in the chat and hand in its work; remove that entry"
        )


def _matches(tool: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(tool, pattern.strip().lower()) for pattern in patterns)


def _cause(error: ValidationError) -> str:
    problem = error.errors()[0]
    mistake = problem.get("ctx", {}).get("error")
    cause = str(mistake) if isinstance(mistake, FieldMistake) else explain(problem)
    for theirs, ours in _OUR_WORDS.items():
        cause = cause.replace(theirs, ours)
    return cause
