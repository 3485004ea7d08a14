"""An API server that, asked to `Rehearse`, does all that a request does and then rolls it back.

So one set of things serves every probe. Its answer says in `Changed` which tables of which spaces
would have been written. It takes a turn's id for its token, which only its worker knows, and lets
that call the team tools and the Manager's.
"""

from gevent import monkey

monkey.patch_all()

import json  # noqa: E402
import runpy  # noqa: E402
from typing import Any  # noqa: E402

import flask  # noqa: E402

from rota_api.endpoints import endpoint  # noqa: E402
from rota_services.access import identity  # noqa: E402
from rota_services.actors import Actor, turn_actor  # noqa: E402
from rota_services.db.schema.journal import Turn  # noqa: E402
from rota_services.db.tx import Tx  # noqa: E402
from rota_services.engine.moves import Claim  # noqa: E402
from rota_services.manager import calls  # noqa: E402
from rota_services.signals import Outbox  # noqa: E402
from rota_services.threads import lock_thread  # noqa: E402
from rota_services.tools.base import Errands, typed  # noqa: E402
from rota_services.tools.table import TEAM_TOOLS  # noqa: E402

begin, commit = Tx.__init__, Tx.commit


def is_rehearsal():
    return flask.has_request_context() and "Rehearse" in flask.request.headers


def begin_rehearsal(tx, link):
    begin(tx, link)
    if is_rehearsal():
        link.begin()


def end_rehearsal(tx):
    if not is_rehearsal():
        return commit(tx)
    changed = [(row.table.name, getattr(row, "space_id", None)) for row in tx.changed_rows()]
    flask.g.setdefault("changed", set()).update(changed)
    tx.link.commit = lambda extra_seconds: tx.link.flush()
    try:
        commit(tx)
    finally:
        del tx.link.commit
    assert tx.link.try_rollback()
    tx.outbox = Outbox()
    return None


def tell_changes(app, response, **_):
    response.headers["Changed"] = json.dumps(list(flask.g.get("changed", ())))


@endpoint("POST /tools/team/<name>")
def call_team_tool(tx: Tx, actor: Actor, name: str, body: dict[str, Any]) -> Any:
    lock_thread(tx, tx.peek(Turn, actor.seat.turn_id).thread_id)
    tool, turn = TEAM_TOOLS[name], tx.get(Turn, actor.seat.turn_id)
    errands = Errands("call", Claim(turn.id, turn.thread_id, "", "", ""))
    return tx.perform(tool.perform, turn, typed(body, tool.arguments), errands)


@endpoint("POST /tools/manager/<name>")
def call_managers_tool(tx: Tx, actor: Actor, name: str, body: dict[str, Any]) -> Any:
    tool = calls.TOOLS[name]
    return tx.perform(tool.act, calls.manager_of(actor.home), tool.parse(body))


identity.running_turn = lambda tx, turn_id, _: turn_actor(tx, tx.peek(Turn, turn_id))
Tx.__init__, Tx.commit = begin_rehearsal, end_rehearsal
flask.request_finished.connect(tell_changes)
runpy.run_module("rota_api", run_name="__main__")
