"""The items that are not done, and who owns them. An item's task knows only its first owner."""

from collections import defaultdict

import msgspec
from msgspec import Struct

from rota_services.db.statements import Statement
from rota_services.db.tx import Tx

_BY_OWNERS = Statement("""
    SELECT CAST(i.team_id AS text), CAST(owner AS text), count(*),
        (array_agg(i.key ORDER BY changed_at DESC))[1],
        t.status = 'failed' OR (t.status = 'in_progress' AND blocker IS NOT NULL) AS blocked
    FROM items i, LATERAL (SELECT * FROM tasks WHERE id = i.id LIMIT 1) t
    WHERE i.team_id = ANY(CAST(:ids AS uuid[]))
    AND t.status NOT IN ('completed', 'skipped', 'cancelled')
    GROUP BY i.team_id, 2, blocked ORDER BY blocked, max(changed_at)
""")


class Owned(Struct):
    key: str
    blocked: bool


class OpenItems(Struct):
    count: int = 0
    owned: dict[str, Owned] = {}  # By member: one that is blocked, or else its last to change.


def open_items(tx: Tx, team_ids: list[str]) -> dict[str, OpenItems]:
    """By team."""
    found: dict[str, OpenItems] = defaultdict(OpenItems)
    for team_id, owner, count, key, blocked in tx.execute(_BY_OWNERS, ids=team_ids):
        names = msgspec.json.decode(owner or "null") or ()
        found[team_id].count += count
        for name in [names] if isinstance(names, str) else names:
            found[team_id].owned[name] = Owned(key, blocked)
    return found
