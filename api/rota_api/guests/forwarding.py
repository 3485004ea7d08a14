"""On a guest: a request about a joined team, which its host answers."""

from typing import Any
from urllib.parse import quote, urlencode

import msgspec
from flask import Response, request

from rota_api.admission import idempotency_key
from rota_api.backend import backend
from rota_api.guests import sharing
from rota_services.actors import Actor
from rota_services.db.schema.guests import JoinedTeam
from rota_services.guests import host_api, joined, joining
from rota_services.guests.forwarding import Request, ask_host
from rota_services.guests.host_api import Envelope, HostAway, HostSlow
from rota_services.teams.finding import HostedElsewhere

_REPLY_SECONDS = 300  # The shipped load balancer waits only a little longer.


def forward(
    refusal: HostedElsewhere, actor: Actor, route: str, variables: dict[str, str]
) -> Response:
    if route not in sharing.PERMITS:
        raise refusal
    team, status = refusal.team, 200
    if route == sharing.LEAVE:
        joining.leave(backend().database, actor, team)
        answer = Envelope(success=True, data=None)
    else:
        target = _target(route, variables | {"id": team.team_id})
        try:
            status, answer = _ask(actor, team, route, target)
        except HostAway as away:
            answer = _without_host(team, route, target, away)
    return Response(msgspec.json.encode(answer), status, mimetype="application/json")


def _target(route: str, variables: dict[str, str]) -> str:
    path = route.split()[1]
    for name, value in variables.items():
        path = path.replace(f"<{name}>", quote(value, safe="").replace(".", "%2E"))
    query = sorted(pair for pair in request.args.items(multi=True) if pair[0] != "token")
    return f"{path}?{urlencode(query)}" if query else path


def _ask(actor: Actor, team: JoinedTeam, route: str, target: str) -> tuple[int, Envelope]:
    asked = Request(
        permit=sharing.PERMITS[route],
        method=route.split()[0],
        target=target,
        body=request.get_data(),
        idempotency_key=idempotency_key(),
        seconds=_REPLY_SECONDS if route == sharing.SEND else host_api.USUAL_SECONDS,
    )
    status, answer = ask_host(actor, team, asked)
    if answer.success and isinstance(answer.data, dict):
        answer.data = _as_seen_here(team, route, answer.data)
    if answer.success and asked.method == "GET":
        backend().database.do(joined.keep_answer, team.id, target, msgspec.json.encode(answer))
    return status, answer


def _as_seen_here(team: JoinedTeam, route: str, data: dict[str, Any]) -> dict[str, Any]:
    if route == sharing.TEAM:
        return joined.as_joined(team, data)
    if route == sharing.DETAIL and isinstance(data.get("team"), dict):
        return data | {"team": joined.as_joined(team, data["team"])}
    return data


def _without_host(team: JoinedTeam, route: str, target: str, away: HostAway) -> Envelope:
    data: dict[str, Any] = {"ok": False, "error": str(away)}
    if route == sharing.SEND:
        reason = "TIMEOUT" if isinstance(away, HostSlow) else "UNDELIVERED"
        return Envelope(success=True, data=data | {"finalMessage": None, "reason": reason})
    if route == sharing.STOP:
        return Envelope(success=True, data=data | {"stopped": False, "reason": "UNREACHABLE"})
    if route == sharing.PRESENCE:
        return Envelope(success=True, data=_alone(team), stale=True)
    if not route.startswith("GET"):
        raise away
    if kept := backend().database.do(joined.kept_answer, team.id, target):
        return msgspec.convert(kept | {"stale": True}, Envelope)
    if route == sharing.TEAM:
        return Envelope(success=True, data=joined.as_joined(team, team.mirror), stale=True)
    raise HostAway("History is temporarily unavailable.")


def _alone(team: JoinedTeam) -> dict[str, Any]:
    """Without the host, nothing is known of the other guests."""
    host_id = joined.host_node_id(team.team_id)
    host = {"nodeId": host_id, "identity": host_id, "displayName": team.url}
    return {
        "officeId": team.team_id,
        "role": "joined",
        "nodes": [host | {"status": "offline", "lastSeen": None}],
        "authority": {"authorityNodeId": host_id, "term": 1, "isSelf": False, "paused": True},
    }
