"""docs/guides/second-machine.md, with two homes on one host and so no tunnel."""

import shlex
import subprocess

import pytest

from rota.testing import Say, UseTools, delegate, eventually
from tests.docs.manual import ROOT, blocks
from tests.local.machine import ROTA, Machine
from tests.support.teams import by_member, first_then, in_order

GUIDE = ROOT / "docs/guides/second-machine.md"


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "lab").mkdir()
    lab = Machine(tmp_path / "lab", {})
    yield lab
    lab.clean_up()


def shell(machine, part, lab=None):
    """Starts the guide's line that has this part. Its `ssh` is a shell in the lab's folder."""
    (line,) = (it for text in blocks(GUIDE, "sh") for it in text.splitlines() if part in it)
    if lab:
        line = line.replace("ssh lab", f"env -C {shlex.quote(str(lab.folder))} sh -c")
    return subprocess.Popen(
        ["sh", "-c", line],
        cwd=machine.folder,
        env=machine.env | {"PATH": f"{ROTA.removesuffix('/rota')}:{machine.env['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.usefixtures("warm")
def test_a_worker_with_only_the_printed_variables_runs_the_member_placed_on_it(machine, lab, model):
    assert "rota up" in machine.refusal("worker", "--print-env")
    machine.env |= {"ROTA_MACHINE": "first", "ROTA_TOKEN": "the-operators-token"}
    machine.up()
    machine.env = {name: value for name, value in machine.env.items() if name not in model.env}

    advice, _ = shell(machine, "--print-env", lab).communicate()
    for server in ("postgres", "valkey"):
        port = (machine.home / server / "port").read_text().strip()
        assert f"-L {port}:127.0.0.1:{port}" in advice
    (file,) = lab.folder.glob(".env.*")
    variables = file.read_text()
    assert file.stat().st_mode & 0o777 == 0o600
    assert (machine.home / "secret-key").read_text().strip() in variables
    assert not any(name in variables for name in ("ROTA_TOKEN", "ROTA_MACHINE", "ROTA_HOME"))

    with shell(lab, "ROTA_MACHINE=lab"):
        try:
            nodes = machine.client().nodes
            eventually(
                lambda: {n.host for n in nodes() if n.status == "online"} == {"first", "lab"}
            )
            (data := lab.folder / "data").mkdir()
            (data / "night.csv").write_text("kelvin\n273")
            (team,) = blocks(GUIDE, "yaml")
            (machine.folder / "lab-report.yaml").write_text(team.replace("/data/lab", str(data)))
            reads = UseTools(("files", {"action": "read", "path": "night.csv"}))
            editor = first_then(delegate("analyst"), Say("All is well."))
            model.script = by_member(
                editor=editor, analyst=in_order(reads, lambda call: Say(call.last))
            )
            printed, _ = shell(machine, "rota run").communicate()
        finally:
            lab.clean_up()

    assert "All is well." in printed and 'from="analyst"' in model.calls[-1].last
    assert "273" in model.calls[-1].last


@pytest.mark.usefixtures("warm")
def test_the_printed_variables_are_the_servers_and_not_the_shells(machine):
    (machine.folder / "own.toml").write_text("drain_seconds = 3\n")
    machine.up(ROTA_MODEL="openai:private", SLACK_URL="a b", ROTA_SETTINGS="own.toml")
    mine = {"ROTA_SECRET_KEY": "the-shells", "GEMINI_API_KEY": "the-shells", "MINE": "the-shells"}

    plain = machine.run("worker", "--print-env", **mine)
    assert "export ROTA_MODEL=openai:private\n" in plain.stdout
    assert "the-shells" not in plain.stdout and "SLACK_URL" not in plain.stdout
    assert f"Copy {machine.folder / 'own.toml'} too" in plain.stderr
    assert "export SLACK_URL='a b'\n" in machine.run("worker", "--print-env", "SLACK_URL").stdout
    assert "has no MINE" in machine.refusal("worker", "--print-env", "MINE", **mine)


@pytest.mark.usefixtures("warm")
def test_it_names_the_variables_that_the_teams_use_without_printing_them(machine):
    machine.up(CRM_KEY="the-crms-key", CLI_KEY="the-clis-key", IN_PROSE="unused")
    machine.client().apply("""
        name: sales
        goal: Explain ${IN_PROSE}
        tool_servers: {crm: {command: ["${HOME}/crm"], env: {A: "${CRM_KEY}", B: "${UNSET}"}}}
        members:
          - {name: lead, tools: [crm]}
          - {name: coder, cli: {harness: claude, env: {A: "${CLI_KEY}"}}}
    """)

    plain = machine.run("worker", "--print-env")
    assert "  rota worker --print-env CLI_KEY CRM_KEY\n" in plain.stderr
    assert "the-crms-key" not in plain.stdout + plain.stderr
    whole = machine.run("worker", "--print-env", "CLI_KEY", "CRM_KEY")
    assert "the-crms-key" in whole.stdout and "also use" not in whole.stderr


@pytest.mark.timeout(900)  # With an empty cache, it downloads a gigabyte.
@pytest.mark.usefixtures("warm")
def test_a_worker_that_joins_a_keyless_stack_uses_its_local_model(machine, lab, model):
    machine.env = {name: value for name, value in machine.env.items() if name not in model.env}
    machine.env.pop("ROTA_MODEL", None)
    first = machine.up()
    advice, _ = shell(machine, "--print-env", lab).communicate()
    first.terminate()  # What was printed must outlast a restart.
    first.communicate()
    machine.up()

    (machine.folder / "far.yaml").write_text("name: far\nmembers: [{name: ada, machine: lab}]")
    with shell(lab, "ROTA_MACHINE=lab"):
        try:
            done = machine.run("run", "far.yaml", "Say hello.")
        finally:
            lab.clean_up()

    assert done.returncode == 0 and "Model: local:" in done.stderr, done.stderr
    port = (machine.home / "model/port").read_text().strip()
    assert f"-L {port}:127.0.0.1:{port}" in advice
