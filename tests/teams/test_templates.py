import json
import uuid

import pytest

from rota import RotaError
from rota.testing import eventually
from tests.cli.conftest import lone_rota, rota  # noqa: F401
from tests.support.rpc import post
from tests.support.teams import by_member, said_by

TOML = """\
description = "Writes about {goal}"
default_goal = "bread"
strategy = "Be brief, {team_name}."

[leader]
id = "editor"
name = "The Editor"
prompt_addendum = "Check facts on {goal}."

[[members]]
id = "scribe"
role = "writer"
prompt_addendum = "Write on {goal} for {leader}."
tools = ["task_*", "search"]

[[tasks]]
key = "draft"
subject = "Draft {goal}"
owner = "scribe"
description = "{leader} of {team_name} is waiting."

[[tasks]]
key = "edit"
subject = "Edit it"
owner = "editor"
priority = "high"
depends_on = ["draft"]
"""


@pytest.fixture
def name(stack, model):
    model.script = by_member()
    return f"t{uuid.uuid4().hex[:8]}"


def run(client, team, goal=None):
    ended = client.wait(client.start(team, goal).id)
    assert ended.status == "completed"
    return ended


def test_a_toml_template_runs_by_the_name_of_its_file(client, model, name):
    assert client.save_template(TOML, f"C:\\teams\\{name}.toml").action == "created"
    assert client.get_template(name).source == TOML
    ended = run(client, name, "rye")
    assert ended.result == "from editor"
    assert [task.subject for task in client.tasks(ended.id)] == ["Draft rye", "Edit it"]
    (scribe,), (editor,) = said_by(model, "scribe"), said_by(model, "editor")
    assert f"Draft rye\n\nThe Editor of {name} is waiting." in scribe.text
    assert f"Be brief, {name}." in scribe.system and "for The Editor." in scribe.system
    assert "{" not in scribe.system and "bread" not in scribe.system
    assert {"delegate", "ask_user"} & set(scribe.tools) == set()
    assert {"delegate", "ask_user"} <= set(editor.tools)


def test_teams_share_an_agent_but_not_its_instructions(client, model, name):
    client.save_template(TOML, f"{name}.toml")
    cakes = client.create_from_template(name, f"{name} cakes", "sponges")
    pies = client.create_from_template(name, f"{name} pies", "crusts")
    assert cakes.lead_app_id == pies.lead_app_id == "editor"
    assert (cakes.goal, cakes.description) == ("sponges", "Writes about sponges")
    run(client, cakes.id)
    (editor,) = said_by(model, "editor")
    assert "Check facts on sponges" in editor.system and "crusts" not in editor.system
    with pytest.raises(RotaError, match="already named"):
        client.create_from_template(name, cakes.name)


def test_the_team_of_its_name_follows_a_template_until_it_is_edited(client, name):
    def described(text):
        return client.save_template(TOML.replace("Writes about {goal}", text), f"{name}.toml").team

    assert described("first") is None
    run(client, name)
    assert (described("second"), client.get_team(name).description) == ("updated", "second")
    client.apply(TOML.replace("Writes about {goal}", "by hand"), f"{name}.toml")
    assert (described("third"), client.get_team(name).description) == ("kept", "by hand")
    assert client.remove_template(name).team == "kept"


@pytest.mark.parametrize(
    "keys",
    [{"triggers": [{"name": "daily", "type": "schedule", "every": "1d"}]}, {"workspaces": "/srv"}],
)
def test_what_the_server_fills_in_is_no_edit_of_a_templates_team(client, name, keys):
    def described(text):
        file = {"name": name, "description": text, "goal": "Go", "members": [{"name": "lead"}]}
        return client.save_template(json.dumps(file | keys), "team.yaml").team

    described("first")
    client.create_from_template(name, name)
    assert described("first") is None
    assert (described("second"), client.get_team(name).description) == ("updated", "second")


def test_ones_own_replaces_the_built_in_unless_it_is_broken(stack, client, name):
    def listed():
        return {template.name: template.built_in for template in client.templates()}

    client.save_template("name: research-paper\nmembers: [{name: solo}]", "team.yaml")
    client.save_template(TOML, "a-first.toml")
    assert list(listed()) == sorted(listed()) and not listed()["research-paper"]
    stack.sql("UPDATE templates SET source = 'no longer = [' RETURNING 1")
    assert listed()["research-paper"] and "a-first" not in listed()
    with pytest.raises(RotaError, match="not valid TOML"):
        client.start("a-first")
    assert client.remove_template("research-paper").action == "removed"
    with pytest.raises(RotaError, match="built in"):
        client.remove_template("research-paper")


def test_the_least_template_has_its_name_for_a_goal(client, name):
    team = client.apply('[leader]\nid = "self"\nmodel = "openai:own"', f"{name}.toml")
    assert (team.goal, team.members[0].model) == (name, "openai:own")
    assert team.lead_app_id != "self"
    assert client.apply('[leader]\nid = "Self"', f"{name}-2.toml").lead_app_id != "Self"


def test_a_bare_model_name_gets_its_makers_provider(client, name):
    for bare, maker in ("gpt-4o", "openai"), ("o3", "openai"), ("claude-opus-4-1", "anthropic"):
        team = client.apply(f'[leader]\nid = "self"\nmodel = "{bare}"', f"{name}.toml")
        assert team.members[0].model == f"{maker}:{bare}"


@pytest.mark.parametrize(
    ("tools", "offered"),
    [
        ('tools = ["read_file", "grep"]', set()),
        ('tools = ["task_list"]', set()),
        ('tools = ["task_*"]', {"board"}),
        ('tools_denied = ["task_create", "ask_user", "team_*"]', {"schedule"}),
    ],
)
def test_a_member_gets_no_more_than_its_list_allows(stack, client, model, name, tools, offered):
    source = f'[leader]\nid = "self"\n[[members]]\nid = "scribe"\n{tools}'
    team = client.apply(source, f"{name}.toml")
    post(stack, "teams.create_task", team_id=team.id, subject="Look", owner="scribe")
    (scribe,) = eventually(lambda: said_by(model, "scribe"))
    assert set(scribe.tools) - {"report"} == offered


def test_a_plans_tasks_show_their_template_and_keys(stack, client, name):
    client.save_template(TOML, f"{name}.toml")
    team = client.create_from_template(name, f"{name} cakes")
    run(client, team.id)
    shown = [t["metadata"] for t in post(stack, "teams.list_tasks", team_id=team.id)["tasks"]]
    same = {"managed_by": "dispatcher", "team_id": team.id, "template_name": name}
    assert shown == [same | {"template_task_key": key} for key in ("edit", "draft")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('owner = "scribe"', 'owner = "scribe"\ndepends_on = ["edit"]', "cycle .*draft.*edit"),
        ('["draft"]', '["edit"]', "waits for itself.*depends_on"),
        ('["draft"]', '["drafts"]', "depends_on names 'drafts'.*did you mean 'draft'"),
        ('id = "scribe"', 'id = "editor"', "two members have the id 'editor'"),
        ('key = "edit"', 'key = "draft"', "two tasks have the key"),
        ('owner = "scribe"', 'owner = "ghost"', "owner names 'ghost'"),
        ("tools = [", 'tools_denied = ["mess*", ', "tools_denied keeps 'scribe' from message_send"),
        ("tools = [", "tool_denied = [", r"unknown field `tool_denied` - at `members\[0\]`"),
        ('role = "writer"', 'model = "sonnet"', "'sonnet' is not a model"),
        ('role = "writer"', "role = writer", "not valid TOML.*line 12"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_stored(client, name, old, new, cause):
    with pytest.raises(RotaError, match=f"^{name}.toml: .*{cause}"):
        client.save_template(TOML.replace(old, new), f"{name}.toml")
    assert all(template.built_in for template in client.templates())


def test_the_commands(rota, client, name):  # noqa: F811
    (rota.folder / f"{name}.toml").write_text(TOML)
    (rota.folder / "broken.toml").write_text("[leader]")
    assert rota("templates", "add", f"{name}.toml", "broken.toml").returncode == 2
    assert rota("templates", "add", f"{name}.toml").stdout == f"Created template {name}.\n"
    assert [name, "yours", "2", "2"] in [
        r.split()[:4] for r in rota("templates").stdout.split("\n")
    ]
    assert rota("templates", "show", name).stdout == TOML
    made = rota("templates", "use", name, f"{name}-buns", "--goal", "buns", "--json")
    assert json.loads(made.stdout)["goal"] == "buns"
    assert rota("templates", "remove", name).stdout == f"Removed template {name}.\n"
    assert rota("run", f"{name}.toml").stdout == "from editor\n"
