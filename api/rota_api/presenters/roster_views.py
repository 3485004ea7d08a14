"""What each member of a team is busy with."""

from typing import Literal

from msgspec import UNSET, UnsetType

from rota_api.presenters.team_views import owner_name
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.guests.presence import is_away
from rota_services.guests.scopes import is_at_home
from rota_services.guests.veiled import Doings
from rota_services.teams.roster import Roster, Seat
from rota_services.views import View


class BusyView(View):
    epoch_id: str
    label: str
    kind: Literal["run", "conversation"]


class RosterView(View, kw_only=True):
    app_id: str
    member_name: str
    role: str
    duty: str | None
    is_lead: bool
    space_id: str
    status: Literal["working", "idle", "waiting_user"]
    current_task_title: str | None
    owner: str | None
    same_machine: bool
    presence: Literal["online", "offline"] | UnsetType
    busy: list[BusyView]


def roster_views(tx: Tx, team: Roster, viewer: Actor, doings: Doings) -> list[RosterView]:
    return [_roster_view(tx, team, seat, viewer, doings) for seat in team.seats.values()]


def _roster_view(tx: Tx, team: Roster, seat: Seat, viewer: Actor, doings: Doings) -> RosterView:
    own = [each for each in doings.work if each.agent_id == seat.agent_id]
    places = (doings.epochs[id] for id in dict.fromkeys(each.thread_id for each in own))
    is_local = is_at_home(seat, viewer)
    return RosterView(
        app_id=seat.agent_id,
        member_name=seat.name,
        role=seat.role,
        duty=seat.duty or None,
        is_lead=seat is team.lead,
        space_id=team.space_id,
        status="waiting_user" if seat.agent_id in doings.asking else "working" if own else "idle",
        current_task_title=next((each.task_subject for each in own if each.task_subject), None),
        owner=owner_name(seat, viewer),
        same_machine=is_local,
        presence=UNSET if is_local else "offline" if is_away(tx, seat) else "online",
        busy=[
            BusyView(
                epoch_id=e.thread.id, label=e.label, kind="run" if e.is_run else "conversation"
            )
            for e in places
        ],
    )
