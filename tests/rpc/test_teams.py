"""Teams, coding CLIs, usage, templates and snapshots."""

import time
from unittest.mock import ANY

from rota.testing import Hold, Say, Usage
from tests.rpc.teams import Team, fresh
from tests.support.rpc import INTERNAL, NOT_FOUND, PARAMS
from tests.support.teams import apply, by_member


def test_a_team_from_creation_to_deletion(rpc):
    name = fresh("Crew")
    members = [{"agent_id": "ann", "role": "writer"}, {"agent_id": "boss"}, {"agent_id": "bob"}]
    made = rpc("teams.create", name=name, leader_id="boss", description="Ours", members=members)
    assert made == {"team_id": ANY, "name": name, "leader_id": "boss"}
    team = Team(rpc, id=made["team_id"])

    got = team("get")
    now = got["team"]["created_at"]
    assert type(now) is int and abs(now - time.time()) < 3600
    record = {"id": team.id, "name": name, "description": "Ours", "leader_id": "boss"}
    record |= {"status": "active", "created_at": now, "disbanded_at": None}
    seat = {"team_id": team.id, "joined_at": now, "kind": "agent"}
    roles = {"boss": "leader", "ann": "writer", "bob": "member"}
    seats = [seat | {"agent_id": id, "role": role} for id, role in roles.items()]
    assert got == {"team": record, "members": seats, "tasks": []}
    assert rpc("teams.list")["teams"][-1] == record | {"member_count": 3}

    assert team("rename", name=f"  {name} II ") == {"ok": True}
    assert team.refusal("rename", name=" ") == PARAMS
    assert team.refusal("delete") == INTERNAL
    task = team.add()
    assert team("disband") == {"success": True}
    gone = {"name": f"{name} II", "status": "disbanded", "disbanded_at": ANY, "member_count": 3}
    assert rpc("teams.list")["teams"][-1] == record | gone
    assert team.refusal("rename", name="Late") == NOT_FOUND
    assert team.refusal("disband") == team.refusal("create_task", subject="Late") == INTERNAL
    assert team.refusal("chat.send", message="Late") == INTERNAL
    assert team.refusal("acp_member.add", harness_id="codex", cwd="/srv") == INTERNAL

    assert team("delete") == {"success": True}
    assert team.refusal("get") == task.refusal("task.trace") == NOT_FOUND
    rpc.hear("team.changed", team_id=team.id, change="deleted", type="team_changed")
    changes = [event["change"] for event in rpc.heard("team.changed", team_id=team.id)]
    assert changes == ["created", "updated", "updated", "deleted"]


def test_a_refused_team_leaves_nothing_and_a_name_clash_is_no_missing_team(stack, rpc, team):
    before, agent = rpc("teams.list"), fresh("agent")
    for params in [{"name": " "}, {"leader_id": " "}, {"members": [{"agent_id": "user"}]}]:
        params = {"name": fresh("x"), "leader_id": agent, "auto_name": True} | params
        assert rpc.refusal("teams.create", **params) == PARAMS
    assert rpc.refusal("teams.create", name=team.name, leader_id=agent) == INTERNAL
    assert rpc("teams.list") == before
    assert stack.sql("SELECT FROM agents WHERE id = %s", agent) == []
    assert Team(rpc).refusal("rename", name=team.name) == INTERNAL


def test_an_agents_teams_come_with_a_preview(rpc, model):
    agent = fresh("agent")
    quiet, talking = Team(rpc, agent, "a", "b", "c"), Team(rpc, leader=agent)
    model.script = lambda call: Say("é" * 100)
    talking.chat("Hello")

    first, second = rpc("agents.teams", agent_id=agent)["teams"]

    assert (first["id"], first["member_count"]) == (quiet.id, 5)
    assert first["members_preview"] == [
        {"id": id, "name": id, "emoji": None} for id in ("lead", agent, "a", "b")
    ]
    assert (first["last_message"], first["last_message_at"]) == (None, None)
    assert second["last_message"] == "é" * 60
    assert 0 <= second["last_message_at"] - second["created_at"] < 3600
    assert rpc("agents.teams", agent_id="nobody") == {"teams": []}


def test_coding_clis_join_and_leave_the_roster(team):
    cli = {"harness_id": "codex", "cwd": "/srv/a:b"}
    plain = team("acp_member.add", **cli)["member"]
    assert plain == {
        "team_id": team.id,
        "agent_id": "acp:codex:/srv/a:b",
        "role": "acp-worker",
        "joined_at": ANY,
        "kind": "acp_session",
        "acp_harness_id": "codex",
        "acp_cwd": "/srv/a:b",
    }
    named = team("acp_member.add", **cli, session_name="two")["member"]
    assert (named["agent_id"], named["acp_session_name"]) == ("acp:codex:/srv/a:b:two", "two")
    team("acp_member.add", **cli, role="tester")
    assert team("acp_member.list") == {"members": [plain | {"role": "tester"}, named]}

    assert team.refusal("acp_member.add", harness_id="claude-code", cwd="/srv") == PARAMS
    assert team.refusal("acp_member.remove", agent_id="ann") == PARAMS
    assert team("acp_member.remove", agent_id=plain["agent_id"]) == {"success": True}
    assert team.refusal("acp_member.remove", agent_id=plain["agent_id"]) == NOT_FOUND
    assert team("acp_member.list") == {"members": [named]}


def test_a_coding_cli_leaves_by_the_rules_of_any_member(rpc, client):
    members = ("lead", {"name": "coder", "cli": "codex"}, {"name": "spare", "cli": "codex"})
    plan = [{"key": "build", "owner": "coder", "brief": "Go"}]
    team = Team(rpc, id=apply(client, *members, tasks=plan))
    assert team.refusal("acp_member.remove", agent_id="coder") == INTERNAL
    team("disband")
    assert team.refusal("acp_member.remove", agent_id="spare") == INTERNAL
    assert len(team("acp_member.list")["members"]) == 2


def test_usage_counts_only_this_teams_calls(rpc, team, model):
    assert team("usage")["total"]["cache_hit_ratio"] is None
    usage = Usage(input_tokens=100, output_tokens=20, cache_read_tokens=75, reasoning_tokens=5)
    model.script = lambda call: Say("ok", usage)
    team.chat("@ann @bob")
    Team(rpc, "ann").chat("@ann")

    each = {"call_count": 1, "input_tokens": 25, "output_tokens": 20, "cache_read_tokens": 75}
    each |= {"cache_creation_tokens": 0, "reasoning_tokens": 5}
    assert team("usage") == {
        "team_id": team.id,
        "since": None,
        "until": None,
        "member_count": 3,
        "total": {name: 2 * count for name, count in each.items()} | {"cache_hit_ratio": 0.75},
        "per_agent": [{"agent_id": "ann", **each}, {"agent_id": "bob", **each}],
        "moa_advisors": None,
    }
    first, *_, last = (item["created_at"] // 1000 for item in team("chat.history")["items"])
    for since, until, calls in [(first, last, 2), (last + 1, 10**18, 0), (-5, first - 1, 0)]:
        got = team("usage", since=since, until=until)
        assert (got["since"], got["until"], got["total"]["call_count"]) == (since, until, calls)


def test_advisors_have_their_own_bucket_and_no_activity(rpc, client, model):
    model.script = lambda call: Say("ok", Usage(10, 2))
    lead = {"name": "lead", "advisors": ["backup:one", "backup:two"]}
    team, other = Team(rpc, id=apply(client, lead)), Team(rpc)
    run_id = team.chat("Hello")

    usage = team("usage")
    assert (usage["total"]["call_count"], usage["moa_advisors"]["call_count"]) == (1, 2)
    assert usage["moa_advisors"]["agent_id"] == "moa-advisors"
    assert other("usage")["moa_advisors"] is None
    own_turns = {turn.id for turn in client.turns(run_id) if turn.member == "lead"}
    assert {event["run_id"] for event in team.heard("activity")} == own_turns


def test_templates_are_listed_by_name(rpc):
    found = {template["name"]: template for template in rpc("teams.list_templates")["templates"]}
    assert list(found) == sorted(found)
    assert found.keys() >= {"code-review", "research-paper", "software-dev", "strategy-room"}
    assert found["software-dev"] == {
        "name": "software-dev",
        "description": ANY,
        "default_goal": ANY,
        "leader_id": "lead",
        "leader_role": ANY,
        "member_count": 3,
        "task_count": 4,
    }


def test_a_snapshot_holds_the_team_as_it_was(rpc, team):
    team.add("Second", team.add("First"))
    team("acp_member.add", harness_id="codex", cwd="/srv")
    then, older = team("get"), team("snapshot.create")
    made = team("snapshot.create", tag="v1", note="Before")
    id, meta = made["snapshot_id"], {"team_id": team.id, "tag": "v1"}
    meta |= {"created_at": made["created_at"], "size_bytes": made["size_bytes"]}
    assert made == {"snapshot_id": id, **meta, "task_count": 2, "member_count": 4}
    team.add("Later")

    got = rpc("teams.snapshot.get", snapshot_id=id)
    assert got == {"meta": {"id": id, **meta}, "payload": then | {"note": "Before"}}
    assert [s["id"] for s in team("snapshot.list")["snapshots"]] == [id, older["snapshot_id"]]
    everyones = rpc.exchange({"jsonrpc": "2.0", "id": 0, "method": "teams.snapshot.list"})
    assert everyones["result"]["snapshots"][0] == got["meta"]
    for existed in (True, False):
        deleted = rpc("teams.snapshot.delete", snapshot_id=id)
        assert deleted == {"snapshot_id": id, "existed": existed}


def test_a_restore_does_what_it_lists_and_redoes_no_finished_work(rpc, team, model):
    model.script = by_member(bob=Hold(Say("never")))
    twin, other_twin = team.add("Twin"), team.add("Twin")
    done, active = team.add("Done"), team.add("Active")
    team.add("Last", twin, done)
    left = team("acp_member.add", harness_id="codex", cwd="/old")["member"]["agent_id"]
    id = team("snapshot.create")["snapshot_id"]
    other_twin.update(status="cancelled", metadata={"k": 1})
    done.update(owner="ann")
    active.update(owner="bob")
    done.hear("completed"), model.wait_for(lambda calls: len(calls) == 2)
    team("acp_member.remove", agent_id=left)
    came = team("acp_member.add", harness_id="codex", cwd="/new")["member"]["agent_id"]
    team.add("Extra")
    before = team("get")

    diff = rpc("teams.snapshot.restore", snapshot_id=id)

    assert team("get") == before
    assert diff == {
        "dry_run": True,
        "team_id": team.id,
        "snapshot_id": id,
        "current_task_count": 6,
        "snapshot_task_count": 5,
        "edges_restored": 2,
        "tasks_to_add": [],
        "tasks_to_update": ["Twin"],
        "tasks_to_skip_active": ["Active"],
        "members_to_add": [left],
        "members_to_remove": [came],
        "recreated_team": False,
    }
    assert rpc("teams.snapshot.restore", snapshot_id=id, apply=True) == diff | {"dry_run": False}
    assert (other_twin["status"], other_twin["metadata"]) == ("pending", {})
    assert (done.runs(), active.runs()) == (["completed"], ["running"])
    assert [member["agent_id"] for member in team("acp_member.list")["members"]] == [left]
    assert rpc("teams.snapshot.restore", snapshot_id=id)["tasks_to_update"] == []
