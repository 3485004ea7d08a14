import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rota import RotaError
from rota.testing import Hold, Say, UseTools, delegate
from rota_services.actors import Actor, Right
from rota_services.agents import actions
from rota_services.errors import Forbidden
from tests.agents.support import fresh, members_of, stored_team
from tests.support.teams import by_member, first_then, said_by


@pytest.fixture
def agent(client, tmp_path):
    return client.agents.add(str(tmp_path), id=fresh("helper"), tools=[]).id


def run_of(client, team):
    run = client.wait(client.start(team, "Go").id)
    assert (run.status, run.error) == ("completed", None)


def test_a_directory_becomes_an_agent_that_works_there(rota, client, model, tmp_path):
    folder, team = tmp_path / "Zoë's notes", fresh("solo")
    folder.mkdir()
    (folder / "plan.txt").write_text("the harbour bridge")
    added = rota("agents", "add", folder.name, "--tools", "files", "--instructions", "Be terse.")
    assert added.stdout.startswith(f"Added the agent Zoe-s-notes, in {folder} on ")
    assert rota("agents", "join", "Zoe-s-notes", team, "--new").returncode == 0

    model.script = first_then(UseTools(("files", {"action": "read", "path": "plan.txt"})))
    run_of(client, team)
    assert "Be terse." in model.calls[0].system and "the harbour bridge" in model.calls[1].last

    assert rota("agents", "set", "Zoe-s-notes", "--model", "openai:other").returncode == 0
    shown = rota("agents", "show", "Zoe-s-notes").stdout
    assert "Model:  openai:other" in shown and f"Teams:  {team}" in shown
    listed = {each["id"]: each for each in json.loads(rota("agents", "--json").stdout)}
    assert listed["Zoe-s-notes"]["folder"] == str(folder)


def test_the_agents_of_another_space_are_listed(rota, client, agent):
    client.create_space("other")
    for space, ids in (("default", [agent]), ("other", [])):
        listed = rota("agents", "list", "--space", space, "--json")
        assert (listed.stderr, [each["id"] for each in json.loads(listed.stdout)]) == ("", ids)


def test_bad_commands_get_one_line(lone_rota):
    missing, stray = lone_rota("agents", "add", "nowhere"), lone_rota("agents", "list", "--share")
    assert (missing.returncode, missing.stderr) == (2, "rota: There is no folder 'nowhere'.\n")
    assert (stray.returncode, stray.stderr) == (2, "rota: --share does not go with `list`.\n")


def test_one_agent_for_each_real_path_on_each_machine(client, tmp_path):
    folder, link = tmp_path / "real", tmp_path / "link"
    folder.mkdir()
    link.symlink_to(folder)

    def add(path):
        try:
            return client.agents.add(str(path), id=fresh("racer")).folder
        except RotaError as error:
            return error.code

    with ThreadPoolExecutor(4) as pool:
        outcomes = sorted(pool.map(add, [folder, link, f"{folder}/", link / "../real"]))
    assert outcomes == [str(folder), "CONFLICT", "CONFLICT", "CONFLICT"]
    assert client.agents.add(str(folder), machine="laptop").machine == "laptop"
    with pytest.raises(RotaError, match="is already the agent real"):
        client.agents.add(f"/{folder}/.", machine="laptop")


def test_bad_input_adds_nothing(client, tmp_path):
    before = client.agents.all()
    for keys, message in [
        ({"folder": "relative"}, "must be an absolute path"),
        ({"folder": str(tmp_path / "absent")}, "is not a directory"),
        ({"machine": "a b"}, "is not a machine's name"),
        ({"id": "user"}, "is reserved"),
        ({"id": "a/b"}, "is not a name"),
        ({"model": "gpt"}, "is not a model"),
        ({"model": "nobody:x"}, "nobody"),
        ({"tools": ["rota:manager"]}, "is not a name"),
        ({"instructions": "x" * 100_001}, "is too long"),
    ]:
        with pytest.raises(RotaError, match=message):
            client.agents.add(**{"folder": str(tmp_path)} | keys)
    assert client.agents.all() == before


def test_a_change_reaches_every_team_that_has_the_agent(client, model, agent):
    model.script = by_member()
    teams = [fresh("joined"), stored_team(client, {"name": "writer", "agent": agent})]
    client.agents.join(agent, teams[0], new_team=True, share=True)
    for team in teams * 2:  # So that the workers have the teams cached.
        run_of(client, team)

    client.agents.set(agent, model="openai:newer", instructions="Rhyme.")
    for team in teams * 2:
        run_of(client, team)
    seen = [(call.model, "Rhyme." in call.system) for call in model.calls]
    assert seen == [("test", False)] * 4 + [("newer", True)] * 4
    assert client.agents.set(agent, model=None).instructions == "Rhyme."
    assert [client.get_team(team).members[0].model for team in teams] == [None, None]

    with pytest.raises(RotaError, match=r"has no tool 'shel'.*did you mean 'shell'"):
        client.agents.set(agent, tools=["shel"])
    assert client.agents.get(agent).tools == []


def test_joining_and_leaving(client, model, agent, tmp_path):
    first = stored_team(client, {"name": "lead", "delegates_to": []})
    second = stored_team(client, "lead")
    client.agents.join(agent, first, name="ann", role="Checks.")
    model.script = by_member(lead=first_then(delegate("ann")))
    run_of(client, first)
    assert len(said_by(model, "ann")) == 1

    with pytest.raises(RotaError) as refusal:
        client.agents.join(agent, second)
    assert refusal.value.code == "WORKSPACE_SHARED"
    client.agents.join(agent, second, share=True)
    assert [seat.team_name for seat in client.agents.get(agent).teams] == [first, second]
    with pytest.raises(RotaError, match="Have it leave first"):
        client.agents.remove(agent)

    for team in (first, second):
        client.agents.leave(agent, team)
        assert members_of(client, team) == ["lead"]
    client.agents.remove(agent)
    assert agent not in [each.id for each in client.agents.all()] and tmp_path.is_dir()


def test_a_member_that_is_needed_cannot_leave(client, model, agent):
    seat = {"name": "ann", "agent": agent}
    plan = [{"key": "check", "owner": "ann", "brief": "Check."}]
    busy = stored_team(client, "lead", seat)
    model.script = by_member(lead=first_then(delegate("ann")), ann=Hold(Say("late")))
    run = client.start(busy, "Go")
    next(event for event in client.events(run.id) if event.type == "task.created")
    for team, message in [
        (stored_team(client, seat), "leads the team"),
        (stored_team(client, "lead", seat, tasks=plan), "owns check in the team's plan"),
        (busy, "has yet to finish"),
    ]:
        with pytest.raises(RotaError, match=message):
            client.agents.leave(agent, team)


def test_only_the_operator_opens_a_folder_and_only_people_set_its_model(database, agent, tmp_path):
    not_a_person = Actor(
        id="bot", name="bot", everywhere=frozenset({Right.READ, Right.WORK, Right.MANAGE})
    )
    person = Actor(id="admin", name="admin", everywhere=frozenset(Right) - {Right.OPERATE})
    with pytest.raises(Forbidden):
        database.do(actions.set_agent, not_a_person, agent, actions.Changes(model="openai:x"))
    with pytest.raises(Forbidden):
        database.do(actions.add_agent, person, "/srv", "laptop", actions.Changes())
    for changes in (actions.Changes(tools=["shell"]), actions.Changes(skills=[str(tmp_path)])):
        with pytest.raises(Forbidden):
            database.do(actions.set_agent, person, agent, changes)
    changed = database.do(actions.set_agent, person, agent, actions.Changes(model="openai:x"))
    assert changed.profile.model == "openai:x"
