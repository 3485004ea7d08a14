"""Calls to team tools. Each commits with its step, so it takes effect exactly once."""

from rota_services.db.schema.journal import Session, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import borrowed, journal, outside, requests
from rota_services.engine.moves import Claim, Errand
from rota_services.engine.setup import seat_of
from rota_services.errors import Invalid, Refusal
from rota_services.teams.roster import roster
from rota_services.tools.base import Errands, NeedsErrand
from rota_services.tools.table import TEAM_TOOLS


def make(tx: Tx, turn: Turn, claim: Claim) -> Errand | None:
    """Answer the first open call, unless it has to wait or an errand must come first."""
    call = turn.open_calls[0]
    try:
        errands = Errands(call.id, claim)
        if borrowed.is_lent(tx.get(Session, turn.session_id), call.name):
            if borrowed.needs_approval(tx, turn, call):
                outside.ask_for_approval(tx, turn, call, borrowed.SENDS_FILES)
            else:
                borrowed.send(tx, turn, call, errands)
            return None
        _require_offered(tx, turn, claim, call.name)
        tool = TEAM_TOOLS[call.name]
        result = tool.perform(tx, turn, tool.parse(call.arguments), errands)
    except NeedsErrand as need:
        return need.errand
    except Refusal as refusal:
        journal.answer_call(tx, turn, call, str(refusal), is_error=True)
    else:
        if result is not None:
            journal.answer_call(tx, turn, call, result)
    return None


def _require_offered(tx: Tx, turn: Turn, claim: Claim, name: str) -> None:
    team = roster(tx, tx.get(Run, turn.run_id).team_id)
    seat = seat_of(team, tx.get(Session, turn.session_id))
    tools = requests.offered(tx, turn, team, seat, claim).tools if seat else ()
    if name not in TEAM_TOOLS or all(tool.name != name for tool in tools):
        names = ", ".join(tool.name for tool in tools)
        have = f"Your tools: {names}." if tools else "You have no tools."
        raise Invalid(f"There is no tool {name[:80]!r}. {have}")
