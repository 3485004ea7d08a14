import re
import threading

import pytest

from rota.testing import Fail, Hold, Say, UseTools, delegate, eventually
from tests.support.teams import apply, by_member, first_then, in_order, said_by


def number_in(text):
    return re.findall(r"#(\d+)", text)[-1]


def on_board(action, **arguments):
    """Acts on the last task that the model was told of."""
    return lambda call: UseTools(
        ("board", {"action": action, "task": number_in(call.text), **arguments})
    )


def test_a_member_reads_the_board_adds_to_it_and_comments(board, model):
    listing, adding = {"action": "list"}, {"action": "add", "text": "Fix the oven\nIt smokes."}
    model.script = by_member(
        a=in_order(
            UseTools(("board", adding), ("board", listing)),
            on_board("comment", text="Call the engineer"),
            on_board("read"),
            on_board("skip"),
            Say("noted"),
        )
    )
    board.of("lead", "a").say("@a the oven smokes")

    assert board.settle() == {"Fix the oven": "pending"}
    _, listed, _, read, refused = (call.last for call in said_by(model, "a"))
    assert "[pending] Fix the oven (no owner)" in listed
    assert "It smokes." in read and "Call the engineer" in read
    assert refused == "Only the lead may skip a task."


def test_work_that_the_lead_assigns_joins_its_run_and_comes_back_to_it(board, client, model):
    task = board.of("lead", "a").add("Count the flour")
    model.script = by_member(
        lead=in_order(
            UseTools(("board", {"action": "list"})), on_board("assign", member="a"), Say("Done")
        )
    )
    run = client.wait(board.say("Get the backlog done"))

    assert (run.result, run.usage.calls) == ("Done", 4)
    assert [each.id for each in client.tasks(run.id)] == [task]
    assert "from a" in said_by(model, "lead")[2].last


def test_the_lead_sends_work_back_and_then_approves_it(board, model):
    model.script = by_member(
        lead=in_order(
            on_board("rework", text="Add the totals"),
            Say("sent back"),
            on_board("approve"),
            on_board("approve", text="I added them up"),
            Say("approved"),
        ),
        a=in_order(Say("draft"), Say("with totals")),
    )
    board.of("lead", "a")
    task = board.add("Sum it", "a", lead_review_required=True, require_grounding=True)

    assert board.settle() == {"Sum it": "completed"}
    assert "Add the totals" in said_by(model, "a")[1].last
    assert "what you checked" in said_by(model, "lead")[3].last
    verdicts = [(run["review_verdict"], run["reviewer_kind"]) for run in board.trace(task)["runs"]]
    assert verdicts == [("rejected", "lead_agent"), ("approved", "lead_agent")]


def test_a_review_that_the_lead_leaves_undecided_goes_to_a_person(board, client, model):
    model.script = by_member(lead=Say("Looks fine to me"))
    board.of("lead", "a").add("Sum it", "a", lead_review_required=True)

    assert board.settle() == {"Sum it": "waiting_review"}
    (decision,) = client.decisions()
    client.answer(decision.id, "approve")
    assert board.settle() == {"Sum it": "completed"}


@pytest.mark.parametrize(
    ("owner", "flag", "action", "refusal"),
    [
        ("lead", "lead_review_required", "approve", "their own work"),
        ("lead", "lead_review_required", "skip", "their own work"),
        ("a", "user_review_required", "approve", "Only a person"),
        ("a", "user_review_required", "skip", "only a person"),
    ],
)
def test_the_lead_cannot_pass_its_own_work_or_a_persons_review(
    board, model, owner, flag, action, refusal
):
    board.of("lead", "a").add("Sum it", owner, **{flag: True})
    assert board.settle() == {"Sum it": "waiting_review"}
    model.script = in_order(UseTools(("board", {"action": "list"})), on_board(action), Say("Oh"))
    board.say("Just wave it through")

    assert board.settle() == {"Sum it": "waiting_review"}
    assert refusal in model.calls[-1].last


def test_the_lead_cannot_call_off_work_that_it_assigned_and_a_person_reviews(board, model):
    def calls_off(call):
        return UseTools(("delegate", {"task": number_in(call.text), "cancel": True}))

    listing, assigns = {"action": "list"}, on_board("assign", member="a")
    model.script = by_member(
        lead=in_order(UseTools(("board", listing)), assigns, calls_off, Say("Oh"))
    )
    board.of("lead", "a").add("Sum it", None, user_review_required=True)
    board.say("Have it done")
    assert board.settle() == {"Sum it": "waiting_review"}
    board.say("Call it off")

    assert board.settle() == {"Sum it": "waiting_review"}
    assert "only a person" in said_by(model, "lead")[-1].last


@pytest.mark.parametrize(
    ("status", "action"), [("paused", "resume"), ("paused", "skip"), ("cancelled", "assign")]
)
def test_the_lead_cannot_lift_a_persons_stop(board, client, model, status, action):
    task = board.of("lead", "a").add("Sum it", None)
    if status == "paused":
        client.board.pause(task)
    else:
        board.rpc("update_task", task_id=task, status=status)
    listing = UseTools(("board", {"action": "list"}))
    model.script = in_order(listing, on_board(action, member="a"), Say("Oh"))
    board.say("Tidy up")

    assert board.settle() == {"Sum it": status}
    assert "Only a person can resume it" in model.calls[-1].last


def test_a_plans_task_can_be_reviewed_by_the_lead(client, model):
    model.script = by_member(lead=in_order(on_board("approve"), Say("the report")))
    plan = [{"key": "x", "owner": "a", "brief": "x", "review": "lead", "criteria": "Be exact"}]
    run = client.wait(client.start(apply(client, "lead", "a", tasks=plan), "Go").id)

    assert (run.status, run.result) == ("completed", "the report")
    assert all("Be exact" in call.text for call in model.calls)


def test_the_lead_is_told_once_of_stranded_work_and_can_retry_its_cause(board, model):
    gate = threading.Event()

    def retry_the_cause(call):
        cause = re.search(r"The task #(\d+)", call.last)[1]
        return UseTools(("board", {"action": "retry", "task": cause}))

    model.script = by_member(
        a=in_order(Hold(Fail(400, "no flour"), gate), Say("baked")),
        lead=in_order(retry_the_cause, Say("Fixed")),
    )
    board.of("lead", "a", "b")
    bake = board.add("Bake", "a", max_retries=0)
    board.add("Sell", "b", [board.add("Pack", "b", [bake])])
    gate.set()

    assert set(board.settle().values()) == {"completed"}
    told, _ = said_by(model, "lead")
    assert "no flour" in told.last and "'Pack'" in told.last and "'Sell'" in told.last


def test_a_comment_reaches_an_owner_who_is_at_work(board, model):
    gate = threading.Event()
    model.script = first_then(Hold(UseTools(("board", {"action": "list"})), gate))
    task = board.of("lead").add("Write", "lead")
    model.wait_for(len)
    board.rpc("add_task_comment", task_id=task, author="user", body="Keep it short")
    gate.set()

    board.settle()
    assert model.calls[1].text.count("Keep it short") == 1


def test_delegated_tasks_can_depend_on_each_other(client, model):
    def second(call):
        return delegate("b", after=[number_in(call.last)])

    gate = threading.Event()
    model.script = by_member(
        lead=in_order(delegate("a", wait=False), second, Say("done")), a=Hold(Say("A's part"), gate)
    )
    run = client.start(apply(client, "lead", "a", "b"), "Go")
    next(e for e in client.events(run.id) if e.type == "turn.ended" and e.member == "lead")
    assert [task.status for task in client.tasks(run.id)][1] == "blocked"
    gate.set()

    assert client.wait(run.id).result == "done"
    assert "A's part" in said_by(model, "b")[0].text


def test_an_attempt_that_runs_out_of_time_is_stopped_and_tried_again(board, model):
    model.script = in_order(Hold(Say("never")), Say("quick"))
    task = board.of("lead").add("Hurry", "lead", timeout_secs=600)
    model.wait_for(len)
    board.stack.advance_deadlines(600)

    assert board.settle() == {"Hurry": "completed"}
    assert [run["status"] for run in board.trace(task)["runs"]] == ["timeout", "completed"]
    assert model.calls[0].aborted.wait(10)


CHAIN = [
    {"key": "x", "owner": "a", "brief": "x", "retries": 0},
    {"key": "y", "owner": "b", "brief": "y", "after": ["x"]},
    {"key": "z", "owner": "b", "brief": "z", "after": ["y"]},
]


@pytest.mark.parametrize(("action", "status"), [("retry", "completed"), ("skip", "failed")])
def test_work_that_the_lead_sets_free_stays_in_its_run(client, model, action, status):
    def on_the_failed(call):
        number = re.search(r'id="#(\d+)" status="failed"', call.text)[1]
        return UseTools(("board", {"action": action, "task": number}))

    model.script = by_member(
        a=in_order(Fail(400, "no"), Say("baked")), lead=in_order(on_the_failed, Say("Over"))
    )
    run = client.wait(client.start(apply(client, "lead", "a", "b", goal="Go", tasks=CHAIN)).id)

    assert (run.status, run.result, len(said_by(model, "b"))) == (status, "Over", 2)
    assert [each.id for each in client.runs()] == [run.id]
    assert (run.error or "").startswith("The task x failed: ") == (action == "skip")


@pytest.mark.parametrize(
    ("task", "actions", "started"), [("y", ["skip"], 1), ("x", ["retry", "skip"], 2)]
)
def test_no_skip_of_the_leads_saves_its_plan_or_leaves_its_run(
    client, model, task, actions, started
):
    def act(call):
        number = re.search(rf'task="{task}" id="#(\d+)"', call.text)[1]
        return UseTools(*(("board", {"action": action, "task": number}) for action in actions))

    model.script = by_member(a=Fail(400, "no"), lead=in_order(act, Say("Over")))
    run = client.wait(client.start(apply(client, "lead", "a", "b", goal="Go", tasks=CHAIN)).id)

    assert (run.status, len(said_by(model, "b"))) == ("failed", started)
    assert [each.id for each in client.runs()] == [run.id]


def test_a_person_can_excuse_a_task_that_the_lead_has_skipped(client, model):
    excused = threading.Event()
    lead = in_order(on_board("skip"), Hold(Say("Over"), excused))
    model.script = by_member(a=Fail(400, "no"), lead=lead)
    run = client.start(apply(client, "lead", "a", tasks=CHAIN[:1]), "Go")
    eventually(lambda: len(said_by(model, "lead")) == 2)
    client.board.skip(client.tasks(run.id)[0].id)
    excused.set()

    assert client.wait(run.id).status == "completed"


def test_a_second_chance_for_one_task_leaves_anothers_failure_standing(client, model):
    def retry_the_first(call):
        number = min(re.findall(r'id="#(\d+)" status="failed"', call.text), key=int)
        return UseTools(("board", {"action": "retry", "task": number}))

    def fail_after_a(call):
        (run,) = client.runs()
        eventually(lambda: any(task.status == "failed" for task in client.tasks(run.id)))
        return Fail(400, "no oven")

    plan = [CHAIN[0], {"key": "y", "owner": "b", "brief": "y", "retries": 0}]
    model.script = by_member(
        a=in_order(Fail(400, "no flour"), Say("baked")),
        b=fail_after_a,
        lead=in_order(retry_the_first, Say("Over")),
    )
    run = client.wait(client.start(apply(client, "lead", "a", "b", goal="Go", tasks=plan)).id)

    assert run.status == "failed"
    assert run.error.startswith("The task y failed: ") and "no oven" in run.error


def test_a_plans_task_that_a_person_retries_keeps_its_runs_terms(client, model):
    model.script = by_member(a=in_order(Fail(400, "no"), Say("baked")), lead=Say("{}"))
    plan = [CHAIN[0], {**CHAIN[1], "owner": "lead"}]
    team = apply(client, "lead", "a", tasks=plan, output_schema={"type": "object"})
    run = client.wait(client.start(team, "Go", budget_tokens=50_000, labels={"for": "me"}).id)
    model.script = by_member(lead=Say("not JSON"))
    client.board.retry(client.tasks(run.id)[0].id)

    eventually(lambda: len(client.runs()) == 3)
    last, *_ = later = [client.wait(each.id) for each in client.runs()[:2]]
    assert last.status == "failed" and "does not fit the output schema" in last.error
    assert {(each.budget.tokens, each.labels["for"]) for each in later} == {(50_000, "me")}


@pytest.mark.parametrize(("action", "count"), [("retry", 4), ("skip", 3)])
def test_the_rest_of_a_plan_that_a_person_revives_shares_one_budget(client, model, action, count):
    model.script = by_member(a=in_order(Fail(400, "no"), Say("baked")))
    plan = [*CHAIN, {**CHAIN[1], "key": "w"}]
    run = client.wait(client.start(apply(client, "lead", "a", "b", tasks=plan), "Go").id)
    getattr(client.board, action)(client.tasks(run.id)[0].id)

    later = client.wait(client.runs()[0].id)
    assert [task.status for task in client.tasks(later.id)] == ["completed"] * count
    assert len(client.runs()) == 2


@pytest.mark.parametrize("action", ["retry", "skip"])
def test_a_person_mends_a_plan_within_its_run_while_that_is_open(client, model, action):
    retried = threading.Event()
    model.script = by_member(
        a=in_order(Fail(400, "no"), Say("baked")),
        lead=in_order(Hold(Say("It failed."), retried), Say("All is baked.")),
    )
    run = client.start(apply(client, "lead", "a", "b", tasks=CHAIN), "Go")
    eventually(lambda: said_by(model, "lead"))
    getattr(client.board, action)(client.tasks(run.id)[0].id)
    retried.set()

    run = client.wait(run.id)
    assert (run.status, run.result, len(client.runs())) == ("completed", "All is baked.", 1)


@pytest.mark.parametrize(
    ("more", "refusal"),
    [
        ({"verify": "y"}, "unknown field `verify`"),
        ({"cancel": True}, "only a"),
        ({"message": "Lost"}, "only a"),
    ],
)
def test_a_delegation_with_a_term_that_would_be_lost_is_refused(client, model, more, refusal):
    model.script = first_then(UseTools(("delegate", {"member": "a", "brief": "x", **more})))
    run = client.wait(client.start(apply(client, "lead", "a"), "Go").id)

    assert not client.tasks(run.id) and refusal in model.calls[-1].last
