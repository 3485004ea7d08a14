"""Who may do what: people, tokens, spaces and providers, and the audit log that they fill."""

from concurrent.futures import ThreadPoolExecutor

from bench.scale.stage import REPLY, Job, Stage, Uses
from tests.support.teams import apply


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
    ]


def spaces(stage: Stage, count: int) -> Uses:
    """A run in the last one ends only once a worker has taken up the new spaces' queues."""
    last = [stage.client.create_space(f"space-{n}") for n in range(count)][-1]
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
        via.form("/settings/providers", name="house0", base_url=stage.model.url, api_key="new"),
        via.form("/settings/default-model"),
    ]


JOBS = {
    "people": Job("people with a role and a token", 20, people, reads_everything=True),
    "spaces": Job("spaces", 20, spaces),
    "providers": Job("providers of a space", 5, providers),
}
