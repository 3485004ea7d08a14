"""A team with stages, driven over the wire of `rota team`."""

from rota.testing import UseTools
from tests.support.http import call
from tests.support.teams import apply

MODEL = "openai:house"
PRICES = {MODEL: {"input": 0, "output": 1000}, "backup:house": {"input": 0, "output": 1000}}


def step(action, **arguments):
    """A lead's reply that acts on its item."""
    return UseTools(("items", {"action": action, **arguments}))


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def ask(server, verb, **arguments):
    while True:
        status, reply = call(server, "POST", f"/api/team/{verb}", arguments)
        if status != 200:
            raise Refused(status, reply["error"])
        data = reply["data"]
        if not (isinstance(data, dict) and "notYet" in data):
            return data
        verb, arguments = data["notYet"], data["arguments"]


class Staged:
    """Each output token costs a tenth of a cent, and a reply has 100 at most."""

    def __init__(self, stack, *members, **keys):
        members = members or ("lead", "ann", "bob")
        members = [{"name": m, "max_tokens": 100} if isinstance(m, str) else m for m in members]
        keys = {"gates": ["discuss", "ship"], "drive": False, "model": MODEL, **keys}
        keys.setdefault("budget", {"per_item": {"usd": 5}})
        self.stack, self.client = stack, stack.client()
        self.id = apply(self.client, *members, prices=PRICES, **keys)

    def ask(self, verb, **arguments):
        return ask(self.stack, verb, team=self.id, **arguments)

    def put(self, key="x", expect=None, **patch):
        return self.ask("put", patch={"id": key, **patch}, expect=expect)["item"]

    def item(self, key="x"):
        return self.ask("item", item=key)

    def open_gate(self, name, key="x"):
        return self.put(key, status="gate", gate={"name": name, "state": "pending"})

    def decide(self, verdict="approve", key="x", **more):
        expect = {"ts": self.item(key)["ts"]}
        return self.ask("gate", item=key, verdict=verdict, **{"expect": expect, **more})

    def fund(self, usd, key="x"):
        return self.ask("budget", item=key, usd=usd, expect={"id": key})

    def pass_gate(self, name, key="x"):
        self.open_gate(name, key)
        return self.decide(key=key)

    def dispatch(self, member, key="x", **more):
        return self.ask("dispatch", item=key, member=member, **more)

    def ended(self, started):
        return self.ask("ended", id=started["run"])

    def posts(self, key="x"):
        return [(post["from"], post["kind"], post["text"]) for post in self.ask("tail", item=key)]

    def task_id(self, key="x"):
        return str(self.stack.sql("SELECT id FROM items WHERE key = %s", key)[0][0])
