"""The real coding CLIs, on scripted models."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from rota.testing import Hold, Say, Usage, UseTools, eventually
from tests.cli.processes import Rota
from tests.coding.real import claude_env, codex_env, gemini_env, opencode_env
from tests.coding.support import charges, processes_naming, waiting
from tests.coding.vendor_server import VendorServer
from tests.support.teams import apply, in_order

EXAMPLE = Path(__file__).parents[2] / "examples/fix-with-review/team.yaml"
CALL = Usage(input_tokens=100, output_tokens=10)  # $0.12, at the prices that OpenCode is given.
TEST = """import unittest, sums
class Sums(unittest.TestCase):
    def test_add(self): self.assertEqual(sums.add(2, 3), 5)
"""


def use(name, **arguments):
    return UseTools((name, arguments), usage=CALL)


def confirming(script):
    return lambda call: Say("DONE", CALL) if "reply NOT DONE" in call.last else script(call)


def verdict(action, **more):
    def reply(call):
        number = re.search(r"Task #(\d+) waits", call.text)[1]
        return use("rota_board", action=action, task=number, **more)

    return reply


def test_opencode_asks_before_a_command_and_stops_at_its_allowance(
    client, model, stack, programs, bare_home, tmp_path
):
    (folder := tmp_path / "work").mkdir()
    env = opencode_env(programs, bare_home, model)
    cli = {"harness": "opencode", "env": env, "model": "scripted/other", "allowance_usd": 0.2}
    work = in_order(
        use("bash", command="echo made > file", description="Make a file"),
        use("read", filePath=str(folder / "file")),
        Hold(Say("Over the allowance.")),
    )
    model.script = confirming(
        lambda call: Say("All done.", CALL) if "You were interrupted" in call.last else work(call)
    )
    run = client.start(apply(client, {"name": "coder", "cli": cli, "folder": str(folder)}), "Go")
    decision = waiting(client, run)
    assert "echo made > file" in decision.detail and not (folder / "file").exists()
    client.answer(decision.id, "allow")
    run = client.wait(run.id)

    assert (run.error, run.result) == (None, "All done.")
    assert (folder / "file").read_text() == "made\n"
    assert charges(stack, run) == [(0.24, 220, False), (0.12, 110, False), (0.12, 110, False)]
    assert {call.model for call in model.calls} == {"other"}
    assert "task" not in model.calls[0].tools


def test_opencode_reads_the_runs_files_unasked(client, model, programs, bare_home, tmp_path):
    (folder := tmp_path / "work").mkdir()
    cli = {"harness": "opencode", "env": opencode_env(programs, bare_home, model)}

    def read(call):
        if call.body["messages"][-1]["role"] == "tool" and "Rye is cheaper." in call.last:
            return Say("Read.", CALL)
        return use("read", filePath=re.search(r"/\S*rota-scratch-\w+", call.text)[0] + "/notes.txt")

    model.script = confirming(read)
    team = apply(client, {"name": "coder", "cli": cli, "folder": str(folder)})
    run = client.start(team, "Go", files={"notes.txt": "Rye is cheaper."})
    assert client.wait(run.id).result == "Read."


def test_the_example_fixes_a_repository(client, model, stack, programs, bare_home, tmp_path):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", "-C", repository, *who, *arguments], text=True)

    (repository := tmp_path / "app").mkdir()
    (repository / "sums.py").write_text("def add(a, b): return a - b\n")
    (repository / "test_sums.py").write_text(TEST)
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start")
    team = yaml.safe_load(EXAMPLE.read_text())
    for member, env in zip(team["members"], (opencode_env, claude_env), strict=True):
        member["cli"]["env"] = env(programs, bare_home, model)
    (account := bare_home / ".claude.json").write_text("{}")
    (tmp_path / "team.yaml").write_text(json.dumps(team))
    code = "def add(a, b): return sum((a, b))"
    fix = f"git switch -qc fix; echo '{code}' > sums.py; git commit -qam Add"
    builder = in_order(
        Say("It needs no change.", CALL),
        use("Bash", command=fix),
        use("mcp__rota__report", summary="Fixed on the branch fix.", done=True),
        Say("DONE", CALL),
        Say("It is tested already.", CALL),
    )
    reviewer = in_order(
        verdict("rework", text="Is it tested?"),
        Say("Sent back.", CALL),
        use("bash", command="git show", description="Read"),
        verdict("approve"),
        Say("Approved.", CALL),
    )
    model.script = confirming(lambda call: (builder if call.api == "anthropic" else reviewer)(call))

    rota = Rota(tmp_path, stack.env)
    ran = rota("run", "team.yaml", "add() is wrong", "--dir", str(repository), seconds=150)

    assert (ran.returncode, ran.stdout.strip()) == (0, "Approved."), ran.stderr
    assert git("log", "-1", "--format=%an %s %D").strip() == "builder Add HEAD -> fix"
    assert account.read_text() == "{}"
    assert "failed its check" in model.calls[2].text
    assert "Fixed on the branch fix." in model.calls[-1].text
    assert "It is tested already." in model.calls[-1].text
    resumed = [call for call in model.calls if call.api == "anthropic"][-1]
    assert resumed.text.count("You are builder") == resumed.text.count("It needs no change.") == 1
    # Claude Code prices a call at $0.00045, and its running total survives a resume.
    (run,) = client.runs(team="fix-with-review")
    assert [usd for usd, _, _ in charges(stack, run, "reviewer")][:2] == [0.24, 0.36]
    tools = [step.tool for step in client.steps(run.id) if step.kind == "tool"]
    assert sorted(tools) == ["board", "board", "git show", fix, "report"]
    builders = charges(stack, run, "builder")
    one_call = (0.00045, 110, False)
    assert builders == [one_call, one_call, (0.00135, 330, False), one_call, one_call]
    assert f"+{code}" in model.calls[-1].text
    assert (
        model.calls[-1].text.count("You are reviewer")
        == model.calls[-1].text.count("Sent back.")
        == 1
    )


@pytest.fixture(
    params=[("codex", codex_env, "AGENTS.md"), ("gemini", gemini_env, "GEMINI.md")],
    ids=lambda each: each[0],
)
def vendor(request, programs, bare_home, tmp_path):
    harness, env, instructions = request.param
    with VendorServer() as server:
        cli = {"harness": harness, "env": env(programs, bare_home, server)}
        server.member = {"name": "coder", "cli": cli, "folder": str(tmp_path)}
        (bare_home / f".{harness}" / instructions).write_text("The user likes tabs.")
        yield server


def test_codex_and_gemini_work_report_and_resume(client, stack, vendor, bare_home, tmp_path):
    vendor.member["cli"]["permissions"] = "allow"
    vendor.replies = [
        ("shell", "echo made > file"),
        ("report", {"summary": "Made.", "done": True}),
        "Yes, done.",
        "It is there.",
        "DONE",
    ]
    before = {path: path.read_bytes() for path in bare_home.glob(".*/**/*") if path.is_file()}
    tasks = [
        {"key": "a", "owner": "coder", "brief": "Make it.", "verify": "cat file", "review": "user"}
    ]
    run = client.start(apply(client, "lead", vendor.member, tasks=tasks), "Go")
    first = waiting(client, run)
    assert "Made." in first.detail and (tmp_path / "file").read_text() == "made\n"
    client.answer(first.id, "rework", text="Is it there?")
    second = waiting(client, run)

    assert "It is there." in second.detail
    assert [tokens for _, tokens, _ in charges(stack, run)] == [330, 110, 110]
    last = vendor.requests[-1]
    assert last.count("You are coder") == last.count("Yes, done.") == 1
    assert "The user likes tabs." in last
    assert {
        path: path.read_bytes() for path in bare_home.glob(".*/**/*") if path.is_file()
    } == before


def test_codex_and_gemini_wait_for_permission_and_end_on_cancel(client, vendor, tmp_path):
    command = f"touch made; sleep 600; echo {tmp_path}"
    vendor.replies = [("ask", command)]
    run = client.start(apply(client, vendor.member), "Go")
    decision = waiting(client, run)
    assert "touch made" in decision.detail and not (tmp_path / "made").exists()
    client.answer(decision.id, "allow")
    eventually((tmp_path / "made").exists, what="the command")
    assert processes_naming(command)

    client.cancel(run.id)
    eventually(lambda: not processes_naming(command), what="the command's end")


def test_codex_and_gemini_fail_with_their_provider(client, vendor):
    vendor.replies = [404]
    run = client.wait(client.start(apply(client, vendor.member), "Go").id)

    assert run.status == "failed" and vendor.requests


def test_codex_and_gemini_fail_if_they_say_that_they_could_not(client, vendor):
    vendor.replies = ["I found no such file.", "NOT DONE: the file is missing."]
    run = client.wait(client.start(apply(client, vendor.member), "Go").id)

    assert run.status == "failed" and "the file is missing" in run.error


def test_codex_takes_a_key_and_leaves_the_users_login_alone(client, programs, bare_home, tmp_path):
    with VendorServer() as server:
        env = codex_env(programs, bare_home, server) | {"CODEX_API_KEY": "${MODEL_KEY}"}
        (login := bare_home / ".codex/auth.json").unlink()
        server.replies = ["Done."]
        coder = {"name": "coder", "cli": {"harness": "codex", "env": env}, "folder": str(tmp_path)}
        run = client.wait(client.start(apply(client, coder), "Go").id)

    assert run.result.endswith("Done.") and not login.exists()
