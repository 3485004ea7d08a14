"""Which team a command means, and who may act on its seats."""

from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta

from rota_services.actors import Actor, Right
from rota_services.contacts.refusals import NotReady, Why
from rota_services.db.schema.contacts import Contact, Roll
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.errors import Forbidden
from rota_services.items.finding import require_lead, team_for
from rota_services.items.verb import Arguments, Word
from rota_services.settings import settings
from rota_services.spaces import find_space
from rota_services.teams.finding import under_lock
from rota_services.teams.roster import Roster, roster


class Caller(Arguments, kw_only=True):
    """Where a command was run."""

    team: Word | None = None
    repository: Annotated[str, Meta(max_length=600)] | None = None  # Its main checkout's path.
    machine: Word | None = None  # Default: the server's own.
    conversation: Word | None = None  # In a coding CLI.

    @property
    def place(self) -> str | None:
        return self.repository and f"{self.machine or settings().machine}:{self.repository}"


def meant_team(tx: Tx, actor: Actor, caller: Caller) -> Roster | None:
    """The one that is named, else a member's own, else the repository's."""
    if caller.team is not None:
        return team_for(tx, actor, caller.team, Right.READ)
    return roster(tx, actor.seat.team_id) if actor.seat else team_at(tx, actor, caller)


def team_at(tx: Tx, actor: Actor, caller: Caller) -> Roster | None:
    if not caller.place:
        return None
    space_id = find_space(tx, actor, None).id
    at = matching(Roll, ("space_id", "repository"), ())
    rolls = tx.read(at, space_id=space_id, repository=caller.place)
    return roster(tx, rolls[0].team_id) if rolls else None


def require(actor: Actor, team: Roster, right: Right) -> None:
    """A member may read its team. The lead may prepare seats and, if it is bound, change roles."""
    if actor.seat is None:
        actor.reach(team, right, "such team")
    elif actor.seat.team_id != team.id:
        raise Forbidden("A member's token holds only in its own team.")
    elif right is Right.MANAGE and actor.seat.turn_id:
        raise Forbidden("Only a person, or a lead in a person's conversation, may do that.")
    elif right is not Right.READ:
        require_lead(team, actor, None)


def locked(tx: Tx, actor: Actor, seen: Roster, right: Right) -> Roster:
    require(actor, seen, right)
    return under_lock(tx, seen, seen.main_thread_id)


def lock_enabled(tx: Tx, actor: Actor, caller: Caller, right: Right) -> tuple[Roster, Roll]:
    seen = meant_team(tx, actor, caller)
    team = seen and locked(tx, actor, seen, right)
    roll = team and roll_of(tx, team)
    if not (team and roll and roll.enabled):
        raise disabled()
    if team.disbanded_at:
        raise NotReady(Why.SESSION_ARCHIVED, f"The team {team.name} has been disbanded.")
    return team, roll


def disabled() -> NotReady:
    return NotReady(Why.TEAM_DISABLED, "No team is enabled here. Run `rota team enable`.")


def roll_of(tx: Tx, team: Roster) -> Roll | None:
    return next(iter(tx.find(Roll, team_id=team.id)), None)


def contacts_of(tx: Tx, team: Roster) -> dict[int, Contact]:
    return {c.number: c for c in sorted(tx.find(Contact, team_id=team.id), key=lambda c: c.number)}


def project_name(team: Roster, roll: Roll | None) -> str:
    return PurePosixPath(roll.repository).name if roll and roll.repository else team.name
