"""Actions that a batch invites into its transaction."""

from contextlib import closing

import gevent
import pytest
from psycopg.errors import DeadlockDetected

from rota_services.db.batch import Batcher
from rota_services.db.database import Database


@pytest.fixture
def host_and_guest(stack):
    """Runs one action, which invites another, and gives what came of each."""
    with closing(Database(stack.postgres.url, send=lambda outbox: None)) as database:

        def run(invited):
            batcher, guests = Batcher(database, lambda tx, keys: [True] * len(keys)), []

            def invite(tx):
                if guests:
                    return set()
                guests.append(gevent.spawn(outcome, "guest", invited))
                return {"guest"}

            def outcome(key, action):
                try:
                    return batcher.do("space", key, action)
                except ValueError as error:
                    return error

            batcher.invite = invite
            return outcome("host", lambda tx: tx), guests[0].get(timeout=20)

        yield run


def test_they_share_it(host_and_guest):
    host, guest = host_and_guest(lambda tx: tx)

    assert host is guest


def test_one_that_fails_does_not_fail_its_host(host_and_guest):
    host, guest = host_and_guest(lambda tx: int("no number"))

    assert isinstance(guest, ValueError) and not isinstance(host, ValueError)


def test_one_that_is_rolled_back_is_run_again(host_and_guest):
    tried = []

    def loses_a_race(tx):
        tried.append(tx)
        if len(tried) == 1:
            raise DeadlockDetected
        return tx

    host, guest = host_and_guest(loses_a_race)

    assert guest is tried[1] and host is not tried[0]
