"""Items with their gates and seats, team folders, and a repository's roles."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench import rig
from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.jobs.decisions import answer_each
from bench.scale.jobs.runs import ROOMY
from bench.scale.stage import SENTENCE, Job, Stage, Uses
from rota.testing import UseTools
from rota.testing.cluster import Env
from tests.items.support import Staged

_TEAM_MD = "---\ngates: [discuss, ship]\nmembers:\n  - id: lead\n  - id: ann\n---\n"


def _reads_of(team: Staged) -> Uses:
    return lambda via: [
        *(via.rest(f"/api/team/{verb}", {"team": team.id}) for verb in ("status", "board", "tail")),
        via.rpc("teams.list_tasks", team_id=team.id),
        via.client(team.client.board.all, team.id),
        via.command("team", "status", team.id),
        via.page(f"/teams/{team.id}/board"),
    ]


def gates(stage: Stage, count: int) -> Uses:
    """Each item has passed one gate, and waits at the next."""
    team = Staged(stage.cluster)
    for key in (f"item-{n}" for n in range(count)):
        team.put(key, title="Add a signup form")
        team.pass_gate("discuss", key)
        team.open_gate("ship", key)
    return lambda via: [*_reads_of(team)(via), via.page("/inbox")]


def seats(stage: Stage, count: int) -> Uses:
    stage.script(ann="done: built")
    team = Staged(stage.cluster, budget={"per_item": {"usd": 1000}})
    team.put(title="Add a signup form")
    team.pass_gate("discuss")
    team.put(owner="ann")
    for _ in range(count):
        team.ended(team.dispatch("ann", maxUsd=1))
    return _reads_of(team)


def through_both_gates(count: int) -> list[UseTools | str]:
    """The replies of a built-in lead, which dispatches that many seats between them."""

    def step(action: str, **more: object) -> UseTools:
        return UseTools(("items", {"action": action, **more}))

    opening = step("gate", stage="discuss", text=SENTENCE), step("move", stage="execute")
    closing = step("move", stage="verify"), step("gate", stage="ship", text=SENTENCE), step("done")
    dispatches = [step("dispatch", member="ann", text=f"Part {n}", max_usd=1) for n in range(count)]
    return [*opening, *dispatches, *closing, "Shipped."]


def driven(stage: Stage, count: int) -> Uses:
    stage.script(lead=through_both_gates(count), ann="done: built")
    team = Staged(stage.cluster, drive=None, budget={"per_item": {"usd": 1000}, **ROOMY})
    run = stage.client.start(team.id, "Build the site")
    answer_each(stage, run, lambda gate: stage.client.answer(gate.id, "approve"))
    if (ran := len(stage.calls("ann"))) != count:
        raise rig.Failed(f"{ran} of {count} seats ran")
    return lambda via: [*_reads_of(team)(via), via.page(f"/runs/{run.id}")]


def folder(stage: Stage, count: int) -> Uses:
    """Each item has five posts."""
    name, when = f"crew-{count}", "2026-01-05T12:00:00.000Z"
    (source := stage.new_folder() / name).mkdir()
    (source / "TEAM.md").write_text(_TEAM_MD)
    board = [{"id": f"item-{n}", "title": SENTENCE, "ts": when} for n in range(count)]
    channel = [
        {"from": "ann", "kind": "note", "item": item["id"], "text": f"{n}. {SENTENCE}", "ts": when}
        for item in board
        for n in range(5)
    ]
    for log, rows in (("board", board), ("channel", channel)):
        (source / f"{log}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    importing = Interfaces(stage.cluster).command("team", "import", source)
    importing.make()
    return lambda via: [
        importing,
        via.command("team", "export", stage.new_folder(), "--team", name, "--force"),
    ]


def _enabled(stage: Stage, settings: Env | None = None) -> tuple[Path, Callable[..., Use]]:
    """A new repository with a team, and `rota team` in it."""
    repository = stage.new_folder()
    subprocess.run(["git", "init", "-q", repository], check=True)

    def command(*words: str) -> Use:
        return Interfaces(stage.cluster).command("team", *words, cwd=repository, settings=settings)

    command("enable").make()
    return repository, command


def roles(stage: Stage, count: int) -> Uses:
    repository, command = _enabled(stage)
    for n in range(4, count):  # The first four come with the seats.
        (repository / "docs/roles" / f"{n}_Role {n}.md").write_text(SENTENCE * 100)
    command("roles", "sync").make()
    return lambda via: [
        *(command("roles", verb) for verb in ("sync", "list")),
        command("contacts"),
        command("session", "ensure", "--agent", "2"),
        command("session", "offer"),
    ]


def hand_overs(stage: Stage, count: int) -> Uses:
    """A coding CLI's conversation takes the lead's seat, and gives it up."""
    _, command = _enabled(stage, {"ROTA_CONVERSATION": "one"})
    releasing = command("session", "release")

    def acknowledging() -> Use:
        offer = json.loads(command("session", "offer", "--json").make())
        use = command("session", "acknowledge", "--activation", offer["activation_token"])
        return replace(use, name="rota team session acknowledge")

    for _ in range(count):
        acknowledging().make()
        releasing.make()
    return lambda via: [afresh(acknowledging), releasing]


JOBS = {
    "gates": Job("items at a gate", 10, gates),
    "seats": Job("seats on an item", 5, seats),
    "driven": Job("seats that a built-in lead dispatches", 3, driven),
    "folder": Job("items of a team folder", 100, folder),
    "roles": Job("roles of a repository", 10, roles),
    "hand_overs": Job("hand-overs of the lead's seat", 1, hand_overs),
}
