"""The tools of the Manager and of a space's assistant, which act on Rota itself."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import gevent
from gevent.lock import Semaphore

from rota_services.bus.publisher import Publisher
from rota_services.db.connect import database_url
from rota_services.db.database import Database
from rota_services.db.tx import Tx
from rota_services.engine.moves import ListTools, ToolOutput
from rota_services.engine.outside import CheckedTool
from rota_services.engine.prompts import OUTCOME_UNKNOWN
from rota_services.errors import Refusal, Unavailable
from rota_services.manager.tool import ManagerTool
from rota_workers.tools.source import ReadyTool

MakeCall = Callable[[Tx, str, str, dict[str, Any], str], str]

_PAUSES = (0.2, 1, 3, 10, 0)


def open_manager(wanted: ListTools, names: list[str]) -> list[ReadyTool]:
    from rota_services.manager.calls import TOOLS, make_call  # Most workers never need them.

    return _ready(wanted, TOOLS.values(), make_call)


def open_collaboration(wanted: ListTools, names: list[str]) -> list[ReadyTool]:
    from rota_services.assistant.collaborations import TOOL, make_call

    return _ready(wanted, [TOOL], make_call)


def _ready(wanted: ListTools, tools: Iterable[ManagerTool], make_call: MakeCall) -> list[ReadyTool]:
    in_order = Semaphore()  # One reply may make a team and then start it.

    def run(name: str, arguments: dict[str, Any], call_id: str) -> ToolOutput:
        with in_order:
            # Apart, so that a stop ends only the wait, and never a transaction or its signals.
            call = gevent.spawn(_call, make_call, wanted.run_id, name, arguments, call_id)
            output: ToolOutput = call.get()
            return output

    return [
        ReadyTool(
            CheckedTool(tool.offer, tool.needs_approval, check=tool.parse),
            functools.partial(run, tool.offer.name),
        )
        for tool in tools
    ]


def _call(
    make_call: MakeCall, run_id: str, name: str, arguments: dict[str, Any], call_id: str
) -> ToolOutput:
    """Its receipt makes it safe to repeat after a commit that was cut off."""
    for pause in _PAUSES:
        try:
            return ToolOutput(_database().do(make_call, run_id, name, arguments, call_id))
        except Unavailable:
            gevent.sleep(pause)
        except Refusal as refusal:
            return ToolOutput(str(refusal), is_error=True)
    return ToolOutput(OUTCOME_UNKNOWN, is_error=True)


@functools.cache
def _database() -> Database:
    """Apart from the node's own: an action may wait for a lock, and a heartbeat must not."""
    return Database(database_url(), Publisher().send, connections=2)
