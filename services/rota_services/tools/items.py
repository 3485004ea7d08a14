"""`items`: the lead of a team with stages moves its items, by the same rules as `rota team`."""

import json
from decimal import Decimal
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from rota_services.actors import signature_of
from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Item
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.work import PostKind, Run
from rota_services.db.tx import Tx
from rota_services.engine import prompts
from rota_services.errors import Conflict, Invalid
from rota_services.items import (
    channel,
    dispatching,
    finding,
    gates,
    merging,
    posts,
    putting,
    shipping,
    state,
    stops,
    views,
)
from rota_services.models.calls import Tool
from rota_services.teams.finding import find_seat
from rota_services.teams.roster import Roster, Seat, roster
from rota_services.tools.base import Errands, Place, TeamTool

Action = Literal["list", "read", "add", "dispatch", "move", "gate", "merge", "post", "done"]
_MOST_LISTED, _POSTS_SHOWN = 100, 20
_HOW = """Move an item through the stages {stages}. Gates, which only a person decides: {gates}.
- dispatch: `member` works on it in its current stage, with `text` as the brief. Calls in one \
reply run in parallel and share its budget, so give each `max_usd`. Clean commits get merged.
- move: to `stage`. A gate guards the stage of its name; the first stage's guards the way out of it.
- gate: open the gate `stage`, with your proposal as `text`. Approval moves it on by one stage.
- merge: take the held commits of `member`, whose run failed or was stopped.
- done: finish it. add: a new item, with `text` as its title. post: tell the team `text`.
After dispatch, gate and merge your turn ends, and you are woken with the outcome.
Members:
{members}"""


class Arguments(Struct):
    action: Action
    item: str = ""
    member: str = ""
    stage: str = ""
    text: str = ""
    max_usd: Decimal | None = None
    provider: str | None = None


def offer(team: Roster, seat: Seat, place: Place) -> Tool | None:
    plan = team.charter
    if not plan.is_staged or seat is not team.lead or place.on_task:
        return None
    members = "\n".join(_described(other) for other in team.seats.values() if other is not seat)
    how = _HOW.format(
        stages=", ".join(plan.all_stages), gates=", ".join(plan.gates) or "none", members=members
    )
    properties: dict[str, Any] = {
        name: {"type": "string"} for name in ("item", "member", "stage", "text")
    }
    properties |= {"action": {"type": "string", "enum": list(get_args(Action))}}
    properties |= {"max_usd": {"type": "number"}, "provider": {"type": "string"}}
    return Tool("items", how, {"type": "object", "properties": properties, "required": ["action"]})


def perform(tx: Tx, turn: Turn, arguments: Arguments, errands: Errands) -> str:
    run = tx.get(Run, turn.run_id)
    team, action = roster(tx, run.team_id), arguments.action
    if action == "list":
        return _listing(tx, team, turn)
    if action == "add":
        return _add(tx, team, turn, arguments)
    item = _own_item(tx, team, turn, arguments.item)
    if action == "read":
        said = map(prompts.said, posts.latest(tx, team, item.key, _POSTS_SHOWN))
        return "\n\n".join([_shown(tx, item), *said])
    if action == "post":
        _say(tx, team, turn, item, PostKind.NOTE, posts.checked(arguments.text))
        return "Posted."
    stops.require_not_stopped(tx, item)
    if action in ("move", "done"):
        patch = (
            {"status": "done"}
            if action == "done"
            else {"stage": arguments.stage, "status": "working"}
        )
        putting.apply(tx, team, item, patch, run)
        return "\n\n".join(filter(None, (_shown(tx, item), shipping.unapproved(tx, team, item))))
    if action == "gate":
        proposal = posts.checked(arguments.text)
        gates.require_none_pending(item)
        gates.check_opening(team, item.passed, arguments.stage)
        _say(tx, team, turn, item, PostKind.GATE, proposal)
        putting.apply(tx, team, item, {"gate": {"name": arguments.stage, "state": "pending"}}, run)
    elif action == "merge":
        merging.start(tx, team, item, arguments.member, signature_of(turn), run)
    else:
        _dispatch(tx, team, turn, item, arguments)
    turn.yields = True
    return "Under way. You will be told the outcome."


def _dispatch(tx: Tx, team: Roster, turn: Turn, item: Item, arguments: Arguments) -> None:
    seat, run = find_seat(team, arguments.member), tx.get(Run, turn.run_id)
    order = dispatching.Order(
        team=team.id,
        item=item.key,
        member=seat.agent_id,
        note=arguments.text,
        provider=arguments.provider or None,
        max_usd=arguments.max_usd,
    )
    owners = (*(live.member for live in state.live_dispatches(tx, item)), seat.name)
    plan = dispatching.planned(tx, team, item, order, owners, by_turn=True)
    putting.apply(tx, team, item, {"owner": owners, "status": "working"}, run)
    dispatching.start(tx, team, item, plan, order, run)


def _add(tx: Tx, team: Roster, turn: Turn, arguments: Arguments) -> str:
    if finding.seen_item(tx, team, arguments.item):
        raise Conflict(f"There is already an item {arguments.item}.")
    text = posts.checked(arguments.text)
    title = text.partition("\n")[0][:200]
    item = state.add(tx, team, turn.thread_id, arguments.item, title=title, brief=text)
    state.touch(tx, team, item, team.lead.name)
    return _shown(tx, item)


def _own_item(tx: Tx, team: Roster, turn: Turn, key: str) -> Item:
    """Of the turn's thread, whose lock it holds. With one there, it need not be named."""
    found = tx.find(
        Item, team_id=team.id, thread_id=turn.thread_id, **({"key": key} if key else {})
    )
    if len(found) != 1:
        raise Invalid(f"Name one of your items as `item`.\n{_listing(tx, team, turn)}")
    return found[0]


def _listing(tx: Tx, team: Roster, turn: Turn) -> str:
    items = tx.find(Item, team_id=team.id, thread_id=turn.thread_id)
    pairs = zip(items, tx.get_many(Task, [item.id for item in items]), strict=True)
    lines = [
        f"{i.key} [{t.stage}, {views.status_of(t)}] {t.subject}" for i, t in pairs if not t.ended_at
    ]
    return prompts.material(
        "result", "\n".join(lines[-_MOST_LISTED:]) or "None.", task="open items"
    )


def _say(tx: Tx, team: Roster, turn: Turn, item: Item, kind: PostKind, text: str) -> None:
    channel.say(tx, team, item, team.lead, kind, text, signature_of(turn))


def _shown(tx: Tx, item: Item) -> str:
    row = json.dumps(msgspec.to_builtins(views.item_row(tx, item)), ensure_ascii=False)
    return prompts.material("result", row, task=item.key)


def _described(seat: Seat) -> str:
    stages = f" ({', '.join(seat.stages)})" if seat.stages else ""
    opposite = " It runs on a provider that did not build the item." * bool(seat.profile.provider)
    return f"- {seat.name}{stages}: {seat.role}{opposite}"


TOOL = TeamTool("items", Arguments, offer, perform)
