"""`board` and `item`."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import msgspec

from rota_services.actors import Actor, Right
from rota_services.db.statements import Statement
from rota_services.db.tx import Tx
from rota_services.items import finding, views
from rota_services.items.verb import OfItem, OfTeam, verb
from rota_services.teams.roster import Roster

_STANDINGS = """
    SELECT CAST(json_agg(found) AS text) FROM (
        SELECT i.key, changed_at, changed_by, fields, owner, gate, decided, builders, codex_runs,
            stage, status, blocker, limit_usd, spent_usd {}
        FROM items i, LATERAL (SELECT * FROM tasks WHERE id = i.id LIMIT 1) t,
            LATERAL (SELECT * FROM budgets WHERE id = budget_id LIMIT 1) b
        WHERE {} ORDER BY t.created_at, serial) found
"""
_ALL = Statement(_STANDINGS.format("", "i.team_id = :team_id"))
_ONE = Statement(_STANDINGS.format("", "i.team_id = :team_id AND i.key = :key"))
_AT_GATES = Statement(
    _STANDINGS.format(", i.team_id", "i.team_id = ANY(CAST(:ids AS uuid[])) AND pending")
)
_decode = msgspec.json.Decoder(list[views.Standing]).decode
_decode_one = msgspec.json.Decoder(views.Standing).decode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_LARGE = 2000  # Bytes.


class _OfTeam(views.Standing):
    team_id: str


def _shown(standing: bytes) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(views.row_of(_decode_one(standing))))


# Most of a board is as it was at the last read. The key is all that a row is made from.
_remembered = lru_cache(maxsize=20_000)(_shown)


def standings(tx: Tx, team: Roster) -> list[views.Standing]:
    """In the order that they were made."""
    return _decode(tx.execute(_ALL, team_id=team.id)[0][0] or "[]")


def at_gates(tx: Tx, team_ids: list[str]) -> dict[str, list[views.Standing]]:
    """The items that wait for a person, by team."""
    found: dict[str, list[views.Standing]] = defaultdict(list)
    rows = tx.execute(_AT_GATES, ids=team_ids)[0][0] or "[]"
    for each in msgspec.json.decode(rows, type=list[_OfTeam]):
        found[each.team_id].append(each)
    return found


@verb("board", reads=True)
def board(tx: Tx, actor: Actor, arguments: OfTeam) -> list[msgspec.Raw]:
    """Read all of a team's items."""
    team = finding.team_for(tx, actor, arguments.team, Right.READ)
    stored = map(bytes, _split(tx.execute(_ALL, team_id=team.id)[0][0] or "[]"))
    return [(_remembered if len(each) < _LARGE else _shown)(each) for each in stored]


@verb("item", reads=True)
def item(tx: Tx, actor: Actor, arguments: OfItem) -> dict[str, Any]:
    """Read one item."""
    team = finding.team_for(tx, actor, arguments.team, Right.READ)
    if found := tx.execute(_ONE, team_id=team.id, key=arguments.item)[0][0]:
        return views.row_of(_decode(found)[0])
    raise finding.no_item(team, arguments.item)
