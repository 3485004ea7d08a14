"""A board that people keep by hand: canvases, comments and snapshots."""

import json
import re

from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.stage import REPLY, Job, Stage, Uses
from tests.canvas.drawing import arrow, card
from tests.support.teams import apply


def _tree(tasks: int) -> dict[str, object]:
    """Three tasks wait for each."""
    return {
        "nodes": [card(f"n{n}") for n in range(tasks)],
        "edges": [arrow(f"n{(n - 1) // 3}", f"n{n}") for n in range(1, tasks)],
    }


def _moving(stage: Stage, via: Interfaces, team: str) -> Use:
    task = stage.client.board.add(team, "Put it off").id
    drawer = via.page(f"/teams/{team}/board?task={task}").make().data.decode()
    seen = re.search(r'name="seen" value="([^"]*)"', drawer)[1]
    return via.form(f"/tasks/{task}/move", move="pause", seen=seen)


def canvas(stage: Stage, tasks: int) -> Uses:
    client, team = stage.client, apply(stage.client, "lead")
    client.import_canvas(team, _tree(tasks))

    def uses(via: Interfaces) -> list[Use]:
        (file := stage.new_folder() / "plan.canvas").write_text(json.dumps(_tree(tasks)))
        snapshot = client.snapshots.take(team).id
        return [
            afresh(lambda: _moving(stage, via, team)),
            via.rest(f"/api/teams/{team}/canvas"),
            via.rest(f"/api/snapshots/{snapshot}"),
            via.rpc("teams.get", team_id=team),
            via.rpc("teams.workflow.export_canvas", team_id=team),
            via.rpc("teams.snapshot.create", team_id=team),
            via.rpc("teams.snapshot.restore", snapshot_id=snapshot, apply=True),
            via.client(client.board.all, team),
            via.client(client.board.add, team, "One more"),
            via.command("canvas", "export", team),
            via.command("canvas", "import", team, file, "--dry-run"),
            *(via.page(f"/teams/{team}/{tab}") for tab in ("board", "plan", "snapshots")),
            via.form(f"/teams/{team}/tasks", subject="One more"),
            via.form(f"/teams/{team}/snapshots"),
            *(via.form(f"/snapshots/{snapshot}/{verb}") for verb in ("compare", "restore")),
        ]

    return uses


def comments(stage: Stage, count: int) -> Uses:
    board, team = stage.client.board, apply(stage.client, "lead")
    task = board.add(team, "Talk it over").id
    for _ in range(count):
        board.comment(task, REPLY)
    return lambda via: [
        via.rest(f"/api/tasks/{task}/comments"),
        via.rpc("teams.task.trace", task_id=task),
        via.client(board.trace, task),
        via.page(f"/teams/{team}/board?task={task}"),
        via.form(f"/tasks/{task}/comments", text=REPLY),
        via.form(f"/tasks/{task}/owner"),
    ]


def attempts(stage: Stage, count: int) -> Uses:
    client, team = stage.client, apply(stage.client, "lead")
    stage.script(lead=REPLY)
    task = client.board.add(team, "Try again", owner="lead").id
    for left in reversed(range(count)):
        stage.finish(client.runs(team, limit=1)[0])
        if left:
            client.board.retry(task)
    return lambda via: [
        via.rest(f"/api/tasks/{task}/attempts"),
        via.rpc("teams.task.trace", task_id=task),
        via.client(client.board.trace, task),
        via.page(f"/teams/{team}/board?task={task}"),
    ]


def snapshots(stage: Stage, count: int) -> Uses:
    client, team = stage.client, apply(stage.client, "lead")
    client.import_canvas(team, _tree(20))
    for n in range(count):
        client.snapshots.take(team, f"v{n}")
    return lambda via: [
        via.rest(f"/api/teams/{team}/snapshots"),
        via.rpc("teams.snapshot.list", team_id=team),
        via.client(client.snapshots.all, team),
        via.page(f"/teams/{team}/snapshots"),
        afresh(lambda: via.form(f"/snapshots/{client.snapshots.take(team).id}/delete")),
    ]


JOBS = {
    "canvas": Job("tasks of a canvas and a snapshot", 100, canvas),
    "comments": Job("comments on a task", 20, comments),
    "attempts": Job("attempts at a task", 5, attempts),
    "snapshots": Job("snapshots of a team", 10, snapshots),
}
