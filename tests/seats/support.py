import itertools
import json
import threading

import pytest

from rota import RotaError
from rota.testing import Hold, Say, Usage, UseTools, speaker

NORTH, SOUTH = "north", "south"
TOKEN = "marker-of-a-forge-token"
CALL = Usage(input_tokens=100, output_tokens=100)  # A cent.
_MODELS = ("openai:test", "anthropic:test")
_numbers = itertools.count(1)


def seat(name, **keys):
    return {"name": name, "tools": ["shell"], "max_tokens": 100, **keys}


def commit(name, text="text"):
    return f"echo {text} > {name} && git add {name} && git commit -qm 'Write {name}'"


class Team:
    """A team with stages, led by hand, whose seats run the commands that they are given."""

    def __init__(self, client, model, *members, **keys):
        self.client, self.name = client, f"crew-{next(_numbers)}"
        self._replies, self._model = {}, model
        defaults = {
            "drive": False,
            "budget": {"per_item": {"usd": 5}},
            "prices": {name: {"input": 0, "output": 100} for name in _MODELS},
            "providers": [{"model": name} for name in _MODELS],
        }
        self._spec = {"name": self.name, "members": [{"name": "lead"}, *members], **defaults}
        self.apply(**keys)

    def apply(self, **keys):
        self._spec |= keys
        self.client.apply(json.dumps(self._spec))

    @classmethod
    def beside(cls, site, *arguments, **keys):
        return cls(*arguments, workspaces=str(site.parent), workspaces_machine=NORTH, **keys)

    def ask(self, verb, **arguments):
        arguments = {"team": self.name, **arguments}
        while True:
            answer = self.client.request("POST", f"/api/team/{verb}", arguments)
            if "notYet" not in answer:
                return answer
            verb, arguments = answer["notYet"], answer["arguments"]

    def refusal(self, verb, **arguments):
        with pytest.raises(RotaError) as refused:
            answer = self.ask(verb, **arguments)
            if verb == "dispatch":  # On a busy machine it answers before its repository has.
                self.end(answer)
        assert refused.value.status == 409, refused.value
        return str(refused.value)

    def put(self, **patch):
        return self.ask("put", patch={"id": "fix", **patch})["item"]

    def item(self):
        return self.ask("item", item="fix")

    def posts(self, kind):
        return [post for post in self.ask("tail", count=100) if post["kind"] == kind]

    def start(self, member, *steps, then=None, **arguments):
        """A step is a shell command, or a reply."""
        replies = [
            UseTools(("shell", {"command": step}), usage=CALL) if isinstance(step, str) else step
            for step in steps
        ]
        self._replies[member] = [*replies, then or Say("done: it is there", CALL)]
        self._model.script = self._reply
        return self.ask("dispatch", member=member, item="fix", **arguments)

    def end(self, started):
        return self.ask("ended", id=started["run"])

    def run(self, member, *steps, **arguments):
        return self.end(self.start(member, *steps, **arguments))

    def run_together(self, **commands):
        """All start from one trunk, and end at one moment."""
        gate = threading.Event()
        last = Hold(Say("done: it is there", CALL), gate)
        started = [self.start(*each, then=last, maxUsd=1) for each in commands.items()]
        self._model.wait_for(lambda calls: sum(len(c.messages) > 1 for c in calls) == len(commands))
        gate.set()
        return [self.end(each) for each in started]

    def branch(self, name="trunk"):
        return f"team/{self.name}/fix/{name}"

    def _reply(self, call):
        replies = self._replies[speaker(call)]
        made = sum(message["role"] == "assistant" for message in call.messages)
        return replies[min(made, len(replies) - 1)]
