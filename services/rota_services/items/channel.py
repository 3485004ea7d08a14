"""`post` and `tail`. A post is signed by the token that made it."""

from typing import Annotated, Any

from msgspec import Meta, field

from rota_services.actors import Actor, Right
from rota_services.db.schema.items import Item
from rota_services.db.schema.work import Message, PostKind
from rota_services.db.tx import Tx
from rota_services.errors import Forbidden, Invalid
from rota_services.items import finding, gates, posts, state, views
from rota_services.items.verb import OfTeam, Word, verb
from rota_services.phrases import quoted, suggestion
from rota_services.teams.roster import Roster, Seat

MOST_TAILED = 10_000


class Post(OfTeam, kw_only=True):
    text: str
    author: Word | None = field(default=None, name="from")
    item: Word | None = None
    kind: PostKind = PostKind.NOTE


class Tail(OfTeam, kw_only=True):
    item: Word | None = None
    count: Annotated[int, Meta(ge=1, le=MOST_TAILED)] = 20


@verb("post")
def post(tx: Tx, actor: Actor, arguments: Post) -> dict[str, Any]:
    """Say something in the team's channel."""
    team, item = finding.team_for(tx, actor, arguments.team, Right.WORK), None
    text = posts.checked(arguments.text)
    if arguments.item:
        team, item = finding.lock_item(tx, team, arguments.item)
    else:
        team = finding.lock_in(tx, team, team.main_thread_id)
    author = _author(team, actor, arguments.author)
    return views.post_row(team.name, say(tx, team, item, author, arguments.kind, text, actor.name))


@verb("tail", reads=True)
def tail(tx: Tx, actor: Actor, arguments: Tail) -> list[dict[str, Any]]:
    """Read the last posts, oldest first."""
    team = finding.team_for(tx, actor, arguments.team, Right.READ)
    found = posts.latest(tx, team, arguments.item, arguments.count)
    if arguments.item and not found:
        finding.find_item(tx, team, arguments.item)
    return [views.post_row(team.name, each) for each in found]


def say(
    tx: Tx, team: Roster, item: Item | None, author: Seat | str, kind: PostKind, text: str, by: str
) -> Message:
    message = posts.add(tx, team, item, author, kind, text, by)
    for seat in state.live_dispatches(tx, item) if item else ():
        if seat.member == message.author_name:
            seat.posted = kind
    if item and kind is PostKind.GATE:  # The case for the gate, which its decider must see.
        gates.ask_afresh(tx, team, item)
    return message


def _author(team: Roster, actor: Actor, claimed: str | None) -> Seat | str:
    """A person may speak for a member, and the record shows both. A member is only ever itself."""
    others = [state.USER, state.DISPATCH, *filter(None, [team.charter.about.get("reportsTo")])]
    author = None if claimed is None else claimed if claimed in others else team.named(claimed)
    if claimed and author is None:
        advice = suggestion(claimed, [*(seat.name for seat in team.seats.values()), state.USER])
        raise Invalid(f"--from names {quoted(claimed)}, who is not in the team; {advice}")
    if actor.seat is None:
        return author or state.USER
    own = team.seats[actor.seat.agent_id]
    if author not in (None, own):
        raise Forbidden(f"This token is {own.name}'s, and cannot post as {claimed}.")
    return own
