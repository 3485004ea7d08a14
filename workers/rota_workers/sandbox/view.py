"""Which paths a confined program may read or write, whatever enforces it."""

import functools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import rota_services
import rota_workers
from rota_services.files.kinds import STARTUP_NAMES, is_git_directory
from rota_services.host.places import cache, repositories
from rota_services.host.private import all_real, private_paths, real, within
from rota_services.settings import settings


class Access(IntEnum):
    WRITE = 1
    READ = 2
    NONE = 3


# By real path. The longest path that matches decides.
View = dict[Path, Access]


class Mount(NamedTuple):
    """What is shown at a path, in place of what is there."""

    source: Path
    access: Access


Layers = list[tuple[Path, Mount]]

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
GIT_ORDERS = ("config", "config.worktree", "hooks")
# Never the whole parent of a `bin`: ~/.cargo and ~/.local hold logins too.
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg", "conda-meta")
_BESIDE_SHIMS = ("versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d")
_CODE = (*rota_services.__path__, *rota_workers.__path__)
_TOOLCHAINS = (".rustup", ".local/share/uv/python")


def guarded_paths(folder: Path) -> list[Path]:
    """What no confined program may change, Rota's own git included. `guards` adds a member's."""
    ours = [cache(), repositories(), *map(Path, (sys.prefix, sys.base_prefix, *_CODE))]
    git = folder / ".git"
    of_git = [git / name for name in GIT_ORDERS] if git.is_dir() else [git]
    if is_git_directory(lambda name: os.access(folder / name, os.F_OK)):
        of_git += (folder / name for name in GIT_ORDERS)
    return [path for path in all_real((*ours, *of_git)) if within(path.parent, [folder])]


def view_of(
    writable: Sequence[str],
    readable: Sequence[str],
    hidden: Sequence[Path] = (),
    frozen: Sequence[Path] = (),
) -> View:
    folders = _existing(map(real, writable))
    to_read = _existing(all_real(readable))
    view = dict.fromkeys((*_programs(), *to_read), Access.READ)
    view = {path: access for path, access in view.items() if not within(path, folders)}
    view |= dict.fromkeys(folders, Access.WRITE)
    shown = list(view)
    guarded = [path for folder in folders for path in guarded_paths(folder)]
    guarded += (path for path in to_read if within(path.parent, folders))
    # A coding CLI is given its own state by name, such as the .claude of its home.
    own_state = {folder for folder in folders if folder.name in STARTUP_NAMES}
    limits = {path: Access.READ for path in guarded if path not in own_state}
    limits |= {path: Access.READ for path in frozen if within(path, folders)}
    limits |= {folder: Access.READ for folder in folders if within(folder, frozen)}
    limits |= {path: Access.NONE for path in (*private_paths(), *hidden) if within(path, shown)}
    limited = _existing(limits)
    view |= {path: limits[path] for path in limited}
    # A path with a rule of its own cannot be renamed, and so cannot carry another from under its.
    rules = {path.parts: access for path, access in view.items()}
    for parent in {path.parts[:n] for path in limited for n in range(1, len(path.parts))}:
        if parent not in rules and _access(rules, parent) is Access.WRITE:
            view[Path(*parent)] = Access.WRITE
    return view


def layers_of(view: View, mounts: Mapping[Path, Mount]) -> Layers:
    """Parents first, so that each lies over those before it."""
    every = {path: Mount(path, access) for path, access in view.items()} | dict(mounts)
    return sorted(every.items(), key=lambda layer: layer[0].parts)


def _access(rules: dict[tuple[str, ...], Access], parts: tuple[str, ...]) -> Access:
    upwards = (parts[:n] for n in range(len(parts), 0, -1))
    return next((rules[each] for each in upwards if each in rules), Access.NONE)


@functools.cache
def _programs() -> list[Path]:
    """The system's, and those that the worker's PATH adds."""
    named = (Path(path).expanduser() for path in settings().sandbox_paths if path)
    found = [*map(Path, (*SYSTEM, sys.base_prefix)), *_on_path()]
    found += (Path.home() / name for name in _TOOLCHAINS)
    paths = {path for path in map(real, found) if not real(Path.home()).is_relative_to(path)}
    paths |= set(map(real, named))
    return _existing(path for path in paths if paths.isdisjoint(path.parents))


def _on_path() -> Iterator[Path]:
    for entry in map(Path, os.get_exec_path()):
        if entry.is_absolute() and entry.name in ("bin", "sbin", "shims"):
            beside = (*_BESIDE_BIN, *(_BESIDE_SHIMS if entry.name == "shims" else ()))
            yield from (entry, *(entry.with_name(name) for name in beside))


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if os.access(path, os.F_OK)]
