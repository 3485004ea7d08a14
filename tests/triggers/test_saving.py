import json
import re
import subprocess
import sys

import pytest

from rota import RotaError
from tests.support.http import call
from tests.support.teams import apply
from tests.triggers.support import SECRET, Trigger, deliver, webhook

PRICED = {"prices": {"openai:test": {"input": 1, "output": 1}}}


def daily(client, team):
    return [(cap.usd, cap.tokens) for cap in client.team_budget(team) if cap.period == "day"]


def test_a_trigger_is_added_listed_paused_and_removed_by_its_own_team_only(stack, client):
    team, other = (apply(client, "lead", goal="Report") for _ in range(2))
    url, config = f"/api/teams/{team}/triggers", {"cron": "0 9 * * 1"}
    given = {"sourceType": "schedule", "config": config, "enabled": True}
    saved = client.request("POST", url, {"trigger": given, "unknown": 1})
    assert saved.items() >= (given | {"teamId": team}).items() and saved["createdAt"]
    assert client.request("GET", url) == [saved]

    change = {"triggerId": saved["id"], "trigger": given | {"enabled": False}}
    assert client.request("POST", url, change)["nextRunAt"] is None
    status, reply = call(stack, "POST", f"/api/teams/{other}/triggers", change)
    assert (status, reply["error"]) == (404, f"Trigger not found for team {other}: {saved['id']}")
    with pytest.raises(RotaError, match="cannot change its sourceType"):
        client.request("POST", url, change | {"trigger": {"sourceType": "wecom"}})
    assert call(stack, "POST", url, {})[0] == 400

    for owner, left in ((other, 1), (team, 0), (team, 0)):
        assert call(stack, "DELETE", f"/api/teams/{owner}/triggers/{saved['id']}")[1]["success"]
        assert len(client.request("GET", url)) == left


def test_a_bad_trigger_is_refused_and_leaves_nothing(stack, client):
    team = apply(client, "lead", goal="Report")
    for kind, config, cause in [
        ("schedule", {}, "needs `every` or `cron`"),
        ("schedule", {"cron": "61 * * * *"}, "bad minute"),
        ("schedule", {"cron": "0 0 30 2 *"}, "bad day-of-month"),
        ("schedule", {"cron": "0 9 * * *", "timezone": "Mars/Base"}, "not a time zone"),
        ("schedule", {"every": "soon"}, "not a time span"),
        ("schedule", {"every": 5}, "every is wrong"),
        ("schedule", {"every": "1h", "secret": "x"}, "has no secret"),
        ("schedule", {"every": "1h", "goal": "{{payload.a}}"}, "no payload"),
        ("webhook", {}, "needs a `path`"),
        ("webhook", {"path": "a/../b"}, "a hook's path"),
        ("webhook", {"path": "a", "secrett": "x"}, "secret'"),
        ("webhook", {"path": "a", "goal": "{{issue.title}}"}, "cannot be filled in"),
        ("webhook", {"path": "a", "goal": "{{payload.a b}}"}, "cannot be filled in"),
        ("webhook", {"path": "a", "goal": "{{payload}"}, "cannot be filled in"),
        ("webhook", {"path": "a", "goal": "{payload.a}}"}, "cannot be filled in"),
        ("webhook", {"path": "a", "filter": {"payload": {"a": {"b": 1}}}}, "nest with"),
        ("webhook", {"path": "a", "secret": "********"}, "no secret behind it"),
        ("webhook", {"path": "a", "secret": "${NOT_SET}"}, "NOT_SET is not set"),
        ("webhook", {"path": "a", "secret": "${ROTA_TOKEN}"}, "Rota's own"),
        ("file", {"folder": "inbox"}, "not a full path"),
        ("wecom", {"encodingAesKey": "short"}, "43 letters"),
    ]:
        with pytest.raises(RotaError, match=re.escape(cause)):
            Trigger(stack, kind, config, team)
    assert client.request("GET", f"/api/teams/{team}/triggers") == [] == daily(client, team)
    with pytest.raises(RotaError, match="no goal"):
        webhook(stack, apply(client, "lead"))


def test_a_made_secret_is_shown_once_stored_encrypted_and_kept_behind_its_mask(stack):
    hook = webhook(stack, secret=None)
    secret = hook.saved["config"]["secret"]
    stored = stack.sql("SELECT t::text FROM triggers t UNION SELECT r::text FROM receipts r")
    assert len(secret) > 32 and secret not in str(stored)

    config = hook.read()["config"]
    assert config["secret"] == hook.change(config=config)["config"]["secret"] == "********"
    assert hook.deliver({}, secret=secret)[0] == 200
    assert hook.change(config=config | {"secret": SECRET})["config"] == config
    assert (hook.deliver({}, secret=secret)[0], hook.deliver({})[0]) == (401, 200)

    again = (
        stack,
        "POST",
        hook.url,
        {"trigger": {"sourceType": "wecom"}},
        {"Idempotency-Key": "t"},
    )
    assert call(*again) == call(*again)


def test_a_server_without_the_key_says_so_and_takes_secrets_by_reference(stack, client):
    hook, api = webhook(stack), stack.add_api(ROTA_SECRET_KEY="", HOOK_SECRET=SECRET)
    try:
        keyless = stack.client(api)
        with pytest.raises(RotaError, match="Set ROTA_SECRET_KEY"):
            keyless.request("POST", hook.url, {"trigger": {"sourceType": "wecom"}})
        assert deliver(api, hook.saved["hookPath"], {})[0] == 503
        assert "ROTA_SECRET_KEY" in hook.read()["error"]

        named = {"name": "a", "type": "webhook", "path": "named", "secret": "${HOOK_SECRET}"}
        apply(keyless, "lead", goal="Go", triggers=[named])
        assert deliver(api, "/hooks/named", {})[0] == 200
    finally:
        stack.apis.remove(api)
        api.kill()


def test_an_edit_that_leaves_out_a_secret_by_reference_keeps_it(stack):
    hook, api = webhook(stack), stack.add_api(HOOK_SECRET=SECRET)
    try:
        hook.client, config = stack.client(api), {"path": "kept"}
        hook.change(config=config | {"secret": "${HOOK_SECRET}"})
        assert hook.change(config=config | {"goal": "New"})["config"]["secret"] == "${HOOK_SECRET}"
        assert deliver(api, "/hooks/kept", {})[0] == 200

        assert hook.change(config=config | {"secret": "another"})["config"]["secret"] == "********"
        assert deliver(api, "/hooks/kept", {})[0] == 401
    finally:
        stack.apis.remove(api)
        api.kill()


def test_the_default_daily_budget_outlasts_an_apply_that_names_none(stack, client):
    file = {"name": "budgeted", "goal": "Go", "members": [{"name": "lead"}]}
    team = client.apply(json.dumps(file | PRICED)).id
    webhook(stack, team)
    assert daily(client, team) == [(20, 10_000_000)]
    assert client.apply(json.dumps(file | PRICED)).action == "unchanged"
    client.apply(json.dumps(file))
    assert daily(client, team) == [(None, 10_000_000)]
    client.apply(json.dumps(file | {"budget": {"per_day": {"tokens": 5}}}))
    webhook(stack, team)
    assert daily(client, team) == [(None, 5)]


def test_a_team_file_keeps_its_own_triggers_and_shows_a_new_secret_once(stack, client, tmp_path):
    def rota(*arguments):
        argv = [sys.executable, "-m", "rota", *arguments]
        done = subprocess.run(argv, env=stack.env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    head = "name: filed\ngoal: Go\nmembers: [{name: lead}]\ntriggers:\n"
    hook = "  - {name: issues, type: webhook, path: filed, filter: {payload: {draft: false}}}\n"
    nightly = "  - {name: nightly, type: schedule, cron: 0 3 * * *, timezone: Asia/Tokyo}\n"
    (tmp_path / "team.yaml").write_text(head + hook + nightly)
    shown = rota("apply", "team.yaml")
    assert "+ triggers.issues" in shown and "budget.per_day" in shown
    (secret,) = re.findall(r"/hooks/filed.*: (\w+)", shown)
    assert client.apply(head + hook + nightly).action == "unchanged"

    added = Trigger(stack, "schedule", {"every": "1d"}, "filed")
    applied = client.apply(head + hook.replace("path: filed", "path: moved"))
    assert applied.new_secrets == [] and applied.changes == [
        "- triggers.nightly",
        '~ triggers.issues.path: "filed" -> "moved"',
    ]
    assert [t.name for t in client.triggers.all("filed")] == ["issues", None]
    assert deliver(stack, "/hooks/moved", {"draft": False}, secret=secret)[0] == 200
    assert "started" in rota("triggers", "filed", "issues")

    with pytest.raises(RotaError, match="comes from the team file"):
        client.request("DELETE", f"{added.url}/issues")
    with pytest.raises(RotaError, match="5: secret would be stored"):
        client.apply(head + hook.replace("path:", "secret: hunter2, path:"))


def test_a_secret_is_not_made_until_it_can_be_shown(stack, client):
    hook = {"name": "later", "type": "webhook", "path": "later"}
    file = {"name": "unshown", "goal": "Go", "members": [{"name": "lead"}], "triggers": [hook]}
    source = json.dumps(file)
    assert client.apply(source, dry_run=True).new_secrets == []
    client.request("POST", "/api/templates", {"source": source})
    client.wait(client.start("unshown").id)
    assert "rota apply" in client.triggers.all("unshown")[0].error
    assert deliver(stack, "/hooks/later", {})[0] == 503

    (made,) = client.apply(source).new_secrets
    assert deliver(stack, "/hooks/later", {}, secret=made.value)[0] == 200
    client.request("DELETE", "/api/templates/unshown")


def test_a_teams_goal_stays_while_an_enabled_trigger_runs_on_it(stack, client):
    hook = webhook(stack)
    webhook(stack, hook.team, goal='Answer {{payload.a}} as {"a": {"b": 1}}')
    clear = ("PATCH", f"/api/teams/{hook.team}", {"goal": " "})
    with pytest.raises(RotaError, match=f"{hook.id} runs on the team's goal"):
        client.request(*clear)
    goalless = {"name": client.request("GET", clear[1])["name"], "members": [{"name": "lead"}]}
    with pytest.raises(RotaError, match=f"{hook.id} runs on the team's goal"):
        client.apply(json.dumps(goalless))
    hook.change(enabled=False)
    client.request(*clear)
    with pytest.raises(RotaError, match="no goal"):
        hook.change(enabled=True)


def test_the_api_description_has_the_keys_of_a_config(stack):
    schemas = call(stack, "GET", "/openapi.json")[1]["components"]["schemas"]
    keys = schemas["TriggerView"]["properties"]["config"]["properties"]
    assert keys["encodingAesKey"]["description"].startswith("For wecom.") and "type" not in keys
    assert set(keys["filter"]["anyOf"][0]["properties"]) == {"headers", "payload"}
    assert "encodingAesKey" in json.dumps(schemas["TriggerInput"])
