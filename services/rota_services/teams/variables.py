"""The variables that the stored teams expect of whichever worker takes a turn."""

from rota_services.db.connect import connect
from rota_services.teams import references

_REFERRING = """
    SELECT concat(charter -> 'tool_servers', charter -> 'repo', (
        SELECT json_agg(agents.profile -> 'cli') FROM members
        JOIN agents ON (agents.space_id, agents.id) = (members.space_id, members.agent_id)
        WHERE members.team_id = teams.id))
    FROM teams WHERE disbanded_at IS NULL
"""


def needed_by_teams(database_url: str) -> set[str]:
    with connect(database_url) as connection:
        texts = [text for (text,) in connection.execute(_REFERRING)]
    return {name for text in texts for name in references.names_in(text)}
