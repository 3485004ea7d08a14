"""What a run has delivered, and the files of its thread."""

from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from rota_services.actors import Actor
from rota_services.db.schema.board import Artifact
from rota_services.db.schema.files import ThreadFile
from rota_services.db.schema.work import Decision
from rota_services.db.statements import Query
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.files import thread_files
from rota_services.runs.queries import get_run

_files = ThreadFile.table.c
_LAST_OF_RUN = Query(
    ThreadFile,
    sa.select(ThreadFile.table)
    .where(_files.thread_id == sa.bindparam("thread_id"), _files.run_id == sa.bindparam("run_id"))
    .order_by(_files.path, _files.version.desc())
    .ext(distinct_on(_files.path)),
)


class Origin(StrEnum):
    UPLOAD = "upload"
    MEMBER = "member"
    DELIVERY = "delivery"
    TOOL_OUTPUT = "tool_output"


def origin_of(file: ThreadFile) -> Origin:
    if file.turn_id is None:
        return Origin.UPLOAD
    if file.path.startswith(thread_files.DELIVERED):
        return Origin.DELIVERY
    return Origin.TOOL_OUTPUT if file.path.startswith(thread_files.TOOL_OUTPUT) else Origin.MEMBER


def run_artifacts(tx: Tx, actor: Actor, run_id: str) -> list[Artifact]:
    """Oldest first, those that were replaced included."""
    return _oldest_first(tx.find(Artifact, run_id=get_run(tx, actor, run_id).id))


def up_for_decision(tx: Tx, decision: Decision) -> list[Artifact]:
    """What a review or a delivery is of, for someone who has been shown to see the decision."""
    of_task = {} if decision.about == decision.run_id else {"task_id": decision.about}
    return standing_artifacts(tx, decision.run_id, **of_task)


def standing_artifacts(tx: Tx, run_id: str, **equal: str) -> list[Artifact]:
    found = tx.find(Artifact, run_id=run_id, **equal)
    return _oldest_first([artifact for artifact in found if not is_replaced(artifact)])


def is_replaced(artifact: Artifact) -> bool:
    """A later run leaves an ended one's delivery as it was."""
    return artifact.rejected or artifact.replaced_in == artifact.run_id


def _oldest_first(found: list[Artifact]) -> list[Artifact]:
    return sorted(found, key=lambda artifact: (artifact.created_at, artifact.title))


def get_artifact(tx: Tx, actor: Actor, run_id: str, artifact_id: str) -> Artifact:
    run, artifact = get_run(tx, actor, run_id), tx.peek(Artifact, artifact_id)
    if artifact is None or artifact.run_id != run.id:
        raise NotFound(f"That run has no artifact {artifact_id}.")
    return artifact


def run_files(tx: Tx, actor: Actor, run_id: str, *, own: bool) -> list[ThreadFile]:
    """The thread's files as they are now; or those that this run stored, as it left them."""
    run = get_run(tx, actor, run_id)
    if not own:
        return thread_files.listing(tx, run.thread_id)
    found = tx.read(_LAST_OF_RUN, thread_id=run.thread_id, run_id=run.id)
    return [file for file in found if file.content]


def get_file(tx: Tx, actor: Actor, run_id: str, version: str) -> ThreadFile:
    run = get_run(tx, actor, run_id)
    if version.isascii() and version.isdecimal() and len(version) < 10:
        for file in tx.find(ThreadFile, thread_id=run.thread_id, version=int(version)):
            if file.content:
                return file
    raise NotFound(f"That run's thread has no file with the version {version}.")
