"""Agents as the Teams API knows them: apps, which are installed from a spec."""

from typing import Any

from msgspec import Struct, json

from rota_services.actors import Actor, Right
from rota_services.agents.queries import lock_agent
from rota_services.db.rows import new_id
from rota_services.db.schema.organisation import Agent, Profile, Space
from rota_services.db.statements import Statement, decoder
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, NotFound
from rota_services.secrets_at_rest import seal, unseal
from rota_services.spaces import IN_LISTED_SPACES, find_space, spaces_to_list
from rota_services.teams import editing

DEFAULT_TOOLS = ("files", "web")  # Neither reads or runs anything on a machine.
_APPS = Statement(f"""
    SELECT CAST(json_agg(page) AS text) FROM (SELECT * FROM agents a
    WHERE {IN_LISTED_SPACES}
    AND (SELECT hidden FROM teams WHERE id = a.made_for) IS NOT TRUE
    AND :installed = (made_for IS NULL OR EXISTS (
        SELECT FROM members WHERE team_id = a.made_for AND agent_id = a.id))
    ORDER BY made_for IS NOT NULL, created_at, id OFFSET :after LIMIT :limit) page
""")


class AlreadyInstalled(Conflict):
    code = "ALREADY_INSTALLED"


class App(Struct, kw_only=True):
    name: str
    instructions: str
    listing: dict[str, Any]  # Kept for clients. Rota does not read it,
    config: dict[str, Any]  # nor this, which may hold secrets.


def list_apps(
    tx: Tx, actor: Actor, space: str | None, *, installed: bool, after: int, limit: int
) -> list[Agent]:
    """Shared ones first. A team's own is uninstalled once it has left; a snapshot may need it."""
    space_ids = spaces_to_list(tx, actor, space)
    ((found,),) = tx.execute(
        _APPS, space_ids=space_ids, installed=installed, after=after, limit=limit
    )
    agents: list[Agent] = decoder(Agent).decode(found or "[]")
    return agents


def install_app(tx: Tx, actor: Actor, space: str | None, app: App) -> Agent:
    space_id = find_space(tx, actor, space, Right.MANAGE).id
    tx.lock(Space, [space_id])  # Or two installs at once would both find the name free.
    name = " ".join(app.name.split())
    if tx.find(Agent, space_id=space_id, name=name, made_for=None):
        raise AlreadyInstalled(f"An app named {name!r} is already installed in this space.")
    profile = Profile(instructions=app.instructions, tools=DEFAULT_TOOLS)
    agent = editing.put_agent(tx, space_id, new_id(), name, profile)
    agent.listing = app.listing
    agent.app_config = seal(json.encode(app.config)) if app.config else None
    return agent


def config_of(actor: Actor, agent: Agent) -> dict[str, Any]:
    """Empty to whoever could not have installed it."""
    if agent.app_config and actor.may(Right.MANAGE, agent.space_id):
        return json.decode(unseal(agent.app_config), type=dict[str, Any])
    return {}


def lock_app(tx: Tx, actor: Actor, agent_id: str) -> Agent:
    """One that a team of the actor's space may seat."""
    try:
        return lock_agent(tx, actor, agent_id, Right.MANAGE)
    except NotFound:
        if editing.find_agent(tx, find_space(tx, actor, None).id, agent_id):
            raise Conflict(f"The app {agent_id} was made for one team, and stays in it.") from None
        raise NotFound(f"App not found for member: {agent_id}") from None
