"""How a team file differs from the stored team."""

from collections.abc import Iterator
from typing import Any

import msgspec

from rota_services.budgets import shared
from rota_services.budgets.caps import caps_of
from rota_services.db.schema.organisation import Budget
from rota_services.db.tx import Tx
from rota_services.teams.cli_spec import CliSpec
from rota_services.teams.roster import Roster
from rota_services.teams.spec import MemberSpec, TeamSpec
from rota_services.text import shortened

_KEYS = {"members": "name", "tasks": "key", "triggers": "name", "notify": "name"}
_LONGEST_VALUE = 60


def spec_of(tx: Tx, team: Roster) -> TeamSpec:
    return stored_spec(team, shared.read_of(tx, [team.id]))


def stored_spec(team: Roster, budgets: list[Budget]) -> TeamSpec:
    """The team file that would leave the team as it is, with any limit that a person has raised."""
    members = []
    written = {key: seat for key, seat in team.seats.items() if seat.is_written}
    for seat in written.values():
        shared = {"agent": seat.agent_id, "instructions": seat.duty}
        profile: dict[str, Any] = (
            msgspec.json.decode(msgspec.json.encode(seat.profile)) if seat.private else shared
        )
        if "cli" in profile:
            profile["cli"] = CliSpec.model_validate(profile["cli"])
        edges = seat.delegates_to
        members.append(
            MemberSpec.model_construct(
                name=seat.name,
                role=seat.role,
                lead=seat is team.lead,
                delegates_to=None
                if edges is None
                else [written[e].name for e in edges if e in written],
                asks=seat.asks,
                stages=None if seat.stages is None else list(seat.stages),
                about=seat.about,
                **profile,
            )
        )
    budget = team.charter.budget.model_copy(update=dict(caps_of(budgets)))
    charter: dict[str, Any] = dict(team.charter) | {"budget": budget}
    return TeamSpec.model_construct(
        name=team.name, members=members, structured=team.structured, **charter
    )


def differences(old: TeamSpec | None, new: TeamSpec) -> list[str]:
    empty: dict[str, Any] = {section: {} for section in _KEYS}
    after = _plain(new)
    return list(_compare("", _plain(old) if old else after | empty, after))


def _plain(spec: TeamSpec) -> dict[str, Any]:
    plain = spec.model_dump()
    for section, key in _KEYS.items():
        plain[section] = {item[key]: item for item in plain[section]}
    for name, member in plain["members"].items():
        member["lead"] = name == spec.lead.name
    return plain


def _compare(path: str, old: Any, new: Any) -> Iterator[str]:
    if not isinstance(old, dict) or not isinstance(new, dict):
        if old != new:
            yield f"~ {path}: {_shown(old)} -> {_shown(new)}"
        return
    prefix = f"{path}." if path else ""
    yield from (f"- {prefix}{key}" for key in old if key not in new)
    for key, value in new.items():
        yield from _compare(prefix + key, old[key], value) if key in old else [f"+ {prefix}{key}"]
    if path in _KEYS and [k for k in old if k in new] != [k for k in new if k in old]:
        yield f"~ {path}: another order"


def _shown(value: Any) -> str:
    text = msgspec.json.Encoder(decimal_format="number").encode(value).decode()
    return shortened(text, _LONGEST_VALUE)
