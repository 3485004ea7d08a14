"""The inbox: questions that wait, and answering them."""

from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.records import Run
from rota.testing import Say, UseTools, eventually
from tests.support.teams import apply, first_then


def _asking(stage: Stage, count: int) -> Run:
    """A run in which each of that many tasks waits for an answer."""
    question = UseTools(("ask_user", {"question": "Which region?", "choices": ["north", "south"]}))
    stage.script(lead=REPLY, ann=first_then(question, Say(REPLY)))
    plan = [{"key": f"t{n}", "owner": "ann", "brief": "Ask first"} for n in range(count)]
    run = stage.client.start(apply(stage.client, "lead", "ann", tasks=plan), "Go on.")
    waiting = "SELECT count(*) FROM decisions WHERE run_id = %s"
    eventually(lambda: stage.cluster.sql(waiting, run.id) == [(count,)])
    return run


def inbox(stage: Stage, count: int) -> Uses:
    run = _asking(stage, count)
    return lambda via: [
        via.rest("/api/decisions"),
        via.rest(f"/api/teams/{run.team_id}/detail"),
        via.mcp("get_run", run_id=run.id),
        via.client(stage.client.decisions, run.id),
        via.command("inbox", "--run", run.id, "--list"),
        via.page("/inbox"),
        via.page(f"/runs/{run.id}"),
    ]


def answers(stage: Stage, count: int) -> Uses:
    run = _asking(stage, count)
    for decision in stage.client.decisions(run.id):
        stage.client.answer(decision.id, "north")
    stage.finish(run)
    return lambda via: [via.client(stage.client.decisions, run.id, "answered")]


JOBS = {
    "inbox": Job("questions that wait", 10, inbox, reads_everything=True),
    "answers": Job("questions answered", 10, answers),
}
