"""The conversation with the Manager."""

from rota_api.endpoints import endpoint
from rota_api.presenters.chat_views import ChatMessageView, message_view
from rota_api.presenters.run_views import RunView, run_view
from rota_api.rest.inputs import ChatInput, HistoryParams
from rota_api.shapes import Reference
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.manager import conversation


class ManagerInput(ChatInput):
    model: Reference | None = None


@endpoint("POST /api/manager/chat")
def ask_manager(tx: Tx, actor: Actor, body: ManagerInput) -> RunView:
    """Say something to the Manager. The run holds its reply."""
    return run_view(tx.perform(conversation.send_message, actor, body.message, body.model))


@endpoint("GET /api/manager/chat")
def manager_history(tx: Tx, actor: Actor, query: HistoryParams) -> list[ChatMessageView]:
    """Read the newest messages of the conversation with the Manager, oldest first."""
    return [message_view(message) for message in conversation.history(tx, actor, query.limit)]
