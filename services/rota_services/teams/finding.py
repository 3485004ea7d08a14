"""Finding teams. A hidden one is never found here, so no action on teams can reach it."""

from typing import Any

import sqlalchemy as sa

from rota_services.actors import Actor, Right
from rota_services.db.rows import is_id
from rota_services.db.schema.guests import JoinedTeam
from rota_services.db.statements import Query, Statement
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, NotFound
from rota_services.phrases import quoted, suggestion
from rota_services.policy.rules import REVISION
from rota_services.spaces import DEFAULT, IN_LISTED_SPACES, find_space, spaces_to_list
from rota_services.teams.roster import Roster, Seat, note_revision, roster, rosters
from rota_services.threads import lock_thread

_RULES = REVISION.format(space_id="teams.space_id")
_COLUMNS = f"CAST(teams.id AS text), revision, {_RULES}, clock_timestamp()"
_BY_ID = Statement(f"SELECT {_COLUMNS} FROM teams WHERE id = :reference AND NOT hidden")
_BY_IDS = Statement(
    f"SELECT {_COLUMNS} FROM teams WHERE id = ANY(CAST(:ids AS uuid[])) AND NOT hidden"
)
_BY_NAME = Statement(f"""
    SELECT {_COLUMNS} FROM teams JOIN spaces ON spaces.id = space_id
    WHERE teams.name = :reference AND :space IN (spaces.name, CAST(spaces.id AS text))
    AND disbanded_at IS NULL AND NOT hidden
""")
_OF_AGENT = Statement(f"""
    SELECT {_COLUMNS} FROM members, LATERAL (SELECT * FROM teams WHERE id = team_id LIMIT 1) teams
    WHERE members.space_id = :space_id AND agent_id = :agent_id AND NOT hidden
    ORDER BY created_at
""")
_ALL = Statement(f"""
    SELECT {_COLUMNS} FROM teams
    WHERE {IN_LISTED_SPACES} AND NOT hidden
    ORDER BY created_at
""")
_JOINED = Query(
    JoinedTeam,
    sa.select(JoinedTeam.table).where(
        sa.text("""left_at IS NULL AND (CAST(team_id AS text) = :reference OR name = :reference
            AND space_id IN (SELECT id FROM spaces WHERE :space IN (name, CAST(id AS text))))""")
    ),
)


class HostedElsewhere(Conflict):
    """What any action on a joined team meets. The few that may be done are asked of its host."""

    code = "HOSTED_ELSEWHERE"

    def __init__(self, team: JoinedTeam) -> None:
        super().__init__(
            f"The team {team.name} is hosted on another computer. From here you can read it "
            "and message its members, but not edit or run it."
        )
        self.team = team


def look_up(tx: Tx, actor: Actor, reference: str, space: str | None = None) -> Roster | None:
    """By id, or by name within a space: the actor's own, unless one is given."""
    actor.require_somewhere(Right.READ)
    rows = tx.execute(_BY_ID, reference=reference) if is_id(reference) else []
    rows = rows or tx.execute(_BY_NAME, reference=reference, space=space or actor.home or DEFAULT)
    if not rows and not space:
        for joined in tx.read(_JOINED, reference=reference, space=actor.home or DEFAULT):
            if actor.may(Right.READ, joined.space_id):
                raise HostedElsewhere(joined)
    team = next(iter(_rosters(tx, rows)), None)
    return team if team and actor.may(Right.READ, team.space_id) else None


def find_team(tx: Tx, actor: Actor, reference: str, right: Right = Right.READ) -> Roster:
    team = look_up(tx, actor, reference)
    if team is None:
        raise NotFound(f"Team not found: {reference}")
    actor.require(right, team.space_id)
    return team


def list_teams(tx: Tx, actor: Actor, space: str | None = None) -> list[Roster]:
    return _rosters(tx, tx.execute(_ALL, space_ids=spaces_to_list(tx, actor, space)))


def runnable_teams(tx: Tx, actor: Actor) -> dict[str, Roster]:
    """By the reference that finds each: its name in the actor's own space, and elsewhere its id."""
    teams, home = list_teams(tx, actor), find_space(tx, actor, None).id
    return {
        team.name if team.space_id == home else team.id: team
        for team in teams
        if not (team.disbanded_at or team.temporary or team.coordinator)
    }


def visible_teams(tx: Tx, team_ids: list[str]) -> dict[str, Roster]:
    """Of teams in spaces that the caller has been shown to see."""
    return {team.id: team for team in _rosters(tx, tx.execute(_BY_IDS, ids=team_ids))}


def teams_of_agent(tx: Tx, actor: Actor, agent_id: str) -> list[Roster]:
    space_id = find_space(tx, actor, None).id
    return _rosters(tx, tx.execute(_OF_AGENT, space_id=space_id, agent_id=agent_id))


def lock_team(tx: Tx, actor: Actor, reference: str, right: Right) -> Roster:
    """Takes the lock on its main thread, and gives the team as it is under that lock."""
    seen = find_team(tx, actor, reference, right)
    return under_lock(tx, seen, seen.main_thread_id)


def under_lock(tx: Tx, seen: Roster, thread_id: str) -> Roster:
    """Takes the lock on one of its threads, and reads the team again."""
    del tx.memo[Roster, seen.id]
    lock_thread(tx, thread_id)
    return roster(tx, seen.id)


def _rosters(tx: Tx, rows: list[tuple[Any, ...]]) -> list[Roster]:
    for team_id, revision, rules_revision, tx.now in rows:
        note_revision(tx, team_id, revision, rules_revision)
    return rosters(tx, [team_id for team_id, *_ in rows])


def find_seat(team: Roster, member: str) -> Seat:
    if seat := team.named(member):
        return seat
    advice = suggestion(member, [seat.name for seat in team.seats.values()])
    raise NotFound(f"The team {team.name} has no member {quoted(member)}; {advice}")
