"""The board as a JSON Canvas 1.0 document, and back."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from rota_services.actors import Actor
from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.mismatches import explained
from rota_services.phrases import quoted
from rota_services.tasks import cards, standing
from rota_services.tasks.actions import Draft, create_tasks
from rota_services.tasks.canvas_arrows import FACING, Box, Sides
from rota_services.tasks.canvas_geometry import place
from rota_services.tasks.queries import list_outlines

MOST_ARROWS = 100_000
_NODE_TYPES = ("text", "file", "link", "group")
_COLOURS = {
    TaskStatus.FAILED: "1",
    TaskStatus.UNSATISFIABLE: "1",
    TaskStatus.WAITING_REVIEW: "2",
    TaskStatus.PENDING: "3",
    TaskStatus.COMPLETED: "4",
    TaskStatus.IN_PROGRESS: "5",
    TaskStatus.BLOCKED: "6",
    TaskStatus.SKIPPED: "6",
    TaskStatus.PAUSED: "6",
}


class _Node(Struct):
    id: Annotated[str, Meta(min_length=1, max_length=1000)]
    type: str
    text: str | None = None

    @property
    def is_card(self) -> bool:
        return self.type.strip().lower() == "text"


class _Edge(Struct, rename="camel"):
    from_node: str
    to_node: str
    from_end: Literal["none", "arrow"] | None = None
    to_end: Literal["none", "arrow"] | None = None

    def arrows(self) -> Iterator[tuple[str, str]]:
        """Each as (tail, head). A plain line has none, so it sets no order."""
        if self.to_end != "none":
            yield self.from_node, self.to_node
        if self.from_end == "arrow":
            yield self.to_node, self.from_node


class _Canvas(Struct):
    nodes: list[_Node] | None = None
    edges: Annotated[list[_Edge], Meta(max_length=MOST_ARROWS)] | None = None


def export_canvas(
    tx: Tx, actor: Actor, team: str, status: TaskStatus | None = None, owner: str | None = None
) -> dict[str, Any]:
    tasks = {task.id: task for task in list_outlines(tx, actor, team, status, owner)}
    blockers = {task.id: [b for b in task.after if b in tasks] for task in tasks.values()}
    texts = {
        task.id: cards.write_card(
            task.subject, task.brief, standing.shown_status(task), task.owner_name
        )
        for task in tasks.values()
    }
    boxes, sides = place(texts, blockers)
    arrows = ((tail, head) for head, tails in blockers.items() for tail in tails)
    return {
        "nodes": [_node(task, texts[task.id], boxes[task.id]) for task in tasks.values()],
        "edges": [_edge(*arrow, sides.get(arrow, FACING)) for arrow in arrows],
    }


def import_canvas(
    tx: Tx, actor: Actor, team: str, canvas: dict[str, Any], *, dry_run: bool
) -> list[tuple[Draft, Task]]:
    """All or none. A draft's `handle` and `after` are ids of the canvas's nodes."""
    drafts = _drafts(canvas)
    return list(zip(drafts, create_tasks(tx, actor, team, drafts, dry_run=dry_run), strict=True))


def _node(task: Task, text: str, box: Box) -> dict[str, Any]:
    status = standing.shown_status(task)
    return {
        "id": task.id,
        "type": "text",
        **box._asdict(),
        **({"color": _COLOURS[status]} if status in _COLOURS else {}),
        "text": text,
    }


def _edge(tail: str, head: str, sides: Sides) -> dict[str, str]:
    return {
        "id": f"e:{tail}:{head}",
        "fromNode": tail,
        "toNode": head,
        "fromSide": sides[0],
        "toSide": sides[1],
        "toEnd": "arrow",
    }


def _drafts(document: dict[str, Any]) -> list[Draft]:
    canvas = _checked(document)
    texts = {n.id: cards.read_card(n.text or "") for n in canvas.nodes or () if n.is_card}
    tails: dict[str, list[str]] = defaultdict(list)
    for edge in canvas.edges or ():
        for tail, head in edge.arrows():
            if tail in texts:
                tails[head].append(tail)
    subjects = {node_id: subject for node_id, (subject, _) in texts.items() if subject}
    return [
        Draft(
            subject=subjects[node_id],
            brief=texts[node_id][1],
            handle=node_id,
            after=after,
            metadata={"coord_task_id": node_id, "managed_by": "dispatcher"},
        )
        for node_id, after in _blockers(subjects, tails)
    ]


def _checked(document: dict[str, Any]) -> _Canvas:
    try:
        canvas = msgspec.convert(document, _Canvas)
    except msgspec.ValidationError as error:
        raise Invalid(f"This is not a JSON Canvas: {explained(error)}") from None
    if document and not document.keys() & {"nodes", "edges"}:
        raise Invalid("This is not a JSON Canvas: it has neither `nodes` nor `edges`.")
    seen: set[str] = set()
    for node in canvas.nodes or ():
        if node.id in seen:
            raise Invalid(f"Two nodes have the id {quoted(node.id)}. Give each its own.")
        if node.text and node.type.strip().lower() not in _NODE_TYPES:
            raise Invalid(
                f"The node {quoted(node.id)} has the type {quoted(node.type)}. "
                "For a card, write `text`."
            )
        seen.add(node.id)
    return canvas


def _blockers(
    subjects: dict[str, str], tails: dict[str, list[str]]
) -> Iterator[tuple[str, list[str]]]:
    """A blank card makes no task, but arrows that meet at it lead on."""
    followed = 0
    for node_id in subjects:
        found: dict[str, None] = {}
        for tail in (queue := list(tails[node_id])):
            if tail not in found and tail not in subjects:
                queue += tails[tail]
            found[tail] = None
        if (followed := followed + len(queue)) > MOST_ARROWS:
            raise Invalid(f"A canvas may set {MOST_ARROWS:,} dependencies at most.")
        yield node_id, [tail for tail in found if tail in subjects]
