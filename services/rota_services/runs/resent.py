"""Starting a run for a client that says when it sends a request again, but gives it no key."""

import hashlib
from datetime import timedelta

from rota_services.actors import Actor, Right
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.runs import labels
from rota_services.runs.starting import Order, start_run

# A retry comes within seconds. Any longer, and it may be of a new request with the same words,
# whose first try never arrived.
_REMEMBERED = timedelta(minutes=1)


def start_or_rejoin(
    tx: Tx, actor: Actor, team_reference: str, order: Order, fingerprint: str, resent: bool
) -> Run:
    """A request that is `resent` gets the newest run that the actor started with the same one."""
    asked = hashlib.sha256(f"{actor.id} {actor.home} {fingerprint}".encode()).hexdigest()
    earlier = labels.newest_for_request(tx, asked) if resent else None
    if earlier and (not earlier.ended_at or tx.now - earlier.ended_at < _REMEMBERED):
        return actor.reach(earlier, Right.RUN, "such team")
    run = start_run(tx, actor, team_reference, order)
    labels.label_request(tx, run, asked)
    return run
