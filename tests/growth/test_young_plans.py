"""A statement is planned once. One planned while its tables were tiny must still suit more rows."""

import pytest

from rota_services.actors import OPERATOR
from rota_services.agents import apps, queries
from rota_services.items import owning, reading
from rota_services.teams import finding
from rota_services.teams.roster import roster
from tests.items.support import Staged
from tests.support.teams import apply

MANY = 40
MOST_ROWS = 12 * MANY  # A scan for each row would take over 20 times MANY.


@pytest.fixture
def rows_after(stack, work_of):
    def rows(grow, action, *args):
        stack.sql("VACUUM FULL ANALYZE teams, members, agents, items, tasks, budgets")
        work_of(action, *args)
        grow()
        return work_of(action, *args).rows

    return rows


def test_a_roster(client, rows_after):
    team = apply(client, "lead")

    def grow():
        for n in range(MANY):
            client.members.add(team, client.install_app(f"app-{n}"))

    assert rows_after(grow, roster, team) < MOST_ROWS


def _teams_of(tx, agent):
    finding.teams_of_agent(tx, OPERATOR, agent)


def _seats_of(tx, agent):
    queries.memberships(tx, [queries.get_agent(tx, OPERATOR, agent)])


def _apps(tx, _):
    apps.list_apps(tx, OPERATOR, None, installed=True, after=0, limit=10)


@pytest.mark.parametrize("read", [_teams_of, _seats_of, _apps])
def test_an_agent_in_many_teams(client, rows_after, read):
    shared = client.install_app("shared")

    def grow(teams=MANY):
        for _ in range(teams):
            client.members.add(apply(client, "lead"), shared)

    grow(1)
    assert rows_after(grow, read, shared) < MOST_ROWS


def _board(tx, team):
    reading.standings(tx, roster(tx, team))


def _open_items(tx, team):
    owning.open_items(tx, [team])


@pytest.mark.parametrize("read", [_board, _open_items])
def test_a_teams_items(stack, rows_after, read):
    team = Staged(stack)
    team.put(title="First")

    def grow():
        for n in range(MANY):
            team.put(f"item-{n}", title="Another")

    assert rows_after(grow, read, team.id) < MOST_ROWS
