"""A thread's files: the workplace of members that have no folder."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from rota_services.db.schema.files import ThreadFile
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.work import Run
from rota_services.db.statements import Query, Statement, decoder
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.models.calls import Stored
from rota_services.text import storable
from rota_services.threads import next_serial

SHARED = "shared:"  # Before a path, it names a thread's file to a member that has a folder.
DELIVERED = "delivered/"
TOOL_OUTPUT = "tool-output/"
ABSENT = 0  # The version of a file that does not exist.
_LONGEST_PATH = 1000  # In bytes, well within what an index entry can hold.
_LONGEST_NAME = 255  # What a disk takes.

_files = ThreadFile.table.c
_NEWEST = (
    sa.select(ThreadFile.table)
    .where(_files.thread_id == sa.bindparam("thread_id"))
    .order_by(_files.path, _files.version.desc())
)
_ALL = Query(ThreadFile, _NEWEST.ext(distinct_on(_files.path)))
_ONE = Query(ThreadFile, _NEWEST.where(_files.path == sa.bindparam("path")).limit(1))
_ONE_WITH_BYTES = Statement("""
    SELECT CAST(json_build_array(f) AS text), (
        SELECT data FROM content_parts
        WHERE content_id = CAST(f.content ->> 'id' AS uuid) AND number = 0
            AND octet_length(data) BETWEEN 1 AND 65536
    )
    FROM thread_files f WHERE thread_id = :thread_id AND path = :path
    ORDER BY path, version DESC LIMIT 1
""")
_ABOVE_OR_BELOW = Query(
    ThreadFile,
    _NEWEST.ext(distinct_on(_files.path)).where(
        sa.text("(starts_with(path, :path || '/') OR starts_with(:path, path || '/'))")
    ),
)


def checked_path(path: str) -> str:
    """The one spelling of a relative path that stays inside."""
    names = [name for name in storable(path).replace("\\", "/").split("/") if name not in ("", ".")]
    if not names or ".." in names:
        raise Invalid(f"{path[:100]!r} cannot name a file. Give a relative path with no '..'.")
    clean, longest = "/".join(names), max(len(name.encode()) for name in names)
    if len(clean.encode()) > _LONGEST_PATH or longest > _LONGEST_NAME:
        raise Invalid(
            f"A file's path may have {_LONGEST_PATH:,} bytes at most, "
            f"and each name in it {_LONGEST_NAME}."
        )
    return clean


def write(
    tx: Tx,
    run: Run,
    turn_id: str | None,
    path: str,
    content: Stored | None,
    version: int | None = None,
) -> ThreadFile:
    """With no content, delete. Only a fork names the version. The caller has the thread's lock."""
    file = ThreadFile(
        thread_id=run.thread_id,
        path=checked_path(path),
        version=version or next_serial(tx, run.thread_id),
        space_id=run.space_id,
        run_id=run.id,
        turn_id=turn_id,
        content=content,
        created_at=tx.now,
    )
    return tx.add(file)


# These take a thread that the caller has been shown to see.


def listing(tx: Tx, thread_id: str) -> list[ThreadFile]:
    return [file for file in tx.read(_ALL, thread_id=thread_id) if file.content]


def newest(tx: Tx, thread_id: str, path: str) -> ThreadFile | None:
    found = tx.read(_ONE, thread_id=thread_id, path=checked_path(path))
    return found[0] if found and found[0].content else None


def look_up(tx: Tx, wanted: list[tuple[str, str]]) -> list[bool]:
    """These (thread, checked path) pairs, in one round trip, for `looked_up` to give."""
    for thread_id, path in set(wanted):
        values = {"thread_id": thread_id, "path": path}
        tx.memo[ThreadFile, thread_id, path] = tx.link.send(_ONE_WITH_BYTES, values)
    tx.link.flush()
    return [True] * len(wanted)


def looked_up(tx: Tx, thread_id: str, path: str) -> tuple[ThreadFile | None, bytes | None]:
    """Its newest version and, if that is small and Postgres holds it, its bytes."""
    for row, data in tx.memo[ThreadFile, thread_id, path]:
        (file,) = decoder(ThreadFile).decode(row)
        if file.content:
            return file, data
    return None, None


def changed_since(tx: Tx, thread_id: str, versions: dict[str, int]) -> list[str]:
    """Those that are no longer at these versions. The caller holds the thread's lock."""
    if len(versions) > 1:
        files = listing(tx, thread_id)
    else:
        files = [file for path in versions if (file := newest(tx, thread_id, path))]
    now = {file.path: file.version for file in files}
    # Steps that are committed together must see each other's changes too.
    for file in tx.added(ThreadFile):
        if file.thread_id == thread_id:
            now[file.path] = file.version if file.content else ABSENT
    return [path for path, version in versions.items() if now.get(path, ABSENT) != version]


def is_own(tx: Tx, file: ThreadFile, session_id: str) -> bool:
    """Whether that session wrote this version, or it came with the run for all to see."""
    turn = tx.peek(Turn, file.turn_id) if file.turn_id else None
    return turn is None or turn.session_id == session_id


def clash(tx: Tx, thread_id: str, path: str) -> str | None:
    """A file that no disk could hold beside this one, as with `a` and `a/b`."""
    found = tx.read(_ABOVE_OR_BELOW, thread_id=thread_id, path=path)
    return next((file.path for file in found if file.content), None)


def clashes(path: str, other: str) -> bool:
    """The same rule, for two checked paths that are not stored yet."""
    return path.startswith(f"{other}/") or other.startswith(f"{path}/")
