"""What tools cost: `python -m bench.tools`. Linux only. Exits 1 if a target is missed.

A step is timed at the model server, from one request to the next. What a tool adds is its median
step, less that of a call which the engine answers by itself. A coding CLI times its own
calls to a team tool, from request to answer, so all of that time is Rota's.
"""

import argparse
import os
import statistics
import sys
import tracemalloc
from itertools import pairwise
from pathlib import Path

from bench import rig
from rota import Client
from rota.testing import Cluster, ModelServer, Say, UseTools, eventually
from tests.coding.support import FakeCli
from tests.support import http
from tests.support.teams import apply, in_order
from tests.tools.support import PLAIN, results

MOST_ADDED_MS = 5
ARTIFACT_MB = 50
CLI_CALLS = 10
TEXT = "A line of a file that a member works on.\n" * 25


def run_through(client: Client, model: ModelServer, team: str, calls: list[tuple]) -> str:
    model.reset()
    model.script = in_order(*map(UseTools, calls), Say("done"))
    run = client.wait(client.start(team, "Go").id)
    if run.status != "completed":
        raise rig.Failed(f"the run did not complete: {run.error}")
    return run.id


def file_steps(client: Client, model: ModelServer, folder: Path | None, runs: int) -> dict:
    """Milliseconds added, by action. The kinds of call take turns, so they share any noise."""
    place = {"folder": str(folder)} if folder else {}
    team = apply(client, {"name": "lead", "tools": ["files"], **place})
    actions = {
        "write": {"content": f"first\n{TEXT}"},
        "read": {},
        "edit": {"old": "first", "new": "second"},
        "search": {"pattern": "sec.nd"},
    }
    calls = [("files", {"action": name, "path": "a.txt", **more}) for name, more in actions.items()]
    calls += [("files", {"action": "list"}), ("no_such_tool", {})]
    steps: dict[str, list[float]] = {name: [] for name in (*actions, "list", "none")}
    for _ in range(runs):
        id = run_through(client, model, team, calls * 4)
        if failed := [
            step.error for step in client.steps(id) if step.error and step.tool == "files"
        ]:
            raise rig.Failed(failed[0])
        if results(model).count("a.txt:1: second") != 4:
            raise rig.Failed(f"the searches did not find the line: {results(model)}")
        for name, (before, after) in zip([*steps] * 4, pairwise(model.calls), strict=True):
            steps[name].append((after.at - before.at) * 1000)
    bare = statistics.median(steps.pop("none"))
    return {name: statistics.median(times) - bare for name, times in steps.items()}


def artifact_memory(cluster: Cluster, model: ModelServer, folder: Path) -> dict:
    """How far each peak of memory rises, in MB, while an artifact is delivered and downloaded."""
    client = cluster.client()
    team = apply(client, {"name": "lead", "tools": ["files"], "folder": str(folder)})
    roles = {"worker": rig.family(cluster.workers[0].pid), "API": rig.family(cluster.apis[0].pid)}
    with (folder / "large.bin").open("wb") as file:
        file.writelines(os.urandom(2**20) for _ in range(ARTIFACT_MB))
    for processes in roles.values():
        rig.forget_peaks(processes)
    before = {role: rig.peak_rss_mb(processes) for role, processes in roles.items()}

    id = run_through(
        client, model, team, [("report", {"summary": "-", "artifacts": ["large.bin"]})]
    )
    tracemalloc.start()
    size = sum(map(len, client.download(id, client.artifacts(id)[0])))
    in_client = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    if size != ARTIFACT_MB * 2**20:
        raise rig.Failed(f"{size} bytes arrived")
    return {role: rig.peak_rss_mb(roles[role]) - before[role] for role in roles} | {
        "client": in_client
    }


def server_starts(client: Client, model: ModelServer, runs: int) -> int:
    team, pids = apply(client, {"name": "lead", "tools": ["s"]}, tool_servers={"s": PLAIN}), set()
    for _ in range(runs):
        run_through(client, model, team, [("s__pid", {"call": n}) for n in range(10)])
        pids |= set(map(int, results(model)))
    return len(pids)


def cli_turns(cluster: Cluster, folder: Path, turns: int) -> tuple[int, float]:
    """How many processes these turns start, and the median milliseconds of a team tool's call."""
    cli = FakeCli(cluster.client(), folder)
    prompt = [["team", "board", {"action": "list"}, CLI_CALLS], ["say", "done"]]
    team = apply(cli.client, "lead", cli.member(prompt))
    completed = "SELECT FROM tasks WHERE team_id = %s AND status = 'completed'"
    for _ in range(turns):
        http.call(cluster, "POST", f"/api/teams/{team}/tasks", {"subject": "Go", "owner": "coder"})
    eventually(lambda: len(cluster.sql(completed, team)) == turns, 10 * turns, "the CLI's tasks")
    if (listed := sum("#1 " in text for text in cli.noted("team"))) != turns * CLI_CALLS:
        raise rig.Failed(f"{listed} of the CLI's calls listed the board")
    return len(cli.noted("start")), statistics.median(cli.noted("team seconds")) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    rig.prepare()
    met = []
    print("| What | Figure | Target |\n|---|---|---|")

    def show(what: str, figure: str, ok: bool) -> None:
        met.append(ok)
        print(f"| {what} | {figure} | {'met' if ok else 'MISSED'} |", flush=True)

    with (
        rig.scratch_folder() as scratch,
        ModelServer() as model,
        Cluster(scratch, model.env) as cluster,
    ):
        client, folder = cluster.client(), scratch / "work"
        folder.mkdir()
        for place, where in (("a folder", folder), ("the thread", None)):
            for action, added in file_steps(client, model, where, runs).items():
                show(f"files {action} in {place} adds", f"{added:.1f} ms", added < MOST_ADDED_MS)
        for role, rise in artifact_memory(cluster, model, folder).items():
            what = f"a {ARTIFACT_MB} MB artifact raises the {role}'s peak by"
            show(what, f"{rise:.1f} MB", rise < ARTIFACT_MB / 2)
        starts = server_starts(client, model, runs)
        show(f"MCP server processes for {runs * 10} calls", str(starts), starts == 1)
        starts, ms = cli_turns(cluster, scratch / "cli", runs)
        show(f"CLI processes for {runs} turns of {CLI_CALLS} calls", str(starts), starts <= runs)
        show("a CLI's call to a team tool takes", f"{ms:.1f} ms", ms < 2 * MOST_ADDED_MS)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
