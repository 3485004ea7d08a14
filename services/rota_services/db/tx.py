"""The unit of work: lock, read, decide in plain Python, and write in one statement."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import msgspec

from rota_services.db import statements
from rota_services.db.link import Link
from rota_services.db.rows import R, Row, is_id
from rota_services.db.statements import Query, Statement
from rota_services.signals import Outbox

P = ParamSpec("P")
T = TypeVar("T")
Action = Callable[Concatenate["Tx", P], T]

_NOW = Statement("SELECT clock_timestamp()")
_encode = msgspec.json.Encoder().encode


class Tx:
    """Holds each row it has read or added once, so an action sees its own changes.

    Nothing is written before `commit`. `read` and `execute` go straight to the database, and
    so see neither.
    """

    def __init__(self, link: Link) -> None:
        self.link = link
        self.outbox = Outbox()
        self.memo: dict[object, Any] = {}
        self.before_commit: dict[object, Callable[[], object]] = {}  # Run after the write.
        self._after_action: dict[object, Callable[[], None]] = {}
        self._now: datetime | None = None
        self._rows: defaultdict[type[Row], dict[Any, Any]] = defaultdict(dict)
        self._groups: defaultdict[tuple[type[Row], Any], list[Any]] = defaultdict(list)
        self._loaded: dict[Row, Any] = {}
        self._added: defaultdict[type[Row], list[Row]] = defaultdict(list)
        self._new_ids: set[object] = set()
        self._deleted: set[Row] = set()
        self._searched: set[object] = set()

    @property
    def now(self) -> datetime:
        """One instant for the whole transaction, on the database's clock."""
        if self._now is None:
            self._now = self.execute(_NOW)[0][0]
        assert self._now
        return self._now

    @now.setter
    def now(self, instant: datetime) -> None:
        self._now = instant

    def perform(self, action: Action[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        result = action(self, *args, **kwargs)
        while self._after_action:
            self._after_action.pop(next(iter(self._after_action)))()
        return result

    def after_action(self, key: object, callback: Callable[[], None]) -> None:
        """Call back, once per key, when the current action has made all its changes."""
        self._after_action[key] = callback

    def execute(self, statement: Statement, /, **values: Any) -> list[tuple[Any, ...]]:
        return self.link.execute(statement, values)

    def read(self, query: Query[R], /, **values: Any) -> list[R]:
        """Rows to look at, not to change."""
        found = self.link.execute(query, values)[0][0]
        return statements.decoder(query.cls).decode(found) if found else []

    def load(self, query: Query[R], /, **values: Any) -> list[R]:
        return self.adopt(query.cls, self.read(query, **values))

    def load_together(self, *queries: Query[Any], **values: Any) -> None:
        """In one round trip."""
        sent = [self.link.send(query, values) for query in queries]
        self.link.flush()
        for query, ((found,),) in zip(queries, sent, strict=True):
            cls: type[Row] = query.cls
            self.adopt(cls, statements.decoder(cls).decode(found or "[]"))

    def adopt(self, cls: type[R], rows: Iterable[R]) -> list[R]:
        """Track rows from the database. One that is already tracked stays as it is here."""
        known, tracked = self._rows[cls], []
        for row in rows:
            first = known.setdefault(cls.key_of(row), row)
            if first is row:
                self._loaded[row] = cls.updated_of(row)
                if cls.grouped_by:
                    self._groups[cls, getattr(row, cls.grouped_by)].append(row)
            tracked.append(first)
        return tracked

    def lock(self, cls: type[R], ids: Iterable[str]) -> list[R]:
        """Lock rows in the order of their ids, and give those that exist."""
        self.link.begin()
        return self.load(statements.by_ids(cls, True), ids=list(ids))

    def peek(self, cls: type[R], row_id: str) -> R | None:
        """A row by an id from outside, untracked: for reading, or to learn what to lock."""
        found = self.read(statements.by_ids(cls), ids=[row_id]) if is_id(row_id) else []
        return found[0] if found else None

    def tracked(self, cls: type[R], key: object) -> R | None:
        row: R | None = self._rows[cls].get(key)
        return row

    def as_loaded(self, row: Row, column: str) -> Any:
        """The value that the database still has. None if the row is new."""
        before = self._loaded.get(row)
        return before and before[row.updated.index(column)]

    def group(self, cls: type[R], value: str) -> list[R]:
        """The tracked rows with this value in their `grouped_by` column."""
        return self._groups[cls, value]

    def all_tracked(self, cls: type[R]) -> list[R]:
        return list(self._rows[cls].values())

    def added(self, cls: type[R]) -> list[R]:
        """The new rows, oldest first, which the database does not have yet."""
        return cast(list[R], self._added.get(cls, []))

    def kinds(self) -> set[type[Row]]:
        return {cls for cls, rows in self._rows.items() if rows}

    def get(self, cls: type[R], row_id: str) -> R:
        """A row that another row refers to."""
        row: R | None = self._rows[cls].get(row_id)
        return row or self.get_many(cls, [row_id])[0]

    def get_many(self, cls: type[R], ids: Sequence[str]) -> list[R]:
        known = self._rows[cls]
        if missing := [row_id for row_id in ids if row_id not in known]:
            self.load(statements.by_ids(cls), ids=missing)
        return [known[row_id] for row_id in ids]

    def find(self, cls: type[R], /, **equal: Any) -> list[R]:
        """Rows whose columns have these values, as this transaction has left them."""
        group = equal.get(cls.grouped_by or "")
        search = (cls, *equal.items())
        if search not in self._searched and group not in self._new_ids:
            null = tuple(name for name, value in equal.items() if value is None)
            given = {name: value for name, value in equal.items() if value is not None}
            self.load(statements.matching(cls, tuple(given), null), **given)
            self._searched.add(search)
        rows: Iterable[R] = self._groups[cls, group] if group else self._rows[cls].values()
        for name, value in equal.items():
            rows = [row for row in rows if getattr(row, name) == value]
        return [row for row in rows if row not in self._deleted]

    def mark_found(self, cls: type[Row], /, **equal: Any) -> None:
        """Say that every row of this `find` has been adopted."""
        self._searched.add((cls, *equal.items()))

    def add(self, row: R) -> R:
        cls = type(row)
        key = cls.key_of(row)
        self._rows[cls][key] = row
        self._added[cls].append(row)
        if cls.owns_key:  # Or it is its parent's, which may have other rows already.
            self._new_ids.add(key)
        if cls.grouped_by:
            self._groups[cls, getattr(row, cls.grouped_by)].append(row)
        return row

    def delete(self, row: Row) -> None:
        self._deleted.add(row)

    def changed_rows(self) -> list[Row]:
        """All that would be written now: the new ones first."""
        deleted = self._deleted
        rows = [row for added in self._added.values() for row in added if row not in deleted]
        loaded = self._loaded.items()
        return rows + [r for r, was in loaded if r in deleted or type(r).updated_of(r) != was]

    def discard(self) -> None:
        """Forget every change so far, for a dry run. Rows keep the values that they would have."""
        self._loaded.clear()
        self._added.clear()
        self.before_commit.clear()
        self._after_action.clear()
        self.outbox = Outbox()

    def commit(self) -> None:
        parts, megabytes = self._changes(), 0.0
        if parts:
            values = {f"p{n}": _encode(rows).decode() for n, rows in enumerate(parts.values())}
            megabytes = sum(map(len, values.values())) / 1e6
            self.link.send(statements.write(tuple(parts)), values)
        if self.before_commit:
            self.link.flush(extra_seconds=megabytes)
        for callback in self.before_commit.values():
            callback()
        self.link.commit(extra_seconds=megabytes)

    def _changes(self) -> dict[tuple[str, type[Row]], list[Any]]:
        parts: defaultdict[tuple[str, type[Row]], list[Any]] = defaultdict(list)
        for row, before in self._loaded.items():
            cls = type(row)
            if row in self._deleted:
                parts["delete", cls].append(row)
            elif (after := cls.updated_of(row)) != before:
                parts["update", cls].append(dict(zip(cls.updated, after, strict=True)))
        for cls, rows in self._added.items():
            parts["insert", cls] = [row for row in rows if row not in self._deleted]
        order = sorted(parts, key=lambda part: (_ORDER[part[0]], part[1].table.name))
        return {part: parts[part] for part in order}


_ORDER = {"delete": 0, "update": 1, "insert": 2}
