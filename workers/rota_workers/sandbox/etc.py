"""What a sandbox on Linux is shown of /etc."""

import functools
import os
import shutil
import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rota_services.host.files import make_folder
from rota_services.host.places import cache
from rota_services.host.private import within

_ETC = Path("/etc")
# By name, because the rest of /etc holds keys, and root owns them.
_SHOWN = (
    *("alternatives", "ld.so.cache", "passwd", "group", "nsswitch.conf", "hosts", "resolv.conf"),
    *("localtime", "os-release", "mime.types", "protocols", "services", "fonts", "java*", "maven"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust"),
    *("ca-certificates", "crypto-policies"),
)


def mounts(beside: Iterable[Path]) -> list[tuple[str, str]]:
    """Sources and their places. Each mount slows every command, so the files share one."""
    files, folders = _shown()
    of_files = [(file, file) for file in files]
    # The copies are read-only, and so have no room for another path. The cache may be too.
    if not any(within(path, [_ETC]) for path in beside):
        with suppress(OSError):
            of_files = [(_fresh_copies(), str(_ETC))]
    return [*of_files, *((folder, folder) for folder in folders)]


@functools.cache
def _shown() -> tuple[list[str], list[str]]:
    paths = [path for pattern in _SHOWN for path in _ETC.glob(pattern)]
    return [str(p) for p in paths if not p.is_dir()], [str(p) for p in paths if p.is_dir()]


def _fresh_copies() -> str:
    """A folder like /etc: its files, and places for its folders."""
    root = cache() / "hosts" / socket.gethostname()  # Containers may share a cache.
    files, folders = _shown()
    for file in files:
        _refresh(Path(file), Path(f"{root}{file}"))
    for folder in folders:
        if not os.access(place := f"{root}{folder}", os.F_OK):
            make_folder(Path(place), 0o755)
    return f"{root}{_ETC}"


def _refresh(file: Path, copy: Path) -> None:
    """A copy's mtime is its original's ctime, which every change moves."""
    changed = file.stat().st_ctime_ns
    if not copy.exists() or copy.stat().st_mtime_ns != changed:
        make_folder(copy.parent, 0o755)
        draft = Path(shutil.copy(file, f"{copy}.{os.getpid()}"))
        os.utime(draft, ns=(changed, changed))
        draft.replace(copy)
