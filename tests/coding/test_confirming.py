"""A CLI's answer counts only once it has said that the work is done."""

import pytest

from tests.coding.support import charges, waiting
from tests.support.teams import apply

FIXED, GAVE_UP = [["say", "I fixed it."]], [["say", "I could not find the bug."]]


def report(**more):
    return ["team", "report", {"summary": "Reported work.", **more}]


def on_a_task(client, coder, **terms):
    tasks = [{"key": "fix", "owner": "coder", "brief": "Fix it.", **terms}]
    run = client.wait(client.start(apply(client, "lead", coder, tasks=tasks), "Go").id)
    return client.tasks(run.id)[0]


@pytest.mark.parametrize("reply", ["DONE", "**Done.**", "Yes.", "Yes — DONE"])
def test_its_answer_is_the_result_once_it_confirms(fake, reply):
    warns = ["say", "Warning: old model.\n\n"]
    run = fake.run([warns, *FIXED], verdicts=[[warns, ["say", reply]]])
    assert (run.result, len(fake.noted("verdict"))) == ("I fixed it.", 1)


@pytest.mark.parametrize(
    ("reply", "times"),
    [
        ("NOT DONE: no access.", 1),
        ("No.\n\n**Done:**\n- looked\n\n**Remaining:**\n- the fix", 1),
        ("Done:\n- looked\n\nStill missing:\n- the fix", 2),
        ("DONE: only the first of three parts.", 2),
        ("Done?", 2),
        ("I was unable to finish: the database is away.\n\nDONE", 2),
        ("Partly.\n- [x] read the code\n- [ ] Done", 2),
        ("❌ DONE", 2),
        ("Warning: the fix is incomplete.\n\nDONE", 2),
        ("", 2),
    ],
)
def test_any_other_reply_is_a_failure_that_gives_its_words(fake, reply, times):
    run = fake.run(GAVE_UP, verdicts=[[["say", reply]]])
    assert (run.status, run.result, len(fake.noted("verdict"))) == ("failed", None, times)
    assert " ".join(reply.split()) in run.error and "I could not find the bug." in run.error


@pytest.mark.parametrize(
    "reply",
    ["DONE, and it passes.", "No failures remain.\n\nDONE", 'I renamed "Not done".\n\nDONE'],
)
def test_an_unclear_reply_gets_the_question_again(fake, reply):
    run = fake.run(FIXED, verdicts=[[["say", reply]], [["say", "DONE"]]])
    assert run.result == "I fixed it."


def test_what_it_does_after_the_question_is_part_of_its_result(fake):
    goes_on = [["tool", "pytest"], ["say", "All five pass now.\n\nDONE"]]
    run = fake.run([["say", "Two tests fail."]], verdicts=[goes_on, [["say", "DONE"]]])
    assert run.result == "Two tests fail.\n\nAll five pass now."


def test_an_error_in_an_unknown_form_fails_a_task_whose_check_would_pass(client, fake):
    error = [["say", "Your plan has no credit left."]]
    task = on_a_task(client, fake.member(error, verdicts=[error]), verify="true", retries=0)
    assert task.status == "failed" and "no credit left" in task.error


def test_a_task_that_is_not_done_is_tried_again(client, fake):
    verdicts = [[["say", "NOT DONE"]], [["say", "DONE"]]]
    assert on_a_task(client, fake.member(GAVE_UP, FIXED, verdicts=verdicts)).result == "I fixed it."


def test_a_report_of_finished_work_needs_no_question(fake):
    assert fake.run([report(done=True)]).result == "Reported work."
    assert not fake.noted("verdict")


@pytest.mark.parametrize("then", [["tool", "pytest"], report(done=False)])
@pytest.mark.parametrize(("verdict", "result"), [("DONE", "Reported work."), ("NOT DONE", None)])
def test_a_report_is_questioned_if_more_follows_it(fake, then, verdict, result):
    assert fake.run([report(done=True), then], verdicts=[[["say", verdict]]]).result == result
    assert len(fake.noted("verdict")) == 1


@pytest.mark.parametrize(
    "words",
    ["Sorry, the tests still fail.", "I skipped the migration.", "Warning: I skipped it.\n\n"],
)
def test_words_after_a_report_are_questioned_and_kept(fake, words):
    run = fake.run([report(done=True), ["say", words]], verdicts=[[["say", "DONE"]]])
    assert (run.result, len(fake.noted("verdict"))) == (f"Reported work.\n\n{words}".strip(), 1)


@pytest.mark.parametrize("claim", [{}, {"done": False}])
def test_no_other_report_is_taken(fake, claim):
    run = fake.run([report(**claim), *GAVE_UP], verdicts=[[["say", "NOT DONE"]]])
    assert run.status == "failed" and "only work that is `done`" in fake.noted("team")[0]


def test_it_may_report_in_reply_and_is_asked_afresh_after_a_failed_check(client, fake):
    mends = [["shell", "touch fixed"], *FIXED]
    coder = fake.member(GAVE_UP, mends, verdicts=[[report(done=True)], [["say", "DONE"]]])
    assert on_a_task(client, coder, verify="test -e fixed").result == "I fixed it."


def test_the_answer_outlives_an_interruption_and_a_kill(client, fake, stack):
    verdicts = [[["cost", 3], ["until_cancelled"]], [["hang", str(fake.own)]], [["say", "DONE"]]]
    run = fake.start(FIXED, verdicts=verdicts)
    fake.await_note("hanging")
    stack.workers[0].kill()
    stack.repair()

    assert client.wait(run.id).result == "I fixed it."
    assert (len(fake.noted("prompt")), len(fake.noted("verdict"))) == (1, 3)


def test_a_budget_keeps_room_for_the_question(fake, stack):
    run = fake.run(FIXED, budget={"usd": 2})
    assert run.result == "I fixed it."
    assert [usd for usd, _, _ in charges(stack, run)] == [1.9, 0.1]


def test_the_question_waits_at_a_spent_budget(client, fake):
    run = fake.start([*FIXED, ["cost", 1.5]], budget={"usd": 1})
    decision = waiting(client, run)
    assert decision.kind == "budget" and not fake.noted("verdict")
    client.answer(decision.id, "raise", usd=5)
    assert client.wait(run.id).result == "I fixed it."
