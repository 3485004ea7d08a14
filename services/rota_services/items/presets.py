"""The values that `set` takes, and what each makes of a member."""

from collections.abc import Iterable
from dataclasses import replace as with_changes

from msgspec.structs import replace

from rota_services.db.schema.organisation import Profile
from rota_services.errors import Conflict, Invalid
from rota_services.items import casting
from rota_services.items.roster_rows import INHERIT, member_row
from rota_services.phrases import quoted
from rota_services.teams.roster import Roster, Seat

_EFFORTS = (INHERIT, "low", "medium", "high")
_MODELS = {"claude": ("opus", "sonnet", "haiku"), "codex": ("gpt-5-codex", "gpt-5")}
_VENDORS = {"claude": "anthropic", "codex": "openai"}


def listed(teams: list[Roster]) -> dict[str, object]:
    providers = (name for team in teams for name in team.charter.all_providers)
    return {
        "provider": list(dict.fromkeys((*_MODELS, casting.OPPOSITE, *providers))),
        "model": [INHERIT, *(model for models in _MODELS.values() for model in models)],
        "effort": _EFFORTS,
        "models": _MODELS,
    }


def with_effort(team: Roster, seat: Seat, effort: str) -> Seat:
    _require_one_of(_EFFORTS, "effort", effort)
    return _with(seat, replace(seat.profile, effort=None if effort == INHERIT else effort))


def with_provider(team: Roster, seat: Seat, name: str) -> Seat:
    if name == casting.provider_of(team, seat.profile):
        return seat
    _require_one_of([*team.charter.all_providers, casting.OPPOSITE], "provider", name)
    before = seat.profile
    if before.cli:
        seat = _wanting(seat, member_row(team, seat)["model"])
    if name == casting.OPPOSITE:
        if seat.agent_id == team.lead.agent_id:
            raise Conflict(f"{seat.name} leads the team, and the lead cannot be opposite.")
        return _with(seat, replace(before, provider=name, model=None, cli=None))
    after = casting.on_provider(team, seat, name)
    if before.cli and after.cli:  # What it may do unasked is no matter of the provider.
        after = replace(after, cli=replace(after.cli, permissions=before.cli.permissions))
    return _with(seat, after)


def with_model(team: Roster, seat: Seat, model: str) -> Seat:
    """Beside the presets, any model that has a price: for a coding CLI, by its bare name."""
    profile = seat.profile
    if not (profile.cli or profile.provider):
        if model != INHERIT and not (":" in model and _is_priced(team, model)):
            raise Invalid(f"{seat.name} needs {INHERIT}, or a provider:name that has a price.")
        if model != INHERIT:
            team.rules.usable(model)
        return _with(seat, replace(profile, model=None if model == INHERIT else model))
    if not any(_is_priced(team, f"{vendor}:{model}") for vendor in _VENDORS.values()):
        _require_one_of([INHERIT, *_MODELS["claude"], *_MODELS["codex"]], "model", model)
    if profile.cli:
        own = model if model != INHERIT and casting.suits(profile.cli.harness, model) else None
        profile = replace(profile, cli=replace(profile.cli, model=own))
    return _with(_wanting(seat, model), profile)


def _wanting(seat: Seat, model: str) -> Seat:
    """Kept for whichever provider it suits."""
    about = {key: value for key, value in seat.about.items() if key != "model"}
    return with_changes(seat, about=about if model == INHERIT else about | {"model": model})


def _with(seat: Seat, profile: Profile) -> Seat:
    return with_changes(seat, profile=profile)


def _is_priced(team: Roster, model: str) -> bool:
    return bool(team.tariff(model))


def _require_one_of(presets: Iterable[str], key: str, value: str) -> None:
    if value not in (presets := list(presets)):
        raise Invalid(f"{quoted(value)} is no preset for {key}; use {', '.join(presets)}.")
