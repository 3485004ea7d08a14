"""A space's conversations, and the collaborations that they start."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from rota_api.endpoints import Paged, endpoint
from rota_api.presenters.roster_views import RosterView, roster_views
from rota_api.presenters.run_views import RunView, run_view
from rota_api.presenters.team_views import TeamView, current_view
from rota_api.rest.inputs import HistoryParams
from rota_api.shapes import PageParams, Reference, Tolerant
from rota_services.actors import Actor, Right
from rota_services.assistant import collaborations, conversations
from rota_services.chat.messages import SYSTEM, USER
from rota_services.db.schema.work import Message, Thread
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.guests import veiled
from rota_services.views import View


class SpaceConversationInput(Tolerant):
    title: Annotated[str, Meta(max_length=200)] | None = None


class AgentMessageInput(Tolerant):
    conversation_id: Reference
    message: str
    space_id: Reference | None = None


class KeepInput(Tolerant):
    name: Reference | None = None


class SpaceConversationView(View):
    id: str
    space_id: str
    title: str
    created_at: datetime
    updated_at: datetime


class SaidView(View):
    id: str
    role: str
    content: str
    timestamp: datetime
    run_id: str | None


class ConversationWithMessages(SpaceConversationView):
    messages: list[SaidView]


class CollaborationView(View):
    team_id: str
    name: str
    goal: str
    epoch_id: str
    run_id: str
    active: bool
    saved: bool
    members: list[RosterView]


@endpoint("POST /api/spaces/<id>/conversations")
def open_space_conversation(
    tx: Tx, actor: Actor, id: str, body: SpaceConversationInput
) -> SpaceConversationView:
    """Open a conversation with a space's assistant."""
    return _view(conversations.open_conversation(tx, actor, id, body.title))


@endpoint("GET /api/spaces/<id>/conversations")
def list_space_conversations(
    tx: Tx, actor: Actor, id: str, query: PageParams
) -> Paged[SpaceConversationView]:
    """List a space's conversations, newest first."""
    page = conversations.list_conversations(tx, actor, id, query.limit, query.cursor)
    return Paged([_view(thread) for thread in page.rows], page.next_cursor)


@endpoint("GET /api/spaces/<id>/conversations/<conversation>")
def get_space_conversation(
    tx: Tx, actor: Actor, id: str, conversation: str, query: HistoryParams
) -> ConversationWithMessages:
    """Read a conversation with its newest messages, oldest first."""
    thread = conversations.find_conversation(tx, actor, id, conversation, Right.READ)
    said = [_said(message) for message in conversations.history(tx, thread, query.limit)]
    return ConversationWithMessages(**asdict(_view(thread)), messages=said)


@endpoint("POST /api/agent/message")
def message_assistant(tx: Tx, actor: Actor, body: AgentMessageInput) -> RunView:
    """Say something in a space's conversation. The run holds the reply."""
    send = conversations.send_message
    return run_view(tx.perform(send, actor, body.space_id, body.conversation_id, body.message))


@endpoint("GET /api/teams/collab-for-conversation/<conversation>")
def get_collaboration(tx: Tx, actor: Actor, conversation: str) -> CollaborationView | None:
    """Read the latest collaboration that a conversation started. Null if there is none."""
    try:
        thread = conversations.find_conversation(tx, actor, None, conversation, Right.READ)
    except NotFound:
        return None
    if (found := collaborations.latest(tx, thread.id)) is None:
        return None
    team = found.team
    roster = roster_views(tx, team, actor, veiled.doings(tx, team, actor))
    return CollaborationView(
        team_id=team.id,
        name=team.name,
        goal=found.run.goal,
        epoch_id=found.run.thread_id,
        run_id=found.run.id,
        active=found.active,
        saved=not team.temporary,
        members=[member for member in roster if not member.is_lead],
    )


@endpoint("POST /api/teams/<id>/save-collab")
def keep_collaboration(tx: Tx, actor: Actor, id: str, body: KeepInput) -> TeamView:
    """Keep a temporary collaboration as a team."""
    return current_view(tx, collaborations.keep(tx, actor, id, body.name))


def _view(thread: Thread) -> SpaceConversationView:
    return SpaceConversationView(
        id=thread.id,
        space_id=thread.space_id,
        title=thread.title or "",
        created_at=thread.created_at,
        updated_at=thread.last_active_at,
    )


def _said(message: Message) -> SaidView:
    return SaidView(
        id=message.id,
        role=message.author if message.author in (USER, SYSTEM) else "assistant",
        content=message.text,
        timestamp=message.created_at,
        run_id=message.run_id,
    )
