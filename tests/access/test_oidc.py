"""Signing in at a real OpenID provider."""

import pytest

from tests.access.provider import Visit, browser
from tests.access.support import holder, refusal, roles_of
from tests.support.uv import find_uv


@pytest.fixture(scope="module", autouse=True)
def running_provider(provider):
    with provider.running(find_uv()):
        yield


def test_groups_and_invitations_become_roles(stack, other, client, provider):
    client.create_space("sales")
    client.access.give_role("member", group="sellers", space="sales")
    client.access.give_role("viewer", person="ada@example.com", space="sales")
    client.access.give_role("viewer", person="ada@example.com")
    ada = {"name": "Ada L", "email": "ada@example.com", "email_verified": True}
    provider.knows("ada", **ada, groups=["sellers", "choir"])
    assert "/sign-in/oidc" in browser().get(f"{other.url}/sign-in").text
    assert "/sign-in/oidc" not in browser().get(f"{stack.url}/sign-in").text

    visit = Visit(other, "ada")
    signed_in = visit.client()

    assert visit.browser.get(f"{other.url}/teams", allow_redirects=False).status_code == 200
    assert signed_in.access.whoami().name == "Ada L (ada@example.com)"
    assert roles_of(signed_in) == {"default": "viewer", "sales": "member"}
    assert client.access.audit(limit=1)[0].action == "sign in"
    script = holder(other, signed_in.access.make_token("script", "member", "sales"))

    provider.knows("ada", **ada, groups=["site reliability"])
    assert Visit(other, "ada").client().access.whoami().operator
    assert roles_of(script) == {"sales": "member"}
    provider.knows("ada", **ada)
    Visit(other, "ada").client()
    assert roles_of(script) == {"sales": "viewer"}

    client.access.change_person("ada@example.com", disabled=True)
    assert refusal(signed_in.teams).status == 401
    assert Visit(other, "ada").finish().status_code == 403


def test_an_address_claims_an_invitation_only_if_verified_and_only_once(other, client, provider):
    client.access.give_role("admin", person="bo@example.com")
    provider.knows("unverified", email="bo@example.com", email_verified=False)
    provider.knows("silent", email="bo@example.com")
    for subject in ("bo", "namesake"):
        provider.knows(subject, email="bo@example.com", email_verified=True)

    for subject in ("unverified", "silent"):
        assert refusal(Visit(other, subject).client().teams).status == 403
    assert roles_of(Visit(other, "bo").client()) == {"default": "admin"}
    assert refusal(Visit(other, "namesake").client().teams).status == 403


@pytest.mark.parametrize("field", ["state", "nonce", "verifier"])
def test_a_sign_in_must_be_the_one_that_this_browser_began(other, client, field):
    visit = Visit(other, "cy")
    visit.alter(**{field: "x" * 48})

    assert visit.finish().status_code == 403
    assert "rota_sign_in" not in visit.browser.cookies and client.access.people() == []


def test_refusals_and_where_a_sign_in_may_lead(stack, other):
    assert Visit(other, "cy", action="deny").finish().status_code == 403
    assert browser().get(Visit(other, "cy").callback).status_code == 403
    assert browser().get(f"{stack.url}/sign-in/oidc").status_code == 404
    assert Visit(other, "cy").finish().headers["Location"] == "/teams"
    assert Visit(other, "cy", "//example.invalid/").finish().headers["Location"] == "/"
