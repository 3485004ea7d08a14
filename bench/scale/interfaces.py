"""One call through each interface, ready to be timed."""

import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from bench import rig
from rota.testing.cluster import Cluster, Env
from tests.console.support import csrf_in
from tests.support import rpc

INTERFACES = ("REST", "RPC", "client", "command", "console")
_OF_ONE_SAMPLE = re.compile(r"[0-9a-f-]{36}")


@dataclass(frozen=True)
class Use:
    """It is made several times, so it must be able to succeed again, or be `afresh`."""

    interface: str
    name: str
    make: Callable[[], object]
    renew: "Callable[[], Use] | None" = None


def afresh(use: Callable[[], Use]) -> Use:
    """For a call that needs something new each time, such as a thing to remove. That is untimed."""
    return replace(use(), renew=use)


class Interfaces:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._web = cluster, urllib3.PoolManager(retries=False)

    def rest(self, path: str, body: object = None, method: str = "") -> Use:
        method = method or ("GET" if body is None else "POST")
        name = _without_ids(f"{method} {path}")
        return Use("REST", name, lambda: self._with_token(method, path, body))

    def rpc(self, method: str, **params: object) -> Use:
        return Use("RPC", method, lambda: rpc.post(self._cluster, method, **params))

    def mcp(self, tool: str, **arguments: object) -> Use:
        def make() -> None:
            asked = rpc.request("tools/call", name=tool, arguments=arguments)
            if rpc.result_of(self._with_token("POST", "/mcp", asked).json()).get("isError"):
                raise rig.Failed(f"MCP refused {tool}")

        return Use("RPC", f"MCP {tool}", make)

    def client(self, method: Callable[..., object], *args: object, **options: object) -> Use:
        def make() -> object:
            given = method(*args, **options)
            return list(given) if isinstance(given, Iterator) else given

        return Use("client", method.__qualname__.rpartition("<locals>.")[2], make)

    def command(
        self, *words: str | Path, cwd: Path | None = None, settings: Env | None = None
    ) -> Use:
        home = self._cluster.folder / "home"
        env = rig.environment(**self._cluster.env, ROTA_HOME=str(home), **settings or {})

        def make() -> str:
            done = subprocess.run(
                [rig.ROTA, *words], env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True
            )
            if done.returncode:
                raise rig.Failed(f"{words}: {done.stderr.decode()}")
            return done.stdout.decode(errors="replace")  # A backup is not text.

        shown = ("PATH" if isinstance(word, Path) else word for word in words)
        return Use("command", _without_ids(" ".join(("rota", *shown))), make)

    def page(self, path: str) -> Use:
        headers = {"Cookie": self._cookie}
        return Use("console", _without_ids(path), lambda: self._send("GET", path, headers))

    def form(self, path: str, /, **fields: object) -> Use:
        """Gives the answer that the console's script would follow."""
        proof = {"Cookie": self._cookie, "Rota-CSRF": self._csrf}
        headers = proof | {"Content-Type": "application/x-www-form-urlencoded"}
        body = urlencode(fields, doseq=True)
        name = _without_ids(f"POST {path}")
        return Use("console", name, lambda: self._send("POST", path, headers, body=body).json())

    @cached_property
    def _csrf(self) -> str:
        return csrf_in(self.page("/inbox").make().data.decode())

    @cached_property
    def _cookie(self) -> str:
        link = self._cluster.url + self._cluster.client().access.sign_in_link().path
        return self._web.request("GET", link).headers["Set-Cookie"].partition(";")[0]

    def _with_token(self, method: str, path: str, body: object) -> urllib3.BaseHTTPResponse:
        return self._send(
            method, path, {"Authorization": f"Bearer {self._cluster.token}"}, json=body
        )

    def _send(
        self, method: str, path: str, headers: dict[str, str], **content: Any
    ) -> urllib3.BaseHTTPResponse:
        reply = self._web.request(method, self._cluster.url + path, headers=headers, **content)
        if reply.status != 200:
            raise rig.Failed(f"{method} {path} gave {reply.status}: {reply.data[:200]!r}")
        return reply


def _without_ids(name: str) -> str:
    return _OF_ONE_SAMPLE.sub("…", name)
