"""Stored events as `team:*` channels. Each is translated once, for all of a process's sockets."""

import functools
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Protocol

import gevent
import msgspec

from rota_api.backend import backend
from rota_api.presenters.board_views import (
    BoardTaskView,
    FindingView,
    activity_view,
    board_task_view,
)
from rota_api.presenters.presence_views import computers_of
from rota_api.presenters.team_views import team_view
from rota_services.db.schema.journal import Event
from rota_services.db.schema.work import DecisionKind, RunKind
from rota_services.db.tx import Tx
from rota_services.errors import Unavailable
from rota_services.history.activity import Activity, Kind, activity_of
from rota_services.history.boards import tasks_by_id
from rota_services.teams.finding import visible_teams
from rota_services.teams.roster import Roster
from rota_services.teams.status import status_of, statuses
from rota_services.views import milliseconds

_STATUS_SECONDS = 0.75
_MOST_WAITING = 20_000
_FLIPS_STATUS = ("run.", "turn.", "decision.")
_TOLD = (
    "team.",
    "thread.",
    "task.",
    "message.",
    "check.",
    "run.",
    "decision.",
    "turn.ended",
    "guest.",
)

_encode = msgspec.json.Encoder().encode


def channel_frame(channel: str, /, **data: object) -> str:
    return _encode({"type": "event", "channel": channel, "data": data}).decode()


class Audience(Protocol):
    def push(self, text: str) -> None: ...


class Relay:
    """Reads Postgres away from the feed, which must not wait. What an outage loses stays lost."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Event, list[Audience]]] = deque(maxlen=_MOST_WAITING)
        self._teller: gevent.Greenlet[[], None] | None = None
        self._flipped: defaultdict[str, set[Audience]] = defaultdict(set)  # By team.

    def offer(self, event: Event, connection: Audience) -> None:
        """Every socket is offered an event before any is offered the next."""
        if event.type.startswith(_FLIPS_STATUS):
            if not self._flipped:
                gevent.spawn_later(_STATUS_SECONDS, self._tell_statuses)
            self._flipped[event.team_id].add(connection)
        if event.type.startswith(_TOLD):
            if not self._waiting or self._waiting[-1][0] is not event:
                self._waiting.append((event, []))
            self._waiting[-1][1].append(connection)
            if not self._teller:
                self._teller = gevent.spawn(self._tell_events)

    def _tell_events(self) -> None:
        while batch := list(self._waiting):
            self._waiting.clear()
            with suppress(Unavailable):
                told = backend().database.do(_translate, [event for event, _ in batch])
                for frames, (_, audience) in zip(told, batch, strict=True):
                    for connection in audience:
                        for frame in frames:
                            connection.push(frame)

    def _tell_statuses(self) -> None:
        flipped, self._flipped = self._flipped, defaultdict(set)
        with suppress(Unavailable):
            for team_id, frame in backend().database.do(_status_frames, list(flipped)).items():
                for connection in flipped[team_id]:
                    connection.push(frame)


@functools.cache
def relay() -> Relay:
    return Relay()


def _status_frames(tx: Tx, team_ids: list[str]) -> dict[str, str]:
    teams = visible_teams(tx, team_ids)
    return {
        team_id: _updated(
            team_id, ["status"], team=team_view(teams[team_id], now), liveStatus=now.live_status
        )
        for team_id, now in statuses(tx, teams).items()
    }


def _translate(tx: Tx, events: list[Event]) -> list[list[str]]:
    teams = visible_teams(tx, list({event.team_id for event in events}))
    task_ids = list({event.task_id for event in events if event.task_id})
    tasks = {each.task.id: board_task_view(each) for each in tasks_by_id(tx, task_ids)}
    return [list(_frames(tx, event, teams.get(event.team_id), tasks)) for event in events]


def _frames(
    tx: Tx, event: Event, team: Roster | None, tasks: dict[str, BoardTaskView]
) -> Iterator[str]:
    data: dict[str, Any] = msgspec.json.decode(event.data)
    if event.type == "team.changed" and data["change"] == "deleted":
        yield channel_frame("team:updated", teamId=event.team_id, removed=True)
    if team is None:
        return
    if task := tasks.get(event.task_id or ""):
        yield _on_board(event, "task", task)
    if activity := activity_of(event, team):
        yield from _of_activity(activity, team)
    if event.type == "turn.ended" and any(seat.profile.guest for seat in team.seats.values()):
        where = {"teamId": team.id, "epochId": event.thread_id}
        yield channel_frame("team:member-history", **where, appId=data["agentId"])
    if event.type == "guest.seen":
        yield channel_frame("team:presence", teamId=team.id, nodes=computers_of(tx, team.id))
    elif event.type == "team.changed":
        view = team_view(team, status_of(tx, team.id))
        yield _updated(team.id, ["members"], team=view)
    elif event.type == "thread.changed":
        yield _updated(team.id, ["conversations", "epochs"])
    elif event.type in ("run.started", "run.ended") and data["kind"] != RunKind.NAMING:
        yield _updated(team.id, ["epochs"] + ["conversations"] * (data["kind"] != RunKind.GOAL))
    elif activity or event.task_id:
        yield _updated(team.id, ["board"])
    if activity and event.type == "decision.opened" and not data.get("repeat"):
        decision = data["decision"]
        yield channel_frame(
            "app:escalation:new",
            teamId=team.id,
            epochId=event.thread_id,
            appId=activity.actor,
            entryId=decision["id"],
            system=decision["kind"] in (DecisionKind.BREAKER, DecisionKind.BUDGET),
            question=decision["question"],
        )


def _of_activity(activity: Activity, team: Roster) -> Iterator[str]:
    event, at = activity.event, milliseconds(activity.event.created_at)
    sender, taker = team.seats.get(activity.actor), team.seats.get(activity.target or "")
    if activity.kind is Kind.FINDING:
        finding = FindingView(
            id=activity.about or "",
            team_id=event.team_id,
            epoch_id=event.thread_id,
            author_app_id=activity.actor,
            body=activity.text,
            created_at=at,
        )
        yield _on_board(event, "finding", finding)
    elif activity.kind in (Kind.MESSAGE, Kind.TASK_POST) and sender and taker:
        yield channel_frame(
            "team:message",
            teamId=event.team_id,
            epochId=event.thread_id,
            fromAppId=activity.actor,
            toAppId=activity.target,
            fromMemberName=sender.name,
            toMemberName=taker.name,
            messageId=activity.about,
            ts=at,
        )
    yield _on_board(event, "activity", activity_view(activity))


def _on_board(event: Event, kind: str, record: object) -> str:
    where = {"teamId": event.team_id, "epochId": event.thread_id}
    return channel_frame("team:blackboard", **where, kind=kind, **{kind: record})


def _updated(team_id: str, changed: list[str], **more: object) -> str:
    return channel_frame("team:updated", teamId=team_id, changed=changed, **more)
