"""Many guest computers in a team, and many tasks for one."""

import secrets

from bench import rig
from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.jobs.runs import reads_of
from bench.scale.stage import Job, Stage, Uses
from rota.testing import delegate, eventually
from tests.agents.support import fresh
from tests.guests.support import admit
from tests.support.teams import apply, by_member, first_then


def guests(stage: Stage, count: int) -> Uses:
    """Each brings two agents."""
    client, team = stage.client, apply(stage.client, "lead")

    def welcome(n: int) -> None:
        invite, agents = client.guests.invite(team), (f"ann{n}", f"bo{n}")
        if (answer := admit(stage.url, invite, secrets.token_hex(), *agents))[0] != 200:
            raise rig.Failed(f"a guest was refused: {answer}")

    def revoking(via: Interfaces) -> Use:
        unused = client.guests.invite(team, seconds=3600)  # The usual life would give the guests'.
        return via.form(f"/teams/{team}/invites/{unused.jti}/revoke")

    def removing(via: Interfaces) -> Use:
        welcome(count)
        newest = client.guests.presence(team).nodes[-1]
        return via.form(f"/teams/{team}/guests/{newest.node_id}/remove")

    for n in range(count):
        welcome(n)
    return lambda via: [
        via.rest("/api/guests"),
        *(via.rest(f"/api/teams/{team}/{part}") for part in ("invites", "detail")),
        via.rpc("teams.get", team_id=team),
        via.client(client.guests.presence, team),
        via.command("guests", "list"),
        via.page(f"/teams/{team}/guests"),
        via.form(f"/teams/{team}/invites"),
        afresh(lambda: revoking(via)),
        afresh(lambda: removing(via)),
    ]


def prompts(stage: Stage, count: int) -> Uses:
    host, guest = stage.client, stage.laptop.client()
    team = apply(host, "lead", budget={"tokens": 10**9})
    far = fresh("far")
    agent, laptop = guest.install_app(far), Interfaces(stage.laptop)

    def join() -> None:
        guest.guests.join(host.guests.invite(team).url, [agent])
        eventually(lambda: any(each.status == "online" for each in host.guests.all()))

    def leaving() -> Use:
        join()
        return laptop.form(f"/teams/{team}/leave")

    join()
    stage.model.script = by_member(lead=first_then(delegate(*[far] * count)))
    run = stage.finish(host.start(team, "Ask far."))
    if (done := sum(task.status == "completed" for task in host.tasks(run.id))) != count:
        raise rig.Failed(f"the guest finished {done} of {count} tasks")
    guest.guests.leave(team)
    return lambda via: [*reads_of(stage, run)(via), afresh(leaving)]


JOBS = {
    "guests": Job("guests of a team", 5, guests),
    "prompts": Job("tasks for a guest", 5, prompts),
}
