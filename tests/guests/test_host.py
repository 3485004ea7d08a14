"""What a host allows the holder of an invite, and a guest that does not keep to the rules."""

import json
from contextlib import suppress
from functools import partial

import pytest
from websockets.exceptions import ConnectionClosed

from rota import Client, RotaError
from rota.testing import Say, UseTools, delegate, eventually
from rota_api.app import ENDPOINTS
from rota_api.guests.sharing import PERMITS
from rota_services.guests import frames
from tests.epochs.support import Channels, Team
from tests.guests.support import ByHand, Shared, admit
from tests.keeping.support import sum_usage
from tests.support import rpc
from tests.support.http import call
from tests.support.teams import by_member, first_then

TOKEN = "guest_by_hand"
holder = Shared.holder


def unhurried(visitor, method, path):
    status, reply = call(visitor, method, path, {})
    return None if status == 429 else (status, reply)


def test_an_invite_opens_only_what_is_listed_and_only_of_its_team(stack, client, model):
    team, other = Team(stack, "lead"), Team(stack, "lead")
    assert client.guests.presence(team.id) is None
    invite = client.guests.invite(team.id)
    assert invite.url == f"https://rota.example/?office={team.id}&invite={invite.token}"
    assert client.guests.invite(team.id) == invite != client.guests.invite(team.id, 60)
    visitor = holder(stack, invite.token)

    for each in ENDPOINTS:
        if "actor" in each.hints:
            permit = PERMITS.get(each.route)
            is_open = permit and not permit.must_have_joined
            path = each.path.replace("<id>", other.id if is_open else team.id)
            path += "?path=x" * (each.path == "/api/artifacts/content")
            status, reply = eventually(partial(unhurried, visitor, each.method, path))
            assert status == 403 and "Forbidden" in str(reply["error"]), each.route
    assert call(visitor, "POST", "/rpc", rpc.request("teams.list"))[1]["error"]["code"] == rpc.AUTH

    model.script = lambda call: Say("Hello")
    with Channels(stack, invite.token) as channels:
        other.send("lead", "Hi")
        send = f"/api/teams/{team.id}/members/{team.apps['lead']}/send"
        assert call(visitor, "POST", send, {"message": "Hi"})[1]["data"]["finalMessage"] == "Hello"
        channels.hear("team:updated")
        client.guests.revoke(team.id, invite.jti)
        with pytest.raises(ConnectionClosed):
            channels.hear("nothing")
        assert {data["teamId"] for _, data in channels.events} == {team.id}
    assert call(visitor, "GET", f"/api/teams/{team.id}")[0] == 401

    for body, code in [({"scope": {"visiblity": "assigned"}}, 400), ({"ttlMs": 0}, 400)]:
        assert team.call("POST", "invite", body)[0] == code
    assert call(stack, "POST", "/api/teams/nobody/invite", {})[1]["code"] == "TEAM_NOT_FOUND"


def test_a_join_is_refused_with_its_cause(stack, client):
    team, other = Team(stack, "lead"), Team(stack, "lead")
    invite, old = client.guests.invite(team.id), client.guests.invite(team.id, 60)
    stack.sql("UPDATE invites SET expires_at = now() WHERE id = %s", old.jti)
    assert [
        reply["code"]
        for _, reply in (
            admit(stack.url, invite, TOKEN),
            admit(stack.url, old, TOKEN, "bo"),
            admit(stack.url, invite, TOKEN, "bo", teamId=other.id),
            admit(stack.url, invite, TOKEN, "bo", version=0),
        )
    ] == ["NO_MEMBERS", "CREDENTIAL_INVALID", "OFFICE_MISMATCH", "VERSION_INCOMPATIBLE"]
    assert client.guests.all() == []

    for _ in range(2):
        assert admit(stack.url, invite, TOKEN, "lead", "b\0o")[0] == 200
    assert client.guests.all()[0].members[0] == "lead-2" and len(team.get("detail")["members"]) == 3
    with ByHand(stack.url, TOKEN, version=0) as link:
        assert link.closing()[0] == frames.OTHER_VERSION
    with ByHand(stack.url, invite.token) as link:
        assert link.next("bye")


def test_scopes_hold(stack, client, model):
    team = Team(stack, "lead", "ann")
    finds = UseTools(("board", {"action": "finding", "text": "PRIVATE finding"}))
    reports = UseTools(
        ("report", {"summary": "PRIVATE", "documents": [{"title": "Doc", "content": "PRIVATE"}]})
    )
    model.script = by_member(
        lead=first_then(delegate("ann", brief="The subject"), Say("PRIVATE end")),
        ann=first_then(finds, reports),
    )
    epoch = team.sealed(team.run())["id"]
    reads = ("detail", "epochs", "artifacts", f"epochs/{epoch}/board", f"epochs/{epoch}/artifacts")
    artifact = team.get("artifacts")[0]["artifacts"][0]["path"].removeprefix("/artifacts")

    def guest(name, **scope):
        invite = client.guests.invite(team.id, **scope)
        assert admit(stack.url, invite, f"guest_{name}", name)[0] == 200
        visitor = holder(stack, f"guest_{name}")

        def ask(method, path, body=None):
            return call(visitor, method, f"/api/teams/{team.id}/{path}", body)

        def send(member):
            return ask("POST", f"members/{team.apps[member]}/send", {"message": "Hi"})[0]

        seen = json.dumps([ask("GET", path) for path in reads])
        file = call(visitor, "GET", f"/api/artifacts/content?path=/shared/{team.id}{artifact}")[0]
        others = {file, ask("GET", f"chat-messages?appId={team.apps['ann']}")[0]}
        assert ask("GET", f"chat-messages?appId={name}")[0] == 200
        assert call(visitor, "GET", f"/api/artifacts/content?path=/artifacts{artifact}")[0] == 403
        return ask, send, seen, others

    model.script = lambda call: Say("Hello")
    ask, send, seen, others = guest("assigned", visibility="assigned", discoverable=False)
    assert "PRIVATE" not in seen and "The subject" not in seen and others == {403}
    assert ask("POST", "invite", {"scope": {}})[0] == 403
    child = ask("POST", "invite", {})[1]["data"]
    assert child["scope"]["visibility"] == "assigned"

    ask, send, seen, others = guest("hidden", discoverable=False)
    assert "PRIVATE" not in seen and "The subject" in seen and others == {403}

    ask, send, seen, others = guest("reader", visibility="readonly", can_reinvite=False)
    assert send("lead") == ask("POST", "invite", {})[0] == 403
    assert ask("PATCH", "members/reader", {"duty": "x"})[0] == 403
    assert team.call("POST", "tasks", {"subject": "x", "owner": "reader"})[0] == 400

    ask, send, seen, others = guest("full", contactable="lead-only")
    assert "PRIVATE finding" in seen and others == {200}
    assert (send("ann"), send("lead")) == (403, 200)

    client.guests.revoke(team.id, client.guests.invites(team.id)[0].jti)
    assert call(holder(stack, child["token"]), "GET", f"/api/teams/{team.id}")[0] == 401
    assert [each.members for each in client.guests.all()] == [["hidden"], ["reader"], ["full"]]


def flood(link, send):
    with suppress(ConnectionClosed):
        for _ in range(200_000):
            send()
            if link.wire.close_code:
                return


def test_a_guest_that_breaks_the_rules_is_dropped_and_its_turn_is_kept(stack, client, model):
    team = Team(stack, "lead")
    invite = client.guests.invite(team.id)
    for token, agent in ((TOKEN, "bo"), ("guest_other", "cy")):
        admit(stack.url, invite, token, agent)
    model.script = by_member(lead=first_then(delegate("bo")))
    run = client.start(team.id, "Go")
    too_much = {"input_tokens": 10**11, "output_tokens": 0}
    offences = {
        "no frame": lambda link, key: link.wire.send("]["),
        "no frame of": lambda link, key: link.send("work", key=key),
        "far beyond": lambda link, key: link.send("outcome", key=key, usage=too_much),
        "beyond the": lambda link, key: link.send("progress", key=key, usage=None, usd="-1"),
        "too big": lambda link, key: link.wire.send("x" * (frames.LARGEST_FROM_GUEST + 1)),
        "Too many": lambda link, key: flood(link, lambda: link.send("words", key="", text="")),
        "many frames": lambda link, key: flood(link, lambda: link.wire.pong(b"x" * 125)),
    }
    keys = set()
    for reason, offend in offences.items():
        with ByHand(stack.url, TOKEN) as link:
            keys.add(key := link.next("work")["key"])
            offend(link, key)
            assert reason in link.closing()[1]
    assert keys == {key}

    with ByHand(stack.url, "guest_other") as link:
        link.send("outcome", key=key, text="Not its turn")
        link.next("done")
    with ByHand(stack.url, TOKEN) as older:
        older.next("work")
        with ByHand(stack.url, TOKEN) as link:
            link.next("work")
            assert "newer link" in older.closing()[1]
            link.send("call", key=key, id="1", name="shell", arguments='{"command": "true"}')
            assert "There is no tool 'shell'" in link.next("answer")["text"]
            for text in ("Its own", "Sent again"):
                link.send("outcome", key=key, text=text)
                link.next("done")
    assert client.wait(run.id).status == "completed"
    assert [task.result for task in client.tasks(run.id)] == ["Its own"]
    eventually(lambda: {each.status for each in client.guests.all()} == {"offline"})


def test_a_prompt_that_cost_far_more_than_its_allowance_is_still_delivered(stack, client, model):
    team = Team(stack, "lead")
    admit(stack.url, client.guests.invite(team.id), TOKEN, "bo")
    model.script = by_member(lead=first_then(delegate("bo")))
    run = client.start(team.id, "Go", budget_tokens=10**8)
    usage = {"input_tokens": 12 * 10**6, "output_tokens": 1000}
    with ByHand(stack.url, TOKEN) as link:
        key = link.next("work")["key"]
        stack.sql("UPDATE runs SET limit_usd = 50")  # The lead's model has no price to ask it with.
        link.send("outcome", key=key, text="Dear", usage=usage, usd="35")
        link.next("done")

    run = client.wait(run.id)
    assert [task.result for task in client.tasks(run.id)] == ["Dear"]
    assert (run.status, run.usage.input_tokens // 10**6) == ("completed", 5)
    assert stack.sql("SELECT max(usd) FROM steps") == [(10,)]


def test_an_invite_closes_with_the_token_that_made_it(stack, client):
    team, admin = Team(stack, "lead"), client.access.make_token("admin", "admin")
    invite = Client(stack.url, admin.token).guests.invite(team.id)
    assert client.guests.invite(team.id) != invite

    def read():
        return call(holder(stack, invite.token), "GET", f"/api/teams/{team.id}")[0]

    assert read() == 200
    client.access.revoke_token(admin.id)
    assert read() == 401
    assert invite.jti not in [each.jti for each in client.guests.invites(team.id)]


@pytest.mark.parametrize("who_goes", ["the guest", "its admin"])
def test_a_guests_invite_closes_when_its_maker_goes(stack, client, who_goes):
    team, admin = Team(stack, "lead"), client.access.make_token("admin", "admin")
    admit(stack.url, Client(stack.url, admin.token).guests.invite(team.id), TOKEN, "bo")
    guest, path = holder(stack, TOKEN), f"/api/teams/{team.id}"
    newcomer = holder(stack, call(guest, "POST", f"{path}/invite", {})[1]["data"]["token"])
    assert call(newcomer, "GET", path)[0] == 200

    if who_goes == "the guest":
        assert call(guest, "POST", f"{path}/leave", {})[0] == 200
    else:
        client.access.revoke_token(admin.id)
    assert call(newcomer, "GET", path)[0] == 401


def test_a_report_that_comes_days_after_a_cancel_corrects_that_days_usage(stack, client, model):
    team = Team(stack, "lead")
    admit(stack.url, client.guests.invite(team.id), TOKEN, "bo")
    model.script = by_member(lead=first_then(delegate("bo")))
    with ByHand(stack.url, TOKEN) as link:
        run = client.start(team.id, "Go")
        key = link.next("work")["key"]
        link.send("progress", key=key, usage={"input_tokens": 900}, usd="1.5")
        eventually(lambda: stack.sql("SELECT FROM turns WHERE call->>'reported_usd' = '1.5'"))
        client.cancel(run.id)
        stack.sql("UPDATE steps SET created_at = created_at - interval '40 d'")
        sum_usage(stack)
        call(stack, "PUT", f"/api/teams/{team.id}/budget", {"perDay": {"usd": 10}})
        stack.sql("UPDATE budgets SET spent_usd = 3 WHERE period IS NOT NULL")
        link.send("outcome", key=key, usage={"input_tokens": 100}, usd="0.25")
        eventually(lambda: client.get_run(run.id).usage.usd == 0.25)

    used = rpc.post(stack, "teams.usage", team_id=team.id)["total"]
    assert used["input_tokens"] == client.get_run(run.id).usage.input_tokens
    assert stack.sql("SELECT sum(usd) FROM usage_days") == [(0.25,)]
    assert stack.sql("SELECT spent_usd FROM budgets WHERE period IS NOT NULL") == [(3,)]


def test_a_team_file_cannot_take_over_a_guests_member(stack, client):
    team = client.apply("name: shared\nmembers: [{name: lead}]")
    admit(stack.url, client.guests.invite(team.id), TOKEN, "bo")
    with pytest.raises(RotaError, match="A guest has brought a member named bo"):
        client.apply("name: shared\nmembers: [{name: lead}, {name: Bo}]")
