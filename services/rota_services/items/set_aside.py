"""What git ignored in an item's worktrees. A worker has kept it, and says where."""

from msgspec.structs import replace

from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Item
from rota_services.db.schema.work import PostKind
from rota_services.db.tx import Tx
from rota_services.engine.moves import Finding
from rota_services.items import posts, state
from rota_services.teams.roster import roster
from rota_services.text import shortened

_KEY = "set_aside"


def note(tx: Tx, item: Item, finding: Finding) -> Finding:
    """A seat's errand says a line for each folder, after that of any error. Only news is left."""
    if not finding.branch:
        return finding
    task, lines = tx.get(Task, item.id), finding.text.splitlines()
    error, folders = ([], lines) if finding.ok else (lines[:1], lines[1:])
    news = [line for line in folders if line not in told(task)]
    for line in news:
        task.metadata = task.metadata | {_KEY: f"{told(task)}\n{line}".strip()}
        team, text = roster(tx, item.team_id), shortened(line, posts.LONGEST)
        posts.add(tx, team, item, state.DISPATCH, PostKind.NOTE, text, state.DISPATCH)
    return replace(finding, text=" ".join([*error, *news]))


def told(task: Task) -> str:
    return str(task.metadata.get(_KEY) or "")
