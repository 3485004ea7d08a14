"""Many guest computers in a team, and many tasks for one."""

import secrets

from bench import rig
from bench.scale.jobs.runs import reads_of
from bench.scale.stage import Job, Stage, Uses
from rota.testing import delegate, eventually
from tests.guests.support import admit
from tests.support.teams import apply, by_member, first_then


def guests(stage: Stage, count: int) -> Uses:
    """Each comes by an invite of its own, and brings two agents."""
    client, team = stage.client, apply(stage.client, "lead")
    for n in range(count):
        invite, agents = client.guests.invite(team), (f"ann{n}", f"bo{n}")
        if (answer := admit(stage.url, invite, secrets.token_hex(), *agents))[0] != 200:
            raise rig.Failed(f"a guest was refused: {answer}")
    return lambda via: [
        via.rest("/api/guests"),
        *(via.rest(f"/api/teams/{team}/{part}") for part in ("invites", "detail")),
        via.rpc("teams.get", team_id=team),
        via.client(client.guests.presence, team),
        via.command("guests", "list"),
        via.page(f"/teams/{team}/guests"),
        via.form(f"/teams/{team}/invites"),
    ]


def prompts(stage: Stage, count: int) -> Uses:
    host, guest = stage.client, stage.laptop.client()
    team = apply(host, "lead", budget={"tokens": 10**9})
    guest.guests.join(host.guests.invite(team).url, [guest.install_app("far")])
    eventually(lambda: any(each.status == "online" for each in host.guests.all()))
    stage.model.script = by_member(lead=first_then(delegate(*["far"] * count)))
    run = stage.finish(host.start(team, "Ask far."))
    if (done := sum(task.status == "completed" for task in host.tasks(run.id))) != count:
        raise rig.Failed(f"the guest finished {done} of {count} tasks")
    guest.guests.leave(team)
    return reads_of(stage, run)


JOBS = {
    "guests": Job("guests of a team", 5, guests),
    "prompts": Job("tasks for a guest", 5, prompts),
}
