"""What a member's program is shown and given, be it a shell command or a coding CLI."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rota_services.engine.moves import ListTools
from rota_workers import team_command
from rota_workers.guards import NO_GUARDS, guards_of
from rota_workers.guards.newcomers import Watch
from rota_workers.sandbox import sandboxed, why_no_sandbox
from rota_workers.sandbox.view import Mount
from rota_workers.skills import named_skill_folders
from rota_workers.watched_folders import watched_places
from rota_workers.workplace import borrowed_paths, git_identity, writable_paths


class Confinement:
    def __init__(self, wanted: ListTools, cwd: str) -> None:
        self._wanted, self._cwd = wanted, cwd
        # Nothing outside the sandbox obeys a scratch copy.
        self._guards = guards_of(Path(cwd), wanted) if wanted.folder else NO_GUARDS

    def environment(self, given: Mapping[str, str]) -> dict[str, str]:
        env = git_identity(self._wanted.member) | self._guards.environment() | dict(given)
        return env | team_command.environment(self._wanted, env.get("PATH"))

    def watch(self) -> Watch | None:
        """For the guards that no mount can give. Call it just before the program starts."""
        wanted = self._wanted
        if not wanted.folder or why_no_sandbox():
            return None
        writable, for_review = writable_paths(wanted), bool(wanted.profile.worktree)
        return Watch(writable, wanted.deep_folders, self._guards, for_review=for_review)

    def sandboxed(
        self,
        argv: Sequence[str],
        *,
        writable: Sequence[str],
        readable: Sequence[str] = (),
        mounts: Mapping[Path, Mount] | None = None,
        linked: Sequence[Path] = (),
        network: bool,
    ) -> list[str] | None:
        wanted, guards = self._wanted, self._guards
        shown = [*named_skill_folders(wanted), *borrowed_paths(wanted), *guards.readable()]
        return sandboxed(
            argv,
            cwd=self._cwd,
            writable=writable,
            readable=[*readable, *shown, *team_command.readable(wanted)],
            hidden=guards.hidden_from_commands(),
            frozen=watched_places(wanted),
            mounts=mounts,
            linked=linked,
            network=network,
        )
