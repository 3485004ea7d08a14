"""An idle installation should cost next to nothing, so its workers do their upkeep rarely."""

from rota_services.triggers.conditions import CAN_RESUME, IS_WATCHING

_SOON = "now() + interval '2 s'"

# Whatever a duty must not be slow about. Anything that is missing here is only done later.
_SIGNS = (
    "turns WHERE node_id IS NOT NULL",
    "turns WHERE due_at IS NOT NULL",
    f"runs WHERE ended_at IS NULL AND deadline < {_SOON}",
    "runs WHERE reports_to IS NOT NULL",
    f"tasks WHERE deadline < {_SOON}",
    f"triggers WHERE due_at < {_SOON}",
    f"triggers WHERE {CAN_RESUME}",
    f"triggers WHERE {IS_WATCHING}",
    "firings WHERE live",
    f"notices WHERE due_at < {_SOON}",
    "joined_teams",
    "nodes AS others WHERE ended_at IS NULL AND others.seen_at < now() - interval '1 s'",
)
IS_STIRRING = " OR ".join(f"EXISTS (SELECT FROM {rows})" for rows in _SIGNS)
