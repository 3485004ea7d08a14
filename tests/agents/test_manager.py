import json

import pytest

from rota import RotaError
from rota.testing import Hold, Say, eventually
from rota_services.errors import Conflict, Forbidden
from rota_services.manager.calls import TOOLS, make_call
from rota_services.manager.prompt import INSTRUCTIONS
from tests.agents.support import (
    approval,
    fresh,
    have_manager_call,
    manage,
    manage_with_approval,
    members_of,
    results,
    stored_team,
    team_file,
)
from tests.support.http import call as request
from tests.support.teams import said_by


def notices(client):
    return [decision for decision in client.decisions() if decision.kind == "notice"]


def test_it_builds_a_team_and_starts_it(rota, client, model):
    name = fresh("built")
    have_manager_call(
        model,
        ("create_team", {"file": team_file(name, "lead")}),
        ("add_member", {"team": name, "name": "ann", "role": "Checks.", "model": None}),
        ("update_member", {"team": name, "name": "Ann", "model": "openai:other"}),
        ("update_team", {"team": name, "lead": "ann", "goal": "Check the figures."}),
        ("start_run", {"team": name, "tokens": 50_000}),
    )
    done = rota("manage", "Make me a team and run it")
    assert (done.returncode, done.stdout) == (0, "Manager: done\n")

    (run,) = client.runs(name)
    assert (client.wait(run.id).status, run.budget.tokens) == ("completed", 50_000)
    assert [call.model for call in said_by(model, "ann")] == ["other"]
    told = notices(client)
    assert [notice.question.split()[0] for notice in told] == [
        *("Created", "Added", "Changed", "Changed", "Started")
    ]
    assert told[2].detail == '~ members.ann.model: null -> "openai:other"'
    own = client.get_run(told[0].run_id)
    assert (own.status, own.team_name, own.usage.calls) == ("completed", "Manager", 2)
    assert own.usage.tokens > 0
    client.answer(told[0].id, "dismiss")
    assert len(notices(client)) == 4
    assert set(said_by(model, "Manager")[0].tools) >= TOOLS.keys()
    assert not {"board", "ask_user", "delegate"} & set(said_by(model, "Manager")[0].tools)


def test_a_conversation_asks_for_approval_at_the_terminal(rota, client, model):
    team = stored_team(client, "lead", "ann")
    have_manager_call(model, ("remove_member", {"team": team, "name": "ann", "reason": "Idle."}))
    talk = rota.start("manage", terminal=True)
    talk.expect("you>")
    talk.type("Drop ann\r")
    talk.expect("Idle.")
    talk.expect("Your choice:")
    assert members_of(client, team) == ["lead", "ann"]
    talk.type("allow\n")
    talk.expect("you>")
    talk.type("\x04")
    assert talk.finish() == 0 and members_of(client, team) == ["lead"]
    assert [message.text for message in client.manager_history(2)] == ["Drop ann", "done"]


def test_looking_leaves_no_notice(client, model):
    team = stored_team(
        client, {"name": "lead", "instructions": "Zoë\nsays no"}, budget={"tokens": 9999}
    )
    model.script = lambda call: Say("the answer")
    run = client.wait(client.start(team, "Go").id)
    overview, file, template, runs, shown, inbox = manage(
        client,
        model,
        ("overview", {}),
        ("show_team", {"team": team}),
        ("show_template", {"template": "code-review"}),
        ("list_runs", {}),
        ("show_run", {"run_id": run.id}),
        ("show_inbox", {}),
    )
    assert team in overview and "name: code-review" in template
    assert client.apply(file).action == "unchanged"
    assert json.loads(runs)[0]["id"] == run.id and json.loads(shown)["result"] == "the answer"
    assert isinstance(json.loads(inbox), list) and notices(client) == []


def test_its_team_is_out_of_reach_and_its_name_is_free(client, model, database):
    model.script = lambda call: Say("hello")
    own = client.wait(client.manage("Hi", model="openai:wise").id)
    assert own.team_id not in [team.id for team in client.teams()]
    for reach in (client.get_team, client.cancel_team, client.team_budget, client.chat_history):
        for reference in (own.team_id, "Manager"):
            with pytest.raises(RotaError, match="not found"):
                reach(reference)
    with pytest.raises(RotaError, match="There is no team"):
        client.start(own.team_id, "Go")
    with pytest.raises(RotaError, match="is not a name"):
        stored_team(client, {"name": "lead", "tools": ["rota:manager"]})

    namesake = client.apply(team_file("Manager", "lead"))
    run = client.wait(client.start("Manager", "Go").id)
    assert (namesake.action, run.team_id) == ("created", namesake.id)
    with pytest.raises(Forbidden):
        database.do(make_call, run.id, "overview", {}, "call")
    for choice in (None, "default"):
        assert client.wait(client.manage("Hi", choice).id).team_id == own.team_id
    assert [call.model for call in said_by(model, "Manager")] == ["wise", "wise", "test"]


def test_destroying_waits_for_a_person(client, model):
    team = stored_team(client, "lead")
    model.script = lambda call: Hold(Say("late"))
    run = client.start(team, "Go")
    eventually(lambda: model.calls)
    stop = {"team": team, "run_id": run.id}
    assert "a person refused" in manage_with_approval(client, model, "stop_run", "deny", **stop)
    assert client.get_run(run.id).status == "running"
    manage_with_approval(client, model, "stop_run", **stop)
    assert client.get_run(run.id).status == "cancelled" and model.calls[0].aborted.wait(10)

    manage_with_approval(client, model, "disband_team", team=team)
    deleted = manage_with_approval(client, model, "delete_team", team=team, team_id=run.team_id)
    assert deleted == f"Deleted the team {team}."
    assert run.team_id not in [each.id for each in client.teams()]


def test_nobody_is_asked_to_allow_a_malformed_call(client, model):
    team = stored_team(client, "lead")
    sound = {"team": team, "reason": "Asked for."}
    missing, mistyped, unknown = manage(
        client,
        model,
        ("delete_team", sound),
        ("replace_team", sound | {"file": team_file(team, "chief"), "revision": "newest"}),
        ("disband_team", sound | {"force": True}),
    )
    assert "missing required field `team_id`" in missing
    assert "`$.revision`" in mistyped and "unknown field `force`" in unknown
    assert members_of(client, team) == ["lead"]


def test_an_approval_does_not_overwrite_what_changed_meanwhile(client, model):
    team = stored_team(client, "lead")
    replacement = {"team": team, "file": team_file(team, "chief"), "revision": 1, "reason": ""}
    have_manager_call(model, ("replace_team", replacement))
    run = client.manage("Go")
    waiting = approval(client, run)
    with pytest.raises(RotaError, match=f"rota inbox {waiting.id[:8]}"):
        client.manage("Hello?")
    client.apply(team_file(team, "lead", "ann"))
    client.answer(waiting.id, "allow")
    assert "has changed since" in results(client, model, run)[0]

    manage_with_approval(client, model, "replace_team", **replacement | {"revision": 2})
    assert members_of(client, team) == ["chief"]


def test_it_steers_tasks(client, model):
    team = stored_team(client, "lead", "ann")
    (made,) = manage(
        client, model, ("create_task", {"team": team, "subject": "Tally", "review": True})
    )
    task = {"team": team, "task_id": made.split("Its id is ")[1][:36]}
    actions = [{"action": "pause"}, {"action": "assign", "owner": "ann"}, {"action": "resume"}]
    manage(client, model, *(("steer_task", task | action) for action in actions))
    (run,) = client.runs(team)
    assert client.wait(run.id).status == "waiting_user"

    refused, listed = manage(
        client, model, ("steer_task", task | {"action": "retry"}), ("list_tasks", {"team": team})
    )
    assert "waiting_review" in refused and json.loads(listed)["tasks"][0]["owner"] == "ann"
    manage_with_approval(client, model, "cancel_task", **task)
    assert client.tasks(run.id)[0].status == "cancelled"


def test_it_cannot_loosen_or_reach_a_host(client, model, tmp_path):
    agent = client.agents.add(str(tmp_path), id=fresh("helper")).id
    team = stored_team(client, "lead", {"name": "ann", "agent": agent}, budget={"tokens": 9000})
    other, before = stored_team(client, "lead"), client.teams()

    def new(*members, **keys):
        return "create_team", {"file": team_file(fresh("new"), *members or ["lead"], **keys)}

    refusals = manage(
        client,
        model,
        new(budget={"usd": 500}),
        new(prices={"openai:test": {"input": 0, "output": 0}}),
        new(tool_servers={"s": {"command": ["true"]}}),
        new(tasks=[{"key": "a", "owner": "lead", "brief": "b", "verify": "true"}]),
        new({"name": "lead", "agent": agent}),
        new({"name": "lead", "folder": str(tmp_path)}),
        ("update_member", {"team": team, "name": "lead", "tools": ["shell"]}),
        ("update_member", {"team": team, "name": "ann", "model": "openai:other"}),
        ("start_run", {"team": team, "goal": "Go", "tokens": 9001}),
        ("seat_agent", {"team": other, "agent": agent}),
        ("create_team", {"file": team_file(team, "lead")}),
    )
    assert all(text.startswith("Only a person may") for text in refusals[:-2]), refusals
    assert "--share" in refusals[-2] and "already named" in refusals[-1]
    assert (client.teams(), client.runs(team), notices(client)) == (before, [], [])


def test_it_cannot_choose_a_folders_model_through_the_teams(client, model, tmp_path):
    for name in "abc":
        (tmp_path / name).mkdir()
    seated, free = (client.agents.add(str(tmp_path / n), id=fresh("helper")).id for n in "ab")
    own = {"name": "ann", "folder": str(tmp_path / "c")}
    members = ({"name": "ann", "agent": seated}, own, own | {"model": "openai:test"})
    teams = [stored_team(client, "lead", member) for member in members]

    shared, private, pinned, seating = manage(
        client,
        model,
        *(("update_team", {"team": team, "model": "openai:other"}) for team in teams),
        ("seat_agent", {"team": teams[2], "agent": free}),
    )
    assert shared == private and "team's `model`, since ann runs on it" in shared
    assert pinned.startswith("Changed") and seating.startswith("Only a person may seat")
    assert members_of(client, teams[2]) == ["lead", "ann"]


def test_a_folder_in_or_around_another_teams_is_shared(client, model, tmp_path):
    def agent(path):
        (tmp_path / path).mkdir(parents=True, exist_ok=True)
        return client.agents.add(str(tmp_path / path), id=fresh("helper")).id

    inner, outer, beside, second = map(agent, ("a/b/c", "a", "a/bc", "a/b/d"))
    first = stored_team(client, {"name": "ann", "folder": str(tmp_path / "a/b")})
    other = stored_team(client, "lead")
    seats = [(other, inner), (other, outer), (other, beside), (first, second)]

    said = manage(client, model, *(("seat_agent", {"team": t, "agent": a}) for t, a in seats))
    assert all(f"team {first}, and that overlaps" in text for text in said[:2]), said
    assert all(text.startswith("Seated") for text in said[2:]), said
    client.agents.join(inner, other, share=True)
    assert inner in members_of(client, other)


def test_it_says_why_it_cannot_edit_a_team_whose_names_fit_no_file(client, model, stack, tmp_path):
    team = stored_team(client, "lead")
    path = f"/api/teams/{client.get_team(team).id}/members"
    app = client.agents.add(str(tmp_path), id=fresh("helper")).id
    status, reply = request(stack, "POST", path, {"appId": app, "memberName": "研究 员"})
    assert status == 200, reply

    (said,) = manage(client, model, ("update_team", {"team": team, "goal": "Read."}))
    assert "cannot edit the team" in said and "研究 员" in said and "Teams API" in said


def test_a_call_takes_effect_once_and_never_unapproved_or_after_a_cancel(
    client, model, database, stack
):
    team = stored_team(client, "lead")
    rename = {"team": team, "name": fresh("renamed")}
    (said,) = manage(client, model, ("rename_team", rename))
    ((call_id,),) = stack.sql("SELECT key FROM receipts WHERE answer::text = %s", json.dumps(said))
    (notice,) = notices(client)
    assert database.do(make_call, notice.run_id, "rename_team", rename, call_id) == said
    assert len(notices(client)) == 1

    disband = {"team": rename["name"], "reason": ""}
    have_manager_call(model, ("disband_team", disband))
    run = client.manage("Go")
    approval(client, run)
    with pytest.raises(Conflict):
        database.do(make_call, run.id, "disband_team", disband, "early")
    client.cancel(run.id)
    with pytest.raises(Conflict):
        database.do(make_call, run.id, "disband_team", disband, "late")
    assert members_of(client, rename["name"]) == ["lead"]


def test_the_example_in_its_instructions_and_a_template_can_be_made(client, model):
    example = INSTRUCTIONS[INSTRUCTIONS.index("name: newsroom") :].split("\n\n")[0]
    name, copy = fresh("example"), fresh("copy")
    file = example.replace("newsroom", name).replace("provider:name", "openai:test")
    made = manage(
        client,
        model,
        ("create_team", {"file": file}),
        ("create_team", {"template": "code-review", "name": copy}),
    )
    assert [text.split("\n")[0] for text in made] == [
        f"Created the team {n}." for n in (name, copy)
    ]
