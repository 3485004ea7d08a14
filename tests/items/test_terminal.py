"""What needs the command as a process of its own."""

import signal
import subprocess
import sys
from pathlib import Path

from rota import Decision
from rota.cli.asking import describe
from rota.testing import Hold, Say
from tests.items.support import Staged, step
from tests.support.teams import by_member, in_order, said_by


def test_sigterm_stops_the_seat_of_a_dispatch_and_wakes_no_lead(rota, stack, model):
    model.script = by_member(ann=Hold(Say("never")))
    team = Staged(stack, drive=None)
    team.put(owner="ann")
    running = rota.start("team", "dispatch", team.id, "ann", "x")
    model.wait_for(len)
    running.process.send_signal(signal.SIGTERM)

    assert running.finish() == 3
    assert b": killed in " in running.process.stdout.read()
    assert [(run.kind, run.status) for run in team.client.runs()] == [("seat", "cancelled")]


def test_rota_run_asks_each_gate_on_the_terminal(rota, stack, model):
    lead = in_order(
        step("gate", stage="discuss", text="All of it."),
        step("gate", stage="discuss", text="Half of it."),
        step("dispatch", member="ann"),
        step("done"),
        Say("Built."),
    )
    model.script = by_member(lead=lead)
    team = Staged(stack, drive=None, gates=["discuss"])
    running = rota.start("run", team.id, "Build the site", terminal=True)
    for prompt, typed in (
        ("All of it.", ""),
        ("Your choice: ", "redirect\n"),
        ("What should change? ", "Do less\n"),
        ("(Enter keeps it): ", "\n"),
        ("Your choice: ", "1\n"),
        ("(Enter keeps it): ", "20000\n"),
        ("at most 10,000", ""),
        ("(Enter keeps it): ", "$7\n"),
        ("ended: ok", ""),
    ):
        running.expect(prompt)
        running.type(typed)

    assert running.finish() == 0
    assert "Do less" in said_by(model, "lead")[1].context
    assert team.ask("board")[0]["budget"]["usd"] == 7


def test_rota_run_says_why_its_run_was_cancelled(rota, stack, model):
    model.script = by_member(lead=Hold(Say("never")))
    team = Staged(stack, drive=None)
    running = rota.start("run", team.id, "Build the site")
    model.wait_for(len)
    team.ask("cancel", item=(key := team.ask("board")[0]["id"]))

    running.expect(f"rota: A person set {key} to cancelled.")
    assert running.finish() == 1


def test_a_long_diff_does_not_bury_its_gates_question():
    diff = "\n".join(f"+line {number}" for number in range(5000))
    gate = Decision("abcdef0123", "run", "gate", "Ship it?", "open", 0, detail=diff)

    *_, more, _, question = short = describe(gate)
    assert (len(short), question) == (84, "  Ship it?")
    assert more.startswith("4,922 more lines") and more.endswith("--list")
    assert describe(gate, whole=True)[-1] == "  +line 4999"


def test_bash_completes_commands_options_and_names(rota, stack):
    team = Staged(stack)
    team.put("landing")
    name = team.ask("roster")["id"]
    expected = {
        "rota temp": "templates",
        "rota run --on-wait f": "fail",
        "rota team gate r": "redirect",
        "rota team board team-": name,
        f"rota team dispatch {name} a": "ann",
        f"rota team wait {name} l": "landing",
    }
    script = """
        eval "$(rota completion bash)"
        for COMP_LINE; do
            COMP_POINT=${#COMP_LINE} COMP_TYPE=9
            $(complete -p rota | sed 's/.* -F //')
            echo $COMPREPLY
        done
    """
    env = rota.env | {"PATH": f"{Path(sys.executable).parent}:{rota.env['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", script, "-", *expected], env=env, cwd=rota.folder, capture_output=True
    )
    assert done.stdout.decode().split() == list(expected.values()), done.stderr
