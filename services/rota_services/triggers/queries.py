"""Finding and listing a team's triggers, and what became of their firings."""

from rota_services.actors import Actor
from rota_services.db.pages import Page, read_page
from rota_services.db.schema.triggers import Firing, Outcome, Trigger, TriggerKind
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster


def rows_of(tx: Tx, team_id: str) -> list[Trigger]:
    """With its checks, oldest first, and not to be changed."""
    found = tx.read(matching(Trigger, ("team_id",), ()), team_id=team_id)
    return sorted(found, key=lambda trigger: (trigger.created_at, trigger.name or "", trigger.id))


def triggers_of(tx: Tx, team: Roster) -> list[Trigger]:
    return [row for row in rows_of(tx, team.id) if row.kind is not TriggerKind.CHECK]


def look_up_trigger(tx: Tx, team: Roster, reference: str) -> Trigger | None:
    return next((t for t in triggers_of(tx, team) if reference in (t.id, t.name)), None)


def find_trigger(tx: Tx, team: Roster, team_reference: str, reference: str) -> Trigger:
    """Its refusal names the team as the caller did: the Teams API's clients expect their id."""
    if trigger := look_up_trigger(tx, team, reference):
        return trigger
    raise NotFound(f"Trigger not found for team {team_reference}: {reference}")


def list_triggers(tx: Tx, actor: Actor, team: str) -> list[Trigger]:
    return triggers_of(tx, find_team(tx, actor, team))


def list_firings(
    tx: Tx,
    actor: Actor,
    team: str,
    reference: str,
    outcome: Outcome | None,
    limit: int,
    cursor: str | None,
) -> Page[Firing]:
    trigger_id = find_trigger(tx, find_team(tx, actor, team), team, reference).id
    equal = {"trigger_id": trigger_id, "outcome": outcome}
    return read_page(tx, Firing, limit=limit, cursor=cursor, newest_first=True, where="", **equal)
