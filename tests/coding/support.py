import json
import sys
from pathlib import Path

import psutil

from rota.testing import eventually
from tests.support.teams import apply

FAKE = Path(__file__).with_name("fake_cli.py")
SERVICE_KEY, UNRELATED = "marker-service-key", "marker-unrelated"


class FakeCli:
    """See fake_cli.py for the steps."""

    def __init__(self, client, place):
        self.client, self.folder, self.own = client, place / "work", place / "own"
        self.folder.mkdir(parents=True)
        self.own.mkdir()

    def member(self, *prompts, name="coder", forgets=False, verdicts=(), **cli):
        plan = self.own / "plan.json"
        plan.write_text(json.dumps({"prompts": prompts, "verdicts": verdicts, "forgets": forgets}))
        command = [str(Path(sys.executable).resolve()), "-S", str(FAKE), str(plan)]
        keys = {"command": command, "readable": [str(FAKE)], "writable": [str(self.own)]}
        return {"name": name, "folder": str(self.folder), "cli": {"harness": "fake", **keys, **cli}}

    def start(self, *prompts, budget=None, **cli):
        keys = {"budget": budget} if budget else {}
        return self.client.start(apply(self.client, self.member(*prompts, **cli), **keys), "Go")

    def run(self, *prompts, **keys):
        return self.client.wait(self.start(*prompts, **keys).id)

    def noted(self, kind):
        diary = self.own / "diary.jsonl"
        entries = map(json.loads, diary.read_text().split("\n")[:-1] if diary.exists() else ())
        return [value for each, value in entries if each == kind]

    def await_note(self, kind):
        return eventually(lambda: self.noted(kind), what=kind)[-1]

    def processes(self):
        return processes_naming(str(self.own))


def processes_naming(text):
    found = psutil.process_iter(["cmdline"])
    return [p for p in found if any(text in word for word in p.info["cmdline"] or ())]


def waiting(client, run):
    run = client.wait(run.id)
    assert run.status == "waiting_user", run.error
    (decision,) = client.decisions(run.id, status="open")
    return decision


def charges(stack, run, member="coder"):
    """(usd, tokens, estimated) for each prompt."""
    rows = stack.sql(
        "SELECT s.usd, s.usage, s.estimated FROM steps s JOIN turns t ON t.id = s.turn_id "
        "WHERE t.run_id = %s AND t.member = %s AND s.kind = 'cli' "
        "AND s.usage IS NOT NULL ORDER BY s.index",
        run.id,
        member,
    )
    return [
        (usd and float(usd), usage.get("input_tokens", 0) + usage.get("output_tokens", 0), guess)
        for usd, usage, guess in rows
    ]
