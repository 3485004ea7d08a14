"""The form of a team tool."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from rota_services.db.rows import is_id
from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import T, Tx
from rota_services.engine.moves import Claim, Errand, Finding
from rota_services.errors import Invalid
from rota_services.guests.scopes import sight_of_member
from rota_services.models.calls import Tool
from rota_services.teams.roster import Roster, Seat, roster
from rota_services.text import storable, storable_json, strict_json


class Place(NamedTuple):
    """Where a member is working, which decides what it is offered."""

    plain: bool  # On a very small model.
    on_task: bool
    in_chat: bool
    on_board: bool  # Its board is one that people follow, and not just the run's own.
    seated: bool  # Dispatched on an item.
    has_files: bool  # It can make files to deliver.
    vouches: bool  # Its report must say that the work is done.


class NeedsErrand(Exception):
    def __init__(self, errand: Errand) -> None:
        self.errand = errand


class Errands(NamedTuple):
    """How a tool gets work done on its member's disk."""

    key: str
    claim: Claim

    def outcome(self, errand: Errand) -> Finding:
        """Call it before changing anything: the first time, it sends the node off on the errand."""
        if (finding := self.claim.found(errand.key)) is None:
            raise NeedsErrand(errand)
        if not finding.ok:
            raise Invalid(storable(finding.text))
        return finding


@dataclass(frozen=True)
class TeamTool:
    name: str
    arguments: type[Any]
    # The tool as this member sees it, or None if it may not use it.
    offer: Callable[[Roster, Seat, Place], Tool | None]
    # Gives the result, or None if it has parked the turn. It refuses before it changes anything.
    perform: Callable[[Tx, Turn, Any, Errands], str | None]
    # Its effect is not the run's own, so a fork takes the old result and does not call it again.
    outlasts_run: bool = False

    def parse(self, text: str) -> Any:
        return typed(parse_arguments(text), self.arguments)


def typed(arguments: dict[str, Any], shape: type[T]) -> T:
    try:
        return msgspec.convert(arguments, shape, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"Wrong arguments: {error}.") from None


def parse_arguments(text: str) -> dict[str, Any]:
    try:
        value = strict_json(text.strip() or "{}")
        arguments = storable_json(value) if "\\u" in text else value
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The arguments are not valid JSON ({error}). Call it again.") from None
    if not isinstance(arguments, dict):
        raise Invalid("The arguments must be a JSON object. Call it again.")
    return arguments


def task_named(tx: Tx, turn: Turn, reference: str | int) -> Task:
    """A task of the turn's thread, by the number that models are shown or by its id."""
    text = str(reference).strip().removeprefix("#")
    if text.isascii() and text.isdecimal() and len(text) < 10:
        found = tx.find(Task, thread_id=turn.thread_id, serial=int(text))
    else:
        found = tx.find(Task, thread_id=turn.thread_id, id=text) if is_id(text) else []
    if not visible(tx, turn, found):
        raise Invalid(f"There is no task {text[:40]!r} here.")
    return found[0]


def visible(tx: Tx, turn: Turn, tasks: list[Task]) -> list[Task]:
    """A guest's member may be kept to its own tasks, and those that it has handed out."""
    sight = sight_of_member(roster(tx, tx.get(Run, turn.run_id).team_id), turn.agent_id)
    return [t for t in tasks if sight.sees_task(t.owner_id) or t.delegator_id == turn.session_id]
