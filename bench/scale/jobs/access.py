"""Who may do what: people, tokens, spaces and providers, and the audit log that they fill."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from bench import rig
from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.testing.cluster import Api
from tests.access.provider import Provider, Visit
from tests.access.support import roles_of
from tests.agents.support import fresh
from tests.support.teams import apply
from tests.support.uv import find_uv


def people(stage: Stage, count: int) -> Uses:
    """Each has a role and a token."""
    access = stage.client.access

    def welcome(email: str) -> None:
        access.add_person(email)
        access.give_role("member", person=email)
        access.make_token("laptop", person=email)

    with ThreadPoolExecutor(20) as pool:  # A change of role waits until every server has seen it.
        list(pool.map(welcome, (f"person-{n}@example.com" for n in range(count))))
    return lambda via: [
        *(via.rest(f"/api/{part}") for part in ("people", "tokens", "audit")),
        via.client(access.roles),
        via.client(access.audit, limit=None),
        *(via.command(noun, "list") for noun in ("people", "tokens", "roles")),
        via.command("audit"),
        *(via.page(f"/settings{tab}") for tab in ("", "/people", "/audit")),
        via.form("/settings/tokens", name="laptop"),
        via.form("/settings/roles", holder="person-0@example.com", role="member"),
        via.form("/settings/roles/remove", holder="person-0@example.com"),
        afresh(lambda: via.form(f"/settings/tokens/{access.make_token('old').id}/revoke")),
        via.form(f"/settings/people/{access.people()[0].id}/link"),
        via.form(f"/settings/people/{access.people()[0].id}", disabled="false"),
        via.form("/sign-in", token=stage.token),
        afresh(lambda: Interfaces(stage.cluster).form("/sign-out")),
    ]


@contextmanager
def _single_sign_on(stage: Stage) -> Iterator[tuple[Provider, Api]]:
    provider, api = Provider(), Api(stage.cluster, "single-sign-on", {})
    api.env = provider.settings_for(api.url)
    with provider.running(find_uv()), stage.running(api):
        yield provider, api


def sign_ins(stage: Stage, count: int, servers: tuple[Provider, Api]) -> Uses:
    """Each is someone's first, and their group gives them a role."""
    provider, api = servers
    stage.client.access.give_role("member", group="sellers")

    def newcomer() -> str:
        name = fresh("seller")
        provider.knows(name, email=f"{name}@example.com", email_verified=True, groups=["sellers"])
        return name

    def returning(name: str, who: str) -> Use:
        return Use("console", f"/sign-in/oidc/callback, {who}", Visit(api, name).client)

    for name in [newcomer() for _ in range(count)]:
        if (roles := roles_of(Visit(api, name).client())) != {"default": "member"}:
            raise rig.Failed(f"a sign-in gave the roles {roles}")
    return lambda via: [
        afresh(lambda: returning(newcomer(), "new")),
        afresh(lambda: returning(name, "known")),
        via.page("/settings/people"),
    ]


def spaces(stage: Stage, count: int) -> Uses:
    """A run in the last one ends only once a worker has taken up the new spaces' queues."""
    last = [stage.client.create_space(fresh("space")) for _ in range(count)][-1]
    stage.script(lead=REPLY)
    stage.finish(stage.client.start(apply(stage.client, "lead", space=last.id), "Go"))
    return lambda via: [
        *(via.rest(f"/api/{part}") for part in ("spaces", "me", "runs?limit=1")),
        via.client(stage.client.spaces),
        via.command("spaces", "list"),
        via.page("/nodes"),
    ]


def providers(stage: Stage, count: int) -> Uses:
    policy = stage.client.policy
    policy.change(addresses=["127.0.0.1"])
    for n in range(count):
        policy.set_provider(f"house{n}", base_url=stage.model.url, api_key="unused")
    return lambda via: [
        via.rest("/api/spaces/default/providers"),
        via.client(policy.re_encrypt_secrets),
        via.command("providers", "list"),
        via.page("/settings/providers"),
        via.form("/settings/providers/house0/remove"),
        via.form("/settings/providers", name="house0", base_url=stage.model.url, api_key="new"),
        via.form("/settings/default-model"),
    ]


JOBS = {
    "people": Job("people with a role and a token", 20, people, reads_everything=True),
    "sign_ins": Job.with_extra("single sign-ons", 5, sign_ins, _single_sign_on),
    "spaces": Job("spaces", 20, spaces),
    "providers": Job("providers of a space", 5, providers),
}
