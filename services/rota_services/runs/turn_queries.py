"""A run of any length, read a few turns and steps at a time."""

from collections import defaultdict
from decimal import Decimal

import sqlalchemy as sa
from msgspec import Struct

from rota_services.budgets.usage import CHARGE, SUMS, Used
from rota_services.db.schema.journal import Input, Step, Turn
from rota_services.db.schema.organisation import AgentRevision
from rota_services.db.schema.work import Run
from rota_services.db.statements import Query, Statement, any_of
from rota_services.db.tx import Tx
from rota_services.errors import NotFound

_turns, _steps, _inputs = Turn.table.c, Step.table.c, Input.table.c
_LIMIT = sa.bindparam("limit", type_=sa.Integer())
_SKIP = sa.bindparam("skip", type_=sa.Integer())
_OF_RUN = sa.select(Turn.table).where(_turns.run_id == sa.bindparam("run_id"))
_PAGE = Query(Turn, _OF_RUN.order_by(_turns.serial).offset(_SKIP).limit(_LIMIT))
_COUNTS = Statement("SELECT state, count(*) FROM turns WHERE run_id = :run_id GROUP BY state")
_LIVE = Query(
    Turn,
    _OF_RUN.where(_turns.ended_at.is_(None))
    .order_by(_turns.state.desc(), _turns.serial)  # Running, queued, parked.
    .limit(_LIMIT),
)
_ANSWERING = Query(
    Turn,
    sa.select(Turn.table)
    .where(_turns.thread_id == sa.bindparam("thread_id"), _turns.ended_at.is_(None))
    .where(sa.text("(SELECT purpose FROM sessions WHERE id = session_id) = 'thread'"))
    .order_by(_turns.serial)
    .limit(_LIMIT),
)
_WORKING = Statement("""
    SELECT DISTINCT agent_id FROM turns JOIN runs ON runs.id = run_id
    WHERE team_id = :team_id AND runs.ended_at IS NULL AND turns.ended_at IS NULL
    AND state = 'running'
""")
_TALLIES = Statement(f"""
    SELECT CAST(turn_id AS text), count(*), count(failure), count(usage) > 0, {SUMS}
    FROM steps LEFT JOIN {CHARGE} ON usage IS NOT NULL
    WHERE session_id = ANY(CAST(:sessions AS uuid[]))
    AND turn_id = ANY(CAST(:turns AS uuid[])) GROUP BY turn_id
""")
_STEPS = Query(
    Step,
    sa.select(Step.table)
    .where(_steps.session_id == sa.bindparam("session_id"))
    .where(_steps.turn_id == sa.bindparam("turn_id"))
    .order_by(_steps["index"])
    .offset(_SKIP)
    .limit(_LIMIT),
)
_READ_BY = Query(
    Input,
    sa.select(Input.table)
    .where(_inputs.session_id == sa.bindparam("session_id"), any_of(_inputs.step, "steps"))
    .order_by(_inputs.serial),
)


class Tally(Struct):
    steps: int = 0
    failed_calls: int = 0
    used: Used | None = None  # None: no step was charged for.

    @property
    def tokens(self) -> int:
        return self.used.usage.tokens if self.used else 0

    @property
    def usd(self) -> Decimal | None:
        return self.used.usd if self.used else None


class Journal(Struct):
    """Some of a turn's steps."""

    steps: list[Step]
    inputs: dict[int | None, list[str]]  # By the step that read them, which may be under way.
    instructions: str  # Its agent's, as the first of these steps had them.


# Each takes a team, thread, run or turn that the caller has been shown to see.


def count_turns(tx: Tx, run: Run) -> dict[str, int]:
    """By state."""
    return dict(tx.execute(_COUNTS, run_id=run.id))


def page_of_turns(tx: Tx, run: Run, skip: int, limit: int) -> list[Turn]:
    return tx.read(_PAGE, run_id=run.id, skip=skip, limit=limit)


def live_turns(tx: Tx, run: Run, limit: int) -> list[Turn]:
    return tx.read(_LIVE, run_id=run.id, limit=limit)


def answering_turns(tx: Tx, thread_id: str, limit: int) -> list[Turn]:
    """The live ones whose answers go to the thread's chat."""
    return tx.read(_ANSWERING, thread_id=thread_id, limit=limit)


def working_members(tx: Tx, team_id: str) -> set[str]:
    """By agent id."""
    return {agent_id for (agent_id,) in tx.execute(_WORKING, team_id=team_id)}


def turn_of(tx: Tx, run: Run, turn_id: str) -> Turn:
    turn = tx.peek(Turn, turn_id)
    if turn is None or turn.run_id != run.id:
        raise NotFound(f"That run has no turn {turn_id}.")
    return turn


def tallies(tx: Tx, turns: list[Turn]) -> dict[str, Tally]:
    ids, sessions = [turn.id for turn in turns], list({turn.session_id for turn in turns})
    rows = tx.execute(_TALLIES, turns=ids, sessions=sessions)
    found = dict.fromkeys(ids, Tally())
    for turn_id, steps, failed, charged, *sums in rows:
        found[turn_id] = Tally(steps, failed, Used.of_sums(*sums) if charged else None)
    return found


def journal_of(tx: Tx, turn: Turn, skip: int, limit: int) -> Journal:
    steps = tx.read(_STEPS, session_id=turn.session_id, turn_id=turn.id, skip=skip, limit=limit)
    calls = [(step.index, step.agent_revision) for step in steps]
    calls += [(turn.call.step, turn.call.agent_revision)] if turn.call else []
    inputs = defaultdict(list)
    for note in tx.read(_READ_BY, session_id=turn.session_id, steps=[at for at, _ in calls]):
        inputs[note.step].append(note.text)
    revision = next((revision for _, revision in calls if revision), 0)
    agent = tx.find(
        AgentRevision, space_id=turn.space_id, agent_id=turn.agent_id, revision=revision
    )
    return Journal(steps, dict(inputs), agent[0].profile.instructions if agent else "")
