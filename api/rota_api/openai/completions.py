"""`/v1/models` and `/v1/chat/completions`."""

import hashlib
from functools import partial
from typing import Any

import msgspec
from flask import Response, after_this_request, request, stream_with_context

from rota_api.backend import backend
from rota_api.endpoints import do_once, endpoint
from rota_api.live.timeouts import SLOW_READER_SECONDS
from rota_api.openai import answers
from rota_api.openai.asking import ChatRequest, order_of
from rota_api.openai.failures import OpenAIFailure, naming_a_model
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.runs.queries import get_run
from rota_services.runs.resent import start_or_rejoin
from rota_services.runs.starting import Order
from rota_services.teams import finding
from rota_services.teams.roster import Roster


def _described(gives: str) -> dict[str, Any]:
    def answer(description: str, schema: object) -> dict[str, Any]:
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    success = answer(f"{gives}, in OpenAI's format", {"type": "object"})
    return {"responses": {"200": success, "default": answer("A refusal", OpenAIFailure)}}


@endpoint("GET /v1/models", describe=partial(_described, "A list of models"))
def list_models(actor: Actor) -> Response:
    """List teams as models."""
    teams = backend().database.do(finding.runnable_teams, actor)
    return _json({"object": "list", "data": [_model(*each) for each in teams.items()]})


@endpoint("GET /v1/models/<path:team>", describe=partial(_described, "A model"))
def get_model(actor: Actor, team: str) -> Response:
    """Read a team as a model."""
    with naming_a_model():
        return _json(_model(team, backend().database.do(finding.find_team, actor, team)))


@endpoint(
    "POST /v1/chat/completions",
    prepare=order_of,
    describe=partial(_described, "A chat completion or a stream of its chunks"),
)
def complete_chat(actor: Actor, body: ChatRequest, prepared: Order) -> Response:
    """Run the team that `model` names, and give its result. Hanging up cancels the run."""
    fingerprint = hashlib.sha256(request.get_data()).hexdigest()
    # The official client sends no Idempotency-Key. This is all that marks its retry.
    resent = request.headers.get("X-Stainless-Retry-Count", "0") != "0"
    resent &= "Idempotency-Key" not in request.headers

    def start(tx: Tx) -> bytes:
        run = tx.perform(start_or_rejoin, actor, body.model, prepared, fingerprint, resent)
        return msgspec.json.encode(run.id)

    with naming_a_model():
        run_id = msgspec.json.decode(do_once(actor, start))

    @after_this_request
    def name_the_run(response: Response) -> Response:
        response.headers["Rota-Run"] = run_id
        return response

    link = request.environ["gunicorn.socket"]
    link.settimeout(SLOW_READER_SECONDS)
    run = backend().database.do(get_run, actor, run_id)
    if not body.stream:
        return Response(answers.whole(actor, run, link, body), mimetype="application/json")
    chunks = stream_with_context(answers.streamed(actor, run, link, body))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return Response(chunks, headers=headers, mimetype="text/event-stream")


def _model(id: str, team: Roster) -> dict[str, Any]:
    created = int(team.created_at.timestamp())
    return {"id": id, "object": "model", "created": created, "owned_by": "rota"}


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), mimetype="application/json")
