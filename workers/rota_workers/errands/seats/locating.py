"""Where this machine keeps an item's branches."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rota_services.db.schema.items import Repository
from rota_services.errors import Invalid
from rota_services.host.files import make_folder
from rota_services.host.places import repositories
from rota_services.host.private import usable_path
from rota_workers.errands.seats.checkout import Checkout, find_checkout
from rota_workers.errands.seats.clone import Clone
from rota_workers.errands.seats.store import Store
from rota_workers.folder_locks import sole_use


@contextmanager
def store_of(space_id: str, repository: Repository, branches: str) -> Iterator[Store]:
    """One errand at a time works on an item's branches on a machine."""
    if repository.url:
        folder = _own_folder(space_id, repository.url)
        with sole_use(folder / branches) as holds:
            yield Clone(repository.url, repository.credentials, folder, branches, holds)
        return
    assert repository.folder
    checkout, directory, worktrees = find_checkout(repository.folder, repository.path)
    worktrees = worktrees or _own_folder(space_id, str(checkout)) / "worktrees"
    with sole_use(directory / branches) as holds:
        yield Checkout(checkout, directory, worktrees, branches, holds)


def _own_folder(space_id: str, source: str) -> Path:
    root = usable_path(str(repositories()))
    folder = root / hashlib.sha256(os.fsencode(f"{space_id} {source}")).hexdigest()[:16]
    try:
        make_folder(folder, 0o700)
    except OSError as error:
        raise Invalid(
            f"Cannot write to {root}: {error.strerror}. Set ROTA_REPOSITORIES to another folder."
        ) from None
    return folder
