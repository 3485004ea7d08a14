"""Creating, renaming, disbanding and deleting teams."""

from rota_services.actors import Actor, Right
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.organisation import Naming, Team
from rota_services.db.schema.work import Run, RunStatus
from rota_services.db.statements import Statement
from rota_services.db.tx import Tx
from rota_services.engine import ending
from rota_services.errors import Conflict, Invalid, NotFound
from rota_services.events import emit_in
from rota_services.runs.queries import open_runs_of
from rota_services.spaces import find_space
from rota_services.teams import editing
from rota_services.teams.finding import find_team, lock_team, look_up
from rota_services.teams.roster import Roster, roster
from rota_services.threads import lock_threads

_LONGEST_TEXT = 100_000
_STILL_HELD = Statement("""
    SELECT CAST(t.id AS text), CAST(t.thread_id AS text) FROM turns t JOIN runs r ON r.id = t.run_id
    WHERE t.node_id IS NOT NULL AND r.team_id = :team_id
""")
_DELETE_TEAM = Statement("DELETE FROM teams WHERE id = :team_id RETURNING 1")
_DELETE_AGENTS = Statement(
    "DELETE FROM agents WHERE space_id = :space_id AND made_for = :team_id RETURNING 1"
)


def create_team(
    tx: Tx,
    actor: Actor,
    name: str,
    *,
    leader_id: str,
    members: list[tuple[str, str]],
    description: str = "",
    auto_name: bool = False,
) -> Roster:
    """`members` are (agent id, role). An unknown id makes a plain agent on the default model."""
    space_id = find_space(tx, actor, None, Right.MANAGE).id
    if max(len(description), *(len(text) for pair in members for text in pair), 0) > _LONGEST_TEXT:
        raise Invalid(f"A description or role may have {_LONGEST_TEXT:,} characters at most.")
    team = editing.new_team(tx, space_id, editing.free_name(tx, space_id, name, numbered=auto_name))
    team.lead_id, team.charter = leader_id.strip(), {"description": description}
    team.naming = Naming.ARMED if auto_name else None
    roles = {team.lead_id: "leader"}
    for agent_id, role in members:
        roles.setdefault(agent_id.strip(), role)
    for agent_id, role in roles.items():
        if len(agent_id) > editing.LONGEST_NAME:
            raise Invalid(f"An agent's id may have {editing.LONGEST_NAME} characters at most.")
        editing.put_member(tx, team, editing.shared_agent(tx, space_id, agent_id), role=role)
    return editing.save(tx, team)


def rename_team(tx: Tx, actor: Actor, reference: str, name: str) -> Roster:
    team = tx.get(Team, lock_team(tx, actor, reference, Right.MANAGE).id)
    if team.disbanded_at:
        raise NotFound(f"The team {team.name} has been disbanded.")
    team.name, team.naming = editing.free_name(tx, team.space_id, name, own=team.id), None
    return editing.save(tx, team)


def disband_team(tx: Tx, actor: Actor, reference: str) -> Roster:
    """Its work stops and its history stays."""
    return disband(tx, find_team(tx, actor, reference, Right.MANAGE))


def disband(tx: Tx, seen: Roster) -> Roster:
    thread_ids = {seen.main_thread_id, *(run.thread_id for run in open_runs_of(tx, seen.id))}
    del tx.memo[Roster, seen.id]
    lock_threads(tx, thread_ids)
    roster(tx, seen.id).require_active()
    team = tx.get(Team, seen.id)
    team.disbanded_at = tx.now
    disbanded = editing.save(tx, team)
    # A run that began in a new thread just now is not here. It is stopped at its first step.
    for run in open_runs_of(tx, team.id):
        if run.thread_id in thread_ids:
            ending.abort(tx, tx.get(Run, run.id), RunStatus.CANCELLED, ending.DISBANDED)
    return disbanded


def dissolve_team(tx: Tx, actor: Actor, reference: str) -> None:
    """Disband and delete it in one go. A team that is already gone is no error."""
    actor.require_somewhere(Right.MANAGE)
    if team := look_up(tx, actor, reference):
        if not lock_team(tx, actor, team.id, Right.MANAGE).disbanded_at:
            tx.perform(disband_team, actor, team.id)
        delete_team(tx, actor, team.id)


def delete_team(tx: Tx, actor: Actor, reference: str) -> None:
    """With everything that it ever did, and the agents that were private to it."""
    team = find_team(tx, actor, reference, Right.MANAGE)
    if not team.disbanded_at:
        raise Conflict(f"Disband the team {team.name} before you delete it.")
    erase(tx, team)


def erase(tx: Tx, team: Roster) -> None:
    held = tx.execute(_STILL_HELD, team_id=team.id)
    lock_threads(tx, {team.main_thread_id, *(thread_id for _, thread_id in held)})
    for turn in tx.get_many(Turn, [turn_id for turn_id, _ in held]):
        ending.let_go(tx, turn)  # Or the space's budget would hold its reservation for ever.
    emit_in(tx, team.main_thread_id, "team.changed", {"change": "deleted"})

    def delete() -> None:
        tx.link.execute(_DELETE_TEAM, {"team_id": team.id}, extra_seconds=300)
        tx.execute(_DELETE_AGENTS, space_id=team.space_id, team_id=team.id)

    tx.before_commit[Team, team.id] = delete
