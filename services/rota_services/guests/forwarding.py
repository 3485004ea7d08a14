"""On a guest: what one of its people asks of a joined team, put to the team's host."""

from typing import NamedTuple

from rota_services.actors import Actor, digest
from rota_services.db.schema.guests import JoinedTeam
from rota_services.guests import host_api, joining
from rota_services.guests.permits import Permit


class Request(NamedTuple):
    permit: Permit
    method: str
    target: str  # The path and the query.
    body: bytes
    idempotency_key: str
    seconds: float


def ask_host(actor: Actor, team: JoinedTeam, request: Request) -> tuple[int, host_api.Envelope]:
    """To the host, all of this computer is one actor: its people are told apart here."""
    actor.require(request.permit.right, team.space_id)
    status, answer = host_api.ask(
        request.method,
        team.url + request.target,
        joining.token_of(team),
        request.body,
        key=request.idempotency_key and digest(f"{actor.id} {request.idempotency_key}"),
        seconds=request.seconds,
    )
    if status == 401:  # The caller's own token is good.
        raise joining.no_longer_a_guest(team)
    return status, answer
