"""A team's many runs: listing them, adding up their spend, backing them up and deleting them."""

from contextlib import closing

from bench import rig
from bench.scale.interfaces import Interfaces
from bench.scale.stage import REPLY, Job, Stage, Uses
from bench.stored_history import multiply
from rota_services.budgets.usage import sum_settled_steps
from rota_services.db.database import Database
from rota_services.retention.expiry import delete_expired
from tests.support.teams import apply

_TEAM = "veterans"


def finished_runs(stage: Stage, team: str, count: int) -> None:
    stage.script(lead=REPLY)
    for run in [stage.client.start(team, "Go", labels={"tier": "a"}) for _ in range(count)]:
        stage.finish(run)


def runs(stage: Stage, count: int) -> Uses:
    client = stage.client
    team = apply(client, "lead", budget={"per_day": {"tokens": 10**9}})
    finished_runs(stage, team, count)
    return lambda via: [
        via.rest("/metrics"),
        via.rpc("teams.usage", team_id=team),
        via.mcp("list_runs", team=team),
        via.client(client.runs, team, labels={"tier": "a"}),
        via.client(client.epochs.all, team),
        via.command("runs", "--team", team, "--limit", str(count)),
        via.command("budget", "--team", team),
        via.page(f"/teams/{team}/runs"),
        via.page(f"/spend?team={team}"),
        via.page("/spend.csv"),
        via.form(f"/teams/{team}/budget", day_tokens=10**9),
        via.form("/spend/budget", day_tokens=10**9),
        via.form("/spend/budget"),  # Lifts it, or later jobs would share its lock.
        via.form(f"/teams/{team}/stop"),
        stage.finishing(via.form("/runs", team=team, goal="Go")),
    ]


def _history(stage: Stage, count: int) -> None:
    finished_runs(stage, apply(stage.client, "lead", name=_TEAM), count)


def _copied_history(stage: Stage, count: int) -> None:
    _history(stage, 1)
    (run,) = stage.client.runs(_TEAM)
    said = stage.finish(stage.client.chat(_TEAM, "And now?"))
    multiply(stage.cluster.postgres.url, run.team_id, run.id, said.id, 2, count)


def backup(stage: Stage, count: int) -> Uses:
    """`bench.backup` has the memory of a backup and of a whole restore."""
    stores = {name: stage.cluster.server_env[name] for name in ("DATABASE_URL", "ROTA_SECRET_KEY")}
    file = stage.new_folder() / "all.backup"
    Interfaces(stage.cluster).command("backup", file, settings=stores).make()
    return lambda via: [
        via.command("backup", "-", settings=stores),
        via.command("restore", file, "--check", settings=stores),
    ]


def _expired_history(stage: Stage, count: int) -> None:
    _history(stage, count)
    stage.cluster.sql("UPDATE steps SET created_at = created_at - interval '9 d'")
    stage.cluster.sql("UPDATE threads SET created_at = now() - interval '9 d', active_at = NULL")


def retention(stage: Stage, count: int) -> Uses:
    """A worker would get to it only within ten minutes, so its pass is made from here."""
    stage.client.set_retention(1)
    with closing(Database(stage.cluster.postgres.url, send=lambda outbox: None)) as database:
        while database.do(sum_settled_steps):
            pass
        sum(delete_expired(database))
    if left := stage.client.runs(_TEAM):
        raise rig.Failed(f"retention left {len(left)} of {count} runs")
    return lambda via: []


def deletion(stage: Stage, count: int) -> Uses:
    stage.client.delete_team(_TEAM)
    return lambda via: []


JOBS = {
    "runs": Job("runs of a team", 20, runs, reads_everything=True),
    "backup": Job("runs in a backup", 1000, backup, _copied_history, reads_everything=True),
    "retention": Job("expired runs", 20, retention, _expired_history, reads_everything=True),
    "deletion": Job("runs of a team that is deleted", 20, deletion, _history),
}
