"""Reads an `.aiteam` project, on the machine that has it. It writes nothing."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from rota_services.agents.places import LONGEST_PATH, real_directory
from rota_services.errors import Invalid, Refusal
from rota_services.mismatches import explained
from rota_services.phrases import quoted
from rota_services.teams.mistakes import LineMistake
from rota_services.teams.yaml_tree import Node, read_tree
from rota_services.text import storable

T = TypeVar("T")

LONGEST_TEXT = 100_000
_MOST_DIRECTORIES = 200
_Label = Annotated[str, Meta(min_length=1, max_length=120)]
_Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]
_Path = Annotated[str, Meta(min_length=1, max_length=LONGEST_PATH)]
_Paths = Annotated[list[_Path], Meta(max_length=50)]


class InvalidLegacyTeam(Refusal):
    code = "INVALID_LEGACY_TEAM"


class LegacyAgent(Struct, rename="camel", forbid_unknown_fields=True):
    legacy_id: _Path
    name: _Path
    workspace: _Path
    hint: _Text
    skill_refs: _Paths
    responsibility: _Text


class Preview(Struct, rename="camel", forbid_unknown_fields=True):
    root: _Path
    name: _Path
    leader: _Path
    agents: Annotated[list[LegacyAgent], Meta(max_length=_MOST_DIRECTORIES)]
    errors: list[str]
    fingerprint: str = ""

    def digest(self) -> str:
        """Of everything but the fingerprint."""
        rest = msgspec.to_builtins(self)
        del rest["fingerprint"]
        return hashlib.sha256(msgspec.json.encode(rest)).hexdigest()


class _Metadata(Struct, frozen=True):
    name: _Label | None = None
    description: _Text = ""


class _ProjectSpec(Struct):
    main_agent: _Path
    agents_root: _Path = "../agents"


class _Project(Struct):
    spec: _ProjectSpec
    metadata: _Metadata = _Metadata()


class _Prompts(Struct, frozen=True):
    system: _Path | _Paths = []


class _Skills(Struct, frozen=True):
    enabled: _Paths = []


class _AgentSpec(Struct, frozen=True):
    prompts: _Prompts = _Prompts()
    skills: _Skills = _Skills()


class _Agent(Struct):
    metadata: _Metadata = _Metadata()
    spec: _AgentSpec = _AgentSpec()


def preview(root: str) -> Preview:
    """A member that cannot be read is listed in `errors`; a project or a leader is refused."""
    try:
        found = _read_project(Path(real_directory(root)))
    except Invalid as mistake:
        raise InvalidLegacyTeam(storable(str(mistake))) from None
    found.fingerprint = found.digest()
    return found


def _read_project(root: Path) -> Preview:
    project = _manifest(root, ".aiteam/project.yaml", "Project", _Project)
    leader = project.spec.main_agent
    agents_root = _inside(root, Path(".aiteam", project.spec.agents_root))
    agents: dict[str, LegacyAgent] = {}
    errors = []
    for directory in _directories(agents_root):
        try:
            agent = _read_agent(root, directory)
            if (first := agents.setdefault(agent.workspace, agent)) is not agent:
                raise Invalid(f"It is the same directory as {first.legacy_id}.")
        except Invalid as mistake:
            if directory.name == leader:
                raise Invalid(f"The main agent {leader} cannot be read: {mistake}") from None
            errors.append(storable(f"{directory.name}: {mistake}"))
    if all(agent.legacy_id != leader for agent in agents.values()):
        raise Invalid(f"The main agent {quoted(leader)} is not a directory in {agents_root}.")
    name = project.metadata.name or root.name
    return Preview(str(root), name, leader, list(agents.values()), errors)


def _directories(parent: Path) -> list[Path]:
    try:
        found = [p for p in parent.iterdir() if not p.name.startswith(".") and not p.is_file()]
    except OSError as error:
        raise Invalid(f"Cannot list {parent}: {error.strerror}.") from None
    if len(found) > _MOST_DIRECTORIES:
        raise Invalid(f"{parent} has over {_MOST_DIRECTORIES} directories, the most in a team.")
    return sorted(found)


def _read_agent(root: Path, directory: Path) -> LegacyAgent:
    workspace = Path(real_directory(str(_inside(root, directory))))
    agent = _manifest(workspace, ".aiteam/agent.yaml", "Agent", _Agent)
    prompts = agent.spec.prompts.system
    paths = [prompts] if isinstance(prompts, str) else prompts
    hint = "\n".join(_text(workspace, Path(".aiteam", path)) for path in paths)
    if len(hint) > LONGEST_TEXT:
        raise Invalid(f"Its prompts together have over {LONGEST_TEXT:,} characters.")
    return LegacyAgent(
        legacy_id=storable(directory.name),
        name=agent.metadata.name or storable(directory.name),
        workspace=str(workspace),
        hint=hint,
        skill_refs=[_skill(workspace, name) for name in agent.spec.skills.enabled],
        responsibility=agent.metadata.description,
    )


def _skill(workspace: Path, name: str) -> str:
    file = _inside(workspace, Path(".aiteam/skills", name, "SKILL.md"))
    return str(file) if os.path.isfile(file) else name  # noqa: PTH113 (Path's may raise)


def _inside(boundary: Path, path: Path) -> Path:
    """Its real path. The boundary is one already."""
    real = Path(os.path.realpath(storable(str(boundary / path))))
    if not real.is_relative_to(boundary):
        raise Invalid(f"{path} leads outside {boundary}.")
    return real


def _text(boundary: Path, path: Path) -> str:
    real = _inside(boundary, path)
    try:
        if not real.is_file():  # A pipe would never end.
            raise Invalid(f"There is no file {path} in {boundary}.")
        with real.open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_TEXT + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.")
    if len(text) > LONGEST_TEXT:
        raise Invalid(f"{path} has over {LONGEST_TEXT:,} characters.")
    return text


def _manifest(boundary: Path, name: str, kind: str, shape: type[T]) -> T:
    try:
        keys = _plain(read_tree(_text(boundary, Path(name))))
        if not isinstance(keys, dict) or str(keys.get("kind")).lower() != kind.lower():
            raise Invalid(f"{name} {'must say' if keys else 'is empty. It needs'} `kind: {kind}`.")
        return msgspec.convert(keys, shape)
    except LineMistake as mistake:
        raise Invalid(f"{name}:{mistake.line}: {mistake}.") from None
    except msgspec.ValidationError as error:
        raise Invalid(f"{name}: {explained(error)}") from None


def _plain(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: _plain(child) for key, child in node.value.items() if not child.is_blank}
    if isinstance(node.value, list):
        return [_plain(child) for child in node.value]
    return storable(node.value.strip())
