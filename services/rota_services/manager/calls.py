"""Making one of the Manager's tool calls: with its own rights, once, and only while it is live."""

from typing import Any

import msgspec

from rota_services import receipts
from rota_services.actors import WORKING, Actor, Right
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.work import DecisionKind, Run
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.manager import TOOL_SOURCE, building, reading, steering
from rota_services.manager.tool import Change, ManagerTool
from rota_services.teams import hidden

_RIGHTS = WORKING | {Right.MANAGE}
_MOST_DETAILS = 100

TOOLS = {
    act.__name__: ManagerTool.of(act) for act in (*reading.TOOLS, *building.TOOLS, *steering.TOOLS)
}


def manager_of(space_id: str) -> Actor:
    return Actor.of_space("manager", _RIGHTS, space_id)


def make_call(tx: Tx, run_id: str, name: str, arguments: dict[str, Any], call_id: str) -> str:
    """Gives what the model is told. A change, its notice and its receipt commit together."""
    tool, seen = TOOLS[name], hidden.run_with(tx, run_id, TOOL_SOURCE)
    actor, args = manager_of(seen.space_id), tool.parse(arguments)
    if not tool.changes:
        found = tool.act(tx, actor, args)
        return found if isinstance(found, str) else msgspec.json.encode(found).decode()

    def change(tx: Tx) -> bytes:
        turn = hidden.calling_turn(tx, seen, name, arguments)
        made = tx.perform(tool.act, actor, args)
        assert isinstance(made, Change)
        return msgspec.json.encode(_announce(tx, turn, call_id, made))

    return msgspec.json.decode(receipts.once(tx, actor, call_id, name, change), type=str)


def _announce(tx: Tx, turn: Turn, call_id: str, made: Change) -> str:
    details = made.details[:_MOST_DETAILS]
    if left_out := len(made.details) - len(details):
        details.append(f"And {left_out:,} more.")
    asking.ask(
        tx,
        tx.get(Run, turn.run_id),
        DecisionKind.NOTICE,
        about=call_id,
        member=turn.member,
        question=made.summary,
        detail="\n".join(details) or None,
        choices=(asking.DISMISS,),
    )
    return "\n".join((made.summary, *details))
