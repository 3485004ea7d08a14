"""Runs a call against the method table, whichever way it came."""

from msgspec.structs import asdict

from rota_api.admission import count_request
from rota_api.backend import backend
from rota_api.ignored_limits import refuse_ignored_limits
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
    sent = call.named_params()
    taken = method.taken(sent)
    arguments = asdict(taken)

    def act(tx: Tx) -> bytes:
        result = method.handler(tx, actor, **arguments)
        if tx.changed_rows():  # A read may ignore a `limit`, as the protocol promises.
            refuse_ignored_limits(sent, taken)
        return encode(result)

    def act_once(tx: Tx) -> bytes:
        return receipts.once(tx, actor, key, fingerprint, act) if key else act(tx)

    ids = {name: value for name, value in arguments.items() if name.endswith("_id") and value}
    deed = Deed(actor, call.method, ids)
    return backend().database.do(lambda tx: audited(tx, deed, act_once))
