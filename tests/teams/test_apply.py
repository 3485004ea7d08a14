import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rota import RotaError
from rota.testing import Hold, delegate
from tests.support.teams import by_member, first_then, said_by

SOURCE = """
name: {name}
budget: {{tokens: 90000, per_day: {{tokens: 500000}}}}
prices: {{"openai:test": {{input: 1.50, output: 4}}}}
members:
  - {{name: editor, instructions: Be brief., delegates_to: [scout]}}
  - {{name: scout, role: Finds things}}
"""


@pytest.fixture
def source(request):
    return SOURCE.format(name=request.node.name[:100])


def test_apply_creates_then_leaves_alone_then_updates(client, model, stack, source):
    created, again = client.apply(source), client.apply(source)
    updated = client.apply(source.replace("Be brief.", "Be thorough.").replace("500000", "7000"))

    assert [team.action for team in (created, again, updated)] == [
        "created",
        "unchanged",
        "updated",
    ]
    assert created.id == again.id == updated.id
    assert updated.changes == [
        "~ budget.per_day.tokens: 500000 -> 7000",
        '~ members.editor.instructions: "Be brief." -> "Be thorough."',
    ]
    run = client.wait(client.start(created.name, "Go").id)
    assert "Be thorough." in model.calls[0].system and run.budget.tokens == 90000
    assert stack.sql("SELECT agent_revision FROM steps WHERE team_id = %s", created.id) == [(2,)]


def test_a_dry_run_shows_the_difference_and_writes_nothing(client, source):
    planned = client.apply(source, dry_run=True)
    assert (planned.id, planned.changes) == (None, ["+ members.editor", "+ members.scout"])
    assert planned.name not in {team.name for team in client.teams()}

    team = client.apply(source)
    changes = client.apply(source.replace("scout", "ranger"), dry_run=True).changes
    assert {"- members.scout", "+ members.ranger"} <= set(changes)
    assert client.apply(source).action == "unchanged"
    assert [member.name for member in client.get_team(team.id).members] == ["editor", "scout"]


def test_a_refused_file_changes_nothing(client, source):
    client.apply(source)
    with pytest.raises(RotaError, match="no provider named opnai"):
        client.apply(source.replace("Be brief.", "Other, model: 'opnai:x'"))
    assert client.apply(source).action == "unchanged"


def test_one_file_applied_by_many_at_once_makes_one_team(client, source):
    with ThreadPoolExecutor(5) as pool:
        teams = list(pool.map(client.apply, [source] * 5))
    assert len({team.id for team in teams}) == 1
    assert sorted(team.action for team in teams) == ["created"] + ["unchanged"] * 4


def test_a_member_removed_in_the_middle_of_a_run_can_no_longer_be_given_work(client, model, source):
    gate = threading.Event()
    model.script = by_member(editor=first_then(Hold(delegate("scout"), gate)))
    run = client.start(client.apply(source).id, "Go")
    model.wait_for(len)
    client.apply(source.replace("scout", "ranger"))
    gate.set()

    assert client.wait(run.id).status == "completed"
    assert "Choose from: ranger" in said_by(model, "editor")[1].last


@pytest.mark.parametrize("path", ["~/data", "data"])
@pytest.mark.parametrize(
    "keys",
    [
        "members: [{name: a, machine: Lab, folder: PATH}]",
        "members: [{name: a, machine: Lab, skills: [PATH]}]",
        "members: [{name: a, machine: Lab}]\nnew_members_in: PATH",
        "members: [{name: a}]\nworkspaces: PATH\nworkspaces_machine: Lab",
        "members: [{name: a}]\ngoal: Go\n"
        "triggers: [{name: t, type: file, folder: PATH, machine: Lab}]",
    ],
)
def test_a_path_on_another_machine_must_be_a_full_one(client, keys, path):
    def apply(path, caller):
        origin = {"directory": "/home/ann/teams", "home": "/home/ann", "machine": caller}
        source = f"name: far\n{keys.replace('PATH', path)}"
        return client.apply(source, origin=origin, dry_run=True).action

    for caller in (None, "laptop"):
        with pytest.raises(RotaError, match=f"'{path}' is on Lab.* full path"):
            apply(path, caller)
    assert apply("/srv/data", "laptop") == apply(path, "lab") == "created"
