"""The Manager: a long conversation with it, its changes, and what it reads."""

from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.records import Run
from rota.testing import UseTools
from tests.agents.support import fresh, have_manager_call, team_file
from tests.support.teams import apply


def manager(stage: Stage, messages: int) -> Uses:
    stage.script(Manager=REPLY)
    for n in range(messages):
        stage.finish(stage.client.manage(f"And {n}?"))
    return lambda via: [
        via.rest("/api/manager/chat"),
        via.client(stage.client.manager_history),
        via.command("manage", "One more?"),
    ]


def changes(stage: Stage, count: int) -> Uses:
    """It adds each member to one team, and leaves a notice."""
    team = stage.client.apply(team_file(fresh("built"), "lead")).name
    adding = (("add_member", {"team": team, "name": f"m{n}", "role": REPLY}) for n in range(count))
    stage.script(Manager=[*map(UseTools, adding), REPLY])
    run = stage.finish(stage.client.manage("Staff it."))
    stage.check_results("Added")
    return lambda via: [
        via.rest(f"/api/decisions?runId={run.id}"),
        via.command("inbox", "--run", run.id, "--list"),
        via.page(f"/runs/{run.id}"),
    ]


def _teams(stage: Stage, count: int) -> None:
    for _ in range(count):
        apply(stage.client, "lead", "ann")


def overview(stage: Stage, count: int) -> Uses:
    have_manager_call(stage.model, ("overview", {}), ("list_runs", {}), ("show_inbox", {}))

    def ask_and_wait() -> Run:
        return stage.finish(stage.client.manage("How do things stand?"))

    ask_and_wait()
    return lambda via: [via.client(ask_and_wait), via.command("manage", "How do things stand?")]


JOBS = {
    "manager": Job("messages to the Manager", 10, manager),
    "manager_changes": Job("changes by the Manager", 5, changes),
    "overview": Job(
        "teams that the Manager looks over", 10, overview, _teams, reads_everything=True
    ),
}
