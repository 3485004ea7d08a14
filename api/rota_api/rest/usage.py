"""What a team has used, and what that cost."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta

from rota_api.endpoints import Params, endpoint
from rota_api.presenters.usage_views import used_view
from rota_services.actors import Actor
from rota_services.budgets.usage import team_usage
from rota_services.db.tx import Tx
from rota_services.views import UsageView, View

Instant = Annotated[int, Meta(ge=0, le=253_402_300_799_999)]  # To the end of the year 9999.


class UsageParams(Params):
    since: Instant | None = None
    until: Instant | None = None


class MemberUsageView(View):
    agent_id: str
    member: str | None
    usage: UsageView


class TeamUsageView(View):
    team_id: str
    total: UsageView
    members: list[MemberUsageView]
    advisors: UsageView | None


@endpoint("GET /api/teams/<id>/usage")
def get_usage(tx: Tx, actor: Actor, id: str, query: UsageParams) -> TeamUsageView:
    """Read a team's tokens and cost, by member, from `since` up to `until`."""
    used = team_usage(tx, actor, id, _instant(query.since), _instant(query.until))
    names = {agent_id: seat.name for agent_id, seat in used.team.seats.items()}
    return TeamUsageView(
        team_id=used.team.id,
        total=used_view(used.total),
        members=[
            MemberUsageView(agent_id=agent_id, member=names.get(agent_id), usage=used_view(own))
            for agent_id, own in used.by_agent.items()
        ],
        advisors=used_view(used.advisors) if used.advisors else None,
    )


def _instant(millisecond: int | None) -> datetime | None:
    if millisecond is None:
        return None
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=millisecond)
