"""Stored bytes. They move a part at a time, so nothing large is ever whole in memory."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from rota_services.db.database import Database
from rota_services.db.rows import new_id
from rota_services.db.statements import Statement
from rota_services.db.tx import Tx
from rota_services.errors import Invalid, NotFound, Unavailable
from rota_services.files import bucket, objects
from rota_services.models.calls import Stored

PART = 2**20
LARGEST = 2**30

_INSERT = Statement("""
    INSERT INTO content_parts (content_id, number, space_id, thread_id, data, loose_since)
    SELECT :content_id, :number, space_id, id, :data, CASE WHEN :first THEN now() END
    FROM threads WHERE id = :thread_id
    ON CONFLICT (content_id, number) DO UPDATE SET data = excluded.data
    WHERE content_parts.object_id IS NULL RETURNING 1
""")
_READ = Statement("""
    SELECT data, CAST(object_id AS text) FROM content_parts
    WHERE content_id = :id AND number = :number
""")


def save(database: Database, thread_id: str, source: IO[bytes], media_type: str) -> Stored:
    """It belongs to the thread, and has no name until a step or a delivery gives it one."""
    content_id, digest, size = new_id(), hashlib.sha256(), 0
    to_bucket = bucket.is_set()
    while data := source.read(PART):
        if size + len(data) > LARGEST:
            raise Invalid(f"A stored file may have {LARGEST // 2**20:,} MB at most.")
        if to_bucket:
            to_bucket = _upload(database, thread_id, content_id, size // PART, data)
        else:
            database.do(_insert, thread_id, content_id, size // PART, data)
        digest.update(data)
        size += len(data)
    return Stored(content_id, size, digest.hexdigest(), media_type)


def save_with(tx: Tx, thread_id: str, data: bytes, media_type: str) -> Stored:
    """As part of this transaction, for a thread that it may itself be making.

    So it goes into Postgres, from where a worker moves it to S3.
    """
    stored = Stored(new_id(), len(data), hashlib.sha256(data).hexdigest(), media_type)
    tx.link.begin()
    for start in range(0, len(data), PART):
        part = (thread_id, stored.id, start // PART, data[start : start + PART])
        tx.before_commit[stored.id, start] = partial(_insert, tx, *part)
    return stored


def parts(database: Database, stored: Stored, start: int = 0) -> Iterator[bytes]:
    """For something that the caller has been shown to see."""
    for number in range(start // PART, -(-stored.size // PART)):
        data, object_id = database.do(_read, stored.id, number)
        yield (bucket.get(object_id) if object_id else data)[max(0, start - number * PART) :]


def _upload(database: Database, thread_id: str, content_id: str, number: int, data: bytes) -> bool:
    """False: S3 is away, so Postgres has the part until a worker can move it."""

    def begin(tx: Tx) -> str | None:
        _insert(tx, thread_id, content_id, number, b"")
        return objects.claim(tx, content_id, number)

    with suppress(Unavailable):
        if object_id := database.do(begin):
            objects.upload(database, object_id, data)
            return True
    database.do(_insert, thread_id, content_id, number, data)
    return False


def _insert(tx: Tx, thread_id: str, content_id: str, number: int, data: bytes) -> None:
    part = {"content_id": content_id, "number": number, "first": number == 0}
    tx.execute(_INSERT, **part, thread_id=thread_id, data=data)


def _read(tx: Tx, content_id: str, number: int) -> tuple[bytes, str | None]:
    if rows := tx.execute(_READ, id=content_id, number=number):
        return bytes(rows[0][0]), rows[0][1]
    raise NotFound("That file has been deleted.")
