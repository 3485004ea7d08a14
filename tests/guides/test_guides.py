import re
import runpy
import shlex
import subprocess
from textwrap import indent

import pytest

from rota import RotaError
from rota.testing import Fail, UseTools, delegate
from tests.docs.manual import ROOT, blocks
from tests.folders.support import git, repository
from tests.items.support import step
from tests.notices.conftest import receiver  # noqa: F401
from tests.seats.support import commit
from tests.triggers.support import make_due

DATE = re.compile(r"Today is \w+day, \d{4}-\d\d-\d\d")


def test_a_weekly_brief(guide, stack, client, scripted_rota, receiver, tmp_path):  # noqa: F811
    do, file = guide("weekly-brief"), "examples/weekly-brief/team.yaml"
    source = (ROOT / file).read_text()
    (excerpt,) = blocks(do.page, "yaml")
    assert all(line in source for line in excerpt.splitlines())
    # These workers have no SLACK_URL, and their default model no price.
    source = source.replace("url: ${SLACK_URL}", "name: slack") + "model: openai:gpt-5\n"
    (tmp_path / "team.yaml").write_text(source)
    ask = delegate("researcher")
    scripted_rota.script(editor=[ask, "**Prices** fell.", ask, "No news."], researcher="A finding.")

    assert "+ triggers.mondays" in do("rota apply", {file: str(tmp_path / "team.yaml")})
    (webhook,) = client.webhooks.all("weekly-brief")
    client.webhooks.set(webhook.id, url=f"{receiver.url}/slack")
    do("rota run")
    assert b"*Prices* fell." in receiver.wait("/slack", 1)[0].body
    assert "next at" in do("rota triggers weekly-brief ")

    make_due(stack, client.triggers.all("weekly-brief")[0].id)
    assert b"No news." in receiver.wait("/slack", 2)[1].body
    assert "**Prices** fell." in scripted_rota.calls("editor")[-1].text
    assert {len(DATE.findall(call.text)) for call in scripted_rota.calls()} == {1}
    assert "started" in do("rota triggers weekly-brief mondays")
    assert webhook.id[:8] in do("rota webhooks list")


def test_a_gated_change(guide, client, scripted_rota, tmp_path):
    def approve(printed, status):
        gate, run = (re.search(rf"rota {c} (\w+)", printed)[1] for c in ("inbox", "watch"))
        do("rota inbox GATE approve", {"GATE": gate})
        return do("rota watch", {"RUN": run}, status)

    do, app = guide("gated-change"), tmp_path / "app"
    app.mkdir()
    start = git(repository(app), "rev-parse", "main")
    scripted_rota.script(
        lead=[
            step("gate", stage="discuss", text="Guard the division."),
            step("dispatch", member="builder", text="Add the guard."),
            step("move", stage="verify"),
            step("dispatch", member="reviewer", text="Check it."),
            step("gate", stage="ship", text="No faults."),
            step("done"),
            "Shipped.",
        ],
        builder=[UseTools(("shell", {"command": commit("guard")})), "done: guarded"],
        reviewer="done: no faults",
    )

    plan = do("rota run", {"~/code/app": str(app)}, status=3)
    assert "Guard the division." in plan and "branch" not in plan
    diff = approve(plan, status=3)
    (branch,) = re.findall(r"Its branch is (\S+)\.", diff)
    assert "+++ b/guard" in diff and "Shipped." in approve(diff, status=0)
    assert branch in scripted_rota.calls("lead")[-1].text
    assert scripted_rota.calls("reviewer")[0].model == "gpt-5"
    assert git(app, "rev-parse", "main") == start and not (app / "guard").exists()

    item = do("rota team board").splitlines()[1].split()[0]
    merge = do.line("git").replace("~/code/app", shlex.quote(str(app))).replace("ITEM", item)
    subprocess.run(shlex.split(merge), check=True)
    assert (app / "guard").exists()


def test_a_python_service(guide, client, scripted_rota, tmp_path, monkeypatch, capsys):
    do, file = guide("python-service"), "examples/python-service/team.yaml"
    (tmp_path / "team.yaml").write_text((ROOT / file).read_text() + "model: openai:gpt-5\n")
    answer = '{"queue": "billing", "urgent": true, "reason": "A double charge"}'
    scripted_rota.script(triager=['{"queue": "sales"}', answer, Fail(400, "Out of credit"), "ok"])

    do("rota apply", {file: str(tmp_path / "team.yaml")})
    monkeypatch.setenv("ROTA_TOKEN", re.search(r"rota_\w+", do("rota tokens add"))[0])
    script = ROOT / do.line("python").split()[1]
    service = runpy.run_path(str(script), run_name="__main__")

    assert capsys.readouterr().out == "queue='billing' urgent=True reason='A double charge'\n"
    (call,) = blocks(do.page, "python")
    assert indent(call, " " * 8).strip() in script.read_text()
    assert "completed" in do("rota runs --label")
    with pytest.raises(RotaError) as refused:
        service["client"].apply("name: triage\nmembers: [{name: other}]")
    assert refused.value.status == 403

    failed = service["triage"](service["Ticket"](number=2, text="Hello"))
    assert failed.queue == "general" and "Out of credit" in failed.reason
    client.run("triage")
    later = scripted_rota.calls()[2:]
    assert ["double charge" in call.text for call in later] == [False, False]
