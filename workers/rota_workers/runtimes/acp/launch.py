"""The command that starts a member's CLI, and what its sandbox shows it."""

import json
import os
from pathlib import Path

from rota_services.db.schema.organisation import Cli, Permissions
from rota_services.engine.moves import ListTools
from rota_services.errors import Invalid
from rota_workers import workplace
from rota_workers.children.environment import child_environment
from rota_workers.confinement import Confinement
from rota_workers.runtimes.acp.command import command_of, find_program, paths_of, variables_of
from rota_workers.runtimes.acp.presets import NO_PRESET, PRESETS
from rota_workers.runtimes.acp.state import State
from rota_workers.tools.secrets import Secrets


class Launch:
    """Raises a Refusal if this machine cannot run the CLI."""

    def __init__(self, cli: Cli, wanted: ListTools, secrets: Secrets, shared_files: str) -> None:
        self.preset = preset = PRESETS.get(cli.harness, NO_PRESET)
        if not (folder := workplace.real_folder(wanted)):
            raise Invalid(
                f"{wanted.member} is a coding CLI, which needs a folder. "
                "Give it a `folder`, or start the run with --dir."
            )
        self.folder, self.effort = folder, wanted.profile.effort
        named = variables_of(cli, secrets)
        self.env = child_environment(preset.env | named)
        self.env.setdefault("HOME", str(Path.home()))
        for name in {"HOME", *(each.moved_by for each in preset.folders)} & set(self.env):
            self.env[name] = os.path.expanduser(self.env[name])  # noqa: PTH111
            if not Path(self.env[name]).is_absolute():
                raise Invalid(f"In the `cli.env` of {wanted.member}, give {name} as a full path.")
        home = Path(self.env["HOME"])

        self.argv = command_of(cli, secrets, folder, self.env.get("PATH"))

        writable = [*workplace.writable_paths(wanted), *paths_of(cli.writable, secrets)]
        if not Path.home().is_relative_to(home):  # It has been given a home of its own.
            writable.append(str(home))
        self.state = state = State(preset, self.env, f"{wanted.team_id} {wanted.member}", writable)
        writable += map(str, state.writable)
        readable = [*map(str, state.readable), *paths_of(cli.readable, secrets)]
        linked = [*state.places, *map(Path, (*writable, *readable))]
        self.confinement = confinement = Confinement(wanted, folder)
        self.env = state.env | self.env
        if preset.plugin:
            file, variable = preset.plugin
            self.env[variable] = _with_plugin(self.env.get(variable) or "{}", file, variable)
            readable.append(str(file))
        readable += [shared_files, *_installation(self.argv[0])]
        if node := find_program("node", folder, self.env.get("PATH")):
            readable += _installation(node)
        self.env = confinement.environment(self.env)
        self.confined = confinement.sandboxed(
            self.argv,
            writable=writable,
            readable=readable,
            mounts=state.mounts,
            linked=linked,
            network=True,
        )
        is_free = self.confined and cli.permissions is Permissions.ALLOW
        self.mode = (is_free and preset.free_mode) or preset.asking_mode


def _with_plugin(text: str, file: Path, variable: str) -> str:
    try:
        given = json.loads(text)
        return json.dumps(given | {"plugin": [*given.get("plugin", ()), file.as_uri()]})
    except (ValueError, TypeError, AttributeError):
        raise Invalid(f"Write {variable} as one JSON object, with no comments.") from None


def _installation(program: str) -> list[str]:
    """What a program needs of the place where it was installed, which may be a home folder."""
    real, folder = Path(program).resolve(), Path(program).parent
    packages = [parent for parent in real.parents if parent.name == "node_modules"]
    beside = (folder, folder.with_name("lib")) if folder.name == "bin" else ()
    return [str(path) for path in (packages[-1] if packages else real, *beside)]
