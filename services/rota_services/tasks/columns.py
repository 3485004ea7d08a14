"""A board of any size, read a few cards at a time. The caller has been shown to see it."""

from msgspec import Struct

from rota_services.db.schema.board import Task, TaskStatus
from rota_services.db.statements import Statement, decoder
from rota_services.db.tx import Tx
from rota_services.tasks import past
from rota_services.teams.roster import Roster

STATES = (
    TaskStatus.PENDING,
    TaskStatus.PAUSED,
    TaskStatus.IN_PROGRESS,
    TaskStatus.WAITING_REVIEW,
    TaskStatus.COMPLETED,
    TaskStatus.FAILED,
)
# The order within a column: what is open by urgency and age, what has ended by recency.
_COLUMNS = Statement("""
    WITH placed AS (
        SELECT id, stage IS NOT NULL AS staged, place, count(*) OVER (same) AS size,
            row_number() OVER (same ORDER BY ended_at DESC,
                array_position(ARRAY['critical', 'high', 'normal', 'low'], CAST(priority AS text)),
                created_at, serial) AS rank
        FROM tasks, coalesce(stage, CASE status
            WHEN 'skipped' THEN 'completed' WHEN 'cancelled' THEN 'failed' ELSE status END) AS place
        WHERE team_id = :team_id AND (:owner = '' OR owner_id = :owner)
        AND (:words = '' OR strpos(lower(subject || ' ' || id), lower(:words)) > 0)
        WINDOW same AS (PARTITION BY stage IS NOT NULL, place)
    )
    SELECT staged, place, size, CAST(json_agg(tasks ORDER BY rank) AS text)
    FROM placed JOIN tasks USING (id)
    WHERE rank - CASE WHEN place = :column THEN CAST(:skip AS int) ELSE 0 END
        BETWEEN 1 AND CAST(:cards AS int) OR rank = size
    GROUP BY staged, place, size
""")
_NEWEST = {
    column: Statement(f"""
        SELECT CAST(json_agg(newest ORDER BY serial) AS text),
            (SELECT count(*) FROM tasks WHERE {column} = :id)
        FROM (SELECT * FROM tasks WHERE {column} = :id ORDER BY
            status IN ('in_progress', 'waiting_review') DESC, serial DESC LIMIT :limit) AS newest
    """)
    for column in ("thread_id", "run_id")
}
_SUBJECTS = Statement(
    "SELECT CAST(id AS text), subject FROM tasks WHERE id = ANY(CAST(:ids AS uuid[]))"
)


class Column(Struct):
    name: str  # One of `STATES`, or a stage.
    size: int = 0
    skipped: int = 0
    tasks: list[Task] = []


class Board(Struct):
    states: list[Column]
    stages: list[Column]  # Of its items. Empty for a team that has no stages and no items.


class Window(Struct, kw_only=True):
    """Which cards to read."""

    cards: int
    words: str = ""  # In the subject or the id.
    owner: str = ""  # An agent's id.
    column: str = ""  # The one that is read from further down,
    skip: int = 0  # and how far.


def read_board(tx: Tx, team: Roster, window: Window) -> Board:
    found: dict[bool, dict[str, Column]] = {False: {}, True: {}}
    values = {name: getattr(window, name) for name in Window.__struct_fields__}
    for staged, name, size, tasks in tx.execute(_COLUMNS, team_id=team.id, **values):
        skipped = window.skip if name == window.column else 0
        # The last card always comes, so that a column with none in the window still has its size.
        shown = decoder(Task).decode(tasks)[: max(0, min(window.cards, size - skipped))]
        found[staged][name] = Column(name, size, skipped, shown)
    stages = team.charter.all_stages if found[True] or team.charter.is_staged else ()
    return Board(
        [found[False].get(name) or Column(name) for name in STATES],
        [found[True].get(name) or Column(name) for name in dict.fromkeys((*stages, *found[True]))],
    )


def newest_of(tx: Tx, limit: int, **which: str) -> tuple[list[Task], int]:
    """Of one `thread_id` or `run_id`: those under way and the newest, and how many there are."""
    ((column, wanted),) = which.items()
    ((tasks, count),) = tx.execute(_NEWEST[column], id=wanted, limit=limit)
    newest = decoder(Task).decode(tasks or "[]")
    moved = past.moved_on(tx, wanted) if column == "run_id" else []
    return sorted((newest + moved)[:limit], key=lambda task: task.serial), count + len(moved)


def subjects_of(tx: Tx, task_ids: list[str]) -> dict[str, str]:
    return dict(tx.execute(_SUBJECTS, ids=task_ids))
