"""A guest's own rows of the teams that it has joined."""

import uuid
from typing import Any

import sqlalchemy as sa

from rota_services.actors import Actor
from rota_services.db.schema.guests import HostAnswer, JoinedTeam
from rota_services.db.statements import Query, Statement, matching
from rota_services.db.tx import Tx
from rota_services.guests import frames
from rota_services.spaces import IN_LISTED_SPACES, spaces_to_list
from rota_services.teams import lifecycle
from rota_services.teams.roster import roster
from rota_services.text import storable, storable_json

_MOST_ANSWERS = 100  # For each team.
_LARGEST_ANSWER = 2 * 2**20
_LISTED = Query(
    JoinedTeam,
    sa.select(JoinedTeam.table)
    .where(sa.text(f"left_at IS NULL AND {IN_LISTED_SPACES}"))
    .order_by(JoinedTeam.table.c.joined_at),
)
_TAKE = Statement("""
    WITH taken AS (
        UPDATE joined_teams SET node_id = :node_id WHERE id = ANY(ARRAY(
            SELECT id FROM joined_teams j
            WHERE NOT EXISTS (SELECT FROM nodes WHERE id = j.node_id AND ended_at IS NULL)
            FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING id, left_at)
    SELECT CAST(id AS text), left_at IS NOT NULL FROM taken
    UNION SELECT CAST(id AS text), left_at IS NOT NULL FROM joined_teams WHERE node_id = :node_id
""")
_KEEP = Statement(f"""
    WITH old AS (
        DELETE FROM host_answers WHERE joined_id = :id AND target = ANY(ARRAY(
            SELECT target FROM host_answers WHERE joined_id = :id AND target <> :target
            ORDER BY saved_at DESC OFFSET {_MOST_ANSWERS - 1})))
    INSERT INTO host_answers (joined_id, target, space_id, body, saved_at)
    SELECT id, :target, space_id, CAST(:body AS json), now() FROM joined_teams WHERE id = :id
    ON CONFLICT (joined_id, target) DO UPDATE SET body = excluded.body, saved_at = now()
    RETURNING 1
""")


def list_joined(tx: Tx, actor: Actor, space: str | None = None) -> list[JoinedTeam]:
    return tx.read(_LISTED, space_ids=spaces_to_list(tx, actor, space))


def look_up(tx: Tx, joined_id: str) -> JoinedTeam | None:
    """Not to be changed. It may be one that has been left, whose host is yet to be told."""
    return tx.peek(JoinedTeam, joined_id)


def host_node_id(team_id: str) -> str:
    """A host is a whole installation, which has no node of its own."""
    return str(uuid.uuid5(uuid.UUID(team_id), "host"))


def as_joined(joined: JoinedTeam, view: dict[str, Any]) -> dict[str, Any]:
    """The host's view of its team, with what is not for the host to say."""
    here = {"owningSpaceId": joined.space_id, "hostNodeId": host_node_id(joined.team_id)}
    return {"name": joined.name} | view | here | {"id": joined.team_id}


def take_links(tx: Tx, node_id: str) -> list[tuple[str, bool]]:
    """Those that this node must keep, each with whether it is only to say that it has left."""
    return tx.execute(_TAKE, node_id=node_id)


def note_mirror(tx: Tx, joined_id: str, mirror: frames.Mirror) -> None:
    for joined in tx.lock(JoinedTeam, [joined_id]):
        reflect(joined, mirror)
        if mirror.revision >= joined.revision:  # Or it is from before the last agent was brought.
            _withdraw(tx, joined, joined.agents.keys() - mirror.agents)


def reflect(joined: JoinedTeam, mirror: frames.Mirror) -> None:
    joined.name, joined.mirror = storable(mirror.name), storable_json(mirror.team)


def quit_team(tx: Tx, joined_id: str, *, host_knows: bool) -> None:
    """All its work here stops, and is deleted. The row stays until the host has been told."""
    for joined in tx.lock(JoinedTeam, [joined_id]):
        _withdraw(tx, joined, set(joined.agents))
        joined.left_at = joined.left_at or tx.now
        if host_knows:
            tx.delete(joined)


def keep_answer(tx: Tx, joined_id: str, target: str, body: bytes) -> None:
    if len(body) <= _LARGEST_ANSWER:
        tx.execute(_KEEP, id=joined_id, target=target, body=body.decode())


def kept_answer(tx: Tx, joined_id: str, target: str) -> dict[str, Any] | None:
    query = matching(HostAnswer, ("joined_id", "target"), ())
    return next((each.body for each in tx.read(query, joined_id=joined_id, target=target)), None)


def _withdraw(tx: Tx, joined: JoinedTeam, agent_ids: set[str]) -> None:
    for agent_id in sorted(agent_ids):
        disbanded = tx.perform(lifecycle.disband, roster(tx, joined.agents[agent_id]))
        lifecycle.erase(tx, disbanded)
    joined.agents = {key: team for key, team in joined.agents.items() if key not in agent_ids}
