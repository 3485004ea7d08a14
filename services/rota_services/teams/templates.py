"""Templates: the team files that come with Rota, and those that a space keeps."""

import contextlib
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from types import MappingProxyType
from typing import Any

from pydantic import ValidationError

from rota_services.actors import Actor
from rota_services.db.schema.organisation import Template as Stored
from rota_services.db.tx import Tx
from rota_services.errors import Invalid, NotFound
from rota_services.phrases import quoted, suggestion
from rota_services.spaces import find_space
from rota_services.teams.files import explain, parse_team
from rota_services.teams.spec import TeamSpec
from rota_services.teams.toml_templates import is_toml, parse_toml

_FOLDER = resources.files("rota_services.teams")
_PLACEHOLDER = re.compile(r"\{(goal|team_name|leader)\}")
_ANY_GOAL = "the goal that you are given"
_LARGE = 20_000  # Characters.


@dataclass(frozen=True)
class Template:
    spec: TeamSpec
    file_name: str
    source: str
    built_in: bool = False

    @classmethod
    def parse(cls, source: str, file_name: str) -> "Template":
        """In either form. Raises Invalid."""
        parse = parse_toml if is_toml(file_name) else parse_team
        return cls(parse(source, file_name), file_name, source)

    def team(self, name: str | None = None, goal: str | None = None) -> TeamSpec:
        """Its tasks keep their placeholders, which each run fills in."""
        spec, goal = self.spec, (goal or "").strip()
        name = spec.name if name is None else name.strip()
        values = {"team_name": name, "leader": spec.lead.name}
        own_goal = goal or fill(spec.goal or "", values | {"goal": name})
        # Instructions outlive a run, so they name a goal only if the team was made for it.
        standing = values | {"goal": goal or _ANY_GOAL}
        fields: dict[str, Any] = spec.model_dump(mode="json", exclude_unset=True)
        fields |= {
            "name": name,
            "goal": own_goal or (name if is_toml(self.file_name) else None),
            "description": fill(spec.description, values | {"goal": own_goal or name}),
            "protocol": fill(spec.protocol, standing),
        }
        for member, given in zip(fields["members"], spec.members, strict=True):
            member["role"] = fill(given.role, standing)
            member["instructions"] = fill(given.instructions, standing)
        try:
            return TeamSpec.model_validate(fields)
        except ValidationError as error:
            raise Invalid(f"The team's {explain(error.errors()[0])}.") from None


# A list would otherwise parse each of a space's templates, every time. As with the built-in
# ones, copy a spec before changing it.
_remembered = functools.lru_cache(maxsize=500)(Template.parse)


def fill(text: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values[found[1]], text)


def read_team(source: str, file_name: str) -> TeamSpec:
    """The team that a file of either form describes. Raises Invalid."""
    template = Template.parse(source, file_name)
    return template.team() if is_toml(file_name) else template.spec


def available(tx: Tx, actor: Actor) -> dict[str, Template]:
    """In order of name. The space's own replace the built-in, unless they no longer parse."""
    found = {each.spec.name: each for each in filter(None, map(built_in, _sources()))}
    for row in tx.find(Stored, space_id=find_space(tx, actor, None).id):
        with contextlib.suppress(Invalid):
            parse = _remembered if len(row.source) < _LARGE else Template.parse
            found[row.name] = parse(row.source, row.file_name)
    return dict(sorted(found.items()))


def list_templates(tx: Tx, actor: Actor) -> dict[str, TeamSpec]:
    return {name: template.spec for name, template in available(tx, actor).items()}


def look_up_template(tx: Tx, space_id: str, name: str) -> Template | None:
    """Raises Invalid if it no longer parses: the built-in of its name is not what was meant."""
    for row in tx.find(Stored, space_id=space_id, name=name):
        return Template.parse(row.source, row.file_name)
    return built_in(name)


def find_template(tx: Tx, actor: Actor, name: str) -> Template:
    if found := look_up_template(tx, find_space(tx, actor, None).id, name):
        return found
    raise NotFound(f"There is no template {quoted(name)}; {suggestion(name, available(tx, actor))}")


@functools.cache
def templates() -> Mapping[str, TeamSpec]:
    """The built-in teams, in order of name. They are shared: copy one before changing it."""
    return MappingProxyType(
        {name: parse_team(source, f"{name}.yaml") for name, source in _sources().items()}
    )


def template_source(name: str) -> str:
    """Raises NotFound."""
    sources = _sources()
    if name not in sources:
        raise NotFound(f"There is no template {quoted(name)}; {suggestion(name, sources)}")
    return sources[name]


def starter() -> str:
    """The commented file that `rota init` writes."""
    return (_FOLDER / "starter.yaml").read_text("utf-8")


def built_in(name: str) -> Template | None:
    if name not in _sources():
        return None
    return Template(templates()[name], f"{name}.yaml", _sources()[name], built_in=True)


@functools.cache
def _sources() -> dict[str, str]:
    files = sorted((_FOLDER / "built_in").iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".yaml"): file.read_text("utf-8")
        for file in files
        if file.name.endswith(".yaml")
    }
