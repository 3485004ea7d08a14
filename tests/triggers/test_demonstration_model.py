import json

import pytest

from rota.testing import Cluster, Say, eventually
from tests.notices.receiver import Receiver
from tests.support.invariants import assert_sound
from tests.triggers.support import Trigger, make_due, webhook


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()


def test_unattended_work_uses_it_only_if_it_was_chosen(tmp_path, server_env, model, receiver):
    def fire(trigger):
        before = trigger.outcomes()
        make_due(stack, trigger.id)
        trigger.await_outcomes(*before, "started")
        return trigger.runs()[-1]

    model.script = lambda call: Say("Made up.")
    env = server_env | {"ROTA_MODEL": "tiny:x", "SLACK_URL": f"{receiver.url}/slack"}
    with Cluster(tmp_path, env, workers=1) as stack:
        client = stack.client()
        client.policy.change(addresses=["127.0.0.1"])
        file = {"name": "brief", "goal": "Brief us", "members": [{"name": "editor"}]}
        team = client.apply(json.dumps(file | {"notify": [{"url": "${SLACK_URL}"}]})).id
        weekly, hook = Trigger(stack, "schedule", {"every": "7d"}, team), webhook(stack, team)

        hook.deliver({})
        hook.await_outcomes("started")
        for run in (fire(weekly), *hook.runs()):
            assert run.status == "failed" and "tiny:x, a demonstration model" in run.error
        assert b"a demonstration model" in receiver.wait("/slack", 1)[0].body
        assert not model.calls
        assert client.run(team).result == "Made up."

        eventually(lambda: weekly.read()["failures"] == 1)
        client.apply(json.dumps(file | {"model": "tiny:x"}))
        assert fire(weekly).result == "Made up."
        assert_sound(stack)
