"""A remote gets only what a person approved, and the team is told of whatever else is finished."""

import json
import re
import shlex
from pathlib import Path

import pytest

from rota.testing import Fail, Say, UseTools, eventually
from tests.folders.support import git, sh
from tests.items.support import step
from tests.seats.support import NORTH, Team, commit, seat
from tests.support.teams import by_member, in_order, said_by


@pytest.fixture
def bare(site, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", str(site), "site.git")
    return tmp_path / "site.git"


def approve(team, gate):
    waiting = team.put(status="gate", gate={"name": gate, "state": "pending"})
    return team.ask("gate", item="fix", verdict="approve", expect={"ts": waiting["ts"]})


def pushed(team, bare):
    eventually(lambda: any("Pushed" in post["text"] for post in team.posts("note")))
    return git(bare, "rev-parse", f"refs/heads/{team.branch()}")


def blockers(team, words):
    return [post for post in team.posts("blocker") if words in post["text"]]


def finish_as_lead(team, client, model):
    """Gives what the lead was told."""
    team.apply(drive=True)
    model.script = by_member(lead=in_order(step("done"), Say("Over.")))
    assert client.wait(team.ask("drive", item="fix")["runId"]).result == "Over."
    assert team.item()["status"] == "done"
    return said_by(model, "lead")[-1].last


@pytest.mark.parametrize("stages", [["plan", "execute"], ["plan", "execute", "ship"]])
def test_work_done_after_the_last_gate_waits_for_an_approval(client, model, bare, stages):
    team = Team(client, model, seat("ann"), repo=str(bare), stages=stages, gates=["plan"])
    team.put()
    approve(team, "plan")
    team.put(owner="ann")
    head = team.run("ann", commit("ann.txt"))["head"]

    assert "was not pushed" in finish_as_lead(team, client, model)
    team.apply(drive=False)
    team.put(title="Said once")
    assert len(blockers(team, "was not pushed")) == 1
    assert git(bare, "branch", "--format=%(refname:short)") == "main"

    approve(team, "plan")
    finish_as_lead(team, client, model)
    assert pushed(team, bare) == head


def test_with_no_gate_only_a_person_who_finishes_an_item_ships_it(client, model, bare):
    team = Team(client, model, seat("ann"), repo=str(bare), stages=["execute"])
    team.put(owner="ann")
    head = team.run("ann", commit("ann.txt"))["head"]

    assert "was not pushed" in finish_as_lead(team, client, model)
    assert git(bare, "branch", "--format=%(refname:short)") == "main"
    team.put(status="done")
    assert pushed(team, bare) == head


def test_a_merge_after_shipping_is_not_pushed_and_says_so(client, model, bare):
    team = Team(client, model, seat("ann"), seat("bob"), repo=str(bare), gates=["ship"])
    team.put(stage="verify", owner=["ann", "bob"])
    head = team.run("ann", commit("ann.txt"))["head"]
    team.run("bob", commit("bob.txt"), then=Fail(400, "No."))
    approve(team, "ship")
    assert pushed(team, bare) == head
    assert not blockers(team, "trunk has moved")

    team.ask("merge", member="bob", item="fix")
    team.put(title="Said once")
    assert len(blockers(team, "trunk has moved")) == 1
    assert pushed(team, bare) == head


def goal_with_a_commit(team, client, model, *first, command=None, **order):
    """The lead has ann commit, and then finishes the item."""
    lead = (*first, step("dispatch", member="ann"), step("done"))
    ann = in_order(UseTools(sh(command or commit("ann.txt"))), Say("Made."))
    model.script = by_member(lead=in_order(*lead, Say("Over.")), ann=ann)
    return client.wait(client.start(team.name, "Fix it", **order).id)


def follow(client, advice):
    """Sends the `rota team put` that ends it."""
    team, patch = shlex.split(advice.rpartition("rota team put")[2])
    client.request("POST", "/api/team/put", {"team": team, "patch": json.loads(patch)})


def test_a_run_fails_if_a_checkouts_trunk_moves_after_its_last_gate(client, model, site):
    team = Team(client, model, seat("ann"), stages=["build", "ship"], gates=["ship"], drive=True)
    gate = step("gate", stage="ship", text="Nothing to see.")
    run = goal_with_a_commit(team, client, model, gate, folder=str(site), machine=NORTH)
    client.answer(client.decisions()[0].id, "approve")

    run = client.wait(run.id)
    assert run.status == "failed" and "has no approval. Before you take it, open the" in run.error
    follow(client, run.error)
    assert "ann.txt" in client.decisions()[0].detail


@pytest.mark.parametrize(
    ("more", "told"), [("", "was not pushed"), ("; touch stray", "then: rota team put")]
)
def test_a_runs_result_says_what_has_not_arrived(client, model, bare, more, told):
    team = Team(client, model, seat("ann"), repo=str(bare), drive=True)
    run = goal_with_a_commit(team, client, model, command=commit("ann.txt") + more)

    assert run.status == "completed" and run.result.startswith("Over.") and told in run.result


def test_the_commands_in_a_runs_result_take_its_held_work(client, model, site):
    team = Team(client, model, seat("ann"), stages=["execute"], drive=True)
    litters, place = f"{commit('ann.txt')}; touch stray", {"folder": str(site), "machine": NORTH}
    advice = goal_with_a_commit(team, client, model, command=litters, **place).result
    Path(re.search(r"what is in (.*), then", advice)[1], "stray").unlink()

    reopening, merging = advice.split(" && ")
    follow(client, reopening)
    *command, item, member = merging.split()
    assert command == ["rota", "team", "merge", team.name]
    assert team.ask("merge", item=item, member=member)["commits"] == 1
