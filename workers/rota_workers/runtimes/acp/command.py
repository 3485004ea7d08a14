"""Finds a coding CLI's program on this machine."""

import os
import shutil
from pathlib import Path

from rota_services.db.schema.organisation import Cli
from rota_services.errors import Invalid
from rota_services.settings import settings
from rota_workers.children.environment import child_environment
from rota_workers.runtimes.acp.presets import NO_PRESET, PRESETS
from rota_workers.tools.secrets import Secrets


def require_installed(cli: Cli) -> None:
    """With no folder yet, a program that is named within it cannot be looked for."""
    secrets = Secrets()
    search_path = child_environment(variables_of(cli, secrets)).get("PATH")
    named = paths_of(cli.command[:1], secrets)
    if not any("/" in name and not name.startswith("/") for name in named):
        command_of(cli, secrets, "/", search_path)


def variables_of(cli: Cli, secrets: Secrets) -> dict[str, str]:
    return {name: secrets.resolve(value) for name, value in cli.env.items()}


def paths_of(texts: tuple[str, ...], secrets: Secrets) -> list[str]:
    return [os.path.expanduser(secrets.resolve(text)) for text in texts]  # noqa: PTH111


def command_of(cli: Cli, secrets: Secrets, folder: str, search_path: str | None) -> list[str]:
    preset = PRESETS.get(cli.harness, NO_PRESET)
    command = paths_of(cli.command, secrets) or list(preset.command)
    if not command:
        raise Invalid(f"{cli.harness} is not a preset. Use one of {', '.join(PRESETS)}.")
    program = find_program(command[0], folder, search_path)
    if program is None:
        advice = f" Install it with `npm install -g {preset.package}`." * (not cli.command)
        name = secrets.redact(command[0])
        raise Invalid(f"The worker on {settings().machine} cannot find {name}.{advice}")
    model = [preset.model_flag, cli.model] if cli.model and preset.model_flag else []
    return [program, *command[1:], *model]


def find_program(name: str, folder: str, search_path: str | None) -> str | None:
    found = shutil.which(str(Path(folder, name)) if "/" in name else name, path=search_path)
    # The sandbox shows a link only as part of its folder.
    return found if not found or Path(found).parent.name == "bin" else os.path.realpath(found)
