"""What git takes orders from. Read without running git, which would double a command's cost."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from rota_services.files.kinds import is_git_directory
from rota_services.host.private import all_real, real, within
from rota_workers.sandbox.view import GIT_ORDERS

COMMON = "commondir"  # Points git at another directory's settings and hooks.
_USERS_CONFIGS = ("/etc/gitconfig", "~/.gitconfig", "~/.config/git/config")
# In any section: to guard a path needlessly does no harm. `path` is an include.
_NAMES_A_PATH = re.compile(
    r'(?:^|\])[ \t]*(hookspath|fsmonitor|path)[ \t]*=[ \t]*(?:"([^"\n]*)"|([^#;\n]*))', re.I | re.M
)
_LARGEST_FILE, _LARGEST_INDEX, _MOST_INCLUDES = 2**20, 2**26, 20
# What init, clone and the like write. None of these names a program or more settings.
_PLAIN_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode"
    r"|symlinks|autocrlf|sparsecheckout\w*)|extensions\.\w+|user\.(name|email)"
    r"|remote\.(url|fetch|tagopt|mirror|promisor|partialclonefilter)|branch\.(remote|merge|rebase)"
    r"|submodule\.(url|active)|init\.defaultbranch|pull\.(rebase|ff)|commit\.gpgsign"
)
_SECTION = re.compile(r'\[(\w+)(?: "[^"\\]*")?\]')
_SETTING = re.compile(r"(\w+) = ([^\\]*)")


def checkout_above(folder: Path) -> Path | None:
    """The top of the nearest checkout that has the path inside it."""
    return next((top for top in folder.parents if os.path.lexists(top / ".git")), None)


def named_by(checkouts: Iterable[Path]) -> Iterator[Path]:
    """What their settings and hooks include, run or link to."""
    users = [pair for name in _USERS_CONFIGS for pair in _settings(_expanded(name))]
    for top in checkouts:
        own = _own_directory(top)
        shared = own / _text(own / COMMON).strip()
        hooks = [shared / "hooks"]
        for key, path in (*users, *_settings(shared / "config")):
            yield top / path
            if key == "hookspath":
                hooks.append(top / path)
        for folder in hooks:  # A hook is often a link to one of the project's scripts.
            with suppress(OSError), os.scandir(folder) as entries:
                yield from (Path(entry.path) for entry in entries if entry.is_symlink())


def own_files(checkouts: list[Path]) -> list[str]:
    """The settings and hooks that exist, with those of their worktrees and submodules."""
    owns = all_real(map(_own_directory, checkouts))
    shared = (own.parent.parent for own in owns if own.parent.name == "worktrees")
    # Git falls back on the top itself if .git is spoilt.
    bare = (top for top in checkouts if is_git_directory(partial(_has, top)))
    directories = list(set(map(str, (*owns, *shared, *bare))))
    files: list[str] = []
    for directory in directories:
        names = filter(partial(_has, directory), (*GIT_ORDERS, COMMON))
        files += (f"{directory}/{name}" for name in names)
        for name in ("worktrees", "modules"):
            if _has(directory, name):
                kept = _kept_in(str(real(f"{directory}/{name}")))
                directories += set(kept).difference(directories)
    return files


def is_harmless(path: Path, writable: list[Path]) -> bool:
    """Whether one of `own_files` is as git itself would make it."""
    try:
        status = path.lstat()
        if path.name == "hooks":
            return stat.S_ISDIR(status.st_mode) and all(
                p.suffix == ".sample" for p in path.iterdir()
            )
    except OSError:
        return False
    # Through a second name, it could be changed later.
    is_plain = stat.S_ISREG(status.st_mode) and status.st_nlink == 1
    data = _bytes(path, _LARGEST_FILE)
    if not is_plain or len(data) != status.st_size or b"\0" in data:
        return False
    text, own = os.fsdecode(data), path.parent
    if path.name == COMMON:
        to = own / (text or "../..").rstrip("\n")  # Empty while git writes it.
        return own.parent.name == "worktrees" and (
            Path(os.path.normpath(to)) == real(to) == own.parent.parent
        )
    section = ""
    for line in filter(None, map(str.strip, text.split("\n"))):
        if header := _SECTION.fullmatch(line):
            section = header[1]
        elif not (setting := _SETTING.fullmatch(line)):
            return False
        elif (key := f"{section}.{setting[1]}".lower()) == "core.worktree":
            is_path = re.fullmatch(r"[\w./@+-]+", setting[2])
            if not (is_path and within(real(own / setting[2]), writable)):
                return False
        elif not _PLAIN_SETTING.fullmatch(key):
            return False
    return True


def holds(file: Path) -> bool:
    """Whether the index has these very contents, whose hash a member cannot make up."""
    if (top := checkout_above(file)) is None:
        return False
    data = _bytes(file, _LARGEST_FILE)
    digest = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).digest()
    return bool(data) and digest in _bytes(_own_directory(top) / "index", _LARGEST_INDEX)


def _has(folder: str | Path, name: str) -> bool:
    return os.path.lexists(f"{folder}/{name}")


def _kept_in(folder: str) -> list[str]:
    """The git directories below it. A submodule's name may have slashes."""
    folders = [folder]
    found: list[str] = []
    for each in folders:
        with suppress(OSError), os.scandir(each) as entries:
            for path in (entry.path for entry in entries if entry.is_dir(follow_symlinks=False)):
                (found if _has(path, "HEAD") else folders).append(path)
    return found


def _own_directory(top: Path) -> Path:
    if pointer := _text(top / ".git"):
        return top / pointer.removeprefix("gitdir: ").strip()
    return top / ".git" if os.path.lexists(top / ".git") else top


def _settings(config: Path) -> Iterator[tuple[str, Path]]:
    files = [config]
    for file in files:
        for key, quoted, plain in _NAMES_A_PATH.findall(_text(file)):
            path = _expanded(quoted or plain.strip())
            if key.lower() == "path":
                path = file.parent / path
                files += [path] * (len(files) < _MOST_INCLUDES)
            yield key.lower(), path


def _expanded(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def _text(file: Path) -> str:
    return os.fsdecode(_bytes(file, _LARGEST_FILE).replace(b"\0", b""))


def _bytes(file: Path, most: int) -> bytes:
    """Nothing, unless it is a regular file of at most that size."""
    with suppress(OSError):
        if file.is_file() and (size := file.stat().st_size) <= most:
            with os.fdopen(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as opened:
                return opened.read(size) or b""
    return b""
