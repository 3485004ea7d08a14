"""Fills a folder of the cache, once, in a child process.

The child keeps heavy imports and their memory out of the caller, and can be stopped at any moment.
"""

import contextlib
import fcntl
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from rota_services.errors import Invalid, Unavailable
from rota_services.host.files import make_folder, try_lock, write_private
from rota_services.host.places import cache
from rota_services.host.python import python_module
from rota_services.phrases import cause_of

_MARKER = ".complete"


def is_complete(folder: Path) -> bool:
    return os.access(folder / _MARKER, os.F_OK)


def ensure(folder: Path, title: str, module: str, *arguments: str) -> Path:
    """Unless `folder` is complete, run `module`, which is to call `fill`."""
    if is_complete(folder):
        return folder
    try:
        make_folder(folder.parent, 0o755)
        if not os.access(folder.parent, os.W_OK):
            raise PermissionError
    except OSError:
        raise Invalid(
            f"Cannot write to {cache()}. Set ROTA_CACHE to a folder of your own."
        ) from None
    with subprocess.Popen(
        python_module(module, str(folder), title, *arguments),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        umask=0o022,  # Postgres may run as another user.
        start_new_session=True,
    ) as child:
        assert child.stdout
        try:
            reason = child.stdout.read().strip()
            child.wait()
        finally:
            child.kill()
    if not is_complete(folder):
        reason = reason or f"the download ended with status {child.returncode}"
        raise Unavailable(
            f"Could not fetch {title}: {reason}. Check the network, memory and disk space, "
            "then try again."
        )
    return folder


def fill(work: Callable[[Path, str, list[str]], None]) -> None:
    """The child's side: call `work(folder, title, arguments)` under the folder's lock, and exit."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    folder, title, arguments = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
    try:
        with folder.with_name(f"{folder.name}.lock").open("a") as lock:
            if not try_lock(lock):
                print(f"Waiting for another Rota process to fetch {title}.", file=sys.stderr)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_complete(folder):
                with contextlib.redirect_stdout(sys.stderr):
                    work(folder, title, arguments)
                write_private(folder / _MARKER, "")
    except Exception as error:
        print(cause_of(error) or type(error).__name__, flush=True)
    # The installer's native threads may still be running, and can crash an orderly exit.
    os._exit(0)


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)
