"""The JSON that a program gives a run. It is one of the run's files, so models take it as data."""

import json
from typing import Any

from rota_services.actors import Actor
from rota_services.db.schema.files import Attachment
from rota_services.db.statements import by_ids
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.files.uploads import Upload
from rota_services.runs.queries import get_run

FILE_NAME = "input.json"
_LARGEST = 2**20


def with_input(files: list[Upload], value: Any) -> list[Upload]:
    if value is None:
        return files
    if any(file.name == FILE_NAME for file in files):
        raise Invalid(f"A run's input is its file {FILE_NAME}. Rename the other file of that name.")
    text = json.dumps(value, ensure_ascii=False)
    if len(text.encode()) > _LARGEST:
        raise Invalid(f"A run's input may have {_LARGEST // 2**20} MB at most. Send more as files.")
    return [Upload(FILE_NAME, text), *files]


def input_of(tx: Tx, actor: Actor, run_id: str) -> Any:
    """As it was given, whatever the team has since done to the file. None if there is none."""
    files = tx.read(by_ids(Attachment), ids=list(get_run(tx, actor, run_id).file_ids))
    try:
        return next((json.loads(file.text) for file in files if file.name == FILE_NAME), None)
    except (ValueError, RecursionError):  # An ordinary file that has the name.
        return None
