"""For every route, method, verb, tool and stream: spaces are walls, and roles hold.

Nothing is listed here. `operations` reads Rota's own tables, so whatever is added is probed too.
"""

import re
from contextlib import ExitStack, closing
from fnmatch import fnmatchcase
from uuid import uuid4

import pytest

from rota.testing.tidying import empty, stop_work
from rota_api.app import create_app
from tests.access import expected
from tests.access.operations import OPERATIONS, Uncovered, ids_in
from tests.access.probing import Prober
from tests.access.scene import Scene
from tests.access.world import World, new_name, script
from tests.epochs.support import Channels
from tests.support.invariants import assert_sound

ROLES = ("viewer", "runner", "member", "admin", "operator")


@pytest.fixture(scope="module")
def scene(shared_cluster, second_api, model_server):
    stack = shared_cluster
    model_server.reset()
    model_server.script = script
    spaces = (stack.client().create_space(new_name()).id for _ in range(2))
    ours, theirs = (World(stack, second_api, space) for space in spaces)
    with ExitStack() as held:
        for tidy in (empty, assert_sound, stop_work):
            held.callback(tidy, stack)
        yield Scene(stack, ours, theirs, held.enter_context(closing(Prober(second_api.url))))


def listed_role(operation):
    patterns = expected.LEAST_ROLE.items()
    return next((role for pattern, role in patterns if fnmatchcase(operation.name, pattern)), None)


def assert_roles_hold(scene, operation, request):
    """Gives the admin's answer."""
    answers = {role: scene.ask(operation, request, role) for role in ROLES[:-1]}
    if answers["admin"].status >= 400:
        answers["operator"] = scene.ask(operation, request, "operator")
    least = listed_role(operation) or operation.declared_role or (operation.reads and "viewer")
    if not least:
        least = "admin" if answers["member"].status == 403 else "member"
        too_much = answers["member"].tables & expected.ADMINS_TABLES
        assert not too_much, f"A member changed what is an admin's: {answers['member']}"
    refused = 404 if operation.name in expected.HIDDEN_FROM_LESSER_ROLES else 403
    for (role, answer), higher in zip(answers.items(), (*ROLES[1:], None), strict=False):
        allowed = ROLES.index(role) >= ROLES.index(least)
        if allowed and answer.status == 403:
            why = f"It refuses the {role}: {answer}. If that is meant:"
            raise Uncovered(why, "LEAST_ROLE", f'"{operation.name}": "{higher}",')
        if allowed or answer.status == 400:
            require_good_request(operation, request, answer)
        assert allowed or (answer.status == refused and not answer.changed), (
            f"A {role} got {answer}"
        )
        assert not answer.changed or "audit" in answer.tables, f"It is not audited: {answer}"
        assert not (operation.reads and answer.changed), f"A read changed something: {answer}"

    # The right counts in the thing's space, not in the one where the token is at home.
    foreign = scene.theirs_at(operation, ids_in(request))
    if foreign and not operation.reads:
        scene.ask(operation, request, "guest", foreign)
    there = scene.ask(operation, request, "guest", foreign, space=scene.theirs.space)
    assert there.status == answers["viewer"].status, f"A viewer there, and admin here, got {there}"
    return answers["admin"]


def assert_a_member_is_held(scene, operation, request):
    answer = scene.ask(operation, request, "seat")
    verb = operation.name.rpartition("/")[2]
    if operation.surface == "verb" and (operation.reads or verb in expected.MEMBERS_VERBS):
        assert answer.status != 403, f"A member's token was refused: {answer}"
    elif operation.surface == "verb" and answer.status != 403:
        raise Uncovered(
            f"A member's token got {answer}. If that is meant:", "MEMBERS_VERBS", f'"{verb}",'
        )
    else:
        assert answer.status == 403 and not answer.changed, f"A member's token got {answer}"


def require_good_request(operation, request, answer):
    """A conflict with the thing's state will do for a write: that is found after the checks."""
    passed = answer.went_through or (answer.status == 409 and not operation.reads)
    if not passed and operation.name not in expected.NOTHING_TO_FIND:
        why = f"The made-up request {request} does not get through: {answer}"
        raise Uncovered(why, "EXAMPLES", f'"{operation.name}": {{"field": "a good value"}},')


def assert_theirs_look_unknown(scene, operation, request, ids, caller):
    foreign = scene.theirs_at(operation, ids)
    unknown = {at: str(uuid4()) if "-" in id else new_name() for at, id in foreign.items()}
    for _ in range(3):  # A page that tells how long ago something was may change between the two.
        of_theirs = scene.ask(operation, request, caller, foreign)
        of_nothing = scene.ask(operation, request, caller, unknown)
        if (same := of_nothing.apart_from(*unknown.values())) == of_theirs.apart_from(
            *foreign.values()
        ):
            return same
    pytest.fail(
        f"To the {caller}, another space's {list(ids)} gives {of_theirs}, "
        f"but an unknown one gives {of_nothing}"
    )


@pytest.mark.parametrize("name", OPERATIONS)
def test_spaces_are_walls_and_roles_hold(scene, name):
    operation = OPERATIONS[name]
    least, *further = operation.requests()
    if operation.surface == "tool":
        strongest, others = "seat", ()
        own = scene.ask(operation, least, "seat")
        assert not own.tables & expected.PEOPLES_TABLES
    else:
        strongest, others = "admin", ("viewer", "seat")
        own = assert_roles_hold(scene, operation, least)
        assert_a_member_is_held(scene, operation, least)

    needed = ids_in(least)
    if needed:
        for caller in others:
            assert_theirs_look_unknown(scene, operation, least, needed, caller)
        unknown = assert_theirs_look_unknown(scene, operation, least, needed, strongest)
        ours = [scene.ours.thing_for(operation, id.thing) for id in needed.values()]
        if (
            unknown == own.apart_from(*ours)
            and own.status != 403
            and name not in expected.NOTHING_TO_FIND
        ):
            why = f"Its own ids look like unknown ones too, so that proves nothing: {own}"
            raise Uncovered(why, "EXAMPLES", f'"{name}": {{"id": Id("the right thing")}},')
    for request in (least, *further):
        for at, id in ids_in(request).items():
            if (at not in needed) or (request is least and len(needed) > 1):
                assert_theirs_look_unknown(scene, operation, request, {at: id}, strongest)
                scene.ask(
                    operation,
                    request,
                    "guest" if others else "seat",
                    scene.theirs_at(operation, {at: id}),
                )


def test_every_route_is_proved_or_known_to_be_public():
    for rule in create_app().url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            name = f"{method} {rule.rule}"
            if name not in OPERATIONS and name not in expected.PUBLIC:
                why = f"{name} takes no `actor`. If anyone may call it:"
                raise Uncovered(why, "PUBLIC", f'"{name}": "what guards it instead",')


def test_sockets_hear_only_their_own_spaces(scene):
    for heard in scene.heard:
        assert scene.ours.things["task"] in heard
        scene.assert_tells_nothing(heard)


def test_nobody_else_can_subscribe_to_a_members_words(scene):
    def subscribe(socket, things):
        named = "app-chat:{app}:team:{team}:{epoch}".format(**things)
        answer = str(socket.ask("subscribe", conversationId=named))
        return re.sub("|".join(things[thing] for thing in ("app", "team", "epoch")), "ID", answer)

    ours, theirs, stack = scene.ours.things, scene.theirs.things, scene.ours.stack
    with Channels(stack, scene.tokens["viewer"]) as viewer:
        assert "subscribed" in subscribe(viewer, ours)
        for swapped in (["app"], ["epoch"], ["app", "team", "epoch"]):
            foreign = subscribe(viewer, ours | {thing: theirs[thing] for thing in swapped})
            assert foreign == subscribe(viewer, ours | {thing: str(uuid4()) for thing in swapped})
            assert "error" in foreign
    with Channels(scene.ours.api, scene.ours.members_tokens["team"]) as member:
        assert "may not" in subscribe(member, ours)
