"""Telling webhooks: many of them, and one many times."""

from bench.scale.jobs.history import finished_runs
from bench.scale.stage import Job, Stage, Uses
from rota.testing import eventually
from tests.notices.receiver import Receiver
from tests.support.teams import apply


def _told(stage: Stage, webhooks: int, runs: int) -> Uses:
    client, team = stage.client, apply(stage.client, "lead")
    client.policy.change(addresses=["127.0.0.1"])
    with Receiver() as receiver:
        hooks = [client.webhooks.add(receiver.url, team=team).id for _ in range(webhooks)]
        finished_runs(stage, team, runs)
        eventually(lambda: len(receiver.posts) >= webhooks * runs)
        receiver.shutdown()
    return lambda via: [
        via.rest(f"/api/webhooks?teamId={team}"),
        via.rest(f"/api/webhooks/{hooks[0]}/notices"),
        via.client(client.webhooks.notices, hooks[0]),
        via.command("webhooks", "list", "--team", team),
        via.command("webhooks", "log", hooks[0]),
        via.page(f"/settings/webhooks?webhook={hooks[0]}"),
    ]


def webhooks(stage: Stage, count: int) -> Uses:
    return _told(stage, webhooks=count, runs=10)


def notices(stage: Stage, count: int) -> Uses:
    return _told(stage, webhooks=1, runs=count)


JOBS = {
    "webhooks": Job("webhooks, told of 10 runs", 2, webhooks),
    "notices": Job("notices to one webhook", 20, notices),
}
