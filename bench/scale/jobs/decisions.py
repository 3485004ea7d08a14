"""The inbox: what waits for a person, and answering it."""

from collections.abc import Callable

from bench import rig
from bench.scale.interfaces import Interfaces
from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.records import Cap, Decision, Run
from rota.testing import Say, UseTools, eventually
from tests.support.teams import apply, first_then
from tests.tools.support import PLAIN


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


def answer_each(stage: Stage, run: Run, answer: Callable[[Decision], object]) -> Run:
    while stage.client.wait(run.id).status == "waiting_user":
        for decision in stage.client.decisions(run.id):
            answer(decision)
    return stage.finish(run)


def approvals(stage: Stage, count: int) -> Uses:
    """Each of a turn's calls to a tool server waits until it is allowed in the console."""
    console, servers = Interfaces(stage.cluster), {"s": PLAIN | {"approve": True}}
    team = apply(stage.client, {"name": "lead", "tools": ["s"]}, tool_servers=servers, budget=ROOMY)
    stage.script(lead=[*(UseTools(("s__echo", {"order": n})) for n in range(count)), REPLY])
    run = stage.client.start(team, "Refund them.")
    answer_each(stage, run, lambda it: console.form(f"/inbox/{it.id}", choice="allow").make())
    stage.check_results("order")
    return reads_of(stage, run)


def reviews(stage: Stage, count: int) -> Uses:
    stage.script(lead=REPLY, ann=REPLY)
    plan = [{"key": f"t{n}", "owner": "ann", "brief": "Go", "review": "user"} for n in range(count)]
    run = stage.client.start(apply(stage.client, "lead", "ann", tasks=plan), "Go on.")
    answer_each(stage, run, lambda decision: stage.client.answer(decision.id, "approve"))
    return reads_of(stage, run)


def walls(stage: Stage, count: int) -> Uses:
    """That many runs meet a team's daily cap, and go on when it is raised."""
    client = stage.client
    team = apply(client, "lead", budget={"per_day": {"tokens": 1}})
    stage.script(lead=REPLY)
    runs = [client.start(team, "Go") for _ in range(count)]
    if {client.wait(run.id).status for run in runs} != {"waiting_user"}:
        raise rig.Failed("a run did not wait at the cap")
    client.answer(client.decisions(runs[0].id)[0].id, tokens=10**9)
    for run in runs:
        eventually(lambda run=run: client.get_run(run.id).status == "completed")
    return lambda via: [
        via.rest(f"/api/teams/{team}/budget"),
        via.client(client.set_team_budget, team, per_day=Cap(tokens=10**9)),
        via.command("budget", "--team", team),
        via.form(f"/teams/{team}/budget", day_tokens=10**9),
    ]


JOBS = {
    "inbox": Job("questions that wait", 10, inbox, reads_everything=True),
    "answers": Job("questions answered", 10, answers),
    "approvals": Job("tool calls approved", 10, approvals),
    "reviews": Job("tasks reviewed", 10, reviews),
    "walls": Job("runs that wait at a cap", 10, walls),
}
