"""Runs a call against the method table, whichever way it came."""

from rota_api.admission import count_request
from rota_api.backend import backend
from rota_api.rpc import chat, snapshots, tasks, teams, workflow  # noqa: F401
from rota_api.rpc.protocol import Call, Code, Fault, encode
from rota_api.rpc.table import METHODS
from rota_services import receipts
from rota_services.access.audit import Deed, audited
from rota_services.actors import Actor
from rota_services.db.tx import Tx


def dispatch(actor: Actor, call: Call, key: str | None = None, fingerprint: str = "") -> bytes:
    """Gives the result as JSON. With `key`, a repeat gets the first result and does nothing."""
    count_request(actor)
    method = METHODS.get(call.method)
    if method is None:
        raise Fault(Code.METHOD, f"There is no method {call.method}.")
    arguments = method.arguments(call.named_params())

    def act(tx: Tx) -> bytes:
        return encode(method.handler(tx, actor, **arguments))

    def act_once(tx: Tx) -> bytes:
        return receipts.once(tx, actor, key, fingerprint, act) if key else act(tx)

    ids = {name: value for name, value in arguments.items() if name.endswith("_id") and value}
    deed = Deed(actor, call.method, ids)
    return backend().database.do(lambda tx: audited(tx, deed, act_once))
