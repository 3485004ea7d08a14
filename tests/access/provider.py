"""An OpenID provider on loopback, and a browser that signs in at it."""

import base64
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import requests

from rota.testing.ports import free_port
from tests.access.support import holder

# In an environment of its own: its last release for Python 3.11 needs an older Authlib than Rota's.
_PACKAGES = ("oidc-provider-mock==0.3.4", "authlib==1.6.5")


class Provider:
    """The API is told of it at once, and asks it nothing until someone signs in."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    @contextmanager
    def running(self, uv):
        wanted = [f"--with={package}" for package in _PACKAGES]
        run = [uv, "run", "--quiet", "--isolated", "--no-project", f"--python={sys.executable}"]
        script = [Path(__file__).with_name("provider_server.py"), str(self.port)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*run, *wanted, "python", "-P", *script], **pipes) as child:
            assert child.stdout.readline(), "The provider did not start."
            yield self

    def settings_for(self, api_url):
        return {
            "ROTA_OIDC__ISSUER": self.url,
            "ROTA_OIDC__CLIENT_ID": "rota",
            "ROTA_OIDC__CLIENT_SECRET": "not-a-secret",
            "ROTA_OIDC__REDIRECT_URL": f"{api_url}/sign-in/oidc/callback",
            "ROTA_OIDC__OPERATOR_GROUPS": "platform, site reliability",
        }

    def knows(self, subject, **claims):
        browser().put(f"{self.url}/users/{quote(subject)}", json=claims).raise_for_status()


def browser():
    session = requests.Session()
    session.trust_env = False
    return session


class Visit:
    """As far as the provider's redirect back to Rota."""

    def __init__(self, api, subject, onward="/teams", **form):
        self.api, self.browser = api, browser()
        left = self.browser.get(f"{api.url}/sign-in/oidc", params={"next": onward})
        left.raise_for_status()
        back = self.browser.post(left.url, {"sub": subject, **form}, allow_redirects=False)
        self.callback = back.headers["Location"]

    def finish(self):
        return self.browser.get(self.callback, allow_redirects=False)

    def client(self):
        assert (reply := self.finish()).status_code == 303, reply.text
        return holder(self.api, self.browser.cookies["rota_sign_in"])

    def alter(self, **fields):
        (cookie,) = (each for each in self.browser.cookies if each.name == "rota_oidc")
        attempt = json.loads(base64.urlsafe_b64decode(cookie.value)) | fields
        cookie.value = base64.urlsafe_b64encode(json.dumps(attempt).encode()).decode()
