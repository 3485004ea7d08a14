"""Teams and scripts for tests."""

import itertools
import json

from rota.testing import Say, speaker

_numbers = itertools.count(1)


def apply(client, *members, space=None, **keys):
    """Apply a team of a fresh name, and give its id. A member is a name, or its keys."""
    members = [{"name": member} if isinstance(member, str) else member for member in members]
    source = json.dumps({"name": f"team-{next(_numbers)}", "members": members, **keys})
    return client.apply(source, space=space).id


def said_by(model, member):
    return [call for call in model.calls if speaker(call) == member]


def is_first(call):
    return len(call.messages) == 1


def by_member(**replies):
    """A script. Each reply may be a function of the call; other members say who they are."""

    def script(call):
        reply = replies.get(speaker(call), Say(f"from {speaker(call)}"))
        return reply(call) if callable(reply) else reply

    return script


def first_then(first, then=None):
    then = then or Say("final answer")
    return lambda call: first if is_first(call) else then


def in_order(*replies):
    """The last one is repeated. Any may be a function of the call."""
    queue = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda call: reply(call) if callable(reply := next(queue)) else reply


def stored_events(client, run_id):
    return [event for event in client.events(run_id) if event.id is not None]
