"""The routes that are open between computers, each with the permit that it takes."""

from rota_services.guests import permits

TEAM = "GET /api/teams/<id>"
DETAIL = "GET /api/teams/<id>/detail"
PRESENCE = "GET /api/teams/<id>/federation/presence"
SEND = "POST /api/teams/<id>/members/<app>/send"
STOP = "POST /api/teams/<id>/members/<app>/stop"
LEAVE = "POST /api/teams/<id>/leave"

PERMITS = {
    TEAM: permits.READ_TEAM,
    DETAIL: permits.READ_TEAM,
    "GET /api/teams/<id>/chat-messages": permits.READ_TEAM,
    "GET /api/teams/<id>/artifacts": permits.READ_TEAM,
    "GET /api/teams/<id>/epochs": permits.READ_TEAM,
    "GET /api/teams/<id>/epochs/<epoch>/board": permits.READ_TEAM,
    "GET /api/teams/<id>/epochs/<epoch>/artifacts": permits.READ_TEAM,
    SEND: permits.DIRECT_MEMBER,
    STOP: permits.DIRECT_MEMBER,
    "GET /api/artifacts/content": permits.READ_ARTIFACT,
    PRESENCE: permits.SEE_PRESENCE,
    "PATCH /api/teams/<id>/members/<app>": permits.EDIT_MEMBER,
    "POST /api/teams/<id>/invite": permits.INVITE,
    LEAVE: permits.LEAVE,
}
