"""Periodic checks, which members set with the `schedule` tool."""

from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.testing import UseTools, eventually
from tests.support.teams import apply, first_then
from tests.triggers.support import make_due

_SET = "schedule", {"action": "set", "member": "scout", "instruction": "Look", "every": "1h"}
_SETTLED = "SELECT count(*) FROM firings WHERE trigger_id = ANY(%s) AND NOT live"


def checks(stage: Stage, count: int) -> Uses:
    """Five are set in each conversation, and each wakes its member once."""
    client, team = stage.client, apply(stage.client, "lead", "scout")
    stage.script(lead=first_then(UseTools(*[_SET] * 5)), scout=REPLY)
    for _ in range(count // 5):
        client.members.send(team, "lead", "Keep watch.", client.conversations.open(team))
    ids = [check.id for check in client.epochs.detail(team).checks]
    for id in ids:
        make_due(stage.cluster, id)
    eventually(lambda: stage.cluster.sql(_SETTLED, ids) == [(count,)])
    return lambda via: [
        via.rest(f"/api/teams/{team}/detail"),
        via.client(client.epochs.detail, team),
        via.page(f"/teams/{team}/triggers"),
    ]


JOBS = {"checks": Job("periodic checks that fire", 5, checks)}
