"""The thread is the lock: an action takes it before it reads anything that it will change."""

from collections.abc import Callable, Collection
from typing import Any

from rota_services.actors import Actor, Right
from rota_services.db.rows import new_id
from rota_services.db.schema.work import Thread, ThreadKind
from rota_services.db.statements import Statement, decoder
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.policy.rules import REVISION
from rota_services.teams.roster import Roster, note_revision

_LOCK = """
    WITH locked AS (
        SELECT * FROM threads WHERE id = ANY(CAST(:ids AS uuid[]))
        ORDER BY id FOR NO KEY UPDATE {wait}
    )
    SELECT
        (SELECT CAST(json_agg(locked) AS text) FROM locked),
        (SELECT array_agg((SELECT revision FROM teams WHERE id = locked.team_id)) FROM locked),
        (SELECT array_agg({rules}) FROM locked),
        ARRAY(SELECT CAST(id AS text) FROM threads WHERE id = ANY(CAST(:ids AS uuid[]))),
        clock_timestamp()
"""
_RULES = REVISION.format(space_id="locked.space_id")
_LOCK_WAITING = Statement(_LOCK.format(wait="", rules=_RULES))
_LOCK_FREE = Statement(_LOCK.format(wait="SKIP LOCKED", rules=_RULES))


def get_thread(tx: Tx, actor: Actor, thread_id: str) -> Thread:
    """Not to be changed."""
    return actor.reach(tx.peek(Thread, thread_id), Right.READ, f"thread {thread_id}")


def lock_thread(tx: Tx, thread_id: str) -> Thread:
    lock_threads(tx, [thread_id])
    if thread := tx.tracked(Thread, thread_id):
        return thread
    raise NotFound("That thread has been deleted.")


def lock_threads(tx: Tx, thread_ids: Collection[str]) -> None:
    send_lock(tx, thread_ids, wait=True)()


def lock_free_threads(tx: Tx, thread_ids: Collection[str]) -> set[str]:
    """Lock those that nobody else has locked, and give the ids of the others."""
    return send_lock(tx, thread_ids, wait=False)()


def send_lock(tx: Tx, thread_ids: Collection[str], *, wait: bool) -> Callable[[], set[str]]:
    """What is sent next shares the lock's round trip. Call the result to finish locking."""
    tx.link.begin()
    rows = tx.link.send(_LOCK_WAITING if wait else _LOCK_FREE, {"ids": list(thread_ids)})

    def finish() -> set[str]:
        tx.link.flush()
        ((found, revisions, rules, existing, tx.now),) = rows
        threads = tx.adopt(Thread, decoder(Thread).decode(found or "[]"))
        for thread, *current in zip(threads, revisions or (), rules or (), strict=True):
            note_revision(tx, thread.team_id, *current)
        return set(existing).difference(thread.id for thread in threads)

    return finish


def open_thread(tx: Tx, team: Roster, kind: ThreadKind, **fields: Any) -> Thread:
    fields = {"id": new_id(), **fields}
    thread = Thread(space_id=team.space_id, team_id=team.id, kind=kind, created_at=tx.now, **fields)
    return tx.add(thread)


def next_serial(tx: Tx, thread_id: str) -> int:
    thread = tx.get(Thread, thread_id)
    thread.last_serial += 1
    return thread.last_serial
