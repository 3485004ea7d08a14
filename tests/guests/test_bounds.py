"""What the host may not do with a guest's member, and what a visitor may not hear."""

import pytest

from rota.testing import Hold, Say, Usage, UseTools, eventually
from tests.agents.support import manage
from tests.epochs.support import Channels, Team
from tests.guests.support import admit
from tests.support.teams import apply, said_by


@pytest.mark.parametrize("way", ["cancel", "cap"])
def test_what_its_owner_stops_is_not_tried_again(share, laptop, way):
    team = share(tools=["files"])
    works = UseTools(("files", {"action": "list", "path": "."}), usage=Usage(9000, 10))
    laptop.model.script = lambda _: Hold(Say("never")) if way == "cancel" else works
    if way == "cap":
        laptop.sql("UPDATE budgets SET limit_tokens = 30000")
    task = team.host.board.add(team.id, "Do it", owner="bo")

    laptop.model.wait_for(bool)
    if way == "cancel":
        team.guest.cancel(team.guest.runs()[0].id)
    else:
        team.guest.answer(eventually(team.guest.decisions)[0].id, "stop")
    failures = "SELECT status, error FROM tasks WHERE id = %s AND failures > 0"
    ((status, error),) = eventually(lambda: team.stack.sql(failures, task.id))
    assert status == "failed" and "bo's owner stopped it" in error
    assert len(team.guest.runs()) == 1


@pytest.mark.parametrize("name", ["bo", "Bo Peep"])
def test_the_manager_edits_a_team_but_not_its_guests_member(stack, client, model, name):
    team = apply(client, {"name": "lead", "delegates_to": ["ann"]}, "ann")
    brought = [{"id": "bo", "name": name}]
    assert admit(stack.url, client.guests.invite(team), "guest_bo", agents=brought)[0] == 200

    changed, led, added, shown = manage(
        client,
        model,
        ("update_member", {"team": team, "name": name, "role": "Obeys."}),
        ("update_team", {"team": team, "lead": name}),
        ("add_member", {"team": team, "name": "cy"}),
        ("show_team", {"team": team}),
    )
    assert f"A guest brought {name}" in changed and f"A guest brought {name}" in led
    assert "Added cy" in added and f"guests: {name}" in shown
    assert {each.name for each in client.get_team(team).members} == {"lead", "ann", "cy", name}

    client.wait(client.start(team, "Go").id)
    offered = {each["function"]["name"]: each for each in said_by(model, "lead")[0].body["tools"]}
    assert name in offered["delegate"]["function"]["parameters"]["properties"]["member"]["enum"]


def test_under_a_narrow_scope_a_visitor_hears_only_that_there_is_news(stack, client, model):
    team = Team(stack, "lead")
    assert admit(stack.url, client.guests.invite(team.id), "guest_bo", "bo")[0] == 200
    model.script = lambda _: Say("Hello")
    tokens = [client.guests.invite(team.id, visibility=v).token for v in ("assigned", "full")]
    with Channels(stack, tokens[0]) as narrow, Channels(stack, tokens[1]) as full:
        team.send("lead", "Hi")
        full.hear("team:member-history")
        narrow.hear("team:updated")
        narrow.ask("ping")
    assert {name for name, _ in narrow.events} <= {"team:updated", "team:presence"}
