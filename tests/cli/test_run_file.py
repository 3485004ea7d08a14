"""What running a team file may change in the stored team, and what it says of that."""

import pytest

from rota import RotaError
from rota.testing import Say
from tests.cli.teams import team_source, write_team

PLAIN = {"name": "brief", "tasks": []}
WEEKLY = {"triggers": [{"name": "mondays", "type": "schedule", "every": "7d"}]}


@pytest.fixture(autouse=True)
def answers(model):
    model.script = lambda call: Say("done")


def test_it_loosens_no_cap_and_may_tighten_one(rota, client):
    team = client.apply(team_source(**PLAIN)).name
    caps = {"perDay": {"tokens": 900_000}, "perMonth": {"tokens": 2_000_000}}
    client.request("PUT", f"/api/teams/{team}/budget", caps)

    write_team(rota, **PLAIN, budget={"per_day": {"tokens": 950_000}})
    refused = rota("run", "team.yaml")
    assert refused.returncode and "`rota apply`" in refused.stderr
    assert "raise budget.per_day.tokens from 900000 to 950000" in refused.stderr
    assert "remove budget.per_month.tokens (2000000)" in refused.stderr
    with pytest.raises(RotaError, match=r"remove budget\.per_day"):
        client.start({"source": team_source(**PLAIN)})
    assert not client.runs(team) and len(client.team_budget(team)) == 2

    lower = {"per_day": {"tokens": 800_000}, "per_month": {"tokens": 2_000_000}}
    write_team(rota, **PLAIN, budget=lower)
    done = rota("run", "team.yaml")
    assert done.returncode == 0 and "~ budget.per_day.tokens: 900000 -> 800000" in done.stderr


def test_it_removes_no_trigger_or_notice_until_it_is_applied(rota, client):
    team = client.apply(team_source(**PLAIN, **WEEKLY, notify=[{"name": "desk"}])).name
    write_team(rota, **PLAIN)
    for command in (("run", "team.yaml"), ("chat", "team.yaml", "Hello")):
        refused = rota(*command)
        assert refused.returncode
        assert "remove the schedule trigger mondays; stop the notices to desk" in refused.stderr
    with pytest.raises(RotaError, match="trigger mondays"):
        body = {"message": "Hello", "teamFile": {"source": team_source(**PLAIN)}}
        client.request("POST", f"/api/teams/{team}/chat", body)
    assert client.triggers.all(team) and client.webhooks.all(team) and not client.runs(team)

    assert rota("apply", "team.yaml").returncode == 0
    assert rota("run", "team.yaml").returncode == 0


@pytest.mark.parametrize(
    "command", ["run team.yaml", "run team.yaml --detach", "chat team.yaml Hi"]
)
def test_it_says_when_it_has_made_a_trigger_live(rota, command):
    write_team(rota, **PLAIN, **WEEKLY)
    first, again = rota(*command.split()), rota(*command.split())
    assert (first.returncode, again.returncode) == (0, 0)
    assert "The trigger mondays is live: it starts runs by itself, next at " in first.stderr
    assert "mondays" not in again.stderr
