"""Finding shared agents. A team's private agents are reached only through that team."""

import sqlalchemy as sa
from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.db.schema.organisation import Agent
from rota_services.db.statements import Query, Statement
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.phrases import quoted
from rota_services.spaces import find_space
from rota_services.teams.editing import find_agent

_agents = Agent.table.c
_LOCK = Query(
    Agent,
    sa.select(Agent.table)
    .where(_agents.space_id == sa.bindparam("space_id"), _agents.id == sa.bindparam("id"))
    .with_for_update(),
)
_SEATS = Statement("""
    SELECT agent_id, CAST(team_id AS text), teams.name, members.name, disbanded_at IS NOT NULL
    FROM members, LATERAL (SELECT * FROM teams WHERE id = team_id LIMIT 1) teams
    WHERE members.space_id = :space_id AND agent_id = ANY(CAST(:ids AS text[])) ORDER BY joined_at
""")
_NAMES = "array_remove(array_remove(string_to_array({}, '/'), ''), '.')"
# Two folders overlap if the names of one begin those of the other. `OFFSET 0` fixes the order of
# the work: each profile is parsed once, and only the seats of those that overlap are looked up.
_IN_OVERLAPPING_FOLDERS = Statement(f"""
    SELECT teams.name, members.name, folder
    FROM (
        SELECT id, profile ->> 'machine' AS machine, folder FROM (
            SELECT id, profile, profile ->> 'folder' AS folder FROM agents
            WHERE space_id = :space_id OFFSET 0) a,
            {_NAMES.format("folder")} theirs, {_NAMES.format("CAST(:folder AS text)")} own
        WHERE folder IS NOT NULL AND theirs[1:cardinality(own)] = own[1:cardinality(theirs)]
        OFFSET 0) overlapping,
        LATERAL (SELECT * FROM members
            WHERE space_id = :space_id AND agent_id = overlapping.id OFFSET 0) members,
        LATERAL (SELECT * FROM teams WHERE id = team_id LIMIT 1) teams
    -- A member that names no machine can run on any.
    WHERE coalesce(machine = :machine, true) AND disbanded_at IS NULL
    AND CAST(team_id AS text) <> :but_team ORDER BY joined_at
""")


class Neighbour(Struct):
    team_name: str
    member: str
    folder: str


class Membership(Struct):
    team_id: str
    team_name: str
    member: str
    disbanded: bool


def list_agents(tx: Tx, actor: Actor) -> list[Agent]:
    space_id = find_space(tx, actor, None).id
    return sorted(tx.find(Agent, space_id=space_id, made_for=None), key=lambda agent: agent.id)


def get_agent(tx: Tx, actor: Actor, agent_id: str, right: Right = Right.READ) -> Agent:
    agent = find_agent(tx, find_space(tx, actor, None, right).id, agent_id)
    if agent is None or agent.made_for:
        raise NotFound(f"There is no agent {quoted(agent_id)}. `rota agents` lists them.")
    return agent


def lock_agent(tx: Tx, actor: Actor, agent_id: str, right: Right) -> Agent:
    """Before any team's lock. No team can seat it meanwhile: a new seat's foreign key waits."""
    space_id = find_space(tx, actor, None, right).id
    tx.link.begin()
    tx.load(_LOCK, space_id=space_id, id=agent_id)
    return get_agent(tx, actor, agent_id, right)


def memberships(tx: Tx, agents: list[Agent]) -> dict[str, list[Membership]]:
    """As stored, by agent id. The agents are of one space."""
    found: dict[str, list[Membership]] = {agent.id: [] for agent in agents}
    if agents:
        for agent_id, *seat in tx.execute(_SEATS, space_id=agents[0].space_id, ids=list(found)):
            found[agent_id].append(Membership(*seat))
    return found


def active_teams(tx: Tx, agent: Agent) -> list[Membership]:
    return [seat for seat in memberships(tx, [agent])[agent.id] if not seat.disbanded]


def neighbours(tx: Tx, agent: Agent, but_team: str | None) -> list[Neighbour]:
    """Members of active teams, itself included, whose folder is, holds or lies in the agent's."""
    if not agent.profile.folder:
        return []
    place = {"folder": agent.profile.folder, "machine": agent.profile.machine}
    rows = tx.execute(
        _IN_OVERLAPPING_FOLDERS, space_id=agent.space_id, but_team=but_team or "", **place
    )
    return [Neighbour(*row) for row in rows]
