from contextlib import closing
from typing import NamedTuple

import pytest

from rota_services.db.database import Database
from rota_services.db.link import Link
from rota_services.db.statements import Statement

FETCHED = Statement("""
    SELECT CAST(sum(pg_stat_get_xact_tuples_returned(oid)) AS bigint) FROM pg_class
    WHERE relnamespace = CAST('public' AS regnamespace)
""")


class Work(NamedTuple):
    statements: int
    rows: int  # That Postgres looked at, in tables and indexes.


@pytest.fixture
def work_of(stack, monkeypatch):
    """Does an action on one connection, which keeps its plans, and says what that took."""
    sent, send = [], Link.send
    monkeypatch.setattr(Link, "send", lambda *args: sent.append(args) or send(*args))

    def counted(tx, action, *args):
        tx.link.begin()
        ((before,),) = tx.execute(FETCHED)
        sent.clear()
        action(tx, *args)
        statements = len(sent)
        ((after,),) = tx.execute(FETCHED)
        tx.discard()
        return Work(statements, after - before)

    with closing(Database(stack.postgres.url, lambda outbox: None, connections=1)) as database:
        yield lambda action, *args: database.do(counted, action, *args)
