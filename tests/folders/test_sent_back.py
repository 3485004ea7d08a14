"""A delivery that a person sends back is whole again in the run that reworks it."""

import re

import pytest

from rota.testing import Say, UseTools, delegate
from tests.folders.support import (
    calls,
    delivered,
    delivering,
    finish,
    member,
    send_back,
    sh,
    standing,
)
from tests.support.teams import apply, by_member, in_order


def pass_on(call):
    (path,) = set(re.findall(r"shared:delivered/\d+/r.txt", call.text))
    return delivering("echo cover > c.txt", "c.txt", path)


def first_task_again(call):
    return calls("delegate", task=min(re.findall(r'id="#(\d+)', call.text), key=int), message="Fix")


def test_a_leads_own_files_are_delivered_anew(client, model, folder):
    model.script = in_order(
        delivering("echo 1 > r.txt", "r.txt"), UseTools(sh("echo 2 > r.txt")), Say("Fixed")
    )
    first = finish(client, apply(client, member(folder=folder)))
    second = send_back(client)

    assert (delivered(client, first), delivered(client, second)) == ([b"1\n"], [b"2\n"])
    assert [decision.kind for decision in client.decisions(second.id)] == ["delivery"]


def test_a_file_that_the_lead_deletes_is_withdrawn(client, model, folder):
    model.script = in_order(
        delivering("echo secret > r.txt; echo kept > s.txt", "r.txt", "s.txt"),
        UseTools(sh("rm r.txt")),
        Say("Removed"),
    )
    finish(client, apply(client, member(folder=folder)))
    run = send_back(client)

    assert (delivered(client, run), standing(client, run)) == ([b"kept\n"], ["s.txt"])


@pytest.mark.parametrize(
    ("rework", "files"),
    [
        (UseTools(sh("echo new > c.txt")), {b"new\n", b"1\n"}),
        (delegate("a"), {b"cover\n", b"2\n"}),
        (first_task_again, {b"cover\n", b"2\n"}),
    ],
)
def test_what_a_lead_passed_on_stands_until_it_is_made_again(client, model, folder, rework, files):
    model.script = by_member(
        lead=in_order(delegate("a"), pass_on, rework, Say("Redone")),
        a=in_order(delivering("echo 1 > r.txt", "r.txt"), delivering("echo 2 > r.txt", "r.txt")),
    )
    finish(client, apply(client, member(), member("a", folder)))

    assert set(delivered(client, send_back(client))) == files


@pytest.mark.parametrize("rework", [first_task_again, delegate("a")])
def test_a_member_that_is_not_asked_again_keeps_its_file(client, model, tmp_path_factory, rework):
    model.script = by_member(
        lead=in_order(delegate("a", "b"), Say("Here"), rework, Say("Redone")),
        a=in_order(delivering("echo 1 > r.txt", "r.txt"), delivering("echo 2 > r.txt", "r.txt")),
        b=delivering("echo b > r.txt", "r.txt"),
    )
    members = (member(name, tmp_path_factory.mktemp(name)) for name in "ab")
    first = finish(client, apply(client, "lead", *members))

    assert sorted(delivered(client, send_back(client))) == [b"2\n", b"b\n"]
    assert sorted(delivered(client, first)) == [b"1\n", b"b\n"]


@pytest.mark.parametrize("in_folder", [True, False])
@pytest.mark.parametrize("by", ["lead", "a", "b"])
@pytest.mark.parametrize(("edit", "files"), [("echo 2 > r.txt", [b"2\n"]), ("rm r.txt", [])])
def test_a_file_follows_an_edit_that_nobody_reports(
    client, model, folder, in_folder, by, edit, files
):
    edits = UseTools(sh(edit)), Say("Fixed")
    rework = edits if by == "lead" else (delegate(by), Say("Redone"))
    model.script = by_member(
        lead=in_order(delegate("a"), Say("Here"), *rework),
        a=in_order(delivering("echo 1 > r.txt; echo same > s.txt", "r.txt", "s.txt"), *edits),
        b=in_order(*edits),
    )
    members = (member(name, folder if in_folder else None) for name in ("lead", "a", "b"))
    first = finish(client, apply(client, *members))
    second = send_back(client)

    assert sorted(delivered(client, second)) == [*files, b"same\n"]
    assert ("r.txt" in standing(client, second)) == bool(files)
    assert sorted(delivered(client, first)) == [b"1\n", b"same\n"]


@pytest.mark.parametrize("tidies", ["echo scratch > r.txt", "rm r.txt"])
def test_a_file_stands_if_its_source_had_already_gone_to_other_uses(client, model, folder, tidies):
    model.script = by_member(
        lead=in_order(
            delegate("a"), UseTools(sh(tidies)), Say("Here"), UseTools(sh("rm -f *")), Say("Redone")
        ),
        a=delivering("echo 1 > r.txt", "r.txt"),
    )
    finish(client, apply(client, member(folder=folder), member("a", folder)))

    assert delivered(client, send_back(client)) == [b"1\n"]


def test_a_file_that_passed_a_check_does_not_follow_an_unchecked_edit(client, model, folder):
    model.script = by_member(
        lead=in_order(Say("Here"), UseTools(sh("echo bad > r.txt")), Say("Redone")),
        a=delivering("echo good > r.txt", "r.txt"),
    )
    plan = [{"key": "x", "owner": "a", "brief": "x", "verify": "grep good r.txt"}]
    finish(client, apply(client, member(folder=folder), member("a", folder), tasks=plan))

    assert delivered(client, send_back(client)) == [b"good\n"]


def test_a_teammates_report_of_the_same_name_leaves_a_file_standing(client, model, folder):
    model.script = by_member(
        lead=in_order(delegate("a"), Say("Here"), delegate("b"), Say("Redone")),
        a=delivering("echo a > r.txt", "r.txt"),
        b=delivering("echo b > r.txt", "r.txt"),
    )
    finish(client, apply(client, *(member(name, folder) for name in ("lead", "a", "b"))))

    assert sorted(delivered(client, send_back(client))) == [b"a\n", b"b\n"]


def test_a_run_keeps_a_task_that_its_rework_did_again(client, model, folder):
    model.script = by_member(
        lead=in_order(delegate("a"), Say("Here"), first_task_again, Say("Redone")),
        a=in_order(delivering("echo 1 > r.txt", "r.txt"), delivering("echo 2 > r.txt", "r.txt")),
    )
    first = finish(client, apply(client, "lead", member("a", folder)))
    before = client.tasks(first.id)
    second = send_back(client)
    model.calls.clear()

    fork = client.wait(client.fork(first.id, client.steps(first.id)[-1].number, result="Mine").id)

    assert (fork.result, delivered(client, fork), model.calls) == ("Mine", [b"1\n"], [])
    assert client.tasks(first.id) == before
    assert [task.id for task in client.tasks(second.id)] == [before[0].id]
