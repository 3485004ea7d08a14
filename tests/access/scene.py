"""Two furnished spaces, and callers of each kind, who have their roles in the first."""

from tests.access.operations import filled
from tests.epochs.support import Channels
from tests.support.rpc import Socket


class Scene:
    """The `guest` is an admin of `ours` and a viewer of `theirs`. A `seat` is a running member."""

    def __init__(self, stack, ours, theirs, prober):
        self.ours, self.theirs, self._prober = ours, theirs, prober
        make = stack.client().access.make_token
        roles = ("viewer", "runner", "member", "admin")
        self.tokens = {it: make(it, it, ours.space).token for it in roles}
        guest = make("guest", "admin", ours.space, other_roles={theirs.space: "viewer"})
        self.tokens |= {"guest": guest.token, "operator": stack.token}
        self.heard = self._furnish_and_listen(stack)
        self._secrets = theirs.all_ids()

    def _furnish_and_listen(self, stack):
        """Theirs is first, so its events would come before the one that is waited for."""
        admin = self.tokens["admin"]
        with (
            Socket(stack.url, admin, ping_interval=None) as rpc,
            Channels(stack, admin) as channels,
        ):
            channels.wire.ping_timeout = None  # Nothing reads its answer for a while.
            self.theirs.furnish()
            self.ours.furnish()
            team, last = self.ours.things["team"], self.ours.things["idle_task"]
            rpc.hear(f"team.{team}.task.created", task_id=last)
            channels.hear("team:blackboard", teamId=self.ours.things["staged_team"], kind="task")
            return str(rpc.events), str(channels.events)

    def ask(self, operation, request, caller, swapped=None, space=None):
        """With our things, but for those in `swapped`. No answer may tell of the other space."""
        swapped, ours = swapped or {}, self.ours
        sent = filled(request, lambda at, it: swapped.get(at) or ours.thing_for(operation, it))
        token = self.tokens.get(caller) or ours.members_tokens[operation.team]
        space = space or (ours.space if caller == "operator" else None)
        answer = self._prober.send(operation, sent, token, space)
        if caller != "operator":
            spaces = {space for _, space in answer.changed} - {None, ours.space}
            assert not spaces, f"The {caller} changed another space with {sent}: {answer}"
        if caller not in ("operator", "guest"):
            self.assert_tells_nothing(answer.text, but=swapped.values())
        return answer

    def assert_tells_nothing(self, text, but=()):
        told = [id for id in self._secrets if id in text and not any(id in sent for sent in but)]
        assert not told, f"It tells of another space ({told}): {text[:2000]}"

    def theirs_at(self, operation, ids):
        return {at: self.theirs.thing_for(operation, id.thing) for at, id in ids.items()}
