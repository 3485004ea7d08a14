"""`put`: the lead's write to the board. Nothing in a patch can pass a gate or change a budget."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

from rota_services.actors import Actor, Right
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import GateState, Item
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.items import finding, gates, stages, state, stops, views
from rota_services.items.verb import OfTeam, Word, verb
from rota_services.items.views import Status
from rota_services.mismatches import explained
from rota_services.phrases import quoted, suggestion
from rota_services.teams.roster import Roster

LARGEST = 64_000  # An item's own fields, as JSON.
_LONGEST_TITLE = 1000
_STAMPED = ("schema", "ts", "by", "id", "notYet")
_A_PERSONS = ("budget", "builders", "decisions")


class Put(OfTeam, kw_only=True):
    patch: dict[str, Any]
    author: Word | None = field(default=None, name="from")
    expect: dict[str, Any] | None = None


class _Gate(Struct):
    name: str
    state: GateState


class _Patch(Struct):
    stage: str | UnsetType = UNSET
    status: Status | UnsetType = UNSET
    owner: str | tuple[str, ...] | UnsetType | None = UNSET
    gate: _Gate | UnsetType | None = UNSET


@verb("put")
def put(tx: Tx, actor: Actor, arguments: Put) -> dict[str, Any]:
    """Make an item, or change its fields."""
    team = finding.team_for(tx, actor, arguments.team, Right.WORK)
    key = arguments.patch.get("id")
    if not isinstance(key, str) or not state.KEY.fullmatch(key):
        raise Invalid(f"The patch needs an `id` that matches {state.KEY.pattern}.")
    finding.require_lead(team, actor, arguments.author)
    if not finding.seen_item(tx, team, key):
        team = finding.lock_in(tx, team, team.main_thread_id)
    if created := not finding.seen_item(tx, team, key):  # Again, now that no other put can make it.
        if arguments.expect is not None:
            raise Conflict(f"--expect failed on {key}: there is no such item; nothing written")
        item = state.add(tx, team, team.main_thread_id, key)
        item.backed = not (actor.seat and actor.seat.turn_id)
    else:
        team, item = finding.lock_item(tx, team, key)
        state.require_expected(tx, item, arguments.expect)
    shipped = item.shipped
    apply(tx, team, item, arguments.patch, by_person=not actor.seat)
    return {"created": created, "item": views.item_row(tx, item), "pushes": item.shipped != shipped}


def apply(
    tx: Tx,
    team: Roster,
    item: Item,
    patch: dict[str, Any],
    run: Run | None = None,
    *,
    by_person: bool = False,
) -> None:
    """It refuses before it changes anything. `run`: the one that its lead is at work in."""
    task, plan = tx.get(Task, item.id), team.charter
    try:
        wanted = msgspec.convert(patch, _Patch)
    except msgspec.ValidationError as error:
        raise Invalid(explained(error)) from None
    current = views.item_row(tx, item)
    stage = current["stage"] if wanted.stage is UNSET else wanted.stage
    if stage not in (task.stage, *plan.all_stages):
        raise Invalid(f"There is no stage {quoted(stage)}; {suggestion(stage, plan.all_stages)}")
    owner = item.owner if wanted.owner is UNSET else _owner(team, item, wanted.owner)
    fields = own_fields(item.fields, patch)
    for name in _A_PERSONS:
        if name in patch and state.mismatch(patch[name], current.get(name)):
            raise Conflict(
                f"put cannot change `{name}`: a person sets a budget, and Rota the rest."
            )

    regates = "gate" in patch and bool(state.mismatch(patch["gate"], current["gate"]))
    opened = wanted.gate if regates and wanted.gate else None
    status = (
        (Status.GATE if opened else current["status"]) if wanted.status is UNSET else wanted.status
    )
    if opened and opened.state is not GateState.PENDING:
        raise Conflict(f"Only a person can record a gate as {opened.state}, with `gate`.")
    if regates or stage != task.stage or status is not current["status"]:
        gates.require_none_pending(item)
        if not by_person:
            stops.require_not_stopped(tx, item)
    if opened:
        gates.check_opening(team, item.passed, opened.name)
        if status is not Status.GATE:
            raise Invalid("A pending gate goes with the status `gate`.")
    if stage != task.stage:
        stages.require_passed(plan, item.passed, stages.position(plan, stage), f"The stage {stage}")
    if status is Status.DONE and status is not current["status"]:
        stages.require_passed(plan, item.passed, stages.end(plan), f"Finishing {item.key}")
    if fields.get("path") != item.fields.get("path") and (
        item.head or state.live_dispatches(tx, item)
    ):
        raise Conflict(f"{item.key} has work in its repository, so its `path` cannot change.")

    if stages.position(plan, stage) < stages.position(plan, task.stage):
        stages.void_approvals_beyond(plan, item, stage)
    if run and not item.pending:
        item.run_id = run.id
    task.stage, item.fields = stage, fields
    task.subject = fields.get("title") or item.key
    state.set_owner(tx, team, item, owner)
    was = task.status
    if opened:
        gates.open_gate(tx, item, opened.name)
    else:
        item.gate = None if regates else item.gate
        state.set_status(tx, item, status)
    if by_person and wanted.status is not UNSET:
        stops.after_person(tx, team, item, was)
    state.touch(tx, team, item, team.lead.name)


def own_fields(before: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    known = (*_STAMPED, *_A_PERSONS, *_Patch.__struct_fields__)
    fields = before | {name: value for name, value in patch.items() if name not in known}
    for name in ("title", "path"):
        if not isinstance(text := fields.get(name) or "", str) or len(text) > _LONGEST_TITLE:
            raise Invalid(f"`{name}` must be text of {_LONGEST_TITLE:,} characters at most.")
    if len(msgspec.json.encode(fields)) > LARGEST:
        raise Invalid(f"An item's fields may take {LARGEST:,} bytes at most.")
    return fields


def _owner(
    team: Roster, item: Item, owner: str | tuple[str, ...] | None
) -> str | tuple[str, ...] | None:
    def spelled(name: str) -> str:
        if seat := team.named(name):
            return seat.name
        if name in views.owners_of(item):
            return name
        advice = suggestion(name, [seat.name for seat in team.seats.values()])
        raise Invalid(f"The owner {quoted(name)} is not in the team; {advice}")

    if isinstance(owner, tuple):
        return tuple(dict.fromkeys(map(spelled, owner)))
    return None if owner is None else spelled(owner)
