"""Saving and deleting a team's triggers."""

import posixpath
from typing import Any

from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.db.rows import new_id
from rota_services.db.schema.triggers import Overlap, Trigger, TriggerKind
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.phrases import quoted
from rota_services.settings import settings
from rota_services.spaces import find_space
from rota_services.teams.finding import lock_team
from rota_services.teams.roster import Roster
from rota_services.triggers import clock, credentials, daily_budget, ledger, watched
from rota_services.triggers.configs import parse_config
from rota_services.triggers.queries import find_trigger, look_up_trigger, rows_of, triggers_of
from rota_services.triggers.spec import MOST_TRIGGERS, SECRET_KEYS, Source, TriggerSpec

_CLOCK_KEYS = ("every", "cron", "timezone")


class Saved(Struct):
    trigger: Trigger
    secrets: dict[str, str]  # Those that were made just now, and are never shown again.


def save_trigger(
    tx: Tx,
    actor: Actor,
    team_reference: str,
    reference: str | None,
    kind: str | None,
    config: dict[str, Any] | None,
    enabled: bool | None,
) -> Saved:
    """With a `reference` it changes that trigger, and what is None stays as it is."""
    team = lock_team(tx, actor, team_reference, Right.MANAGE)
    team.require_active()
    if reference:
        (trigger,) = tx.lock(Trigger, [find_trigger(tx, team, team_reference, reference).id])
        if kind not in (None, trigger.kind):
            raise Invalid(f"A {trigger.kind} trigger cannot change its sourceType. Add another.")
    elif kind is None:
        raise Invalid("Missing required field: sourceType")
    elif len(triggers_of(tx, team)) >= MOST_TRIGGERS:
        raise Invalid(f"A team may have {MOST_TRIGGERS} triggers at most.")
    else:
        trigger = _new(tx, actor, team, kind, None)
    if config is not None or not reference:
        before = trigger.config
        source = parse_config(trigger.kind, config or {})
        _configure(tx, actor, trigger, credentials.with_references_kept(trigger, source))
        if trigger.name and trigger.config != before:
            raise _belongs_to_file(trigger)
    _switch(tx, trigger, trigger.enabled if enabled is None else enabled)
    if _needs_team_goal(trigger) and not team.charter.goal:
        raise Invalid(f"The team {team.name} has no goal of its own, so give the trigger one.")
    watched.check_room(team, trigger)
    daily_budget.ensure(tx, team)
    return Saved(trigger, credentials.make_missing(tx, trigger))


def delete_trigger(tx: Tx, actor: Actor, team_reference: str, reference: str) -> None:
    team = lock_team(tx, actor, team_reference, Right.MANAGE)
    if seen := look_up_trigger(tx, team, reference):
        if seen.name:
            raise _belongs_to_file(seen)
        for trigger in tx.lock(Trigger, [seen.id]):
            tx.delete(trigger)


def check_team_goal(tx: Tx, team: Roster, goal: str) -> None:
    """Refuses an empty one that a trigger depends on. The caller has the team's lock."""
    if not goal.strip() and team.charter.goal:
        _refuse_goalless(triggers_of(tx, team))


def match_file(tx: Tx, actor: Actor, team: Roster, before: list[TriggerSpec]) -> None:
    """Make the team file's triggers, and leave the others alone. The caller has the team's lock."""
    wanted = {spec.name: spec for spec in team.charter.triggers}
    kept: dict[str, Trigger] = {}
    for trigger in tx.lock(Trigger, [t.id for t in rows_of(tx, team.id) if t.name]):
        if trigger.name in wanted and wanted[trigger.name].type == trigger.kind:
            kept[trigger.name] = trigger
        else:
            tx.delete(trigger)
    for name, spec in wanted.items():
        if name not in kept or spec not in before:
            trigger = kept.get(name) or _new(tx, actor, team, spec.type, name)
            _configure(tx, actor, trigger, spec)
            _switch(tx, trigger, spec.enabled)
            if credentials.missing(trigger):
                trigger.error = credentials.NO_SECRET_YET
            kept[name] = trigger
    added_over_http = [trigger for trigger in triggers_of(tx, team) if not trigger.name]
    if not team.charter.goal:
        _refuse_goalless(added_over_http)
    for trigger in (*kept.values(), *added_over_http):
        watched.check_room(team, trigger)


def make_secrets(tx: Tx, team: Roster) -> list[Saved]:
    """For those of the team file's triggers that lack any. The caller has the team's lock."""
    tx.lock(Trigger, [row.id for row in rows_of(tx, team.id) if credentials.missing(row)])
    names = {(spec.name, spec.type) for spec in team.charter.triggers}
    hooks = (t for t in tx.all_tracked(Trigger) if (t.name, t.kind) in names)
    return [Saved(hook, credentials.make_missing(tx, hook)) for hook in hooks]


def _needs_team_goal(trigger: Trigger) -> bool:
    return trigger.enabled and not trigger.config.get("goal")


def _refuse_goalless(triggers: list[Trigger]) -> None:
    if trigger := next(filter(_needs_team_goal, triggers), None):
        raise Conflict(
            f"The {trigger.kind} trigger {trigger.name or trigger.id} runs on the team's goal. "
            "Give it a goal of its own, or switch it off, before you clear the team's."
        )


def _belongs_to_file(trigger: Trigger) -> Conflict:
    return Conflict(
        f"The trigger {trigger.name} comes from the team file, so change or remove it there. "
        "Here it can be switched off or on, or given a new secret."
    )


def _new(tx: Tx, actor: Actor, team: Roster, kind: str, name: str | None) -> Trigger:
    trigger = Trigger(
        id=new_id(),
        space_id=team.space_id,
        team_id=team.id,
        kind=TriggerKind(kind),
        name=name,
        config={},
        created_by=actor.name,
        created_at=tx.now,
    )
    return tx.add(trigger)


def _configure(tx: Tx, actor: Actor, trigger: Trigger, source: Source) -> None:
    credentials.store(actor, trigger, source)
    left_out = {"type", "name", "enabled", *trigger.secrets}
    before, config = trigger.config, source.model_dump(exclude_defaults=True, exclude=left_out)
    trigger.config = config
    by_default = Overlap.MERGE if trigger.kind is TriggerKind.SCHEDULE else Overlap.EACH
    trigger.overlap = Overlap(source.overlap or by_default)
    if source.type in SECRET_KEYS and (not trigger.hook_path or before.get("path") != source.path):
        trigger.hook_path = _hook_path(actor, trigger, source.path)
    if any(before.get(key) != config.get(key) for key in _CLOCK_KEYS):
        trigger.next_at, trigger.zone = None, clock.server_zone() if source.cron else None
    if trigger.kind is TriggerKind.FILE and (before != config or not trigger.folder):
        _place(tx, actor, trigger, source)


def _hook_path(actor: Actor, trigger: Trigger, chosen: str | None) -> str:
    """No chosen path has an @, so nobody but the operator can put a hook beside another space's."""
    if chosen is None:
        return trigger.id
    return chosen.strip("/") if actor.is_operator else f"@{trigger.space_id}/{chosen.strip('/')}"


def _place(tx: Tx, actor: Actor, trigger: Trigger, source: Source) -> None:
    space = find_space(tx, actor, trigger.space_id)
    # In a space that has no folder, a full `path` says well enough what to watch.
    by_path = source.path if not space.folder and posixpath.isabs(source.path or "") else None
    named = source.folder or by_path
    folder = named or space.folder
    if not folder:
        raise Invalid(
            f"The space {space.name} has no folder. Give the trigger a `folder` or a full `path`."
        )
    if not posixpath.isabs(folder):
        raise Invalid(f"The folder {quoted(folder)} is not a full path.")
    machine = (source.machine if named else space.machine) or settings().machine
    if (folder, machine.lower()) == (trigger.folder, trigger.machine):
        return  # Files that have yet to fire still will.
    if named:
        actor.require_operator()  # It shows the team what is on a host's disk.
    trigger.folder, trigger.machine, trigger.watched_until = folder, machine.lower(), tx.now


def _switch(tx: Tx, trigger: Trigger, enabled: bool) -> None:
    if not enabled:
        ledger.switch_off(tx, trigger, None if trigger.enabled else trigger.error)
        return
    if trigger.folder and not trigger.enabled:
        trigger.watched_until = tx.now
    trigger.enabled, trigger.failures, trigger.error, trigger.not_before = True, 0, None, None
    trigger.next_at = trigger.next_at or ledger.tick_after(trigger, tx.now)
    ledger.set_due(tx, trigger)
