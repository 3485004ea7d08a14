"""The board's methods: their shapes and their refusals."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from unittest.mock import ANY

from rota.testing import Fail, Hold, Say, UseTools
from tests.rpc.teams import UNKNOWN, Team
from tests.support.rpc import DENIED, INTERNAL, PARAMS, post
from tests.support.teams import by_member, in_order, said_by

REVIEWED = {"lead_review_required": True}


def canvas(texts, *edges):
    box = {"type": "text", "x": 0, "y": 0, "width": 1, "height": 1}
    nodes = [box | {"id": id, "text": text} for id, text in texts.items()]
    return {"nodes": nodes, "edges": [{"id": a + b, "fromNode": a, "toNode": b} for a, b in edges]}


def test_a_new_task(team):
    first = team.add()
    params = {"description": "How", "owner": "ann", "priority": "high", "metadata": {"k": [1]}}

    task = team("create_task", subject=" What\0 ", blocked_by=[first.id], **params)["task"]

    assert task == {
        "id": ANY,
        "team_id": team.id,
        "subject": "What\ufffd",
        "description": "How",
        "status": "blocked",
        "owner": "ann",
        "priority": "high",
        "result": None,
        "metadata": {"k": [1], "managed_by": "dispatcher"},
        "dependencies": [first.id],
        "created_at": ANY,
        **dict.fromkeys(["started_at", "completed_at", "locked_by", "locked_at"]),
    }
    assert team.hear("task.created", 2) == {
        "task_id": task["id"],
        "team_id": team.id,
        "status": "blocked",
        "owner": "ann",
        "priority": "high",
        "timestamp": task["created_at"],
    }
    assert team("get")["tasks"][0] == task
    blank = team.add(owner=" ", description=None)
    assert (blank["owner"], blank["metadata"], blank["priority"]) == (None, {}, "normal")
    kept = team.add("Mine", first, owner="ann", metadata={"managed_by": "me"})
    assert kept["metadata"] == {"managed_by": "me"}


def test_bad_tasks_are_refused(rpc, team):
    own, foreign = team.add().id, Team(rpc).add().id
    for params in [{"subject": " "}, {"priority": "urgent"}, {"metadata": {"max_retries": 21}}]:
        assert team.refusal("create_task", **{"subject": "x"} | params) == PARAMS
    for blockers in ([UNKNOWN], ["x"], [own, own], [foreign]):
        assert team.refusal("create_task", subject="x", blocked_by=blockers) == INTERNAL
    assert team.subjects() == ["Work"]


def test_an_update_is_a_patch(team):
    task = team.add(metadata={"a": 1, "b": {"c": 1}, "max_retries": 0})

    got = task.update(
        metadata={"a": None, "b": {"d": 2}}, result="So far", status=None, subject="X"
    )

    assert got["metadata"] == {"b": {"d": 2}, "max_retries": 0}
    assert (got["result"], got["status"], got["subject"]) == ("So far", "pending", "Work")
    for status in ("blocked", "skipped", "paused", "waiting_review", "done", ""):
        assert task.refusal("update_task", status=status) == INTERNAL
    assert task.refusal("update_task", metadata="wipe") == PARAMS
    for status in ("in_progress", "completed", "failed", "cancelled", "pending"):
        got = task.update(status=status)
        assert (got["status"], bool(got["completed_at"])) == (status, status == "completed")
    assert task.update(owner="ann")["metadata"]["managed_by"] == "dispatcher"
    task.hear("completed", 2)


def test_patches_at_the_same_time_all_hold(stack, team):
    task, keys = team.add(), [f"k{n}" for n in range(12)]
    with ThreadPoolExecutor(6) as pool:
        patch = lambda key: post(stack, "teams.update_task", task_id=task.id, metadata={key: 1})  # noqa: E731
        list(pool.map(patch, keys))
    assert task["metadata"].keys() == set(keys)


def test_tasks_are_listed_by_priority_then_age_and_by_owner(team):
    gate = team.add("low", priority="low")
    team.add("older", gate, owner="ann")
    team.add("newer", gate, owner="bob")
    team.add("critical", gate, owner="ann", priority="critical")
    assert team.subjects() == ["critical", "older", "newer", "low"]
    assert team.subjects(owner="ann") == ["critical", "older"]


def test_the_trace_holds_all_that_happened(team, model):
    documents = [{"title": "Plan", "content": "# Steps", "type": "diagram"}]
    notes = {"decisions": ["Use it"], "next_steps": ["Ship"], "confidence": 80}
    model.script = by_member(
        ann=UseTools(("report", {"summary": "Done", "documents": documents, **notes})),
        bob=UseTools(("report", {"summary": "Also"})),
    )
    gate = team.add("Gate")
    task = team.add("Plan it", gate, owner="ann")
    later = team.add("Later", task, owner="bob")
    comment = task("add_task_comment", author=" kim ", body=" Mind the gap ")["comment"]
    assert comment == {
        "id": ANY,
        "task_id": task.id,
        "author": "kim",
        "body": "Mind the gap",
        "created_at": ANY,
    }
    assert task.refusal("add_task_comment", author=" ", body="x") == PARAMS
    assert task.refusal("add_task_comment", author="x", body=" ") == PARAMS
    assert task("task.journal.get") == {"journal": None}
    gate("task.skip")
    later.hear("completed")

    trace = task("task.trace")

    assert "Mind the gap" in said_by(model, "ann")[0].text
    assert team.heard("activity", agent_id="ann", status="working", tool="report")
    done, (run,), (artifact,) = trace["task"], trace["runs"], trace["artifacts"]
    assert run == {
        "id": ANY,
        "task_id": task.id,
        "agent_id": "ann",
        "started_at": done["started_at"],
        "ended_at": done["completed_at"],
        "status": "completed",
        "summary": done["result"],
        "error": None,
    }
    assert artifact == {
        "id": ANY,
        "task_id": task.id,
        "agent_id": "ann",
        "artifact_type": {"custom": "diagram"},
        "title": "Plan",
        "content": "# Steps",
        "created_at": ANY,
        "status": "pending",
        "blocked_by": [],
        "priority": 0,
        **dict.fromkeys(["metadata", "assignee", "started_at", "completed_at"]),
    }
    journal = {"task_id": task.id, "agent_id": "ann", "summary": "Done", "artifacts_ref": ["Plan"]}
    assert trace["journal"] == journal | notes | {"created_at": ANY}
    assert [(event["event_type"], event["payload"]) for event in trace["events"]] == [
        ("task_updated", {"task_id": task.id, "status": "blocked", "progress": None}),
        ("task_assigned", {"task_id": task.id, "assignee_id": "ann"}),
        ("task_updated", {"task_id": task.id, "status": "in_progress", "progress": None}),
        ("task_completed", {"task_id": task.id, "result_summary": done["result"]}),
    ]
    assert {uuid.UUID(record["id"]).version for record in (run, *trace["events"])} == {4}
    for text in (artifact["created_at"], trace["events"][0]["timestamp"]):
        assert text.endswith("Z") and datetime.fromisoformat(text).year > 2000
    for part in ("runs", "comments", "events"):
        assert task(f"list_task_{part}") == {part: trace[part]}
    assert trace["comments"] == [comment]
    assert task("task.journal.get") == {"journal": trace["journal"]}
    assert [j["summary"] for j in team("task.journal.list")["journals"]] == ["Also", "Done"]

    items = team("chat.thread")["items"]
    assert [(item["kind"], item["agent_id"], item["title"]) for item in items] == [
        ("task", "", "Gate"),
        ("task", "ann", "Plan it"),
        ("task", "bob", "Later"),
        ("artifact", "ann", "Plan"),
        ("artifact", "bob", "Later"),
    ]
    assert (items[1]["content"], items[3]["artifact_id"]) == (done["result"], artifact["id"])
    assert items[1]["timestamp"] // 1000 == done["created_at"] and "artifact_id" not in items[1]
    assert later("task.trace")["artifacts"][0]["status"] == "completed"


def test_a_task_at_work_is_locked_and_cannot_be_paused(team, model):
    model.script = by_member(ann=Hold(Say("never")))
    task = team.add(owner="ann")
    task.hear("updated", status="in_progress")
    assert (task["locked_by"], task["locked_at"]) == ("ann", task["started_at"])
    assert task.runs() == ["running"]
    assert task.refusal("task.pause") == task.refusal("task.resume") == PARAMS


def test_pause_and_resume(team):
    task = team.add("After", team.add())
    assert task("task.pause") == task("task.pause") == {"status": "paused"}
    task.hear("paused")
    assert task["metadata"] == {"paused_from": "pending"}
    assert task("task.resume") == {"status": "pending"}
    assert (task["status"], task["metadata"]) == ("blocked", {})


def test_failures_and_timeouts_are_runs_of_their_own(team, model):
    model.script = by_member(ann=in_order(Hold(Say("never")), Fail(400, "No luck")))
    task = team.add(owner="ann", metadata={"timeout_secs": 0.5, "max_retries": 1})
    stray = team.add(owner="nobody")
    task.hear("failed"), stray.hear("failed")

    assert task.runs()[0] == "timeout" and len(task.runs()) == 2
    assert (task["completed_at"], task["locked_by"]) == (None, None)
    last = task("list_task_events")["events"][-1]
    assert (last["event_type"], last["payload"]["error"]) == ("task_failed", task["result"])
    assert "nobody" in stray["result"]


def test_a_review_stamps_the_run_and_leaves_a_comment(team):
    good, bad = (team.add(owner="ann", metadata=REVIEWED) for _ in range(2))
    good.hear("waiting_review"), bad.hear("waiting_review")
    assert good.refusal("workflow.approve_step", reviewer_kind="boss") == PARAMS
    assert good.refusal("workflow.approve_step", reviewer_id="ann") == DENIED
    assert good["status"] == "waiting_review"

    approval = {"reviewer_kind": "lead_agent", "reviewer_id": "lead"}
    assert good("workflow.approve_step", **approval, comment=" ") == {"status": "completed"}
    assert bad("workflow.reject_step", reviewer_kind="user", comment="Thin") == {"status": "failed"}

    good, bad = good("task.trace"), bad("task.trace")
    assert good["runs"][0].items() >= (approval | {"review_verdict": "approved"}).items()
    assert (good["comments"], good["task"]["result"]) == ([], "from ann")
    assert bad["runs"][0]["review_verdict"] == "rejected" and "reviewer_id" not in bad["runs"][0]
    assert (bad["comments"][0]["author"], bad["task"]["result"]) == ("review:user", "Thin")


def test_below_a_broken_task_the_lead_is_told_once_and_nobody_waits(team, client, model):
    root = team.add("Root")
    child = team.add("Child", root, owner="ann")
    grandchild = team.add("Grandchild", child, owner="bob")

    root.update(status="failed", result="No disk")

    team.hear("fanout", status="settled")
    assert (child["status"], grandchild["status"]) == ("unsatisfiable", "blocked")
    (told,) = model.calls
    assert "No disk" in told.last and "Grandchild" in told.last
    assert list(client.runs(team=team.id, status="running")) == []
    root("task.retry")
    assert (root["result"], child["status"], child["result"]) == ("", "blocked", None)


def test_a_canvas_goes_out_and_comes_back(rpc, team):
    first = team.add("First", description="In detail")
    second = team.add("Second", first, owner="ann")
    exported = team("workflow.export_canvas")
    assert exported == {"team_id": team.id, "canvas": ANY, "node_count": 2, "edge_count": 1}
    assert exported["canvas"]["edges"][0]["id"] == f"e:{first.id}:{second.id}"
    filtered = team("workflow.export_canvas", status="blocked", owner="ann")
    assert (filtered["node_count"], filtered["edge_count"]) == (1, 0)
    assert team.refusal("workflow.export_canvas", status="stuck") == PARAMS

    copy = Team(rpc)
    stamp = {"managed_by": "dispatcher"}
    assert copy("workflow.import_canvas", canvas=exported["canvas"], dry_run=True) == {
        "team_id": copy.id,
        "planned": 2,
        "tasks": [
            {
                "subject": subject,
                "description": description,
                "blocked_by": blockers,
                "metadata": stamp | {"coord_task_id": task.id},
            }
            for task, subject, description, blockers in [
                (first, "First", "In detail", []),
                (second, "Second", "", [first.id]),
            ]
        ],
    }
    assert copy.subjects() == []
    made = copy("workflow.import_canvas", canvas=exported["canvas"])
    one, two = copy("list_tasks")["tasks"]
    listed = [{"id": task["id"], "subject": task["subject"]} for task in (one, two)]
    assert made == {"team_id": copy.id, "created": 2, "tasks": listed}
    assert (two["dependencies"], two["owner"]) == ([one["id"]], None)


def test_a_cyclic_canvas_makes_nothing_and_a_blank_card_no_task(team):
    cyclic = canvas({"a": "A", "b": "B", "c": "C", "d": "D"}, "bc", "cd", "db")
    for dry_run in (True, False):
        assert team.refusal("workflow.import_canvas", canvas=cyclic, dry_run=dry_run) == INTERNAL
    assert team.refusal("workflow.import_canvas", canvas={"nodes": 5}) == PARAMS
    team("workflow.import_canvas", canvas=canvas({"a": " \n", "b": "Kept"}))
    assert team.subjects() == ["Kept"]


def test_a_write_ignores_no_param_that_reads_as_a_limit(rpc, team):
    for limit in ({"budget": {"usd": 1}}, {"timeout_secs": 5}, {"output_schema": {"type": "null"}}):
        assert team.refusal("create_task", subject="Capped", **limit) == PARAMS
    task = team.add("Plain", colour="red", budget=None)
    assert task.refusal("update_task", result="Changed", max_retries=1) == PARAMS
    assert team.refusal("chat.send", message="Hello", budget_usd=1) == PARAMS
    members = [{"agent_id": "ann", "max_tokens": 5}]
    assert rpc.refusal("teams.create", name="Capped", leader_id="lead", members=members) == PARAMS
    assert (team.subjects(limit=5), task["result"], team.said("user")) == (["Plain"], None, [])
