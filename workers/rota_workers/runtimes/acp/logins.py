"""Keeps a member's copy of a login and the user's own alike, while either may renew it.

A CLI renews a login by renaming a new file over it, which a file mounted by itself does not allow.
The old token is then spent, so the new one must reach the other side at once.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

import gevent

from rota_services.host.files import open_private, read_text, try_lock, write_private
from rota_services.host.private import real

POLL_SECONDS = 0.1
_LARGEST = 2**20


class Login:
    """`copy` is in a folder that the member can write. `spoiled`: see `presets.Folder`."""

    def __init__(self, users: Path, copy: Path, spoiled: str) -> None:
        self._users, self._copy, self._spoiled = users, copy, spoiled
        # Out of the member's reach: the digest of what both last held.
        self._agreed = copy.parent.with_name(f"{copy.parent.name}-{copy.name}.agreed")
        self.at_start = self._reconcile(starting=True)

    def reconcile(self) -> None:
        with suppress(OSError):  # It is tried again in a moment, and as the next CLI starts.
            self._reconcile(starting=False)

    def was_renewed(self) -> bool:
        """Since the CLI started, which may have read the old one."""
        return _read(real(self._users)) not in (self.at_start, None)

    def _reconcile(self, *, starting: bool) -> str | None:
        with open_private(self._agreed.with_suffix(".lock")) as lock:
            while not try_lock(lock):
                gevent.sleep(POLL_SECONDS / 10)
            users, copy = _read(real(self._users)), _read(self._copy)
            agreed = read_text(self._agreed)
            users_changed = _digest(users) != agreed
            renewed = agreed and _digest(copy) != agreed
            if users and copy and renewed and self._wins(copy, users, tie=not users_changed):
                write_private(real(self._users), users := copy)
            elif users is None and (users_changed or starting):
                self._copy.unlink(missing_ok=True)
            elif users is not None and users != copy and (users_changed or starting):
                write_private(self._copy, users, durable=False)
            if _digest(users) != agreed:
                write_private(self._agreed, _digest(users), durable=False)
            return users

    def _wins(self, copy: str, users: str, *, tie: bool) -> bool:
        try:
            ours, theirs = (json.dumps(json.loads(t)).count(self._spoiled) for t in (copy, users))
        except (ValueError, RecursionError):  # Half written.
            return False
        return ours < theirs or (ours == theirs and tie)


def _read(path: Path) -> str | None:
    """Never through a link, which the member could point at any file."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return (file.read(_LARGEST) or b"").decode(errors="replace")
    except OSError:
        return None


def _digest(text: str | None) -> str:
    return "none" if text is None else hashlib.sha256(text.encode()).hexdigest()
