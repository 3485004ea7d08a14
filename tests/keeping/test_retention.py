import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rota import RotaError
from rota.testing import Hold, Say, eventually
from rota_services.db.rows import metadata
from tests.keeping import sample
from tests.keeping.releasing import BACKUP, STORED
from tests.keeping.support import age, left_by_retention, restore, sum_usage
from tests.support.teams import apply

_NOTICE = """INSERT INTO notices (id, space_id, webhook_id, type, data, status, tries, due_at,
    created_at) SELECT gen_random_uuid(), space_id, id, 'webhook.test', '{}', %s, '[]',
    now() + %s::interval, now() - %s::interval FROM webhooks, generate_series(1, %s)"""


def test_only_old_ended_work_goes_and_only_where_that_was_asked_for(
    stack, client, model, lone_rota
):
    def ended(team, goal="Go"):
        return client.wait(client.start(team, goal).id)

    model.script = sample.script
    team = client.apply(json.dumps(sample.TEAM)).id
    old = sample.deliver(client, team)
    fork, forked_now = sample.fork(client, old.id), ended(team)
    waiting, chat = ended(team, "Ask"), client.wait(client.chat(team, "Hello").id)
    client.create_space("other")
    elsewhere = ended(apply(client, "lead", space="other"))
    model.script = lambda call: Hold(Say("never"))
    model.calls.clear()
    open_fork = client.request("POST", f"/api/runs/{forked_now.id}/fork", {"at": 1})["id"]
    eventually(lambda: model.calls)
    client.request("POST", f"/api/teams/{team}/notes", {"text": "Remember"})
    stack.sql("UPDATE notes SET run_id = %s", old.id)
    client.request("POST", "/api/webhooks", {"url": "https://nowhere.invalid", "enabled": False})
    stack.sql(_NOTICE, "delivered", None, "10 d", 250)
    stack.sql(_NOTICE, "failed", None, "1 d", 1)
    stack.sql(_NOTICE, "waiting", "1 h", "10 d", 1)
    age(stack, old, forked_now, waiting, chat, elsewhere)
    everything, spent = left_by_retention(stack), client.usage(team)

    sum_usage(stack)
    assert (client.retention().days_in_force, left_by_retention(stack)) == (0, everything)
    client.set_retention(11)
    assert left_by_retention(stack) == everything
    assert stack.sql("SELECT count(*) FROM notices") == [(252,)]
    assert lone_rota("retention", "7", **stack.env).stdout == "Ended work is kept for 7 days.\n"
    eventually(lambda: left_by_retention(stack) == everything - {old.id})

    with pytest.raises(RotaError, match="no run"):
        client.get_run(old.id)
    for table in (each.name for each in metadata.sorted_tables if "thread_id" in each.c):
        assert not stack.sql(f"SELECT FROM {table} WHERE thread_id = %s", old.thread_id), table
    assert client.usage(team) == spent
    assert len(client.request("GET", f"/api/teams/{team}/notes")) == 1
    assert stack.sql("SELECT status FROM notices ORDER BY 1") == [("failed",), ("waiting",)]
    model.script = sample.script
    sample.assert_delivered(client, sample.fork(client, fork.id).id)

    client.cancel(open_fork)
    eventually(lambda: everything - left_by_retention(stack) == {old.id, forked_now.id})


def test_spend_is_summed_before_its_steps_go(stack, client, model):
    model.script = lambda call: Say("done")
    run = client.wait(client.start(apply(client, "lead"), "Go").id)
    age(stack, run)
    client.set_retention(1)

    assert left_by_retention(stack) == {run.id}
    sum_usage(stack)
    eventually(lambda: not left_by_retention(stack))
    assert client.usage(run.team_id).total.calls == 1


def test_a_restore_brings_back_nothing_that_retention_deleted(stack, client, model):
    model.script = lambda call: Say("done")
    team = apply(client, "lead", tasks=[{"key": "old", "owner": "lead", "brief": "Go"}])
    run, by_hand = client.wait(client.start(team, "Go").id), client.board.add(team, "By hand")
    snapshot = client.snapshots.take(team)
    client.board.remove(by_hand.id)
    age(stack, run)
    sum_usage(stack)
    client.set_retention(1)
    eventually(lambda: not left_by_retention(stack))

    for dry_run in (True, False):
        client.snapshots.restore(snapshot.id, dry_run)
    assert [task.subject for task in client.board.all(team)] == ["By hand"]


def test_the_audit_log_has_the_period_that_was_set(client):
    for days in (30, 0):
        client.set_retention(days)
        assert client.access.audit(limit=1)[0].facts["retentionDays"] == days


def test_a_run_stays_until_the_host_that_it_was_done_for_has_its_outcome(spare):
    """With no worker, which would dial that host."""
    restore(spare, (STORED[-1] / BACKUP).read_bytes(), without_secrets=True)
    spare.sql("""
        INSERT INTO joined_teams
            (id, space_id, team_id, url, token, agents, name, revision, mirror, joined_at)
        SELECT id, space_id, id, '', '', '{}', '', 0, '{}', now() FROM runs;
        INSERT INTO assignments (joined_id, key, space_id, thread_id, run_id, files)
        SELECT id, 'key', space_id, thread_id, id, '{}' FROM runs;
        UPDATE threads SET created_at = now() - interval '9 d', active_at = NULL;
        DELETE FROM space_policies;
        INSERT INTO space_policies (space_id, addresses, retention_days)
        SELECT id, '[]', 7 FROM spaces""")
    sum_usage(spare)

    ((failed,),) = spare.sql("SELECT id::text FROM runs WHERE status = 'failed'")
    assert failed in left_by_retention(spare)
    spare.sql("DELETE FROM assignments")
    assert failed not in left_by_retention(spare)


def test_a_spaces_first_period_and_first_grant_may_come_at_once(client):
    with ThreadPoolExecutor() as pool:
        for number in range(5):
            space = client.create_space(f"raced-{number}").id
            policy = f"/api/spaces/{space}/policy"
            granting = pool.submit(client.request, "PATCH", policy, {"models": ["openai:*"]})
            client.set_retention(900, space)
            granting.result()

            assert client.retention(space).days_in_force == 900
            assert client.request("GET", policy)["models"] == ["openai:*"]
