"""A team's many runs: listing them, adding up their spend, backing them up and deleting them."""

from contextlib import closing

from bench import rig
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota_services.budgets.usage import sum_settled_steps
from rota_services.db.database import Database
from rota_services.retention.expiry import delete_expired
from tests.support.teams import apply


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
    ]


def backup(stage: Stage, count: int) -> Uses:
    finished_runs(stage, apply(stage.client, "lead"), count)
    stores = {name: stage.cluster.server_env[name] for name in ("DATABASE_URL", "ROTA_SECRET_KEY")}
    return lambda via: [via.command("backup", "-", **stores)]


def retention(stage: Stage, count: int) -> Uses:
    """A worker would get to it only within ten minutes, so its pass is made from here."""
    team = apply(stage.client, "lead")
    finished_runs(stage, team, count)
    stage.cluster.sql("UPDATE steps SET created_at = created_at - interval '9 d'")
    stage.cluster.sql("UPDATE threads SET created_at = now() - interval '9 d', active_at = NULL")
    stage.client.set_retention(1)
    with closing(Database(stage.cluster.postgres.url, send=lambda outbox: None)) as database:
        while database.do(sum_settled_steps):
            pass
        sum(delete_expired(database))
    if left := stage.client.runs(team):
        raise rig.Failed(f"retention left {len(left)} runs")
    return lambda via: []


def deletion(stage: Stage, count: int) -> Uses:
    team = apply(stage.client, "lead")
    finished_runs(stage, team, count)
    stage.client.delete_team(team)
    return lambda via: []


JOBS = {
    "runs": Job("runs of a team", 20, runs, reads_everything=True),
    "backup": Job("runs in a backup", 20, backup, reads_everything=True),
    "retention": Job("runs past their retention", 20, retention, reads_everything=True),
    "deletion": Job("runs of a team that is deleted", 20, deletion),
}
