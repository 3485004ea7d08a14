"""Each place where people talk with members."""

from bench.scale.jobs.runs import reads_of
from bench.scale.stage import REPLY, SENTENCE, Job, Stage, Uses
from rota.testing import Say, UseTools, delegate, eventually
from tests.rest_teams.support import role
from tests.support.teams import apply, first_then


def chat(stage: Stage, messages: int) -> Uses:
    client, team = stage.client, apply(stage.client, "lead")
    stage.script(lead=REPLY)
    last = [stage.finish(client.chat(team, f"And {n}?")) for n in range(messages)][-1]
    return lambda via: [
        *reads_of(stage, last)(via),
        via.rest(f"/api/teams/{team}/chat"),
        via.rpc("teams.chat.history", team_id=team),
        via.client(client.conversations.messages, team, "lead", last.thread_id),
        via.command("chat", team, "One more?"),
        via.page(f"/teams/{team}"),
        via.form(f"/teams/{team}/chat", message="And one more?"),
    ]


def conversations(stage: Stage, count: int) -> Uses:
    client, team = stage.client, apply(stage.client, "lead")
    stage.script(lead=REPLY)
    for n in range(count):
        client.members.send(team, "lead", "Hello", client.conversations.open(team, f"Talk {n}"))
    return lambda via: [
        via.rest(f"/api/teams/{team}/conversations"),
        via.rest(f"/api/teams/{team}/detail"),
        via.client(client.conversations.all, team),
        via.page(f"/teams/{team}"),
    ]


def assistant(stage: Stage, messages: int) -> Uses:
    stage.model.script = lambda call: Say(REPLY)
    talk = stage.client.assistant.open("Prices").id
    for n in range(messages):
        stage.finish(stage.client.assistant.send(talk, f"And {n}?"))
    return lambda via: [
        via.rest(f"/api/spaces/default/conversations/{talk}"),
        via.client(stage.client.assistant.get, talk),
    ]


def collaborations(stage: Stage, count: int) -> Uses:
    """Each has a conversation of its own, which is told of its result."""
    assistant, members = stage.client.assistant, [role("Scout"), role("Editor")]
    start = UseTools(("collab_start", {"name": "Survey", "goal": "Count", "members": members}))
    stage.script(
        Assistant=first_then(start, Say(REPLY)),
        coordinator=first_then(delegate("Scout", "Editor"), Say(REPLY)),
        Scout=REPLY,
        Editor=REPLY,
    )
    talks = [assistant.open("Birds").id for _ in range(count)]
    for talk in talks:
        stage.finish(assistant.send(talk, "Get a team on it."))
    stage.model.wait_for(lambda _: len(stage.calls("Assistant")) == 3 * count)
    eventually(lambda: not stage.cluster.sql("SELECT FROM runs WHERE ended_at IS NULL"))
    team = assistant.collaboration(talk).team_id
    return lambda via: [
        via.rest(f"/api/teams/collab-for-conversation/{talk}"),
        via.client(assistant.get, talk),
        via.client(assistant.keep, team),
        via.page(f"/teams/{team}"),
    ]


def completion(stage: Stage, messages: int) -> Uses:
    stage.script(lead=REPLY)
    roles = ("user", "assistant")
    said = [{"role": roles[n % 2], "content": f"{n}. {SENTENCE}"} for n in range(messages + 1)]
    asked = {"model": apply(stage.client, "lead"), "messages": said}
    stage.client.request("POST", "/v1/chat/completions", asked)
    return lambda via: [via.rest("/v1/chat/completions", asked | {"stream": True})]


JOBS = {
    "chat": Job("messages in a chat", 20, chat),
    "conversations": Job("conversations of a team", 10, conversations),
    "assistant": Job("messages to a space's assistant", 10, assistant),
    "collaborations": Job("collaborations", 3, collaborations),
    "completion": Job("messages in a chat completion", 20, completion),
}
