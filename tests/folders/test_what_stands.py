"""Of several deliveries, or several grants of rights, only the last one counts."""

import json

import pytest

from rota.testing import Fail, Say, UseTools, delegate
from tests.folders.support import calls, delivered, delivering, finish, member, sh, standing
from tests.support.teams import apply, by_member, first_then, in_order, said_by


def test_a_delivery_that_fails_its_check_is_not_handed_in(client, model, folder):
    model.script = by_member(a=delivering("echo bad > r.txt", "r.txt"))
    plan = [{"key": "x", "owner": "a", "brief": "x", "verify": "grep good r.txt"}]
    run = client.wait(client.start(apply(client, "lead", member("a", folder), tasks=plan), "Go").id)

    assert run.status == "failed" and client.artifacts(run.id) == []
    assert standing(client, run) == [] and client.decisions(run.id) == []


ANSWERS = [Say("Fixed"), calls("report", summary="Fixed")]


@pytest.mark.parametrize("answer", ANSWERS)
def test_a_file_that_is_mended_after_its_check_need_not_be_named(client, model, folder, answer):
    model.script = in_order(
        delivering("echo bad > r.txt", "r.txt"), UseTools(sh("echo good > r.txt")), answer
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", "verify": "grep good r.txt"}]
    run = finish(client, apply(client, member(folder=folder), tasks=plan))

    assert (delivered(client, run), len(client.artifacts(run.id))) == ([b"good\n"], 1)
    assert client.tasks(run.id)[0].result.endswith("/r.txt")


def test_what_was_reported_outlasts_a_failed_attempt_and_a_bare_report(client, model, folder):
    notes = [{"title": "Notes", "content": "Kept"}]
    reports = "report", {"summary": "Done", "artifacts": ["r.txt"], "documents": notes}
    model.script = in_order(
        UseTools(sh("echo bad > r.txt"), reports),
        Fail(400, "no"),
        UseTools(sh("echo good > r.txt"), ("report", {"summary": "Fixed"})),
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", "verify": "grep good r.txt", "retries": 1}]
    run = finish(client, apply(client, member(folder=folder), tasks=plan))

    assert delivered(client, run) == [b"Kept", b"good\n"]


def test_a_file_that_is_gone_uses_up_no_check(client, model, folder):
    model.script = in_order(
        delivering("echo bad > r.txt; touch log", "r.txt", "log"),
        Say("Try again"),
        UseTools(sh("echo good > r.txt; rm log")),
        Say("Fixed"),
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", "verify": "grep good r.txt"}]
    run = finish(client, apply(client, member(folder=folder), tasks=plan))

    assert delivered(client, run) == [b"good\n"]


@pytest.mark.parametrize("in_folder", [True, False])
@pytest.mark.parametrize("terms", [{}, {"verify": "grep good r.txt"}])
def test_a_file_is_delivered_as_its_member_left_it(client, model, folder, in_folder, terms):
    reports = delivering("echo bad > r.txt", "r.txt")
    model.script = in_order(UseTools(*reports.calls, sh("echo good > r.txt")))
    plan = [{"key": "x", "owner": "lead", "brief": "x", **terms}]
    run = finish(client, apply(client, member(folder=folder if in_folder else None), tasks=plan))

    assert (delivered(client, run), len(model.calls)) == ([b"good\n"], 1)


@pytest.mark.parametrize("terms", [{}, {"verify": "true"}])
@pytest.mark.parametrize(
    ("then", "files"), [(delivering("echo 2 > r.txt", "r.txt"), [b"2\n"]), (Say("Withdrawn"), [])]
)
def test_a_member_is_told_that_a_delivered_file_is_gone(client, model, folder, terms, then, files):
    model.script = in_order(
        UseTools(*delivering("echo 1 > r.txt", "r.txt").calls, sh("rm r.txt")), then
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", **terms}]
    run = finish(client, apply(client, member(folder=folder), tasks=plan))

    assert "r.txt: gone" in model.calls[1].last and delivered(client, run) == files


@pytest.mark.parametrize("in_folder", [True, False])
def test_a_file_that_is_removed_on_request_is_withdrawn(client, model, folder, in_folder):
    model.script = in_order(
        delivering("echo secret > r.txt; echo kept > s.txt", "r.txt", "s.txt"),
        UseTools(sh("rm r.txt")),
        Say("Removed"),
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", "review": "user"}]
    team = apply(client, member(folder=folder if in_folder else None), tasks=plan)
    run = client.wait(client.start(team, "Go").id)
    client.answer(client.decisions()[0].id, "rework", text="Remove r.txt")
    client.wait(run.id)

    assert delivered(client, run) == [b"kept\n"] and "r.txt" not in standing(client, run)
    (listed,) = client.request("GET", f"/api/teams/{team}/artifacts")
    assert [each["name"] for each in listed["artifacts"]] == ["s.txt"]


@pytest.mark.parametrize(
    ("second", "files"), [(Say("Mine"), []), (delivering("echo b > r.txt", "r.txt"), [b"b\n"])]
)
def test_a_new_owner_replaces_what_the_last_one_delivered(client, model, folder, second, files):
    model.script = by_member(a=delivering("echo a > r.txt", "r.txt"), b=second)
    plan = [{"key": "x", "owner": "a", "brief": "x", "review": "user"}]
    team = apply(client, "lead", member("a", folder), member("b", folder), tasks=plan)
    run = client.wait(client.start(team, "Go").id)
    client.board.set(client.tasks(run.id)[0].id, owner="b", status="pending")
    client.wait(run.id)

    assert delivered(client, run) == files and standing(client, run) == ["r.txt"] * len(files)


def test_work_that_is_not_done_cannot_be_reported(client, model):
    model.script = in_order(calls("report", summary="Could not", done=False), Say("Did it"))
    run = finish(client, apply(client, "lead", tasks=[{"key": "x", "owner": "lead", "brief": "x"}]))

    assert "report what has `blocked` it" in model.calls[1].last and run.result == "Did it"


@pytest.mark.parametrize("answer", ANSWERS)
def test_rework_that_names_no_files_delivers_them_anew(client, model, folder, answer):
    model.script = in_order(
        delivering("echo 1 > r.txt; echo same > s.txt", "r.txt", "s.txt"),
        UseTools(sh("echo 2 > r.txt")),
        answer,
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", "review": "user"}]
    run = client.wait(client.start(apply(client, member(folder=folder), tasks=plan), "Go").id)
    client.answer(client.decisions()[0].id, "rework", text="Again")
    client.wait(run.id)

    assert delivered(client, run) == [b"2\n", b"same\n"]
    assert "`report` again" in model.calls[1].last


def test_a_second_delivery_replaces_the_whole_of_the_first(client, model, folder):
    def lead(call):
        if len(said_by(model, "lead")) == 2:
            task = call.last.partition('id="#')[2].partition('"')[0]
            return calls("delegate", task=task, message="Drop the old one")
        return first_then(delegate("a"))(call)

    first, second = delivering("touch new old", "new", "old"), delivering("rm old", "new")
    model.script = by_member(lead=lead, a=in_order(first, second))
    run = finish(client, apply(client, "lead", member("a", folder)))

    assert standing(client, run) == ["new"]


def test_a_subordinate_loses_what_its_boss_is_no_longer_granted(client, model, folder):
    def team(**rights):
        lead = member(folder=folder, **rights)
        keys = {"name": "hiring", "new_members_in": str(folder.parent / "hired")}
        return client.apply(json.dumps(keys | {"members": [lead]})).id

    model.script = by_member(lead=first_then(calls("delegate", new={"name": "s"}, brief="Hello")))
    finish(client, team())
    model.script = by_member(lead=first_then(delegate("s")), s=UseTools(sh("true")))
    run = client.wait(client.start(team(approve=["shell"]), "Go").id)

    assert [(d.kind, d.member) for d in client.decisions(run.id)] == [("approval", "s")]
