"""Coding CLIs, played by the tests' scripted one. Its own CPU time counts as the worker's."""

from bench import rig
from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import REPLY, SENTENCE, Job, Stage, Uses
from rota.testing import delegate
from tests.coding.support import FakeCli
from tests.support.teams import apply

_REPORT = ["team", "report", {"summary": REPLY, "done": True}]


def _tasks(stage: Stage, steps: list[list[object]], count: int = 1) -> Uses:
    """The CLI takes these steps for each task, and reports."""
    coder = FakeCli(stage.client, stage.new_folder()).member([*steps, _REPORT])
    team = apply(stage.client, "lead", coder, budget=ROOMY)
    stage.script(lead=[delegate(*["coder"] * count), REPLY])
    run = stage.finish(stage.client.start(team, "Build it."))
    if failed := [task.error for task in stage.client.tasks(run.id) if task.status != "completed"]:
        raise rig.Failed(f"a task failed: {failed[0]}")
    return reads_of(stage, run)


def tasks(stage: Stage, count: int) -> Uses:
    return _tasks(stage, [], count)


def tools(stage: Stage, count: int) -> Uses:
    """It asks leave for each edit, and says what each cost."""
    edits = (
        [["ask", f"Edit {n}.py", "edit"], ["tool", "pytest", "execute", REPLY], ["cost", n / 1000]]
        for n in range(count)
    )
    return _tasks(stage, [step for edit in edits for step in edit])


def words(stage: Stage, count: int) -> Uses:
    """Half are its reply, and half a command's output."""
    pieces = [SENTENCE] * (count // 2)
    return _tasks(stage, [["terminal", "make", *pieces], ["say", *pieces]])


def team_tools(stage: Stage, count: int) -> Uses:
    return _tasks(stage, [["team", "board", {"action": "list"}, count]])


def members(stage: Stage, count: int) -> Uses:
    client, team = stage.client, apply(stage.client, "lead")
    for folder in [str(stage.new_folder()) for _ in range(count)]:
        client.members.add_cli(team, "codex", folder)
    return lambda via: [
        via.rest(f"/api/teams/{team}/cli-members"),
        via.rpc("teams.acp_member.list", team_id=team),
        via.client(client.members.add_cli, team, "codex", folder),
        via.page(f"/teams/{team}/members"),
    ]


JOBS = {
    "cli_members": Job("coding CLIs of a team", 5, members),
    "cli_tasks": Job("tasks for a coding CLI", 2, tasks),
    "cli_tools": Job("edits and commands of a coding CLI", 20, tools),
    "cli_words": Job("pieces that a coding CLI streams", 1000, words),
    "cli_team_tools": Job("team tool calls of a coding CLI", 10, team_tools),
}
