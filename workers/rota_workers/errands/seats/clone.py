"""A remote as the store, through this machine's own clone. Only a shipped trunk is a branch."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from rota_services.errors import Invalid
from rota_services.host.files import write_private
from rota_services.host.private import usable_path
from rota_services.teams.stage_spec import TRUNK
from rota_workers.errands.git import Git
from rota_workers.errands.seats.store import START, Store
from rota_workers.tools.secrets import Secrets

_BARE = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"
_CONFIG = {"gc.autoDetach": "false", "http.lowSpeedLimit": "1", "http.lowSpeedTime": "60"}
_PASSED_ON = re.compile(r"SSH_AUTH_SOCK|GIT_SSH_COMMAND|GIT_SSL_CAINFO|(https?|all|no)_proxy", re.I)
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$REMOTE_USER" "$REMOTE_TOKEN"; }; f"""
_ANY_USER = "x-access-token"
# A remote on this disk is served by a git of ours, which must not run its hooks either.
_SERVED = "git -c safe.directory='*' -c core.hooksPath=/dev/null -c core.alternateRefsCommand=true"


class Clone(Store):
    namespace = "refs/rota"

    def __init__(
        self, url: str, credentials: str | None, folder: Path, branches: str, holds: Sequence[int]
    ) -> None:
        directory = folder / "clone.git"
        super().__init__(directory, directory, folder / "worktrees", branches, holds)
        self._url, self._credentials, self._path = url, credentials, _path_of(url)

    def refresh(self) -> None:
        folders = (self.ref(name).rpartition("/")[0] for name in (TRUNK, START))
        self._fetch(*(f"+{folder}/*:{folder}/*" for folder in folders))
        super().refresh()

    def head(self) -> str:
        ref = f"refs/heads/{self.branches}"
        try:
            self._fetch(f"+HEAD:{ref}")
        except Invalid as refusal:
            if "couldn't find remote ref" not in str(refusal):
                raise
            raise Invalid(f"{self._url} has no default branch to start from. Push one.") from None
        return self.do("rev-parse", "--verify", ref)

    def require_movable(self, name: str) -> None:
        """None is a branch that could be checked out."""

    def ship(self, commit: str) -> None:
        self._reach("push", "receive-pack", [], [f"{commit}:refs/heads/{self.branch(TRUNK)}"])

    def _write(self, ref: str, new: str, old: str) -> None:
        self._reach("push", "receive-pack", [f"--force-with-lease={ref}:{old}"], [f"{new}:{ref}"])
        self.do("update-ref", ref, new)

    def _fetch(self, *refspecs: str) -> None:
        options = ["--prune", "--no-tags", "--no-write-fetch-head", "--update-shallow"]
        self._reach("fetch", "upload-pack", options, refspecs)

    def _reach(self, verb: str, server: str, options: list[str], refspecs: Sequence[str]) -> None:
        secrets = Secrets()
        self._reset()
        if self._path:
            options = [*options, f"--{server}={_SERVED} {server}"]
        target = str(self._path or self._url)
        try:
            git = self._connected(secrets)
            git.do(self.directory, verb, "--quiet", *options, "--", target, *refspecs)
        except Invalid as refusal:
            raise Invalid(f"{self._url}: {secrets.redact(str(refusal))}") from None

    def _reset(self) -> None:
        """Make it a bare repository with no settings, so that none can send a token elsewhere."""
        for name in ("objects", "refs"):
            (self.directory / name).mkdir(parents=True, exist_ok=True)
        write_private(self.directory / "config", _BARE, durable=False)
        write_private(self.directory / "HEAD", "ref: refs/heads/main\n", durable=False)

    def _connected(self, secrets: Secrets) -> Git:
        env = {"GIT_DIR": str(self.directory), "GIT_COMMON_DIR": str(self.directory)}
        shared: dict[str, Any] = {"config": dict(_CONFIG), "holds": self.holds, "env": env}
        if self._path:
            env["GIT_ALLOW_PROTOCOL"] = "file"
            return Git([self.directory, self._path], **shared)
        env |= {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        env |= {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git", "GIT_TERMINAL_PROMPT": "0"}
        if self._credentials:
            address = urlsplit(self._url)
            if address.scheme not in ("https", "http"):
                raise Invalid("`credentials` are for an https URL; ssh uses the worker's keys.")
            user, _, token = secrets.resolve(self._credentials).strip().partition(":")
            user, token = (user, token) if token else (address.username or _ANY_USER, user)
            secrets.hide(token, self._credentials)
            env |= {"REMOTE_USER": user, "REMOTE_TOKEN": token}
            # For this host alone: after a redirect, git asks for the new one's.
            host = address.netloc.rpartition("@")[2]
            shared["config"][f"credential.{address.scheme}://{host}.helper"] = _HELPER
        return Git([], online=True, **shared)


def _path_of(url: str) -> Path | None:
    if url.startswith("file://"):
        return usable_path(unquote(urlsplit(url).path))
    return usable_path(url) if url.startswith("/") else None
