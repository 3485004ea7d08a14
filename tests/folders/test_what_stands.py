"""Of several deliveries, or several grants of rights, only the last one counts."""

import json

import pytest

from rota.testing import Say, UseTools, delegate
from tests.folders.support import calls, finish, member, sh
from tests.support.teams import apply, by_member, first_then, in_order, said_by


def standing(client, run):
    listed = client.request("GET", f"/api/runs/{run.id}/files")
    return sorted(file["path"].rpartition("/")[2] for file in listed)


def delivering(command, *paths):
    return UseTools(sh(command), ("report", {"summary": "Done", "artifacts": list(paths)}))


def test_a_delivery_that_fails_its_check_is_not_handed_in(client, model, folder):
    model.script = in_order(
        delivering("echo bad > r.txt", "r.txt"), UseTools(sh("echo good > r.txt")), Say("Fixed")
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", "verify": "grep good r.txt"}]
    run = finish(client, apply(client, member(folder=folder), tasks=plan))

    assert client.request("GET", f"/api/runs/{run.id}/artifacts") == []
    assert standing(client, run) == [] and client.decisions(run.id) == []


def delivered(client, run):
    last = (each for each in client.artifacts(run.id) if not each.replaced)
    return [b"".join(client.download(run.id, each)) for each in last]


@pytest.mark.parametrize("in_folder", [True, False])
@pytest.mark.parametrize("terms", [{}, {"verify": "grep good r.txt"}])
def test_a_file_is_delivered_as_its_member_left_it(client, model, folder, in_folder, terms):
    reports = delivering("echo bad > r.txt", "r.txt")
    model.script = in_order(UseTools(*reports.calls, sh("echo good > r.txt")))
    plan = [{"key": "x", "owner": "lead", "brief": "x", **terms}]
    run = finish(client, apply(client, member(folder=folder if in_folder else None), tasks=plan))

    assert (delivered(client, run), len(model.calls)) == ([b"good\n"], 1)


@pytest.mark.parametrize(("terms", "text"), [({}, b"1\n"), ({"verify": "true"}, b"2\n")])
def test_a_delivered_file_that_is_gone_cannot_pass_a_check(client, model, folder, terms, text):
    model.script = in_order(
        UseTools(*delivering("echo 1 > r.txt", "r.txt").calls, sh("rm r.txt")),
        delivering("echo 2 > r.txt", "r.txt"),
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", **terms}]
    run = finish(client, apply(client, member(folder=folder), tasks=plan))

    assert delivered(client, run) == [text]


def test_rework_with_no_new_report_delivers_the_files_anew(client, model, folder):
    model.script = in_order(
        delivering("echo 1 > r.txt; echo same > s.txt", "r.txt", "s.txt"),
        UseTools(sh("echo 2 > r.txt")),
        Say("Fixed"),
    )
    plan = [{"key": "x", "owner": "lead", "brief": "x", "review": "user"}]
    run = client.wait(client.start(apply(client, member(folder=folder), tasks=plan), "Go").id)
    client.answer(client.decisions()[0].id, "rework", text="Again")
    client.wait(run.id)

    assert delivered(client, run) == [b"2\n", b"same\n"]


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
