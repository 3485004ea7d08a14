"""A message of a group chat, as REST shows it."""

from rota_services.db.schema.work import Message, MessageKind
from rota_services.views import View, milliseconds


class ChatMessageView(View):
    id: str
    run_id: str | None
    kind: MessageKind
    agent_id: str
    member: str
    text: str
    created_at: int


def message_view(message: Message) -> ChatMessageView:
    return ChatMessageView(
        id=message.id,
        run_id=message.run_id,
        kind=message.kind,
        agent_id=message.author,
        member=message.author_name,
        text=message.text,
        created_at=milliseconds(message.created_at),
    )
