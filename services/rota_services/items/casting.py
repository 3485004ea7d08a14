"""What a seat runs on, and in which repository."""

import posixpath
import re

import msgspec

from rota_services.db.schema.items import Item, Repository
from rota_services.db.schema.organisation import Cli, Profile
from rota_services.errors import Conflict, Invalid
from rota_services.items import wording
from rota_services.phrases import quoted
from rota_services.runs import models
from rota_services.teams.roster import Roster, Seat

OPPOSITE = "opposite"
WORKSPACES = "workspaces/"
_CLAUDES = re.compile(r"claude|opus|sonnet|haiku")


def provider_of(team: Roster, profile: Profile) -> str:
    if profile.provider or profile.cli:
        return profile.cli.harness if profile.cli else OPPOSITE
    return (model_of(team, profile) or "").partition(":")[0]


def model_of(team: Roster, profile: Profile) -> str | None:
    """None: its coding CLI's own choice."""
    if profile.cli:
        return profile.cli.model
    return profile.model or team.charter.model or team.rules.default_model


def cast(team: Roster, seat: Seat, item: Item, asked: str | None) -> Profile:
    """The member's profile for this dispatch. It has no folder until it has its worktree."""
    profile = seat.profile
    if profile.guest:
        raise Conflict(f"{seat.name} is on a guest computer, where Rota makes no worktrees.")
    if profile.provider == OPPOSITE:
        profile = on_provider(team, seat, _opposite(team, seat, item, asked))
    elif asked and asked != (own := provider_of(team, profile)):
        raise Conflict(f"{seat.name} runs on {own}, not on {quoted(asked)}.")
    require_usable(team, profile)
    return profile


def on_provider(team: Roster, seat: Seat, name: str) -> Profile:
    """A model that is another provider's gives way to this one's default."""
    provider = team.charter.all_providers[name]
    if provider.cli is None:
        return msgspec.structs.replace(seat.profile, provider=None, cli=None, model=provider.model)
    keys, wanted = provider.cli.model_dump(exclude_defaults=True), seat.about.get("model")
    if isinstance(wanted, str) and wanted != "inherit" and name in ("claude", "codex"):
        keys |= {"model": wanted} if suits(name, wanted) else {}
    return msgspec.structs.replace(
        seat.profile,
        provider=None,
        model=None,
        tools=(),
        approve=(),
        fallbacks=(),
        advisors=(),
        max_tokens=None,
        temperature=None,
        cli=msgspec.convert(keys, Cli),
    )


def cannot_commit(profile: Profile) -> bool:
    """It can write files, but has nothing to run git with."""
    return "files" in profile.tools and "shell" not in profile.tools


def suits(harness: str, model: str) -> bool:
    """Claude Code runs only Claude's models, and Codex only others."""
    return harness not in ("claude", "codex") or bool(_CLAUDES.match(model)) == (
        harness == "claude"
    )


def has_repository(team: Roster, item: Item) -> bool:
    return bool(item.repository or team.charter.repo or team.charter.workspaces)


def repository_of(team: Roster, item: Item) -> Repository | None:
    """None: the team works with no repository."""
    plan, path = team.charter, item.fields.get("path")
    if not has_repository(team, item):
        if path:
            raise Conflict(f"{item.key} has a `path`, but the team has no `workspaces` folder.")
        return None
    if item.repository:
        return item.repository
    if plan.repo and not (path and plan.workspaces):
        return Repository(url=plan.repo.url, credentials=plan.repo.credentials)
    inside = posixpath.normpath(path or "")
    if not inside.startswith(WORKSPACES) or inside.startswith(f"{WORKSPACES}_worktrees"):
        raise Conflict(f"{item.key} needs a `path` to a git repository, as {WORKSPACES}NAME.")
    return Repository(plan.workspaces, inside.removeprefix(WORKSPACES), plan.workspaces_machine)


def _opposite(team: Roster, seat: Seat, item: Item, asked: str | None) -> str:
    offered = list(team.charter.all_providers)
    built = [provider for provider, members in item.builders.items() if members]
    if not built:
        why = "" if has_repository(team, item) else f" {wording.NO_REPOSITORY}"
        raise Conflict(
            f"Nobody has built {item.key} yet, so {seat.name} has no opposite provider.{why}"
        )
    if any(seat.name in members for members in item.builders.values()):
        raise Conflict(
            f"{seat.name} helped to build {item.key}, and nobody reviews their own work."
        )
    if asked and asked not in offered:
        raise Invalid(f"--provider must be one of {', '.join(offered)}.")
    others = [provider for provider in offered if provider not in built]
    if others and asked in built:
        raise Conflict(f"{asked} built {item.key}, so {seat.name} must run on {others[0]}.")
    if not (others or asked):
        names = " and ".join(offered)
        raise Conflict(f"{names} both built {item.key}. Dispatch once for each, with --provider.")
    return asked or others[0]


def require_usable(team: Roster, profile: Profile) -> None:
    """An item's budget is in USD, so a seat's model must have a price."""
    if profile.cli:
        return
    model = model_of(team, profile)
    try:
        if model is None:
            raise Invalid(models.NO_MODEL)
        team.rules.usable(model)
        if not team.tariff(model):
            raise models.no_price(model)
    except Invalid as unusable:  # It is the team that is wrong, and not the command.
        raise Conflict(str(unusable)) from None
