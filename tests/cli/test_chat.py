"""`rota chat`, in a pipe and on a terminal."""

import json
import signal
import subprocess

import pytest

from rota import RotaError
from rota.testing import Fail, Hold, Say, UseTools
from tests.cli.processes import COMMAND, PATIENCE
from tests.support.teams import apply, by_member, first_then, said_by

HOSTILE = "[bold]a[/nothing] \x1b]0;title\x07\nbob: forged"


@pytest.fixture
def team(client, model):
    model.script = by_member()
    return apply(client, "lead", "ann", "bob")


def at_prompt(rota, team):
    chat = rota.start("chat", team, terminal=True)
    chat.expect("you>")
    return chat


def test_the_client_sends_follows_and_reads_back(client, team):
    run = client.chat(team, "@ann hello")
    posted = [(e.member, e.text) for e in client.events(run.id) if e.type == "message.posted"]
    assert (run.kind, posted) == ("chat", [("user", "@ann hello"), ("ann", "from ann")])
    assert [(message.member, message.text) for message in client.chat_history(team)] == posted
    assert [message.run_id for message in client.chat_history(team, limit=1)] == [run.id]
    with pytest.raises(RotaError, match="A message must have"):
        client.chat(team, " ")


def test_one_message_gives_the_replies_alone_on_stdout(rota, model, client, team):
    model.script = by_member(ann=Say(HOSTILE))
    done = rota("chat", team, "@ann and @bobb, hello")
    assert done.stdout == "ann: [bold]a[/nothing] ␛]0;title␇\n  bob: forged\n"
    assert done.returncode == 0 and done.stderr.startswith("* Not delivered: nobody is named bobb")
    assert rota("chat", team, "--history", "1").stdout == done.stdout
    assert "* Not delivered" in rota("watch", client.runs(team)[0].id).stderr
    assert " chat  completed " in rota("runs", "--team", team).stdout


def test_an_empty_reply_is_pointed_out(rota, model, team):
    model.script = by_member(lead=Say(""))
    done = rota("chat", team, "Hello")
    assert (done.stdout, done.stderr) == ("", "* Nobody replied with any text.\n")


def test_piped_input_is_one_message(rota, model, team):
    done = subprocess.run(
        [*COMMAND, "chat", team, "--json"],
        input="Read this:\nline two\n",
        env=rota.env,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    (reply,) = map(json.loads, done.stdout.splitlines())
    assert (reply["member"], reply["text"]) == ("lead", "from lead")
    assert "Read this:\nline two" in model.calls[0].text
    assert rota("chat", team).returncode == 2


def test_a_script_learns_of_failures_and_decisions(rota, model, team):
    model.script = by_member(ann=Fail(400, "no"), bob=UseTools(("ask_user", {"question": "Rye?"})))
    failed, waiting = rota("chat", team, "@ann hi"), rota("chat", team, "@bob hi")
    assert failed.returncode == 1 and "ann could not answer" in failed.stderr
    assert waiting.returncode == 3 and "Rye?" in waiting.stderr


def test_a_template_becomes_a_team_to_talk_to(rota, model, client):
    client.save_template("name: chatty\nmembers: [{name: host}]")
    model.script = by_member()
    assert rota("chat", "chatty", "hello").stdout == "host: from host\n"
    client.remove_template("chatty")


def test_a_conversation_on_a_terminal(rota, model, client, team):
    client.wait(client.chat(team, "earlier words").id)
    question = UseTools(("ask_user", {"question": "Rye or wheat?"}))
    model.script = by_member(ann=first_then(question, Say(HOSTILE)))
    chat = at_prompt(rota, team)
    assert "earlier words" in chat.seen and "from lead" in chat.seen
    chat.type("@An\tone\x1b\rtwo\r")
    chat.expect("Your answer: ")
    chat.type("Rye\n")
    chat.expect("[bold]a[/nothing] ␛]0;title␇")
    chat.expect("you>")
    chat.type("\x04")
    assert chat.finish() == 0
    assert "@ann one\ntwo" in said_by(model, "ann")[0].text
    assert "Rye" in said_by(model, "ann")[1].last
    assert chat.seen.count("earlier words") == 1 and "\x1b]0;" not in chat.seen


def test_ctrl_c_stops_the_replies_and_sigterm_the_chat(rota, model, client, team):
    model.script = lambda call: Hold(Say("never finished"), after_chunks=1)
    chat = at_prompt(rota, team)
    chat.type("@all go\r")
    chat.expect("3 working")
    chat.process.send_signal(signal.SIGINT)
    chat.expect("Stopped")
    chat.expect("you>")
    chat.type("again\r")
    chat.expect("1 working")
    chat.process.terminate()
    assert chat.finish() == 130
    assert [run.status for run in client.runs(team)] == ["cancelled", "cancelled"]


def test_a_files_new_secret_is_shown_or_not_yet_made(rota, model, client):
    model.script = by_member()
    hook = {"name": "issues", "type": "webhook", "path": "chatted"}
    file = {"name": "hooked", "goal": "Go", "members": [{"name": "lead"}], "triggers": [hook]}
    (rota.folder / "team.yaml").write_text(json.dumps(file))
    for command in ("run", "chat"):
        assert rota(command, "team.yaml", "Hello").returncode == 0
        assert "rota apply" in client.triggers.all("hooked")[0].error

    rota.start("chat", "team.yaml", terminal=True).expect("shown only now")
