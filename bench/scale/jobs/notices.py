"""Telling webhooks: many of them, and one many times."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.jobs.history import finished_runs
from bench.scale.jobs.runs import ROOMY
from bench.scale.stage import SENTENCE, Job, Stage, Uses
from rota.testing import eventually
from tests.notices.receiver import Receiver
from tests.support.teams import apply

_EVENTS = ["run.completed"]


@contextmanager
def _receiver(stage: Stage) -> Iterator[Receiver]:
    with Receiver() as receiver:
        yield receiver
        receiver.shutdown()


def _listening(stage: Stage) -> Receiver:
    stage.client.policy.change(addresses=["127.0.0.1"])
    (receiver := stage.extra(_receiver)).posts.clear()
    return receiver


def _told(stage: Stage, team: str, webhooks: int, runs: int) -> Uses:
    client, receiver = stage.client, _listening(stage)
    hook, *_ = [client.webhooks.add(receiver.url, team=team).id for _ in range(webhooks)]
    finished_runs(stage, team, runs)
    eventually(lambda: len(receiver.posts) >= webhooks * runs)
    path = f"/settings/webhooks/{hook}"
    return lambda via: [
        via.rest(f"/api/webhooks?teamId={team}"),
        via.rest(f"/api/webhooks/{hook}/notices"),
        via.client(client.webhooks.notices, hook),
        via.command("webhooks", "list", "--team", team),
        via.command("webhooks", "log", hook),
        via.page(f"/settings/webhooks?webhook={hook}"),
        via.form(path, events=_EVENTS),
        via.form(f"{path}/switch", enabled="true"),
        via.form(f"{path}/secret"),
        via.form(f"{path}/test"),
        via.form(f"{path}/notices/{client.webhooks.notices(hook)[0].id}/resend"),
    ]


def webhooks(stage: Stage, count: int) -> Uses:
    """One is removed before one is added, since a team may have no more."""
    client, team = stage.client, apply(stage.client, "lead")
    uses = _told(stage, team, webhooks=count, runs=10)

    def removing(via: Interfaces) -> Use:
        return via.form(f"/settings/webhooks/{client.webhooks.all(team)[-1].id}/remove")

    return lambda via: [
        *uses(via),
        afresh(lambda: removing(via)),
        via.form("/settings/webhooks", url=stage.extra(_receiver).url, team=team, events=_EVENTS),
    ]


def notices(stage: Stage, count: int) -> Uses:
    return _told(stage, apply(stage.client, "lead"), webhooks=1, runs=count)


def slack(stage: Stage, paragraphs: int) -> Uses:
    """A result in Markdown is rewritten for Slack."""
    client, team = stage.client, apply(stage.client, "lead", budget=ROOMY)
    receiver = _listening(stage)
    stage.script(lead=f"## Prices\n\n**Note:** {SENTENCE}\n\n- north\n- south\n\n" * paragraphs)
    hook = client.webhooks.add(receiver.url, format="slack", team=team).id
    stage.finish(client.start(team, "Sum it up."))
    eventually(lambda: receiver.posts)
    return lambda via: [
        via.rest(f"/api/webhooks/{hook}/notices"),
        via.page(f"/settings/webhooks?webhook={hook}"),
    ]


JOBS = {
    "webhooks": Job("webhooks, told of 10 runs", 2, webhooks),
    "notices": Job("notices to one webhook", 20, notices),
    "slack": Job("paragraphs of a result sent to Slack", 50, slack),
}
