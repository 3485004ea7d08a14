"""The keys of a team file that open a worker's machine to a member."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from rota_services.actors import Actor
from rota_services.db.schema.organisation import Agent, Profile
from rota_services.errors import Invalid
from rota_services.phrases import quoted
from rota_services.settings import settings
from rota_services.teams.spec import MemberSpec, TeamSpec

TOOLS_OFF_HOST = frozenset({"files", "web"})


class Origin(NamedTuple):
    """Where the caller has the team file."""

    directory: str
    home: str | None = None
    machine: str | None = None  # None: the server's own.


def anchor_paths(spec: TeamSpec, origin: Origin | None) -> None:
    """Make each path a full one. A member with a path of the caller's runs on that machine."""
    here = (origin and origin.machine) or settings().machine
    for path, machine in _placed_paths(spec):
        if path and machine and machine.lower() != here.lower() and not posixpath.isabs(path):
            raise Invalid(
                f"The path {quoted(path)} is on {machine}, but `~` and relative paths start on "
                f"{here}, where the file is applied. Give its full path on {machine}."
            )
    if spec.new_members_in:
        spec.new_members_in = _full(spec.new_members_in, origin)
    if spec.workspaces:
        spec.workspaces = _full(spec.workspaces, origin)
        spec.workspaces_machine = spec.workspaces_machine or here
    if spec.repo and ":" not in spec.repo.url:
        spec.repo.url = _full(spec.repo.url, origin)
    for trigger in spec.triggers:
        if trigger.folder and not posixpath.isabs(trigger.folder):
            trigger.folder = _full(trigger.folder, origin)
            trigger.machine = trigger.machine or (origin.machine if origin else None)
    for member in spec.members:
        paths = filter(None, (member.folder, *member.skills))
        if origin and not member.machine and not all(map(posixpath.isabs, paths)):
            member.machine = here
        member.folder = member.folder and _full(member.folder, origin)
        member.skills = [_full(path, origin) for path in member.skills]


def opens_more(old: TeamSpec | None, new: TeamSpec) -> bool:
    """Whether it lets a member do anything on a host that it could not do before."""
    if old is None:
        return any(_grants(new))
    return not set(_grants(new)) <= set(_grants(old)) or _asks_less(old, new)


def check_return(actor: Actor, agent: Agent) -> None:
    """A team's own agent lost what it was granted when it left. A shared one is the space's."""
    if agent.made_for and reaches_host(agent.profile):
        actor.require_operator()


def reaches_host(own: Profile) -> bool:
    on_host = (
        own.folder,
        own.machine,
        own.cli,
        own.provider,
        own.skills,
        own.network,
        own.env_files,
    )
    return any(on_host) or not TOOLS_OFF_HOST.issuperset(own.tools)


def _grants(spec: TeamSpec) -> Iterator[tuple[object, ...]]:
    if spec.new_members_in:
        yield "new_members_in", spec.new_members_in
    if spec.workspaces:
        yield "workspaces", spec.workspaces, spec.workspaces_machine
    if spec.repo:
        yield "repo", spec.repo.url, spec.repo.credentials
    if spec.providers or any(member.provider for member in spec.members):
        offered = spec.all_providers.values()
        yield from (("cli", each.cli.model_dump_json()) for each in offered if each.cli)
    yield from (("notify", each.url) for each in spec.notify if each.url)  # A worker's variable.
    for trigger in spec.triggers:
        if trigger.folder:
            yield "watch", trigger.folder, trigger.machine
        elif trigger.type == "file" and posixpath.isabs(trigger.path or ""):
            yield "watch", trigger.path, None
        yield from (("variable", name) for name in trigger.secrets().values() if name)
    for member in spec.members:
        own = (member.name, member.agent, member.machine)
        yield from ((*own, *grant) for grant in _member_grants(spec, member))


def _member_grants(spec: TeamSpec, member: MemberSpec) -> Iterator[tuple[object, ...]]:
    yield from (("verify", t.verify) for t in spec.tasks if t.verify and t.owner == member.name)
    if member.machine:  # Its workers may have other keys, and reach other networks.
        yield ("machine",)
    if member.cli:  # Even a preset runs there, and spends the operator's login.
        yield "cli", member.cli.model_dump_json()
    if member.provider and any(each.cli for each in spec.all_providers.values()):
        yield ("opposite",)
    yield from (("skill", path) for path in member.skills)
    if member.folder:
        yield "folder", member.folder
    if member.network:
        yield ("network",)
    if member.env_files:
        yield ("env_files",)
    for tool in set(member.tools) - ({"web"} if member.folder else TOOLS_OFF_HOST):
        yield "tool", tool
        if tool not in member.approve:
            yield "unasked", tool


def _asks_less(old: TeamSpec, new: TeamSpec) -> bool:
    """Whether a single tool of a server, for which a member had to ask, is now free to it."""
    before = {member.name: member.approve for member in old.members}
    return any(
        name.startswith(f"{tool}_") and name not in member.approve
        for member in new.members
        for tool in set(member.tools) - TOOLS_OFF_HOST - set(member.approve)
        for name in before.get(member.name, ())
    )


def _placed_paths(spec: TeamSpec) -> Iterator[tuple[str | None, str | None]]:
    """Each path, and the machine that the file names for it."""
    yield spec.workspaces, spec.workspaces_machine
    yield from ((trigger.folder, trigger.machine) for trigger in spec.triggers)
    for member in spec.members:
        yield from ((path, member.machine) for path in (member.folder, *member.skills))
        if member is spec.lead or member.delegates_to:  # It makes its hires' folders where it runs.
            yield spec.new_members_in, member.machine


def _full(path: str, origin: Origin | None) -> str:
    first, _, rest = path.partition("/")
    if not first:
        return path
    start, rest = (
        (origin and origin.home, rest) if first == "~" else (origin and origin.directory, path)
    )
    if not start:
        raise Invalid(
            f"The path {quoted(path)} is not a full one, and the server cannot tell where it "
            "starts. Write it in full, or apply the file with `rota apply`."
        )
    return posixpath.normpath(posixpath.join(start, rest))
