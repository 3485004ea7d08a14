"""Keeps a member's copy of a login and the user's own alike, while either may renew it.

A CLI renews a login by renaming a new file over it, which a file mounted by itself does not allow.
The old token is then spent, so the new one must reach the other side at once.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import gevent

from rota_services.host.files import open_private, read_text, try_lock, write_private
from rota_services.host.private import real

POLL_SECONDS = 0.1
_LARGEST = 2**20
_SECRET = re.compile(r"(token|key|^refresh|^access)$", re.IGNORECASE)
_ACCOUNT = re.compile(r"auth_mode|account_?id|(\w+_)?key", re.IGNORECASE)  # No key is ever renewed.


class Login:
    """`copy` is in a folder that the member can write."""

    def __init__(self, users: Path, copy: Path) -> None:
        self._users, self._copy = users, copy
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
            changed = agreed and _digest(copy) != agreed
            if users and copy and changed and _is_renewal(copy, users, users_changed=users_changed):
                write_private(real(self._users), users := copy)
            elif users_changed or starting:
                if users is None:
                    self._copy.unlink(missing_ok=True)
                elif users != copy:
                    write_private(self._copy, users, durable=False)
            if _digest(users) != agreed:
                write_private(self._agreed, _digest(users), durable=False)
            return users


def _is_renewal(copy: str, users: str, *, users_changed: bool) -> bool:
    """Only new secrets for the same accounts go back: never a logout, a key or another login."""
    try:
        ours, theirs = (dict(_leaves(json.loads(text))) for text in (copy, users))
    except (ValueError, RecursionError):  # Half written.
        return False
    secrets = [
        path
        for path, value in theirs.items()
        if _SECRET.search(path[-1]) and isinstance(value, str)
    ]
    kept = all(ours.get(path) for path in secrets if theirs[path])
    same_kinds = all(
        ours.get(path) == theirs.get(path) for path in {*ours, *theirs} if path[-1] == "type"
    )
    same_accounts = all(
        ours[path] == theirs[path]
        for path in ours.keys() & theirs.keys()
        if _ACCOUNT.fullmatch(path[-1])
    )
    # Claude Code blanks a login that another has just renewed.
    user_lost_a_race = any(ours.get(path) and not theirs[path] for path in secrets)
    return (
        bool(secrets)
        and kept
        and same_kinds
        and same_accounts
        and (user_lost_a_race or not users_changed)
    )


def _leaves(
    value: object, path: tuple[str, ...] = ("",)
) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*path, key))
    else:
        yield path, value


def _read(path: Path) -> str | None:
    """Never through a link, which the member could point at any file."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return (file.read(_LARGEST) or b"").decode(errors="replace")
    except OSError:
        return None


def _digest(text: str | None) -> str:
    return "none" if text is None else hashlib.sha256(text.encode()).hexdigest()
