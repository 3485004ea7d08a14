"""Which place a member's path is in: its folder, or the thread's stored files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rota_services.engine.moves import ListTools
from rota_services.errors import Invalid
from rota_services.files.thread_files import SHARED
from rota_services.host.private import private_paths
from rota_workers.guards import guards_of
from rota_workers.tools.files.folder import Folder
from rota_workers.tools.files.stored import StoredFiles
from rota_workers.watched_folders import announce
from rota_workers.workplace import real_folder

Place = Folder | StoredFiles


def folder_of(wanted: ListTools) -> Folder | None:
    if (root := real_folder(wanted)) is None:
        return None
    guards = guards_of(Path(root), wanted)
    hidden = [*private_paths(), *guards.secrets]
    witness = partial(announce, wanted) if wanted.file_triggers else None
    env_files, for_review = wanted.profile.env_files, bool(wanted.profile.worktree)
    return Folder(
        root, hidden, guards.read_only, env_files=env_files, for_review=for_review, witness=witness
    )


def locate(path: str, folder: Folder | None, stored: StoredFiles) -> tuple[Place, str]:
    if folder and not path.startswith(SHARED):
        return folder, path
    return stored, path.removeprefix(SHARED)


@contextmanager
def disk_errors(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Invalid(f"There is no file or folder {path}.") from None
    except OSError as error:
        raise Invalid(f"Cannot use {path or 'the folder'}: {error.strerror}.") from None
