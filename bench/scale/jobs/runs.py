"""One large run, of each shape, and its fork, retry and cancel."""

import json
from dataclasses import replace

from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.stage import REPLY, SENTENCE, Job, Stage, Uses
from rota.records import Run
from rota.testing import Fail, Hold, Say, UseTools, delegate
from tests.files.support import report, team_with_files, write
from tests.support.teams import apply

ROOMY = {"tokens": 10**9}


def reads_of(stage: Stage, run: Run) -> Uses:
    def uses(via: Interfaces) -> list[Use]:
        turn = stage.client.turns(run.id)[0]
        return [
            *(via.rest(f"/api/runs/{run.id}/{part}") for part in ("steps", "tasks", "turns")),
            via.rest(f"/api/teams/{run.team_id}/epochs/{run.thread_id}/board"),
            via.rpc("teams.chat.thread", team_id=run.team_id),
            via.mcp("get_run", run_id=run.id),
            via.client(stage.client.events, run.id),
            via.command("show", run.id),
            via.page(f"/runs/{run.id}"),
            via.page(f"/runs/{run.id}?turn={turn.id}"),
        ]

    return uses


def writes(count: int) -> list[UseTools]:
    return [UseTools(write(f"{n}.md", REPLY)) for n in range(count)]


def _briefs(count: int) -> UseTools:
    return UseTools(*(delegate("ann", brief=f"Look at region {n}.").calls[0] for n in range(count)))


def turn_of_tool_calls(stage: Stage, count: int) -> Run:
    team = team_with_files(stage.client, budget=ROOMY)
    stage.script(lead=[*writes(count), REPLY])
    return stage.finish(stage.client.start(team, "Write it up."))


def tool_calls(stage: Stage, count: int) -> Uses:
    return reads_of(stage, turn_of_tool_calls(stage, count))


def tasks(stage: Stage, count: int) -> Uses:
    stage.script(lead=[_briefs(count), REPLY], ann=REPLY)
    team = apply(stage.client, "lead", "ann")
    return reads_of(stage, stage.finish(stage.client.start(team, "Look at every region.")))


def tasks_that_deliver(stage: Stage, count: int) -> Run:
    names = [f"part-{n}.md" for n in range(count)]
    deliveries = (UseTools(write(name, REPLY), report(name)) for name in names)
    stage.script(lead=[_briefs(count), REPLY], ann=[*deliveries])
    team = apply(stage.client, "lead", {"name": "ann", "tools": ["files"]}, budget=ROOMY)
    return stage.finish(stage.client.start(team, "Write it up."))


def _chain(stage: Stage, count: int) -> str:
    """Each task waits for the two before it."""
    after = [[f"t{k}" for k in range(max(n - 2, 0), n)] for n in range(count)]
    steps = [
        {"key": f"t{n}", "owner": "ann", "brief": "Go", "after": after[n]} for n in range(count)
    ]
    return apply(stage.client, "lead", "ann", tasks=steps)


def plan(stage: Stage, count: int) -> Uses:
    stage.script(lead=REPLY, ann=REPLY)
    return reads_of(stage, stage.finish(stage.client.start(_chain(stage, count), "Go on.")))


def members(stage: Stage, count: int) -> Uses:
    names = [f"m{n}" for n in range(count)]
    stage.script(lead=[delegate(*names), REPLY], **dict.fromkeys(names, REPLY))
    team = apply(stage.client, "lead", *names)
    return reads_of(stage, stage.finish(stage.client.start(team, "Ask everyone.")))


def transcript(stage: Stage, tokens: int) -> Uses:
    """The long text is stored once, and read by each of 21 calls."""
    team = team_with_files(stage.client, budget=ROOMY)
    stage.script(lead=[*writes(20), REPLY])
    text = "".join(f"{n}. {SENTENCE}" for n in range(tokens // 14))
    run = stage.client.start(team, "Sum it up.", files={"long.txt": text})
    return reads_of(stage, stage.finish(run))


def fork(stage: Stage, count: int) -> Uses:
    """With its last reply corrected, a fork reuses all the rest, and delivers the same files."""
    run = tasks_that_deliver(stage, count)
    last = len(stage.client.steps(run.id))

    def fork_and_wait() -> Run:
        return stage.finish(stage.client.fork(run.id, last, result="Corrected"))

    forked = fork_and_wait()
    return lambda via: [
        via.rest(f"/api/runs/{forked.id}/steps"),
        via.client(fork_and_wait),
        via.command("fork", run.id, "--at", str(last), "--result", "Corrected"),
        via.page(f"/runs/{forked.id}"),
        stage.finishing(via.form(f"/runs/{run.id}/fork", at=last, result="Corrected")),
    ]


def retry(stage: Stage, count: int) -> Uses:
    stage.script(lead=[_briefs(count), Fail(400)], ann=REPLY)
    run = stage.client.wait(stage.client.start(apply(stage.client, "lead", "ann"), "Look.").id)
    stage.script(lead=REPLY)

    def retry_and_wait() -> Run:
        return stage.finish(stage.client.retry(run.id))

    retry_and_wait()
    return lambda via: [
        via.client(retry_and_wait),
        via.command("retry", run.id),
        stage.finishing(via.form(f"/runs/{run.id}/retry")),
    ]


def cancel(stage: Stage, count: int) -> Uses:
    client, team = stage.client, _chain(stage, count)
    stage.script(lead=REPLY, ann=Hold(Say("never")))

    def under_way() -> Run:
        earlier = len(stage.model.calls)
        run = client.start(team, "Go on.")
        stage.model.wait_for(lambda calls: len(calls) > earlier)
        return run

    def stopping_a_turn(via: Interfaces) -> Use:
        """With the wait for what that does to the tasks behind it."""
        run = under_way()
        form = via.form(f"/turns/{client.turns(run.id)[0].id}/stop")
        return replace(form, make=lambda: (form.make(), client.wait(run.id)))

    reads = reads_of(stage, client.cancel(under_way().id))
    return lambda via: [
        *reads(via),
        afresh(lambda: via.form(f"/runs/{under_way().id}/stop")),
        afresh(lambda: stopping_a_turn(via)),
    ]


def typed(stage: Stage, rows: int) -> Uses:
    """Its input and its result each have that many rows."""
    data = {"rows": [{"region": f"r{n}", "price": n} for n in range(rows)]}
    row = {"type": "object", "required": ["region", "price"]}
    schema = {"type": "object", "properties": {"rows": {"type": "array", "items": row}}}
    stage.script(lead=json.dumps(data))
    team = apply(stage.client, "lead", budget=ROOMY)
    run = stage.finish(stage.client.start(team, "Check them.", input=data, output_schema=schema))
    return lambda via: [
        via.rest(f"/api/runs/{run.id}/input"),
        via.client(stage.client.get_run, run.id),
        via.command("show", run.id),
        via.page(f"/runs/{run.id}"),
    ]


JOBS = {
    "tools": Job("tool calls in a turn", 20, tool_calls),
    "tasks": Job("tasks of one lead", 10, tasks),
    "plan": Job("tasks in a chain", 10, plan),
    "members": Job("members", 5, members),
    "transcript": Job("tokens of transcript", 10_000, transcript),
    "fork": Job("tasks in a fork", 10, fork),
    "retry": Job("tasks in a retry", 10, retry),
    "cancel": Job("tasks cancelled at once", 50, cancel),
    "typed": Job("rows of typed input and result", 200, typed),
}
