"""Finding a team and its items, for a person or for one of its members."""

from rota_services.actors import Actor, Right
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Item
from rota_services.db.schema.work import Run
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.errors import Forbidden, NotFound, Refusal
from rota_services.items import state
from rota_services.phrases import quoted
from rota_services.teams.finding import find_team, under_lock
from rota_services.teams.roster import Roster, Seat, roster

_BY_KEY = matching(Item, ("team_id", "key"), ())


def team_for(tx: Tx, actor: Actor, reference: str, right: Right) -> Roster:
    """A member may read and work in its own team, and never decides."""
    if actor.seat is None:
        return find_team(tx, actor, reference, right)
    team = roster(tx, actor.seat.team_id)
    if reference not in (team.id, team.name) or actor.seat.agent_id not in team.seats:
        raise NotFound(f"Team not found: {reference}")
    if right not in (Right.READ, Right.WORK):
        raise Forbidden(f"Only a person may {right}, and this is a member's token.")
    return team


def require_lead(team: Roster, actor: Actor, claimed: str | None) -> Seat:
    """A person may speak for the lead. A member is only ever itself."""
    if claimed is not None and team.named(claimed) is not team.lead:
        raise Forbidden(f"Only the lead, {team.lead.name}, may do that; {quoted(claimed)} is not.")
    if actor.seat and actor.seat.agent_id != team.lead.agent_id:
        own = team.seats[actor.seat.agent_id].name
        raise Forbidden(f"Only the lead, {team.lead.name}, may do that, and this token is {own}'s.")
    return team.lead


def seen_item(tx: Tx, team: Roster, key: str) -> Item | None:
    """Not to be changed, unless this transaction has locked it."""
    held = (item for item in tx.all_tracked(Item) if (item.team_id, item.key) == (team.id, key))
    return next(held, None) or next(iter(tx.read(_BY_KEY, team_id=team.id, key=key)), None)


def item_of(tx: Tx, task: Task) -> Item | None:
    """Not to be changed. None: it is an ordinary task."""
    return tx.peek(Item, task.id)


def items_of(tx: Tx, staged: list[Task]) -> dict[str, Item]:
    """By task."""
    return {item.id: item for item in tx.get_many(Item, [task.id for task in staged])}


def find_item(tx: Tx, team: Roster, key: str) -> Item:
    if item := seen_item(tx, team, key):
        return item
    raise no_item(team, key)


def no_item(team: Roster, key: str) -> Refusal:
    if not state.KEY.fullmatch(key):
        return state.bad_key(key)
    return NotFound(f"The team {team.name} has no item {quoted(key)}.")


def lock_item(tx: Tx, team: Roster, key: str) -> tuple[Roster, Item]:
    """Gives both as they are under the lock on the item's thread."""
    seen = find_item(tx, team, key)
    team = lock_in(tx, team, seen.thread_id)
    for item in tx.find(Item, id=seen.id):
        return team, item
    raise no_item(team, key)


def lock_in(tx: Tx, team: Roster, thread_id: str) -> Roster:
    team = under_lock(tx, team, thread_id)
    team.require_active()
    return team


def item_of_goal(tx: Tx, run: Run) -> Item | None:
    """None also if it has been deleted."""
    return next(iter(tx.find(Item, id=run.item_id)), None) if run.item_id else None
