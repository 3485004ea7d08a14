"""What a restore brings back, and what it leaves."""

import json

import pytest

from rota import RotaError
from rota.testing import Say, delegate
from tests.support.teams import apply, by_member, first_then

TASK_BUDGETS = "SELECT owner_id::text FROM budgets WHERE scope = 'task'"


def test_a_task_does_not_return_without_the_item_that_it_waited_for(stack, client):
    team = apply(client, "lead", stages=["plan", "ship"])
    client.request("POST", "/api/team/put", {"team": team, "patch": {"id": "a", "title": "A"}})
    ((item,),) = stack.sql("SELECT id::text FROM tasks")
    first = client.board.add(team, "First", after=[item])
    second = client.board.add(team, "Second", after=[first.id])
    snapshot = client.snapshots.take(team)
    for task in (second.id, first.id, item):
        client.board.remove(task)

    client.snapshots.restore(snapshot.id)

    assert (client.board.all(team), stack.sql(TASK_BUDGETS)) == ([], [])


def test_a_member_returns_as_it_was(stack, client):
    ann = {"name": "ann", "stages": ["plan"], "about": {"desk": 4}, "asks": False}
    team = apply(client, "lead", ann, "bob", stages=["plan", "ship"])
    path = f"/api/teams/{team}/members/ann"
    client.request("PATCH", path, {"acceptsChecks": False, "duty": "Counts"})
    stack.sql("UPDATE members SET paused = true, added_by = 'lead' WHERE name = 'ann'")
    row = "SELECT to_jsonb(m) - 'position' - 'joined_at' FROM members m WHERE name = 'ann'"
    before, snapshot = stack.sql(row), client.snapshots.take(team)
    client.request("DELETE", path)

    client.snapshots.restore(snapshot.id)

    assert stack.sql(row) == before


def test_a_restore_removes_no_owner_of_a_planned_task(client, model):
    model.script = by_member()
    file = {"name": "planned", "members": [{"name": "lead"}]}
    snapshot = client.snapshots.take(client.apply(json.dumps(file)).id)
    file["members"].append({"name": "ann"})
    client.apply(json.dumps(file | {"tasks": [{"key": "count", "owner": "ann", "brief": "Go"}]}))

    for dry_run in (True, False):
        with pytest.raises(RotaError, match="ann owns count in the team's plan"):
            client.snapshots.restore(snapshot.id, dry_run)
    assert client.wait(client.start("planned", "Go").id).status == "completed"


def test_a_newcomer_goes_only_if_the_restore_leaves_it_no_work(board, client):
    team = board.of("lead").team
    old = board.add("Old")
    snapshot = client.snapshots.take(team)
    cli = board.rpc("acp_member.add", team_id=team, harness_id="codex", cwd="/srv")["member"]
    new = board.add("New")
    for task in (old, new):
        client.board.pause(task)
        client.board.set(task, owner=cli["agent_id"])

    with pytest.raises(RotaError, match=r"has yet to finish .New."):
        client.snapshots.restore(snapshot.id)
    client.board.remove(new)
    client.snapshots.restore(snapshot.id)
    assert [member.name for member in client.get_team(team).members] == ["lead"]


def test_a_tasks_budget_goes_and_returns_with_it(stack, client, model):
    model.script = by_member(ann=first_then(delegate("bob")))
    plan = [{"key": "count", "owner": "ann", "brief": "Go", "budget": {"tokens": 500_000}}]
    team = apply(client, "lead", "ann", "bob", tasks=plan)
    capped, handed_out = client.tasks(client.wait(client.start(team, "Go").id).id)
    snapshot = client.snapshots.take(team)

    def retried(task):
        client.board.retry(task.id)
        return client.wait(client.runs(team, limit=1)[0].id).status

    client.board.remove(capped.id)
    assert stack.sql(TASK_BUDGETS) == []
    assert retried(handed_out) == "completed"

    client.snapshots.restore(snapshot.id)
    assert stack.sql(TASK_BUDGETS) == [(capped.id,)]
    stack.sql("UPDATE budgets SET spent_tokens = limit_tokens")
    model.script = lambda call: Say("over the budget")
    assert [retried(capped), retried(handed_out)] == ["waiting_user"] * 2
    client.wait(client.cancel(client.runs(team, limit=2)[1].id).id)
    with pytest.raises(RotaError, match="still at work under its budget"):
        client.board.remove(capped.id)
