"""Makes a team say what TEAM.md says, and leaves alone all that TEAM.md has no word for."""

from typing import Any

from pydantic import ValidationError

from rota_services.actors import Actor
from rota_services.db.schema.organisation import Team
from rota_services.db.tx import Tx
from rota_services.items import casting
from rota_services.items.folder import contents, names
from rota_services.items.folder.contents import Contents
from rota_services.items.folder.lines import Remark
from rota_services.items.folder.team_md import MemberEntry
from rota_services.items.roster_rows import ALL_STAGES, INHERIT
from rota_services.phrases import quoted, suggestion
from rota_services.teams import applying, editing
from rota_services.teams.changes import spec_of
from rota_services.teams.cli_spec import PRESETS
from rota_services.teams.files import explain
from rota_services.teams.mistakes import FieldMistake, LineMistake
from rota_services.teams.roster import Roster
from rota_services.teams.spec import TeamSpec

Keys = dict[str, Any]


def settle(
    tx: Tx,
    actor: Actor,
    folder: Contents,
    team: Roster | None,
    now: Contents | None,
    place: Keys,
    *,
    unattended: bool,
) -> tuple[Roster, list[str]]:
    """`now`: that team's own folder. `place`: its `workspaces`. Also gives what has changed."""
    stored = spec_of(tx, team) if team else None
    before = stored.model_dump(exclude_defaults=True) if stored else {}
    try:
        wanted = _overlaid(before, folder, now, team) | place
        wanted = _unattended(wanted, folder) if unattended else wanted
        spec = None if wanted == before else _validated(wanted, folder)
    except LineMistake as mistake:
        raise contents.refusal(mistake) from None
    changes = []
    if spec:
        applied = applying.apply_team(tx, actor, spec)
        team, changes = applied.team, applied.changes
    assert team
    row, pauses = tx.get(Team, team.id), []
    if row.paused != folder.paused:
        row.paused = folder.paused
        pauses.append(f"~ paused: {str(folder.paused).lower()}")
    for entry in folder.team.members:
        if (seat := team.named(entry.id)) and seat.paused != entry.paused:
            editing.member_row(tx, row, seat.agent_id).paused = entry.paused
            pauses.append(f"~ members.{seat.name}.paused: {str(entry.paused).lower()}")
    return editing.save(tx, row) if pauses else team, changes + pauses


def _overlaid(before: Keys, folder: Contents, now: Contents | None, team: Roster | None) -> Keys:
    """The team file `before`, with each thing in which the two folders differ."""
    new, old = folder.team, now.team if now else None
    keys: Keys = before | {"name": new.id}
    for name in ("stages", "gates"):
        if not old or getattr(new, name) != getattr(old, name):
            keys[name] = getattr(new, name)
    if new.budget.default != (old.budget.default if old else 0):
        keys["budget"] = keys.get("budget", {}) | {"per_item": {"usd": new.budget.default}}
    new.about.setdefault("type", "team")
    if not old or new.about != old.about:
        keys["about"] = _merged(before.get("about", {}), old.about if old else {}, new.about)

    members = {member["name"].lower(): member for member in before.get("members", ())}
    entries = {entry.id.lower(): entry for entry in old.members} if old else {}
    seen = set()
    for index, entry in enumerate(new.members):
        name, line = entry.id.lower(), folder.tree.line_of(("members", index))
        if name in seen:
            raise LineMistake(line, f"two members have the id {quoted(entry.id)}; rename one")
        seen.add(name)
        if name in members or name not in entries:  # Or no team file speaks for it.
            members[name] = _member(members.get(name), entries.get(name), entry, line)
    for name in entries.keys() - seen:
        reason = f"{entries[name].id} is not listed, and stays; `member remove` takes it off"
        folder.remarks.append(Remark(names.TEAM, folder.tree.line_of(("members",)), reason))

    lead = (new.lead or (team.lead.name if team else new.members[0].id)).lower()
    if not team or lead != team.lead.name.lower():
        if lead not in members:
            advice = suggestion(lead, [member["name"] for member in members.values()])
            line = folder.tree.line_of(("lead",))
            raise LineMistake(line, f"the lead {quoted(new.lead)} is not a member; {advice}")
        members = {name: member | {"lead": name == lead} for name, member in members.items()}
    return keys | {"members": list(members.values())}


def _unattended(keys: Keys, folder: Contents) -> Keys:
    """Each coding CLI runs its commands unasked, also in an `opposite` member's seat."""

    def allowed(each: Keys) -> Keys:
        return each | {"cli": each["cli"] | {"permissions": "allow"}} if each.get("cli") else each

    keys = keys | {"members": [*map(allowed, keys["members"])]}
    if any(member.get("provider") for member in keys["members"]):
        providers = _validated(keys, folder).all_providers.values()
        keys["providers"] = [allowed(each.model_dump(exclude_defaults=True)) for each in providers]
    return keys


def _member(before: Keys | None, old: MemberEntry | None, new: MemberEntry, line: int) -> Keys:
    keys: Keys = dict(before or {"name": new.id})
    old = old or MemberEntry(id=new.id)
    if new.role != old.role:
        keys["role"] = new.role
    if new.effort != old.effort:
        keys["effort"] = None if new.effort == INHERIT else new.effort
    if new.stage != old.stage:
        keys["stages"] = None if ALL_STAGES in map(str.lower, new.stage) else new.stage
    if new.about != old.about:
        keys["about"] = _merged(keys.get("about", {}), old.about, new.about)
    if (new.provider, new.model) != (old.provider, old.model):
        keys |= _runs_on(keys, new, line)
    return keys


def _runs_on(before: Keys, entry: MemberEntry, line: int) -> Keys:
    provider = (entry.provider or "").lower()
    model = None if entry.model.lower() == INHERIT else entry.model
    about = {key: value for key, value in before.get("about", {}).items() if key != "model"}
    keys, cli = {"cli": None, "model": None, "provider": None}, before.get("cli") or {}
    # A model that does not suit is kept for whichever provider it does.
    unsuited = keys | {"about": about | {"model": model} if model else about}
    if provider in (*PRESETS, cli.get("harness")):
        cli = cli if cli.get("harness") == provider else {"harness": provider}
        if model and casting.suits(provider, model):
            return keys | {"about": about, "cli": cli | {"model": model}}
        return unsuited | {"cli": cli | {"model": None}}
    if provider == casting.OPPOSITE:
        return unsuited | {"provider": provider}
    if model and ":" in model and provider in ("", model.partition(":")[0].lower()):
        return keys | {"about": about, "model": model}
    if provider:
        advice = suggestion(provider, (*PRESETS, casting.OPPOSITE))
        raise LineMistake(line, f"{entry.id} cannot run on {quoted(provider)}; {advice}")
    return unsuited


def _merged(stored: Keys, old: Keys, new: Keys) -> Keys:
    kept = {key: value for key, value in stored.items() if key in new or key not in old}
    return kept | {key: value for key, value in new.items() if key not in old or old[key] != value}


def _validated(keys: Keys, folder: Contents) -> TeamSpec:
    try:
        return TeamSpec.model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    where = cause.location if isinstance(cause, FieldMistake) else problem["loc"]
    if where[0] == "members" and len(where) > 1:  # The file may have them in another order.
        name, entries = keys["members"][where[1]]["name"], folder.team.members
        where = ("members", *(n for n, entry in enumerate(entries) if entry.id == name))
    message = str(cause) if isinstance(cause, FieldMistake) else explain(problem)
    raise LineMistake(folder.tree.line_of(where), message)
