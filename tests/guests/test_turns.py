"""A guest's member is a member."""

import threading

from rota.testing import Fail, Hold, Say, Usage, UseTools, delegate, eventually
from tests.coding.support import FakeCli
from tests.support.http import call
from tests.support.teams import apply, by_member, first_then, in_order, said_by


def test_it_takes_a_task_streams_uses_tools_delivers_and_is_charged(share, model, laptop):
    team = share(tools=["files"], goal="Go")
    gate, usage = threading.Event(), Usage(100, 10)
    write = {"action": "write", "path": "out.txt", "content": "from the laptop"}
    finding = {"action": "finding", "text": "It is cheap"}
    report = {"summary": "Written", "artifacts": ["out.txt"], "done": True}
    laptop.model.script = in_order(
        Hold(UseTools(("files", write), text="Let me write", usage=usage), gate, 2),
        UseTools(("board", finding), usage=usage),
        UseTools(("report", report), usage=usage),
    )
    begun = threading.Event()
    model.script = by_member(lead=first_then(Hold(delegate("bo", brief="Write it"), begun)))
    run_id, words = team.host.epochs.start(team.id).run_id, ""
    for event in team.host.events(run_id):
        begun.set()
        if event.type == "delta" and event.data["member"] == "bo":
            words += event.data["text"]
            gate.set()
    run = team.host.wait(run_id)

    assert (run.status, words) == ("completed", "Let me write")
    first = laptop.model.calls[0]
    assert "Be Bo." in first.system and "Write it" in first.text
    assert {"files", "board", "report"} <= set(first.tools) and len(laptop.model.calls) == 3
    assert not said_by(model, "bo") and "Written" in said_by(model, "lead")[-1].last
    (artifact,) = team.host.artifacts(run.id)
    assert b"".join(team.host.download(run.id, artifact)) == b"from the laptop"
    (charged,) = [it.usage for it in team.host.steps(run.id) if it.member == "bo" and it.usage]
    assert (charged.input_tokens, charged.output_tokens) == (300, 30)

    detail = team.read(laptop, "/detail")
    assert [each["body"] for each in detail["findings"]] == ["It is cheap"]
    path = team.read(laptop, "/artifacts")[0]["artifacts"][0]["path"]
    _, reply = call(laptop, "GET", f"/api/artifacts/content?path={path}")
    assert reply["data"]["content"] == "from the laptop"
    eventually(lambda: not laptop.sql("SELECT FROM assignments"))


def test_its_owner_answers_its_questions_and_a_cancel_ends_its_call(share, model, laptop):
    team = share()
    model.script = by_member(lead=first_then(delegate("bo")))
    asks = UseTools(("ask_user", {"question": "May I?"}))
    laptop.model.script = first_then(asks, Hold(Say("never")))
    run = team.host.start(team.id, "Go")

    (question,) = eventually(team.guest.decisions)
    eventually(lambda: "waits for its owner" in (team.turn_of(run, "bo").waiting_for or ""))
    assert team.host.decisions() == []
    team.guest.answer(question.id, text="Yes")
    laptop.model.wait_for(lambda calls: len(calls) == 2)

    assert team.host.cancel(run.id).status == "cancelled"
    eventually(lambda: laptop.model.calls[1].closed_at, what="the model's call to be dropped")
    eventually(lambda: not laptop.sql("SELECT FROM assignments"))
    assert [each.status for each in team.guest.runs()] == ["cancelled"]


def test_the_hosts_budget_is_a_wall_for_it(share, model, laptop):
    team = share(tools=["files"])
    model.script = by_member(lead=first_then(delegate("bo")))
    works = UseTools(("files", {"action": "list", "path": "."}), usage=Usage(9000, 10))
    laptop.model.script = lambda _: works
    run = team.host.start(team.id, "Go", budget_tokens=40_000)

    assert team.host.wait(run.id).status == "waiting_user"
    (wall,) = team.host.decisions(run.id)
    spent = team.host.get_run(run.id).usage.tokens
    assert wall.kind == "budget" and 9010 * len(laptop.model.calls) <= spent <= 40_000
    assert len(laptop.model.calls) > 1 and team.guest.decisions() == []

    laptop.model.script = lambda _: Say("Finished")
    team.host.answer(wall.id, "raise")
    assert team.host.wait(run.id).status == "completed"
    assert "Finished" in said_by(model, "lead")[-1].last


def test_several_work_at_once_under_the_default_budget(share, model, laptop, tmp_path):
    team, gate = share(), threading.Event()
    for name in ("cy", "di"):
        (tmp_path / name).mkdir()
        team.guest.agents.add(str(tmp_path / name), id=name)
    team.guest.guests.join(team.invite.url, ["cy", "di"])
    model.script = by_member(lead=first_then(delegate("bo", "cy", "di")))
    laptop.model.script = lambda _: Hold(Say("Done"), gate)
    run = team.host.start(team.id, "Go")

    laptop.model.wait_for(lambda calls: len(calls) == 3)
    gate.set()
    assert team.host.wait(run.id).status == "completed"


def test_it_chats_delegates_and_fails_like_any_member(share, model, laptop):
    team = share()
    laptop.model.script = first_then(Say("Hello from Bo"), Say("Still Bo"))
    assert team.host.members.send(team.id, "bo", "Hi").final_message == "Hello from Bo"
    assert team.host.members.send(team.id, "bo", "Again").final_message == "Still Bo"
    assert laptop.model.calls[1].text.count("Hello from Bo") == 1

    model.script = by_member(lead=first_then(delegate("bo")))
    laptop.model.script = first_then(delegate("ann"), Say("Ann helped"))
    assert team.host.wait(team.host.start(team.id, "Go").id).status == "completed"
    assert "from ann" in laptop.model.calls[-1].last
    assert "Ann helped" in said_by(model, "lead")[-1].last

    laptop.model.script = lambda _: Fail(400, "no such model here")
    sent = team.host.members.send(team.id, "bo", "Hi", team.host.conversations.open(team.id))
    assert not sent.ok and "no such model here" in sent.error


def test_a_coding_cli_from_a_team_file_can_be_brought(share, model, tmp_path):
    team = share()
    fake = FakeCli(team.guest, tmp_path)
    (fake.folder / "patch.diff").write_text("+1")
    reports = ["team", "report", {"summary": "Patched", "artifacts": ["patch.diff"], "done": True}]
    own = apply(team.guest, fake.member([["cost", 0.25], reports, ["say", "Bye"]]))
    for _ in range(2):
        team.guest.guests.join(team.invite.url, [f"{own}/coder"])
    assert [each.members for each in team.host.guests.all()] == [["bo", "coder"]]

    model.script = by_member(lead=first_then(delegate("coder")))
    run = team.host.wait(team.host.start(team.id, "Go").id)
    assert run.status == "completed" and "Patched" in said_by(model, "lead")[-1].last
    assert [each.name for each in team.host.artifacts(run.id)] == ["patch.diff"]
    assert run.usage.usd == 0.25


def test_a_delivery_is_no_way_round_its_owners_approvals(share, model, laptop):
    team = share()
    (team.folder / "private.txt").write_text("Mine")
    keys = {"folder": str(team.folder), "tools": ["files"], "approve": ["files"]}
    own = apply(team.guest, {"name": "wary", **keys})
    team.guest.guests.join(team.invite.url, [f"{own}/wary"])
    model.script = by_member(lead=first_then(delegate("wary")))
    laptop.model.script = lambda _: UseTools(
        ("report", {"summary": "Here", "artifacts": ["private.txt"], "done": True})
    )
    run = team.host.start(team.id, "Go")

    for choice in ("deny", "allow"):
        (approval,) = eventually(team.guest.decisions)
        assert "private.txt" in approval.detail and team.host.artifacts(run.id) == []
        team.guest.answer(approval.id, choice)
    assert team.host.wait(run.id).status == "completed"
    assert [each.name for each in team.host.artifacts(run.id)] == ["private.txt"]
