"""Following work as it happens. `bench.capacity` has the most that a process holds."""

from contextlib import ExitStack
from dataclasses import replace

from bench import rig
from bench.scale.interfaces import Interfaces
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.testing import Hold, Say
from tests.support.rpc import Socket, request
from tests.support.teams import apply


def sockets(stage: Stage, count: int) -> Uses:
    """Each hears a chat's reply to its end."""
    team = apply(stage.client, "lead")
    stage.script(lead=Say(REPLY, chunks=100))
    with ExitStack() as opened:
        listeners = [opened.enter_context(Socket(stage.url, stage.token)) for _ in range(count)]
        run = stage.client.chat(team, "And now?")
        for listener in listeners:
            listener.hear(f"team.{team}.fanout", run_id=run.id, status="settled")
    return lambda via: []


def streams(stage: Stage, count: int) -> Uses:
    """Each is open before the reply begins."""
    held = Hold(Say(REPLY, chunks=100))
    stage.script(lead=held)
    run = stage.client.start(apply(stage.client, "lead"), "Go")
    followers = [stage.client.events(run.id) for _ in range(count)]
    for events in followers:
        next(events)
    held.gate.set()
    if {[*events][-1].result for events in followers} != {REPLY.strip()}:
        raise rig.Failed("a stream did not end with the result")
    return lambda via: [via.command("watch", run.id)]


def batch(stage: Stage, count: int) -> Uses:
    team = apply(stage.client, "lead")
    calls = [request("teams.create_task", n, team_id=team, subject="Sweep") for n in range(count)]
    adding = Interfaces(stage.cluster).rest("/rpc", calls)
    if errors := [each["error"] for each in adding.make().json() if "error" in each]:
        raise rig.Failed(f"a call was refused: {errors[0]}")
    return lambda via: [replace(adding, interface="RPC")]


JOBS = {
    "sockets": Job("WebSockets that hear a reply", 10, sockets),
    "streams": Job("streams that follow a run", 10, streams),
    "batch": Job("calls in a JSON-RPC batch", 10, batch),
}
