from contextlib import closing

from rota_services.db.database import Database
from rota_services.db.schema.work import Thread
from rota_services.threads import lock_thread
from tests.growth.conftest import FETCHED
from tests.support.teams import apply


def test_a_commit_planned_on_a_tiny_table_does_not_scan_it_once_it_has_grown(client, stack):
    apply(client, "lead")
    ((thread_id,),) = stack.sql("SELECT id::text FROM threads")
    stack.sql("ANALYZE threads")

    def change(tx):
        lock_thread(tx, thread_id).last_serial += 1
        before = tx.execute(FETCHED)[0][0]
        tx.before_commit[Thread] = lambda: rows.append(tx.execute(FETCHED)[0][0] - before)

    rows = []
    with closing(Database(stack.postgres.url, lambda outbox: None, connections=1)) as database:
        database.do(change)
        stack.sql(
            "INSERT INTO threads SELECT (json_populate_record(t, json_build_object("
            "'id', gen_random_uuid(), 'kind', 'run', 'last_event', 0))).* "
            "FROM threads t, generate_series(1, 500)"
        )
        database.do(change)

    assert rows[1] < 50
