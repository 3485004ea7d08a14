"""Epochs. Each is a thread; a team's main thread is one from the moment that it holds anything."""

from datetime import datetime
from enum import StrEnum

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from rota_services.db.pages import Page, read_page
from rota_services.db.schema.work import RunStatus, Thread, ThreadKind
from rota_services.db.statements import Query, Statement
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.teams.roster import Roster

_LABEL_LENGTH = 48
_USED = "(kind <> 'main' OR last_serial > 0)"
_OPEN_TALK = f"kind <> 'run' AND archived_at IS NULL AND {_USED}"


def _newest(where: str) -> Query[Thread]:
    rows = sa.select(Thread.table).where(sa.text(f"team_id = :team_id AND {where}"))
    return Query(Thread, rows.order_by(sa.text("created_at DESC, id DESC")).limit(1))


_LATEST = _newest(_USED)
_LATEST_RUN = _newest("kind = 'run'")
_OWN_CHAT = _newest(f"{_OPEN_TALK} AND member_id = :agent_id")
_LATEST_SHARED = _newest(f"{_USED} AND archived_at IS NULL AND member_id IS NULL")
_FACTS = Statement("""
    WITH open AS MATERIALIZED (
        SELECT thread_id, open_decisions FROM runs
        WHERE team_id = :team_id AND ended_at IS NULL AND kind <> 'naming')
    SELECT CAST(json_agg(facts ORDER BY place) AS text) FROM (
        SELECT place, run.id AS run_id, run.status, run.cause, run.ended_at,
            run.deadline <= run.ended_at AS overdue, coalesce(run.result, run.error) AS summary,
            coalesce(run.goal, (
                SELECT left(text, 200) FROM messages
                WHERE thread_id = t.id AND task_id IS NULL AND author = 'user'
                ORDER BY serial LIMIT 1)) AS opening,
            (SELECT sum(open_decisions) FROM open WHERE thread_id = t.id) AS open_decisions,
            (SELECT count(DISTINCT ref) FROM artifacts
                WHERE thread_id = t.id AND replaced_in IS NULL AND NOT rejected) AS artifacts,
            board.tasks, board.done
        FROM unnest(CAST(:ids AS uuid[]), CAST(:of_runs AS boolean[]))
            WITH ORDINALITY AS t(id, of_run, place)
        LEFT JOIN LATERAL (
            SELECT id, status, cause, ended_at, deadline, result, error, left(goal, 200) AS goal
            FROM runs WHERE t.of_run AND thread_id = t.id AND kind = 'goal'
            ORDER BY first_event DESC LIMIT 1) run ON true,
        LATERAL (
            SELECT count(*) AS tasks,
                count(*) FILTER (WHERE status IN ('completed', 'skipped')) AS done
            FROM tasks WHERE thread_id = t.id) board
    ) facts
""")


class EndReason(StrEnum):
    COMPLETED = "completed"
    STOPPED = "stopped"
    TIMEOUT = "timeout"
    ERROR = "error"


class EpochOutcome(StrEnum):
    FAILED = "failed"
    ESCALATION = "escalation"
    OUTPUT = "output"
    NO_ACTION = "no_action"


class Facts(Struct):
    """The first few are of the thread's last run on a goal."""

    run_id: str | None
    status: RunStatus | None
    cause: str | None
    ended_at: datetime | None
    overdue: bool | None
    summary: str | None
    opening: str | None  # The goal, or a person's first message.
    open_decisions: int | None  # None: no run is open in it.
    artifacts: int
    tasks: int
    done: int


class Epoch(Struct):
    team: Roster
    thread: Thread
    facts: Facts

    @property
    def is_run(self) -> bool:
        return self.thread.kind is ThreadKind.RUN

    @property
    def active(self) -> bool:
        return self.facts.open_decisions is not None

    @property
    def ended_at(self) -> datetime | None:
        return None if self.active else self.facts.ended_at or self.thread.archived_at

    @property
    def end_reason(self) -> EndReason | None:
        if not self.ended_at:
            return None
        if self.facts.status in (None, RunStatus.COMPLETED):
            return EndReason.COMPLETED
        if self.facts.overdue:
            return EndReason.TIMEOUT
        return EndReason.ERROR if self.facts.status is RunStatus.FAILED else EndReason.STOPPED

    @property
    def outcome(self) -> EpochOutcome | None:
        if not self.is_run:
            return None
        if self.end_reason in (EndReason.ERROR, EndReason.TIMEOUT):
            return EpochOutcome.FAILED
        if self.facts.open_decisions:
            return EpochOutcome.ESCALATION
        if not self.ended_at:
            return None
        return EpochOutcome.OUTPUT if self.facts.artifacts else EpochOutcome.NO_ACTION

    @property
    def title(self) -> str | None:
        return self.thread.title

    @property
    def summary(self) -> str | None:
        return self.facts.summary if self.facts.ended_at else None

    @property
    def label(self) -> str:
        if self.thread.title:
            return self.thread.title
        if self.thread.kind is ThreadKind.MAIN:
            return "Team chat"
        member = self.team.seats.get(self.thread.member_id or "")
        if member and (self.thread.kind is ThreadKind.DIRECT or not self.facts.opening):
            return member.name
        return " ".join((self.facts.opening or "").split())[:_LABEL_LENGTH] or "New conversation"


_decode_facts = msgspec.json.Decoder(list[Facts]).decode

# All of these take a team that the caller has been shown to see.


def describe(tx: Tx, team: Roster, threads: list[Thread]) -> list[Epoch]:
    of_runs = [thread.kind is ThreadKind.RUN for thread in threads]
    ids = [thread.id for thread in threads]
    ((found,),) = tx.execute(_FACTS, team_id=team.id, ids=ids, of_runs=of_runs)
    return [Epoch(team, *pair) for pair in zip(threads, _decode_facts(found or "[]"), strict=True)]


def threads_of(
    tx: Tx, team: Roster, *, limit: int, cursor: str | None, open_talk: bool = False
) -> Page[Thread]:
    """Newest first. `open_talk`: only conversations that can take messages."""
    where = _OPEN_TALK if open_talk else _USED
    return read_page(
        tx, Thread, limit=limit, cursor=cursor, newest_first=True, where=where, team_id=team.id
    )


def look_up_thread(tx: Tx, team: Roster, epoch_id: str) -> Thread | None:
    thread = tx.peek(Thread, epoch_id)
    return thread if thread and thread.team_id == team.id else None


def find_thread(tx: Tx, team: Roster, epoch_id: str) -> Thread:
    if thread := look_up_thread(tx, team, epoch_id):
        return thread
    raise NotFound(f"Epoch not found for team {team.name}: {epoch_id}")


def latest_id(tx: Tx, team: Roster) -> str | None:
    return _first_id(tx, _LATEST, team)


def latest_run_id(tx: Tx, team: Roster) -> str | None:
    """For a team that has only ever talked, its latest conversation."""
    return _first_id(tx, _LATEST_RUN, team) or latest_id(tx, team)


def usual_id(tx: Tx, team: Roster, agent_id: str) -> str | None:
    """Where a member is reached while no run is open: its own chat, else the latest epoch."""
    own = _first_id(tx, _OWN_CHAT, team, agent_id=agent_id)
    return own or _first_id(tx, _LATEST_SHARED, team)


def _first_id(tx: Tx, query: Query[Thread], team: Roster, **values: str) -> str | None:
    return next((thread.id for thread in tx.read(query, team_id=team.id, **values)), None)
