"""Keeping a space's own templates, and making teams from templates."""

import contextlib

from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.db.schema.organisation import Template as Stored
from rota_services.db.statements import Statement
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.phrases import quoted
from rota_services.spaces import find_space
from rota_services.teams import editing, host_access
from rota_services.teams.applying import apply_team, check_host_access, check_spec, matches
from rota_services.teams.finding import lock_team, look_up
from rota_services.teams.roster import Roster
from rota_services.teams.templates import Template, built_in, find_template, look_up_template

MOST_TEMPLATES = 200
_COUNT = Statement("SELECT count(*) FROM templates WHERE space_id = :space_id")


class Change(Struct):
    """`team` is what became of the team of the same name, which is what that name runs.

    It is `updated` if it was as the template had made it, `kept` if it now differs from the
    template, and None if there is none or it needed no change.
    """

    name: str
    action: str
    team: str | None


def save_template(tx: Tx, actor: Actor, source: str, file_name: str) -> Change:
    space_id = find_space(tx, actor, None, Right.MANAGE).id
    template = Template.parse(source, file_name)
    name = template.spec.name
    if "/" in name or name in (".", ".."):
        raise Invalid(f"A template cannot be named {quoted(name)}, which looks like a path.")
    spec = template.team()
    check_spec(tx, space_id, spec)
    host_access.anchor_paths(spec, None)
    check_host_access(actor, None, spec)  # Or an operator who runs it would lend it their rights.
    team = _update_team(tx, actor, space_id, name, template)
    for row in tx.find(Stored, space_id=space_id, name=name):
        action = "unchanged" if row.source == source else "updated"
        row.source, row.file_name, row.updated_at = source, file_name, tx.now
        return Change(name, action, team)
    if tx.execute(_COUNT, space_id=space_id)[0][0] >= MOST_TEMPLATES:
        raise Invalid(f"A space may keep {MOST_TEMPLATES} templates at most. Remove one first.")
    tx.add(
        Stored(space_id=space_id, name=name, file_name=file_name, source=source, updated_at=tx.now)
    )
    return Change(name, "created", team)


def remove_template(tx: Tx, actor: Actor, name: str) -> Change:
    """A built-in template of that name comes back. No team is removed."""
    space_id = find_space(tx, actor, None, Right.MANAGE).id
    for row in tx.find(Stored, space_id=space_id, name=name):
        team = _update_team(tx, actor, space_id, name, built_in(name))
        tx.delete(row)
        return Change(name, "removed", team)
    find_template(tx, actor, name)
    raise Conflict(f"The template {name} is built in, so it cannot be removed.")


def create_from_template(
    tx: Tx, actor: Actor, template: str, name: str, goal: str | None = None
) -> Roster:
    """A copy: later changes to the template leave it alone."""
    found = find_template(tx, actor, template)
    name = editing.free_name(tx, find_space(tx, actor, None).id, name)
    return apply_team(tx, actor, found.team(name, goal), template_name=found.spec.name).team


def _update_team(
    tx: Tx, actor: Actor, space_id: str, name: str, new: Template | None
) -> str | None:
    seen = look_up(tx, actor, name, space_id)
    if seen is None:
        return None
    team = lock_team(tx, actor, seen.id, Right.MANAGE)
    if new is None:
        return "kept"
    if matches(tx, team, new.team()):
        return None
    old = None
    with contextlib.suppress(Invalid):
        old = look_up_template(tx, space_id, name)
    if old is None or not matches(tx, team, old.team()):
        return "kept"
    apply_team(tx, actor, new.team(), template_name=name)
    return "updated"
