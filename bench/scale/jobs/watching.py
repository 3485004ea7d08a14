"""What work costs while an operator watches it: exported traces, and Flower."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from celery import Celery

from bench import rig
from bench.scale.interfaces import Use
from bench.scale.jobs.history import finished_runs
from bench.scale.jobs.runs import ROOMY, reads_of, writes
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.testing import eventually
from rota.testing.cluster import Api
from tests.agents.support import fresh
from tests.observe.collector import Collector
from tests.observe.flower import Flower
from tests.support.http import opened
from tests.support.teams import apply


class Exporting(NamedTuple):
    api: Api
    machine: str
    collector: Collector


@contextmanager
def _exporting(stage: Stage) -> Iterator[Exporting]:
    with Collector() as collector:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
        with (
            stage.running(Api(stage.cluster, "traced-api", env)) as api,
            stage.labelled_worker("traced", env) as machine,
        ):
            yield Exporting(api, machine, collector)


def traces(stage: Stage, count: int, exporting: Exporting) -> Uses:
    """It ends when the collector has a span for each model call and tool call."""
    api, machine, collector = exporting
    collector.bodies.clear()
    lead = {"name": "lead", "tools": ["files"], "machine": machine}
    order = {"teamId": apply(stage.client, lead, budget=ROOMY), "goal": "Write it up."}
    stage.script(lead=[*writes(count), REPLY])
    trace = secrets.token_hex(16)
    caller = {"traceparent": f"00-{trace}-{secrets.token_hex(8)}-01"}
    with opened(api.url, stage.token, "POST", "/api/runs", order, caller) as reply:
        run = stage.finish(stage.client.get_run(json.load(reply)["data"]["id"]))
    steps_turn_and_request = 2 * count + 3
    eventually(lambda: len(collector.spans(trace)) >= steps_turn_and_request, what="the spans")
    return reads_of(stage, run)


@contextmanager
def _flower(stage: Stage) -> Iterator[Flower]:
    with stage.running(Flower(stage.cluster)) as flower:
        team = apply(stage.client, "lead")

        def hears() -> object:
            finished_runs(stage, team, 1)
            return flower.get("/api/tasks?state=SUCCESS")

        eventually(hears)
        yield flower
    with Celery(broker=stage.cluster.redis.url) as app:  # Or the worker would go on sending events.
        if not app.control.disable_events(reply=True, limit=1, timeout=30):
            raise rig.Failed("the worker still sends events")


def flower(stage: Stage, count: int, flower: Flower) -> Uses:
    """It ends when Flower shows each turn as done."""
    team = apply(stage.client, "lead", name=(name := fresh("watched")))
    finished_runs(stage, team, count)
    done = f"/api/tasks?state=SUCCESS&search={name}"
    eventually(lambda: len(flower.get(done)) == count, what="Flower to show each turn")

    def page(method: str, path: str) -> Use:
        def make() -> None:
            if (answer := flower.ask(method, path))[0] != 200:
                raise rig.Failed(f"Flower gave {answer}")

        return Use("console", f"Flower's {path.partition('?')[0]}", make)

    table = "draw=1&start=0&length=15&search[value]=&order[0][column]=0&order[0][dir]=desc"
    return lambda via: [
        page("GET", "/workers?json=1"),
        page("POST", f"/tasks/datatable?{table}&columns[0][data]=received"),
    ]


JOBS = {
    "traces": Job.with_extra("tool calls in a turn, traced", 20, traces, _exporting),
    "flower": Job.with_extra("turns that Flower watches", 20, flower, _flower),
}
