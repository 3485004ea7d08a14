"""Confines a program to its folder and the system's programs."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rota_workers.sandbox import bubblewrap, seatbelt
from rota_workers.sandbox.view import Mount, layers_of, view_of

_BACKEND = seatbelt if sys.platform == "darwin" else bubblewrap


def why_no_sandbox() -> str | None:
    """None if this machine has one. The first call may fetch it."""
    why: str | None = _BACKEND.why_missing()
    return why


def can_mount() -> bool:
    """Whether one folder can be shown in another's place."""
    return _BACKEND is bubblewrap and not why_no_sandbox()


def sandboxed(
    argv: Sequence[str],
    *,
    cwd: str,
    writable: Sequence[str],
    readable: Sequence[str] = (),
    hidden: Sequence[Path] = (),
    frozen: Sequence[Path] = (),
    mounts: Mapping[Path, Mount] | None = None,
    linked: Sequence[Path] = (),
    network: bool,
) -> list[str] | None:
    """What to give to `Child` in place of `argv`. None where no sandbox can be had.

    Paths that do not exist are left out. A readable path inside a writable one stays read-only.
    Nothing in a `frozen` folder can be written, and no more of it is shown.
    Unless it `can_mount`, a path in `mounts` itself gets the access, even if it does not exist.
    Everything is shown at its real path, and can also be reached by those that are `linked`.
    """
    if why_no_sandbox():
        return None
    layers = layers_of(view_of(writable, readable, hidden, frozen), mounts or {})
    return [*_BACKEND.command(layers, cwd, network, linked), *argv]


def freezing(folders: Sequence[Path]) -> list[str]:
    """To put before a program, which then has all its rights but that of writing in these."""
    existing = [folder for folder in folders if folder.is_dir()]
    return _BACKEND.freezing(existing) if existing and not why_no_sandbox() else []
