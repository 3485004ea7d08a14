"""What a CLI's work on a prompt comes to."""

import re
from pathlib import Path

import pytest

from rota.testing import eventually
from tests.coding.support import SERVICE_KEY, UNRELATED, waiting
from tests.support.teams import apply

DONE = [["say", "done"]]
EDIT, BAD_EDIT = ["tool", "Edit a.py", "edit"], ["tool", "Edit a.py", "edit", "EROFS", "failed"]
OVERLOADED = 'API Error: 529 {\n "type": "error",\n "error": {\n  "type": "overloaded_error"}\n}'


def test_its_words_stream_and_its_last_message_is_the_result(client, fake):
    listening, heard = fake.own / "listening", fake.own / "heard"
    run = fake.start(
        [
            ["until_exists", str(listening)],
            ["say", "Let me ", "look."],
            ["shell", "echo made > file; cat file"],
            ["say", "It is \0", "done."],
            ["until_exists", str(heard)],
        ]
    )
    drafts = {}
    for event in client.events(run.id):
        listening.touch()
        if event.type == "delta":
            assert event.offset == len(drafts.setdefault(event.step, ""))
            drafts[event.step] += event.text
            if event.text.endswith("done."):
                heard.touch()

    result = client.get_run(run.id).result
    assert result.startswith("It is ") and "\0" not in result
    assert list(drafts.values())[-2:] == [result, "DONE"]
    steps = client.steps(run.id)
    assert [(step.kind, step.text) for step in steps] == [
        ("cli", "Let me look."),
        ("tool", "made\n"),
        ("cli", result),
        ("cli", "DONE"),
    ]
    assert (fake.folder / "file").read_text() == "made\n"
    assert fake.noted("prompt")[0].startswith("You are coder")
    eventually(lambda: not fake.processes(), what="the CLI's end")


@pytest.mark.parametrize(
    ("steps", "error"),
    [
        ([["error", -32000, "Authentication required"]], "is not logged in"),
        ([["say", "Half"], ["crash", "out of memory"]], "before it had finished: out of memory"),
        ([["say", "Half"], ["error", -32603, "overloaded"]], "failed: overloaded"),
        ([["say", "I will not."], ["end", "refusal"]], "coder refused: I will not."),
        ([["say", "Let me look. ", OVERLOADED]], "ended on an error: Let me look. API Error: 529"),
        ([BAD_EDIT, ["tool", "ls"], *DONE], "after an edit that failed: Edit a.py. It said: done"),
        ([["say", "Half"], ["end", "cancelled"]], "gave up the prompt"),
        ([["say", "Half"], ["end", "no such reason"]], "not valid ACP"),
        ([["say", "I will look."], ["tool", "ls"]], "ended without an answer"),
    ],
)
def test_a_cli_that_did_not_do_the_work_has_failed(fake, steps, error):
    run = fake.run(steps)
    assert (run.status, run.result) == ("failed", None)
    assert error in run.error


def test_a_cli_that_mends_a_failed_edit_and_speaks_of_errors_has_succeeded(fake):
    words = ["Error: handling is fixed, for ", "API Error: 529", " too."]
    assert fake.run([BAD_EDIT, EDIT, ["say", *words]]).result == "".join(words)


def test_a_silent_cli_is_ended(fake):
    run = fake.run([["say", "Half"], ["until_exists", "never"]], silence=1)
    assert run.status == "failed" and "1 s, so it was ended" in run.error
    assert not fake.processes()


def test_what_is_missing_is_named(client, fake):
    def error_of(member):
        run = client.wait(client.start(apply(client, member), "Go").id)
        assert run.status == "failed" and run.usage.tokens == 0
        return run.error

    absent = {"harness": "codex", "env": {"PATH": str(fake.own)}}
    assert "npm install -g @agentclientprotocol/codex-acp" in error_of(
        fake.member() | {"cli": absent}
    )
    assert "needs a folder" in error_of({"name": "coder", "cli": "claude"})
    assert "MISSING is not set" in error_of(fake.member(env={"KEY": "${MISSING}"}))
    assert "offers no choice of model" in error_of(fake.member(model="large"))


def test_it_sees_only_its_folder_and_the_variables_that_it_is_given(client, fake, stack, tmp_path):
    (tmp_path / "beside").write_text("not for the CLI")
    look = f"cat {tmp_path}/beside; ls {stack.folder}"
    steps = [["shell", look], ["shell", "env"], ["say", "Key: "], ["spell", "API_KEY"]]
    run = fake.start(steps, env={"API_KEY": "${SERVICE_KEY}"})
    streamed = "".join(event.text for event in client.events(run.id) if event.type == "delta")

    (env,) = fake.noted("start")
    assert env["API_KEY"] == SERVICE_KEY
    for hidden in (UNRELATED, stack.token, stack.postgres.url, stack.server_env["MODEL_KEY"]):
        assert hidden not in str(env)
    looked, listed, answer, _ = client.steps(run.id)
    assert looked.text == "" and "API_KEY=${SERVICE_KEY}" in listed.text
    assert answer.text == "Key: ${SERVICE_KEY}" and SERVICE_KEY not in streamed


def test_cancel_ends_a_cli_that_ignores_sigterm_and_its_child(client, fake):
    team = apply(client, fake.member([["cost", 0.25], ["hang", str(fake.own)]], DONE))
    first = client.start(team, "Go")
    fake.await_note("hanging")
    doomed = fake.processes()
    assert any("time.sleep" in " ".join(process.cmdline()) for process in doomed)
    second = client.start(team, "Again")
    client.cancel(first.id)

    assert client.wait(second.id).result == "done"
    assert not set(doomed) & set(fake.processes())
    assert client.get_run(first.id).status == "cancelled"


def test_with_no_sandbox_it_runs_only_if_a_person_allows(client, fake, stack, request):
    worker = stack.add_worker(ROTA_BUBBLEWRAP="/bin/false", ROTA_MACHINE="bare")
    request.addfinalizer(worker.stop)
    member = fake.member([["hang", str(fake.own)]], permissions="allow")
    team = apply(client, member | {"machine": "bare"})
    run = client.start(team, "Go")
    decision = waiting(client, run)
    assert "without a sandbox" in decision.question
    client.answer(decision.id, "deny")
    assert "not allowed to run without a sandbox" in client.wait(run.id).error
    assert not fake.noted("start")

    run = client.start(team, "Go")
    client.answer(waiting(client, run).id, "allow")
    fake.await_note("hanging")
    assert len(fake.processes()) == 2
    client.cancel(run.id)
    eventually(lambda: not fake.processes(), what="the end of its group")
    stack.workers.remove(worker)
    assert "Traceback" not in worker.log.read_text()


def test_it_can_read_the_runs_files_but_not_change_them(client, fake):
    looks = ["shell", "cd /tmp/rota-scratch-*; od -An -tx1 data.bin; rm data.bin 2>&1"]
    team = apply(client, fake.member([looks, *DONE]))
    run = client.wait(client.start(team, "Go", files={"data.bin": b"\xff\x00"}).id)

    seen = client.steps(run.id)[0].text
    assert "ff 00" in seen and "Read-only" in seen
    (copy,) = re.findall(r"read-only in (\S+)\.", fake.noted("prompt")[0])
    eventually(lambda: not Path(copy).exists(), what="the copy's removal")


def test_a_message_to_a_cli_says_why_it_gets_no_reply(client, fake):
    run = client.chat(apply(client, fake.member(DONE)), "@coder hi")
    assert any("does not chat" in (event.text or "") for event in client.events(run.id))
