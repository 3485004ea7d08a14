"""SQL that is built once. Rows cross the wire as JSON, which msgspec reads and writes in C."""

import functools
from typing import Any, Generic

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from rota_services.db.rows import R, Row

_DIALECT = PGDialect_psycopg(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]
_quote = _DIALECT.identifier_preparer.quote


class Statement:
    def __init__(self, source: sa.ClauseElement | str) -> None:
        self._source = sa.text(source) if isinstance(source, str) else source

    @functools.cached_property
    def compiled(self) -> tuple[bytes, list[str], dict[str, Any]]:
        """The text, its parameters' names, and the values that the statement itself fixes."""
        compiled = self._source.compile(dialect=_DIALECT)
        assert isinstance(compiled, sa.sql.compiler.SQLCompiler)
        fixed = {name: p.value for p, name in compiled.bind_names.items() if not p.required}
        return str(compiled).encode(), compiled.positiontup or [], fixed


class Query(Statement, Generic[R]):
    """A `SELECT` of whole rows of one table."""

    def __init__(self, cls: type[R], rows: sa.Select[Any]) -> None:
        found = rows.subquery("found")
        super().__init__(sa.select(sa.cast(sa.func.json_agg(found.table_valued()), sa.Text)))
        self.cls = cls


@functools.cache
def decoder(cls: type[Row]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(list[cls])  # type: ignore[valid-type]


def any_of(column: sa.Column[Any], name: str) -> sa.ColumnElement[bool]:
    return column == sa.any_(sa.bindparam(name, type_=sa.ARRAY(column.type)))


@functools.cache
def by_ids(cls: type[R], lock: bool = False) -> Query[R]:
    (key,) = cls.table.primary_key.columns
    rows = sa.select(cls.table).where(any_of(key, "ids"))
    return Query(cls, rows.order_by(key).with_for_update(key_share=True) if lock else rows)


@functools.cache
def matching(cls: type[R], equal: tuple[str, ...], null: tuple[str, ...]) -> Query[R]:
    columns = cls.table.c
    conditions = [columns[name] == sa.bindparam(name) for name in equal]
    conditions += [columns[name].is_(None) for name in null]
    return Query(cls, sa.select(cls.table).where(*conditions))


@functools.cache
def write(parts: tuple[tuple[str, type[Row]], ...]) -> Statement:
    """One statement for all of a transaction's changes; parameter `pN` holds part N's rows."""
    clauses = []
    earlier: dict[type[Row], str] = {}
    for number, (operation, cls) in enumerate(parts):
        name = cls.table.name
        rows = f"json_populate_recordset(NULL::{name}, CAST(:p{number} AS json)) AS r"
        keys = [_quote(column.name) for column in cls.table.primary_key]
        # With a plain `=`, a plan made while the table was tiny would go on scanning all of it.
        conditions = [f"t.{key} = ANY(ARRAY[r.{key}])" for key in keys if operation != "insert"]
        # Parts run in no set order. This makes a row leave a unique index before another enters.
        if cls in earlier:
            conditions.append(f"(SELECT count(*) FROM {earlier[cls]}) >= 0")
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        if operation == "insert":
            # By name, so that a column that a later release adds gets its default.
            columns = ", ".join(_quote(column.name) for column in cls.table.c)
            change = f"INSERT INTO {name} ({columns}) SELECT {columns} FROM {rows}"
        elif operation == "update":
            changed = map(_quote, cls.updated[len(keys) :])
            sets = ", ".join(f"{column} = r.{column}" for column in changed)
            change = f"UPDATE {name} AS t SET {sets} FROM {rows}"
        else:
            change = f"DELETE FROM {name} AS t USING {rows}"
        earlier[cls] = f"w{number}"
        clauses.append(f"w{number} AS ({change}{where} RETURNING 1)")
    return Statement(f"WITH {', '.join(clauses)} SELECT 1")
