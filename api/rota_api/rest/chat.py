"""A team's group chat."""

from rota_api.endpoints import endpoint
from rota_api.presenters.chat_views import ChatMessageView, message_view
from rota_api.presenters.run_views import RunView, run_view
from rota_api.rest.inputs import ChatInput, HistoryParams, TeamFileInput
from rota_services.actors import Actor
from rota_services.chat import actions
from rota_services.db.tx import Tx


class TeamChatInput(ChatInput):
    team_file: TeamFileInput | None = None


@endpoint("POST /api/teams/<id>/chat")
def send_message(tx: Tx, actor: Actor, id: str, body: TeamChatInput) -> RunView:
    """Say something to a team. The run holds every reply."""
    if file := body.team_file:
        return run_view(tx.perform(actions.apply_and_send, actor, id, file.spec(), body.message))
    return run_view(tx.perform(actions.send_message, actor, id, body.message))


@endpoint("GET /api/teams/<id>/chat")
def chat_history(tx: Tx, actor: Actor, id: str, query: HistoryParams) -> list[ChatMessageView]:
    """Read a team's newest messages and notices, oldest first."""
    return [message_view(message) for message in actions.history(tx, actor, id, query.limit)]
