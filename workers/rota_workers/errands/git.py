"""Rota's own git commands, in repositories that members can write to."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from rota_services.errors import Conflict, Invalid
from rota_services.settings import settings
from rota_workers.children.running import Ended, run_to_end
from rota_workers.sandbox import sandboxed
from rota_workers.workplace import git_identity

_SECONDS = 600
_NOT_FOUND = 127
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_ALLOW_PROTOCOL": "none",  # A partial clone would fetch, by a command from its config.
    "GIT_NO_REPLACE_OBJECTS": "1",
    **git_identity("rota"),
}
_OVERRIDES = {
    "core.hooksPath": "/dev/null",
    "core.fsmonitor": "",
    "submodule.recurse": "false",
    "status.showUntrackedFiles": "normal",
    "safe.directory": "*",  # That check guards against just what is switched off here.
}
# Sections of the config whose entries name programs, and what switches an entry off.
_SWITCHED_OFF = {
    "filter": {"clean": "", "smudge": "", "process": "", "required": "false"},
    "hook": {"enabled": "false"},
    "merge": {"driver": "git merge-file %A %O %B"},
}
_REDIRECTED = ("/bin/sh", "-c", 'exec <"$1" >"$2"; shift 2; exec "$@"', "sh")


class Git:
    """Runs no program that a repository names. It is also sandboxed, where that can be had."""

    def __init__(
        self,
        writable: Sequence[Path],
        readable: Sequence[Path] = (),
        *,
        env: Mapping[str, str] | None = None,
        config: Mapping[str, str] | None = None,
        holds: Sequence[int] = (),
        online: bool = False,
    ) -> None:
        """`online` needs the user's keys and so has no sandbox: it is for Rota's own clones."""
        self._writable, self._readable = list(map(str, writable)), list(map(str, readable))
        self._env = _ENVIRONMENT | dict(env or {})
        self._overrides = _OVERRIDES | dict(config or {})
        self._holds, self._online = holds, online

    def disarm(self, checkout: Path) -> None:
        """Call before any command that merges, or reads or writes a checkout's files."""
        for key in self.do(checkout, "config", "--list", "--name-only", "-z").split("\0"):
            section, entry = key.partition(".")[0], key.rpartition(".")[0]
            if "\ufffd" in key:
                raise Invalid("The repository's git config is not UTF-8 text.")
            for name, value in _SWITCHED_OFF.get(section, {}).items():
                self._overrides[f"{entry}.{name}"] = value

    def require_committed(self, checkout: Path, but_for: Sequence[str] = ()) -> None:
        self.disarm(checkout)
        status = ("status", "--porcelain", "--ignore-submodules=dirty", "--")
        if changes := self.do(checkout, *status, *(f":(exclude,glob){each}" for each in but_for)):
            files = ", ".join(line.split(maxsplit=1)[-1] for line in changes.splitlines()[:5])
            raise Conflict(f"{checkout} has uncommitted work ({files}). Commit or remove it first.")

    def ask(self, where: Path, *arguments: str) -> str | None:
        """What it prints, or None if its answer is no."""
        ended = self.run(where, *arguments)
        return ended.output.strip() if ended.code == 0 else None

    def do(self, where: Path, *arguments: str, streams: tuple[Path, Path] | None = None) -> str:
        ended = self.run(where, *arguments, streams=streams)
        if ended.code != 0:
            raise failure(arguments[0], ended)
        return ended.output.strip()

    def run(self, where: Path, *arguments: str, streams: tuple[Path, Path] | None = None) -> Ended:
        """`streams` are files for its input and its output."""
        env = self._env | {"GIT_CONFIG_COUNT": str(len(self._overrides))}
        for number, (key, value) in enumerate(self._overrides.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        argv = ["git", "-C", str(where), *arguments]
        if not self._online:
            writable, readable = self._writable, self._readable
            confined = sandboxed(argv, cwd="/", writable=writable, readable=readable, network=False)
            argv = confined or argv
        if streams:
            argv = [*_REDIRECTED, *map(str, streams), *argv]
        held = nullcontext(self._holds)
        # A warning must not pass for an answer.
        ended = run_to_end(argv, cwd="/", seconds=_SECONDS, env=env, lock=held, errors_apart=True)
        if ended.code == _NOT_FOUND:
            raise Invalid(f"git is not installed on {settings().machine}.")
        return ended


def failure(command: str, ended: Ended) -> Invalid:
    said = " ".join((ended.errors or ended.output).split()[-50:])[-1000:] or "it took too long"
    return Invalid(f"git {command} failed: {said}")
