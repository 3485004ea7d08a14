"""The sandbox on Linux."""

import functools
import os
import shutil
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import structlog
from gevent.lock import Semaphore

from rota_services.errors import Invalid, Refusal
from rota_services.host import programs
from rota_services.host.files import make_folder
from rota_services.host.places import cache
from rota_services.host.private import real, within
from rota_services.settings import settings
from rota_workers.children.running import run_to_end
from rota_workers.sandbox import etc
from rota_workers.sandbox.view import SYSTEM, Access, Layers, layers_of, view_of

log = structlog.get_logger(__name__)

# Not PATH, which may name a folder that a member can write to.
_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"
_RETRY_SECONDS = 300
MOST_LAYERS = 2000  # It takes 9,000 arguments.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
# Process 1. When it ends, the kernel ends every process in the sandbox, daemons included.
_INIT = ("/bin/sh", "-c", '"$@"; exit $?', "sandbox")


class _Search:
    def __init__(self) -> None:
        self.program = ""
        self._why: str | None = None
        self._next_try = 0.0
        self._lock = Semaphore()

    def why_missing(self) -> str | None:
        with self._lock:
            if time.monotonic() >= self._next_try:
                self._why = self._try()
                self._next_try = time.monotonic() + _RETRY_SECONDS if self._why else float("inf")
                if self._why:
                    log.warning("no sandbox", reason=self._why)
            return self._why

    def _try(self) -> str | None:
        try:
            self.program = (
                settings().bubblewrap
                or shutil.which("bwrap", path=_SYSTEM_PATH)
                or str(programs.fetch("bubblewrap", ["bubblewrap"]) / "bin" / "bwrap")
            )
        except Refusal as refusal:
            return str(refusal).rstrip(".")
        bare = command(layers_of(view_of([], []), {}), "/", False)
        trial = run_to_end([*bare, "true"], cwd="/", seconds=30)
        said = " ".join(trial.output.split()) or f"exit code {trial.code}"
        return None if trial.code == 0 else f"bubblewrap does not work here ({said})"


_search = _Search()
why_missing = _search.why_missing


def command(layers: Layers, cwd: str, network: bool, linked: Sequence[Path] = ()) -> list[str]:
    if len(layers) > MOST_LAYERS:
        raise Invalid(
            f"The sandbox for {cwd} would have to guard {len(layers):,} paths, and can take "
            f"{MOST_LAYERS:,}. Use a folder with fewer repositories in it."
        )
    argv = [_search.program, *_base(), *(["--share-net"] if network else [])]
    for pair in etc.mounts(path for path, _ in layers):
        argv += ["--ro-bind-try", *pair]
    for link in _links([Path.home(), *linked], layers):
        argv += ["--symlink", str(real(link)), str(link)]
    sealed = ["/"]
    for path, (source, access) in layers:
        name = str(path)
        if access is not Access.NONE:
            argv += ["--bind" if access is Access.WRITE else "--ro-bind", str(source), name]
        elif path.is_dir():
            argv += ["--tmpfs", name]
            sealed.append(name)
        else:
            argv += ["--ro-bind", os.devnull, name]
    for name in sealed:
        argv += ["--remount-ro", name]
    return [*argv, "--chdir", cwd, "--", *_INIT]


def freezing(folders: list[Path]) -> list[str]:
    mounts = (word for name in map(str, folders) for word in ("--ro-bind", name, name))
    return [_search.program, "--dev-bind", "/", "/", *mounts, "--"]


def _links(paths: list[Path], layers: Layers) -> set[Path]:
    """Those on the way to these paths, but for any in a folder that is shown as it is."""
    steps = {step for path in paths for step in (path, *path.parents)}
    links = (real(step.parent) / step.name for step in steps if os.path.islink(step))  # noqa: PTH114
    shown = [*map(Path, (*SYSTEM, "/etc", "/dev", "/proc")), *(path for path, _ in layers)]
    return {link for link in links if link != Path("/tmp") and not within(link, shown)}


@functools.cache
def _base() -> list[str]:
    argv = ["--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"]
    argv += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--setenv", "TMPDIR", "/tmp"]
    if Path.home() != Path("/"):
        argv += ["--tmpfs", str(real(Path.home()))]
    if os.geteuid() == 0:
        # Even with no capabilities, root owns the kernel's settings and the host's devices.
        argv += ["--remount-ro", "/proc", *_own_devices()]
    for link in filter(Path.is_symlink, map(Path, SYSTEM)):
        argv += ["--symlink", str(link.readlink()), str(link)]
    return argv


def _own_devices() -> list[str]:
    """Copies, so that a stray chmod stays harmless. None where devices cannot be made."""
    folder, argv = cache() / "devices", []
    with suppress(OSError):
        make_folder(folder, 0o755)
        for name in () if os.statvfs(folder).f_flag & os.ST_NODEV else _DEVICES:
            with suppress(FileExistsError):
                os.mknod(folder / name, stat.S_IFCHR, Path("/dev", name).stat().st_rdev)
            (folder / name).chmod(0o666)
            argv += ["--dev-bind-try", str(folder / name), f"/dev/{name}"]
    return argv
