"""`--out`: saves what a run delivered and wrote, inside one folder and over nothing."""

import hashlib
import itertools
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

from rota import Client
from rota.cli.exits import Exit
from rota.cli.output import note
from rota.records import Artifact, ThreadFile
from rota_services.errors import Invalid
from rota_services.files.kinds import could_run_unasked


def check_folder(name: str) -> None:
    """Before the run, which costs money. It makes nothing."""
    path = Path(name).absolute()
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if not name or not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise Invalid(f"Cannot save files in {name!r}: {nearest} is not a writable folder.")


def save_files(client: Client, run_id: str, folder: str) -> Exit:
    files, status = _wanted(client, run_id), Exit.OK
    if not files:
        note("The run has no files to save.")
    for name, file in files:
        try:
            target, is_there = _place(Path(folder), name, file)
            if not is_there:
                _write(target, client.download(run_id, file))
        except (OSError, Invalid) as error:
            note(f"rota: {name} was not saved: {getattr(error, 'strerror', None) or error}.")
            status = Exit.FAILED
        else:
            beside = "" if target.name == Path(name).name else f" (a different {name} is there)"
            note(f"{'Already saved' if is_there else 'Saved'}: {target}{beside}")
    return status


def written_files(client: Client, run_id: str) -> list[ThreadFile]:
    return [file for file in client.files(run_id, own=True) if file.origin == "member"]


def _wanted(client: Client, run_id: str) -> list[tuple[str, Artifact | ThreadFile]]:
    """Of two with one name the first gets it: the lead's delivery, then the newest."""
    artifacts = client.artifacts(run_id)
    withdrawn = {(each.name, each.sha256) for each in artifacts if each.replaced}
    delivered = [each for each in artifacts if not each.replaced]
    delivered.sort(key=lambda each: (each.task_id is not None, -each.created_at))
    files: list[tuple[str, Artifact | ThreadFile]] = [(each.name, each) for each in delivered]
    written = written_files(client, run_id)
    files += [(each.path, each) for each in written if (each.path, each.sha256) not in withdrawn]
    return list({(name, file.sha256): (name, file) for name, file in files}.values())


def _place(folder: Path, name: str, file: Artifact | ThreadFile) -> tuple[Path, bool]:
    """A name that is free, or that already holds this very file; and which of the two."""
    path, top = folder / name, folder.resolve()
    real = Path(os.path.realpath(path.parent), path.name)
    if path.name == ".." or not real.parent.is_relative_to(top):
        raise Invalid(f"its path leads out of {folder}")
    if could_run_unasked(name) or could_run_unasked(str(real.relative_to(top))):
        raise Invalid("programs take orders from a file of that name")
    candidates = (each for each in _names(path) if _holds(each, file) or not os.path.lexists(each))
    target = next(candidates)
    return target, os.path.lexists(target)


def _names(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem} ({number})")


def _holds(path: Path, file: Artifact | ThreadFile) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size != file.size:
        return False
    with path.open("rb") as existing:
        return hashlib.file_digest(existing, "sha256").hexdigest() == file.sha256


def _write(target: Path, pieces: Iterable[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".rota-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.writelines(pieces)
        target.touch(exist_ok=False)  # Fails if a file has appeared there meanwhile.
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
