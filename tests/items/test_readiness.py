"""What would stop a seat fails a run before its lead is called."""

import subprocess

import pytest

from rota import RotaError
from rota.testing import Say
from tests.folders.support import git, repository
from tests.items.support import MODEL, Staged, step
from tests.support.teams import by_member, in_order

BUILDER = {"name": "ann", "tools": ["shell"], "max_tokens": 100}
REVIEWER = {"name": "bob", "provider": "opposite"}
MISSING = {"harness": "mine", "command": ["no-such-program"]}


def error_of(team, model, **order):
    run = team.client.wait(team.client.start(team.id, "Fix it", **order).id)
    assert (run.status, model.calls) == ("failed", [])
    assert [item["status"] for item in team.ask("board")] == ["blocked"]
    return run.error


@pytest.mark.parametrize(
    ("command", "error"), [("true", "not the top of a git repository"), ("git init", "no commit")]
)
def test_a_folder_with_nothing_to_build_on(stack, model, tmp_path, command, error):
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    assert error in error_of(
        Staged(stack, "lead", BUILDER, drive=None), model, folder=str(tmp_path)
    )


@pytest.mark.parametrize(
    ("provider", "error"),
    [
        ({"model": "deepseek:deepseek-chat"}, "set DEEPSEEK_API_KEY"),
        ({"cli": MISSING}, "cannot find no-such-program"),
    ],
)
def test_a_reviewers_provider_that_is_not_set_up(stack, model, provider, error):
    providers = [{"model": MODEL}, provider]
    team = Staged(stack, "lead", BUILDER, REVIEWER, providers=providers, drive=None)
    assert error in error_of(team, model)


def test_a_reviewers_model_with_no_price_is_refused_at_once(stack):
    providers = [{"model": MODEL}, {"model": "anthropic:unheard-of"}]
    team = Staged(stack, "lead", BUILDER, REVIEWER, providers=providers, drive=None)
    with pytest.raises(RotaError, match="no known price"):
        team.client.start(team.id, "Fix it")


def test_a_provider_that_no_seat_will_take_is_not_needed(stack, model):
    model.script = by_member(lead=Say("Nothing to do."))
    providers = [{"model": MODEL}, {"model": "backup:house"}, {"cli": MISSING}]
    team = Staged(stack, "lead", BUILDER, REVIEWER, providers=providers, drive=None)
    assert team.client.wait(team.client.start(team.id, "Fix it").id).result == "Nothing to do."


@pytest.mark.parametrize("as_repo", [False, True])
def test_the_trunk_starts_where_the_checkout_was_as_the_run_began(stack, model, tmp_path, as_repo):
    begun = git(repository(tmp_path), "rev-parse", "HEAD")
    gate = step("gate", stage="discuss", text="A plan.")
    dispatch = step("dispatch", member="ann")
    model.script = by_member(lead=in_order(gate, dispatch, Say("Built.")))
    keys, order = ({"repo": str(tmp_path)}, {}) if as_repo else ({}, {"folder": str(tmp_path)})
    team = Staged(stack, "lead", BUILDER, drive=None, **keys)
    run = team.client.wait(team.client.start(team.id, "Fix it", **order).id)
    git(tmp_path, "commit", "--allow-empty", "-m", "Other work")
    team.client.answer(team.client.decisions()[0].id, "approve")

    assert team.client.wait(run.id).result == "Built."
    assert git(tmp_path, "for-each-ref", "--format=%(objectname)", "refs/*/team/**/ann") == begun


def test_an_item_that_could_not_start_is_driven_once_the_cause_is_mended(stack, model, tmp_path):
    team = Staged(stack, "lead", BUILDER, drive=None)
    goal = "Fix it\nand mind the totals"
    failed = team.client.wait(team.client.start(team.id, goal, folder=str(tmp_path)).id)
    (item,) = team.ask("board")
    key = item["id"]
    assert (item["status"], item["by"]) == ("blocked", "dispatch")
    assert team.posts(key) == [("dispatch", "blocker", failed.error)]
    assert "not the top of a git repository" in failed.error and "rota team drive" in failed.error

    again = team.client.wait(team.ask("drive", item=key)["runId"])
    assert (again.error, team.item(key)["status"], model.calls) == (failed.error, "blocked", [])

    begun = git(repository(tmp_path), "rev-parse", "HEAD")
    model.script = by_member(lead=step("gate", stage="discuss", text="A plan."))
    driven = team.client.wait(team.ask("drive", item=key)["runId"])
    assert (driven.status, team.item(key)["status"]) == ("waiting_user", "gate")
    assert model.calls[0].context.count("mind the totals") == 1
    assert git(tmp_path, "for-each-ref", "--format=%(objectname)", "refs/heads/team") == begun


def test_a_run_that_is_cancelled_as_it_is_checked_leaves_its_item_to_be_driven(stack, tmp_path):
    team = Staged(stack, "lead", BUILDER, drive=None)
    run = team.client.start(team.id, "Fix it", folder=str(tmp_path), machine="absent")
    team.client.cancel(run.id)
    (item,) = team.ask("board")
    assert item["status"] == "working"

    driven = team.ask("drive", item=item["id"])["runId"]
    assert team.ask("cancel", item=item["id"])["status"] == "done"
    assert driven != run.id and team.client.wait(driven).status == "cancelled"
