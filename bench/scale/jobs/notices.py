"""Telling webhooks: many of them, and one many times."""

from bench.scale.jobs.history import finished_runs
from bench.scale.jobs.runs import ROOMY
from bench.scale.stage import SENTENCE, Job, Stage, Uses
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
        via.form(f"/settings/webhooks/{hooks[0]}/switch", enabled="true"),
        via.form(f"/settings/webhooks/{hooks[0]}/secret"),
    ]


def webhooks(stage: Stage, count: int) -> Uses:
    return _told(stage, webhooks=count, runs=10)


def notices(stage: Stage, count: int) -> Uses:
    return _told(stage, webhooks=1, runs=count)


def slack(stage: Stage, paragraphs: int) -> Uses:
    """A result in Markdown is rewritten for Slack."""
    client, team = stage.client, apply(stage.client, "lead", budget=ROOMY)
    client.policy.change(addresses=["127.0.0.1"])
    stage.script(lead=f"## Prices\n\n**Note:** {SENTENCE}\n\n- north\n- south\n\n" * paragraphs)
    with Receiver() as receiver:
        hook = client.webhooks.add(receiver.url, format="slack", team=team).id
        stage.finish(client.start(team, "Sum it up."))
        eventually(lambda: receiver.posts)
        receiver.shutdown()
    return lambda via: [
        via.rest(f"/api/webhooks/{hook}/notices"),
        via.page(f"/settings/webhooks?webhook={hook}"),
    ]


JOBS = {
    "webhooks": Job("webhooks, told of 10 runs", 2, webhooks),
    "notices": Job("notices to one webhook", 20, notices),
    "slack": Job("paragraphs of a result sent to Slack", 50, slack),
}
