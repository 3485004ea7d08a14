"""What a CLI finds in its folders under `~`.

The user's own CLI obeys many files there, with no sandbox, and each release adds more. So a member
gets folders of its own in their place, into which the user's login and settings are mounted.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import gevent

from rota_services.engine.moves import ListTools
from rota_services.errors import Invalid
from rota_services.host.files import make_folder
from rota_services.host.places import cli_states
from rota_services.host.private import all_real, real, within
from rota_workers.runtimes.acp.presets import Preset
from rota_workers.sandbox.view import Access, Mount

_KEPT_SECONDS = 30 * 86400


class State:
    """`granted` are the paths that it may write anyway. A folder in them is used as it is."""

    def __init__(
        self, preset: Preset, home: Path, wanted: ListTools, granted: Sequence[str]
    ) -> None:
        self._logins = [home / name for name in preset.login]
        self._logins_at_start = self._login_files()
        self.readable = [str(home / name) for name in preset.settings]
        shared = [
            name
            for name in preset.state
            if any(
                within(path, all_real(granted)) for path in (real(home) / name, real(home / name))
            )
        ]
        self.writable = [str(home / name) for name in shared]
        try:
            # Only what exists can be made read-only.
            for name in (*preset.state, *preset.main_settings):
                _make_if_missing(home / name)
            replaced = [name for name in preset.state if name not in shared]
            self.mounts = _mounts(preset, replaced, home, _own_home(wanted)) if replaced else {}
        except OSError as error:
            raise Invalid(f"{error.filename} cannot be made: {error.strerror}.") from None

    def login_was_replaced(self) -> bool:
        """By the user's own CLI, as it renewed it. The sandbox goes on showing the old file."""
        return self._login_files() != self._logins_at_start

    def _login_files(self) -> list[int]:
        return [path.stat().st_ino for path in self._logins if path.exists()]


def _own_home(wanted: ListTools) -> Path:
    folder = cli_states() / hashlib.sha256(f"{wanted.team_id} {wanted.member}".encode()).hexdigest()
    make_folder(folder, 0o700)
    os.utime(folder)
    gevent.get_hub().threadpool.spawn(_delete_unused)
    return folder


def _mounts(preset: Preset, replaced: list[str], home: Path, own: Path) -> dict[Path, Mount]:
    mounts = {}
    for name in replaced:
        make_folder(own / name, 0o700)
        mounts[home / name] = Mount(own / name, Access.WRITE)
    for names, access in ((preset.settings, Access.READ), (preset.login, Access.WRITE)):
        for name in names:
            if str(Path(name).parent) in replaced:
                _clear_the_way(own / name, home / name)
                mounts[home / name] = Mount(real(home / name), access)
    return mounts


def _make_if_missing(path: Path) -> None:
    with suppress(FileExistsError):
        if (empty := {".json": "{}\n", ".toml": ""}.get(path.suffix)) is None:
            path.mkdir(mode=0o700, parents=True)
        else:
            with path.open("x") as file:
                file.write(empty)


def _clear_the_way(place: Path, users: Path) -> None:
    """Removes what the member, or a mount, has left. A fit mount point stays: it may be in use."""
    if place.is_symlink():
        place.unlink()
    elif users.exists() and place.is_dir() == users.is_dir():
        return
    elif place.is_dir():
        shutil.rmtree(place)
    else:
        place.unlink(missing_ok=True)


def _delete_unused() -> None:
    for folder in cli_states().iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder)
