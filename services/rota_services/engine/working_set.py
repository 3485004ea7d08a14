"""Loads, in one statement, the rows that actions on some turns are likely to need."""

from collections.abc import Collection
from typing import Any

from rota_services.budgets import shared
from rota_services.db.schema.board import Attempt, Task
from rota_services.db.schema.cluster import ProviderState
from rota_services.db.schema.files import Attachment
from rota_services.db.schema.journal import Event, Input, Session, Step, Turn
from rota_services.db.schema.organisation import Budget
from rota_services.db.schema.work import Run, Thread
from rota_services.db.statements import Statement, decoder
from rota_services.db.tx import Tx
from rota_services.engine import providers
from rota_services.threads import send_lock

_LOAD = Statement("""
    WITH t AS (SELECT * FROM turns WHERE id = ANY(CAST(:turn_ids AS uuid[]))),
    r AS (SELECT * FROM runs WHERE id = ANY(ARRAY(SELECT run_id FROM t))),
    k AS (SELECT * FROM tasks WHERE id = ANY(ARRAY(SELECT task_id FROM t))),
    s AS (SELECT * FROM sessions WHERE id = ANY(
        ARRAY(SELECT session_id FROM t UNION ALL SELECT delegator_id FROM k)))
    SELECT
        (SELECT CAST(json_agg(t) AS text) FROM t),
        (SELECT CAST(json_agg(k) AS text) FROM k),
        (SELECT CAST(json_agg(s) AS text) FROM s),
        (SELECT CAST(json_agg(r) AS text) FROM r),
        (SELECT CAST(json_agg(i) AS text) FROM inputs i
            WHERE session_id = ANY(ARRAY(SELECT session_id FROM t)) AND step IS NULL),
        -- Once its last open call is answered, a turn needs the reply that made those calls.
        (SELECT CAST(json_agg(p) AS text) FROM t JOIN steps p ON p.session_id = t.session_id
            AND p.index >= (SELECT max(index) FROM steps
                WHERE session_id = t.session_id AND kind = 'model')
            WHERE t.call IS NULL AND json_array_length(t.open_calls) = 1),
        EXISTS (SELECT FROM budgets WHERE owner_id = ANY(
            ARRAY(SELECT team_id FROM r UNION ALL SELECT space_id FROM r))),
        (SELECT json_object_agg(name, extract(epoch FROM paused_until - clock_timestamp()))
            FROM providers WHERE paused_until > clock_timestamp())
""")
_IN_THREADS: tuple[type[Turn | Task | Session | Run], ...] = (Turn, Task, Session, Run)
# A claim finds these through its transaction. It reads others, such as notes, from the database.
_ALWAYS_TRACKED = {
    *_IN_THREADS,
    Thread,
    Attempt,
    Input,
    Step,
    Event,
    Attachment,
    Budget,
    ProviderState,
}


def lock_and_load(tx: Tx, wanted: list[tuple[str, str]]) -> set[str]:
    """For these (thread, turn) pairs, in one round trip. Gives the threads that are busy."""
    finish_locking = send_lock(tx, {thread_id for thread_id, _ in wanted}, wait=False)
    rows = tx.link.execute(_LOAD, {"turn_ids": list({turn_id for _, turn_id in wanted})})
    busy = finish_locking()
    _adopt(tx, rows[0], busy)
    return busy


def preload(tx: Tx, turn_ids: Collection[str]) -> None:
    """The caller holds the locks on the turns' threads, all of one team, and will take no more."""
    if turn_ids:
        _adopt(tx, tx.execute(_LOAD, turn_ids=list(turn_ids))[0], busy=set())


def can_claim_new_turns(tx: Tx) -> bool:
    """Whether a turn that this transaction has made would find in it all that came before.

    Not in a fork, where a claim journals steps: only their times put them after their cause.
    """
    return tx.kinds() <= _ALWAYS_TRACKED and not any(run.fork for run in tx.all_tracked(Run))


def _adopt(tx: Tx, loaded: tuple[Any, ...], busy: set[str]) -> None:
    *found, inputs, steps, capped, pauses = loaded
    sessions = set()
    for cls, text in zip(_IN_THREADS, found, strict=True):
        rows = [row for row in decoder(cls).decode(text or "[]") if row.thread_id not in busy]
        tx.adopt(cls, rows)
        if cls is Turn:
            sessions = {turn.session_id for turn in rows}
    tx.adopt(Input, (n for n in decoder(Input).decode(inputs or "[]") if n.session_id in sessions))
    tx.adopt(Step, (s for s in decoder(Step).decode(steps or "[]") if s.session_id in sessions))
    for session_id in sessions:
        tx.mark_found(Input, session_id=session_id, step=None)
    if not capped:
        shared.note_uncapped(tx)
    providers.note_pauses(tx, pauses or {})
