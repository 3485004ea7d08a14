"""What a CLI finds in its folders under `~`.

The user's own CLI obeys many files there, with no sandbox, and each release adds more. So a member
gets folders of its own in their place. The user's files are shown in them, only to be read.
"""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import gevent

from rota_services.errors import Invalid
from rota_services.files.kinds import CACHE_NAMES
from rota_services.host.files import make_folder
from rota_services.host.places import cli_states
from rota_services.host.private import all_real, real, within
from rota_workers.runtimes.acp.logins import POLL_SECONDS, Login
from rota_workers.runtimes.acp.presets import Folder, Preset
from rota_workers.sandbox import can_mount
from rota_workers.sandbox.view import Access, Mount
from rota_workers.tools.files.pace import pause

_KEPT_SECONDS = 30 * 86400
_RENEWAL_SECONDS = 3
_NOT_SEARCHED = {*CACHE_NAMES, ".git"}
MOST_SHOWN = 1000  # Each is a mount, and each mount is slower to make than the last.
_MOUNT_POINT = stat.S_IFREG | 0o444  # What the sandbox leaves where it has shown a file.


class State:
    """`granted` are the paths that `owner`, a member, may write anyway."""

    def __init__(
        self, preset: Preset, env: Mapping[str, str], owner: str, granted: Sequence[str]
    ) -> None:
        self.readable = [Path(env["HOME"], name) for name in preset.home_files]
        self.writable: list[Path] = []
        self.mounts: dict[Path, Mount] = {}
        self.places: list[Path] = []  # By which the CLI will look, perhaps through links.
        self.env: dict[str, str] = {}
        self._logins: list[Login] = []
        self._granted = all_real(granted)
        has_key = any(env.get(name) for name in preset.keys)
        if has_key:
            self.env |= preset.env_with_key
        try:
            for folder in preset.folders:
                self.places.append(place := folder.place(env))
                if can_mount() and not within(real(place), self._granted):
                    self._replace(folder, real(place), owner, with_login=not has_key)
                else:
                    self._share(folder, place)
        except OSError as error:
            raise Invalid(f"{error.filename} cannot be used: {error.strerror}.") from None
        gevent.get_hub().threadpool.spawn(_delete_unused)

    def keep_logins_alike(self) -> None:
        """Until its greenlet is killed, which must be after the CLI has ended."""
        try:
            while self._logins:
                gevent.sleep(POLL_SECONDS)
                self._reconcile()
        finally:
            self._reconcile()

    def login_was_renewed(self) -> bool:
        """Waits a little, since the CLI may have lost a race to a renewal that is under way."""
        held = [login for login in self._logins if login.at_start]
        deadline = time.monotonic() + _RENEWAL_SECONDS
        while held and time.monotonic() < deadline:
            if any(login.was_renewed() for login in held):
                return True
            gevent.sleep(POLL_SECONDS)
        return False

    def _reconcile(self) -> None:
        for login in self._logins:
            login.reconcile()

    def _share(self, folder: Folder, place: Path) -> None:
        make_folder(real(place), 0o700)
        for name in folder.main_settings:  # A mount can guard only what exists.
            _make_empty(place / name)
        settings = [place / name for name in (*folder.main_settings, *folder.other_settings)]
        self.writable.append(place)
        self.readable += settings
        if not can_mount():
            self.mounts |= {path: Mount(path, Access.READ) for path in all_real(settings)}

    def _replace(self, folder: Folder, users: Path, owner: str, *, with_login: bool) -> None:
        # Apart, since a CLI may store its key where the login's copy would be.
        own = _kept_folder(f"{owner} {users} {with_login}")
        self.mounts[users] = Mount(own, Access.WRITE)
        shown = {path.name: path for path in users.glob("*") if _is_shown(folder, path)}
        targets = {target for path in shown.values() for target in self._targets_of_links(path)}
        if len(shown) + len(targets) > MOST_SHOWN:
            raise Invalid(
                f"{users} has over {MOST_SHOWN:,} entries and links, too many to show to a member. "
                "Tidy it, or give the member a `HOME` of its own in `cli.env`."
            )
        self.readable += (*shown.values(), *targets)
        for path in own.iterdir():
            if path.name not in (*shown, *folder.main_settings) and _is_left_over(path):
                path.unlink(missing_ok=True)
        for name, path in shown.items():
            _make_way(own / name, path)
        for name in set(folder.main_settings) - set(shown):  # Or it could give itself rights.
            empty = _kept_folder("empty") / name
            _make_empty(empty)
            _make_way(own / name, empty)
            self.mounts[users / name] = Mount(empty, Access.READ)
        if with_login:
            self._lend_logins(folder, users, own)
        else:
            for name in folder.logins:
                _remove(own / name)

    def _lend_logins(self, folder: Folder, users: Path, own: Path) -> None:
        copies = own
        if variable := folder.login_moved_by:
            copies, place = _kept_folder(f"login {users}"), users / ".rota-login"
            _make_way(own / place.name, copies)
            self.mounts[place], self.env[variable] = Mount(copies, Access.WRITE), str(place)
        for name in folder.logins:
            if (copies / name).is_dir():
                _remove(copies / name)
            self._logins.append(Login(users / name, copies / name))

    def _targets_of_links(self, entry: Path) -> Iterator[Path]:
        """Hooks and skills are often links into dotfiles. None that a member could have made."""
        top = real(entry)
        for parent, folders, files in () if within(top, self._granted) else os.walk(top):
            pause()
            for link in filter(os.path.islink, (Path(parent, name) for name in (*folders, *files))):
                if _can_be_shown(link) and not within(real(link), [top, *self._granted]):
                    yield Path(os.path.normpath(link.parent / link.readlink()))
            folders[:] = (
                name
                for name in folders
                if name not in _NOT_SEARCHED and not within(Path(parent, name), self._granted)
            )


def _kept_folder(key: str) -> Path:
    """Its parent, which no member sees, is for what Rota notes about it."""
    folder = cli_states() / hashlib.sha256(os.fsencode(key)).hexdigest() / "files"
    make_folder(folder, 0o700)
    os.utime(folder.parent)
    return folder


def _delete_unused() -> None:
    for folder in cli_states().glob("*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder)


def _is_shown(folder: Folder, path: Path) -> bool:
    kept_apart = any(fnmatch(path.name, pattern) for pattern in (*folder.own, *folder.logins))
    return not kept_apart and _can_be_shown(path)


def _can_be_shown(path: Path) -> bool:
    """Not a socket or a device, nor what the worker cannot reach."""
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113


def _is_left_over(path: Path) -> bool:
    """From a file of the user's that has since gone."""
    with suppress(FileNotFoundError):
        status = path.lstat()
        return path.is_symlink() or (status.st_mode, status.st_size) == (_MOUNT_POINT, 0)
    return False


def _make_way(place: Path, users: Path) -> None:
    """For a mount, or for a link like the user's. What fits stays, since it may be in use."""
    if users.is_symlink():
        fits = place.is_symlink() and place.readlink() == real(users)
    else:
        fits = not place.is_symlink() and place.is_dir() == users.is_dir()
    if fits:
        return
    _remove(place)
    if users.is_symlink():
        with suppress(FileExistsError):
            place.symlink_to(real(users))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _make_empty(path: Path) -> None:
    with suppress(FileExistsError):
        if (empty := {".json": "{}\n", ".toml": ""}.get(path.suffix)) is None:
            path.mkdir(mode=0o700)
        else:
            with path.open("x") as file:
                file.write(empty)
