"""What a run has delivered, and the files of its thread."""

from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from rota_services.actors import Actor
from rota_services.db.schema.board import Artifact
from rota_services.db.schema.files import ThreadFile
from rota_services.db.schema.work import Decision, DecisionKind
from rota_services.db.statements import Query, any_of
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.files import thread_files
from rota_services.runs.queries import get_run

_OF_WORK = (DecisionKind.REVIEW, DecisionKind.DELIVERY)
_OF_RUNS = Query(Artifact, sa.select(Artifact.table).where(any_of(Artifact.table.c.run_id, "ids")))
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


def up_for_decisions(tx: Tx, decisions: list[Decision]) -> list[list[Artifact]]:
    """What each review or delivery is of, for someone who has been shown to see the decisions."""
    run_ids = [decision.run_id for decision in decisions if decision.kind in _OF_WORK]
    found = _standing(tx.read(_OF_RUNS, ids=run_ids)) if run_ids else []
    return [[artifact for artifact in found if _judges(each, artifact)] for each in decisions]


def _judges(decision: Decision, artifact: Artifact) -> bool:
    in_its_run = decision.kind in _OF_WORK and decision.run_id == artifact.run_id
    return in_its_run and decision.about in (artifact.run_id, artifact.task_id)


def standing_artifacts(tx: Tx, run_id: str) -> list[Artifact]:
    return _standing(tx.find(Artifact, run_id=run_id))


def _standing(found: list[Artifact]) -> list[Artifact]:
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
