"""The other client commands, against the real server."""

import json
import signal
from importlib.metadata import version

import pytest

from rota import RotaError
from rota.cli.ids import complete
from rota.testing import Hold, Say
from rota_services.errors import Invalid, NotFound
from tests.cli.teams import script, team_source, write_team


def test_apply_says_what_it_does(rota, client):
    team = write_team(rota)
    assert rota("apply", "team.yaml", "--dry-run").stdout.startswith(f"Would create team {team}.")
    assert team not in [each.name for each in client.teams()]
    assert json.loads(rota("apply", "team.yaml", "--json").stdout)["id"] == client.get_team(team).id
    assert rota("apply", "team.yaml").stdout == f"Team {team} is unchanged.\n"


def test_what_a_team_lacks_is_refused_in_the_teams_name(rota, client):
    team = client.apply(team_source()).name
    for switch in ((), ("--off",)):
        refusal = rota("triggers", team, "wrong", *switch).stderr
        assert f"Trigger not found for team {team}: wrong" in refusal
    with pytest.raises(RotaError, match=f"Epoch not found for team {team}: wrong"):
        client.request("GET", f"/api/teams/{team}/epochs/wrong/artifacts")


def test_a_run_is_read_by_the_id_that_the_list_prints(rota, model, client):
    model.script = script()
    run = client.wait(client.start(client.apply(team_source()).id, "two\nlines").id)
    _, row = rota("runs", "--team", run.team_name).stdout.splitlines()
    assert row.endswith("unpriced  two lines")
    short_id = row.split()[0]

    shown = rota("show", short_id).stdout
    assert run.id in shown and "draft" in shown and shown.endswith("\nwords of lead\n")
    assert "words of bob" in rota("show", short_id, "--steps").stdout
    record = client.request("GET", f"/api/runs/{run.id}")
    assert json.loads(rota("show", short_id, "--json").stdout) == record
    assert json.loads(rota("runs", "--json", "--limit", "1").stdout) == [record]
    lines = rota("watch", short_id, "--json").stdout.splitlines()
    assert list(map(json.loads, lines)) == [event.data for event in client.events(run.id)]


def test_a_prefix_must_fit_exactly_one_id():
    ids = ["abcd1111", "abcd2222"]
    assert complete("abcd2", ids, "run", "rota runs") == "abcd2222"
    with pytest.raises(Invalid):
        complete("abcd", ids, "run", "rota runs")
    with pytest.raises(NotFound):
        complete("abcd3", ids, "run", "rota runs")


def test_cancel_takes_a_turn_a_run_or_a_team(rota, model, client):
    team = write_team(rota)
    model.script = lambda call: Hold(Say("never"))
    first = rota("run", "team.yaml", "--detach").stdout.strip()
    second = client.start(team).id
    model.wait_for(lambda calls: len(calls) == 4)

    watching = rota.start("watch", first[:8])
    watching.expect("New task")
    watching.process.send_signal(signal.SIGINT)
    assert watching.finish() == 130

    turn = client.turns(first)[0]
    assert turn.id[:8] in rota("show", first).stdout
    rota("cancel", "--turn", turn.id[:8])
    assert client.turns(first)[0].status == "cancelled"
    assert client.get_run(first).status == "running"

    rota("cancel", first[:8])
    assert [client.get_run(id).status for id in (first, second)] == ["cancelled", "running"]
    assert rota("cancel", "--team", team).stdout == f"Run {second[:8]} of {team} is cancelled.\n"


def test_budget_changes_only_the_caps_that_are_named(rota, client):
    space = client.create_space(rota.folder.name).id
    rota("budget", "--space", space, "--day-usd", "5", "--day-tokens", "9", "--month-usd", "50")
    shown = rota("budget", "--space", space, "--day-tokens", "none", "--month-usd", "60").stdout
    caps = {each.period: (each.usd, each.tokens) for each in client.space_budget(space)}
    assert caps == {"day": (5, None), "month": (60, None)}
    assert "$60.00" in shown

    team = client.apply(team_source(budget={"per_day": {"tokens": 7000}}))
    assert "7,000 tokens" in rota("budget", "--team", team.name).stdout


def test_nodes_and_doctor_report_on_the_server(rota, client):
    assert {client.nodes()[0].display_name, version("rota")} <= set(rota("nodes").stdout.split())
    assert [check["ok"] for check in json.loads(rota("doctor", "--json").stdout)] == [True, True]
    refused = rota("doctor", ROTA_TOKEN="wrong")
    assert refused.returncode == 1 and refused.stdout.startswith("FAIL")
