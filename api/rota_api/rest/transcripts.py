"""One member's transcript in an epoch."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from rota_api.endpoints import Paged, Params, endpoint
from rota_api.presenters.tool_calls import tool_input
from rota_api.shapes import Reference
from rota_services.actors import Actor
from rota_services.chat import conversations
from rota_services.chat.messages import SYSTEM, USER
from rota_services.db.tx import Tx
from rota_services.guests import veiled
from rota_services.guests.presence import is_away
from rota_services.history.transcripts import Entry, transcript
from rota_services.models.calls import ToolCall
from rota_services.tasks.queries import derived_id
from rota_services.teams.finding import find_team
from rota_services.views import View, iso_time

Position = Annotated[int, Meta(ge=0, le=10**9)]


class TranscriptParams(Params):
    app_id: Reference
    epoch_id: Reference | None = None
    since_seq: Position = 0
    cursor: Position = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 200


class ToolResultView(View):
    output: str
    is_error: bool


class ThoughtView(View, omit_defaults=True):
    id: str
    type: Literal["tool_use"]
    content: str
    timestamp: str
    tool_name: str
    tool_input: dict[str, Any]
    tool_result: ToolResultView | None = None


class MessageOriginView(View):
    team_id: str
    epoch_id: str
    from_member_name: str | None
    team_trigger_kind: str = "message"


class TranscriptMessage(View, omit_defaults=True):
    id: str
    seq: int
    role: Literal["user", "assistant"]
    content: str
    timestamp: str
    source: Literal["team-message", "injection"] | None = None
    metadata: MessageOriginView | None = None
    error: str | None = None
    thoughts: list[ThoughtView] = []


@endpoint("GET /api/teams/<id>/chat-messages")
def read_transcript(
    tx: Tx, actor: Actor, id: str, query: TranscriptParams
) -> Paged[TranscriptMessage]:
    """Read what one member has heard and said in an epoch, oldest first."""
    team = find_team(tx, actor, id)
    seat = veiled.readable_member(team, actor, query.app_id)
    stale = is_away(tx, seat)
    if (thread_id := conversations.thread_id_for(tx, team, seat, query.epoch_id)) is None:
        return Paged([], None, stale)
    after, limit = max(query.since_seq, query.cursor), query.limit
    entries = transcript(tx, thread_id, seat.agent_id, after=after, limit=limit + 1)
    numbered = enumerate(entries[:limit], after + 1)
    views = [_message(entry, seq, team.id, thread_id) for seq, entry in numbered]
    return Paged(views, str(after + limit) if len(entries) > limit else None, stale)


def _message(entry: Entry, seq: int, team_id: str, thread_id: str) -> TranscriptMessage:
    view = TranscriptMessage(
        id=derived_id(entry.session_id, f"{'step' if entry.spoken else 'input'} {entry.place}"),
        seq=seq,
        role="assistant" if entry.spoken else "user",
        content=entry.reply.text if entry.reply else entry.heard or "",
        timestamp=iso_time(entry.at),
        error=entry.failure.message if entry.failure else None,
    )
    if entry.reply:
        view.thoughts = [_thought(call, entry, view.timestamp) for call in entry.reply.tool_calls]
    elif entry.author not in (None, USER, SYSTEM):
        view.source = "team-message"
        view.metadata = MessageOriginView(
            team_id=team_id, epoch_id=thread_id, from_member_name=entry.author_name
        )
    elif not entry.spoken and entry.author != USER:
        view.source = "injection"
    return view


def _thought(call: ToolCall, entry: Entry, timestamp: str) -> ThoughtView:
    result = next((each for each in entry.results if each.call_id == call.id), None)
    return ThoughtView(
        id=call.id,
        type="tool_use",
        content=call.arguments,
        timestamp=timestamp,
        tool_name=call.name,
        tool_input=tool_input(call.arguments),
        tool_result=ToolResultView(output=result.text, is_error=result.is_error)
        if result
        else None,
    )
