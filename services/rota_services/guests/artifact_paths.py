"""The paths by which artifacts are read. A visitor's name its team, and reach no further."""

from rota_services.actors import Actor, Right
from rota_services.db.schema.board import Artifact
from rota_services.db.schema.work import Thread
from rota_services.db.tx import Tx
from rota_services.errors import Forbidden, NotFound
from rota_services.guests.scopes import sight_of
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster

_ROOT = "/artifacts/"
_SHARED_ROOT = "/shared/"  # Then the team's id, by which a guest knows whom to ask.


def root_for(team: Roster, actor: Actor) -> str:
    """An artifact's id follows it, and then any file name."""
    return f"{_SHARED_ROOT}{team.id}/" if actor.visit else _ROOT


def artifact_at(tx: Tx, actor: Actor, path: str) -> Artifact:
    match path.split("/"):
        case [_, _, team_id, artifact_id, *_] if path.startswith(_SHARED_ROOT):
            return _of_team(tx, actor, team_id, artifact_id)
        case [_, _, artifact_id, *_] if path.startswith(_ROOT) and not actor.visit:
            return actor.reach(tx.peek(Artifact, artifact_id), Right.READ, "such artifact")
    raise Forbidden("Only stored artifacts can be read. Use a `path` from a list of them.")


def _of_team(tx: Tx, actor: Actor, team_id: str, artifact_id: str) -> Artifact:
    if actor.visit and actor.visit.team_id != team_id:
        raise Forbidden("Forbidden")
    team, artifact = find_team(tx, actor, team_id), tx.peek(Artifact, artifact_id)
    if artifact is None or tx.get(Thread, artifact.thread_id).team_id != team.id:
        raise NotFound("There is no such artifact.")
    if not sight_of(team, actor).sees_work(artifact.agent_id):
        raise Forbidden("Forbidden")
    return artifact
