"""Boxes and arrows: a plan from left to right, or an org chart from the top down."""

from collections.abc import Callable, Collection

from msgspec import Struct

from rota_services.db.schema.board import Task
from rota_services.tasks import layout
from rota_services.tasks.standing import shown_status
from rota_services.teams.roster import Roster, Seat
from rota_services.teams.spec import TaskSpec

MOST_TASKS = 120
_WIDTH, _HEIGHT, _MARGIN = 232, 56, 4
_GAP_ALONG, _GAP_ACROSS = 52, 14
_LOOSE_PER_ROW = 4


class Box(Struct, kw_only=True):
    key: str
    title: str
    note: str
    state: str
    after: tuple[str, ...] = ()
    link: str | None = None
    x: int = 0
    y: int = 0


class Arrow(Struct):
    path: str
    start: Box
    end: Box


class Graph(Struct):
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int
    box_width: int = _WIDTH
    box_height: int = _HEIGHT


def of_tasks(tasks: list[Task], link: Callable[[Task], str]) -> Graph:
    boxes = [
        Box(
            key=task.id,
            title=task.subject,
            note=task.owner_name or "No owner",
            state=shown_status(task),
            after=task.after or ((task.parent_id,) if task.parent_id else ()),
            link=link(task),
        )
        for task in tasks
    ]
    return _drawn(boxes, downwards=False)


def of_specs(specs: list[TaskSpec]) -> Graph:
    boxes = [
        Box(key=t.key, title=t.subject or t.key, note=t.owner, state="pending", after=(*t.after,))
        for t in specs[:MOST_TASKS]
    ]
    return _drawn(boxes, downwards=False)


def of_team(team: Roster, working: Collection[str], link: Callable[[Seat], str]) -> Graph:
    """Each member stands under the first that can hand it work, or else under the lead."""
    above: dict[Seat, tuple[str, ...]] = {team.lead: ()}
    for seat in (reached := [team.lead]):
        reached += (new := [other for other in team.delegates_of(seat) if other not in above])
        above |= dict.fromkeys(new, (seat.agent_id,))
    boxes = [
        Box(
            key=seat.agent_id,
            title=seat.name,
            note=seat.role or ("Lead" if seat is team.lead else "Member"),
            state="running" if seat.agent_id in working else "idle",
            after=above.get(seat, (team.lead.agent_id,)),
            link=link(seat),
        )
        for seat in team.seats.values()
    ]
    return _drawn(boxes, downwards=True)


def _drawn(boxes: list[Box], *, downwards: bool) -> Graph:
    number = {box.key: at for at, box in enumerate(boxes)}
    blockers = {number[b.key]: [number[key] for key in b.after if key in number] for b in boxes}
    linked = {at for node, others in blockers.items() if others for at in (node, *others)}
    levels = layout.arrange({at: others for at, others in blockers.items() if at in linked})
    longest = max(map(len, levels), default=0)
    along = (_HEIGHT if downwards else _WIDTH) + _GAP_ALONG
    across = (_WIDTH if downwards else _HEIGHT) + _GAP_ACROSS
    for depth, level in enumerate(levels):
        for place, at in enumerate(level):
            spot = depth * along, (2 * place + longest - len(level)) * across // 2
            boxes[at].x, boxes[at].y = reversed(spot) if downwards else spot
    # Those with no arrows go underneath, side by side.
    for place, at in enumerate(at for at in blockers if at not in linked):
        row, column = divmod(place, _LOOSE_PER_ROW)
        boxes[at].x = column * (_WIDTH + _GAP_ACROSS)
        boxes[at].y = (longest + row) * (_HEIGHT + _GAP_ACROSS)
    for box in boxes:
        box.x, box.y = box.x + _MARGIN, box.y + _MARGIN
    pairs = [(boxes[start], boxes[end]) for end, starts in blockers.items() for start in starts]
    return Graph(
        boxes,
        [Arrow(_curve(start, end, downwards), start, end) for start, end in pairs],
        max((box.x for box in boxes), default=0) + _WIDTH + _MARGIN,
        max((box.y for box in boxes), default=0) + _HEIGHT + _MARGIN,
    )


def _curve(start: Box, end: Box, downwards: bool) -> str:
    bend = _GAP_ALONG // 2
    if downwards:
        x, y, to_x, to_y = start.x + _WIDTH // 2, start.y + _HEIGHT, end.x + _WIDTH // 2, end.y
        return f"M{x} {y}v{bend}H{to_x}V{to_y}"
    x, y, to_x, to_y = start.x + _WIDTH, start.y + _HEIGHT // 2, end.x, end.y + _HEIGHT // 2
    return f"M{x} {y}C{x + bend} {y} {to_x - bend} {to_y} {to_x} {to_y}"
