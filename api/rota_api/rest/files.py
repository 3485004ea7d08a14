"""Listing and downloading a run's artifacts and its thread's files."""

from flask import Response

from rota_api import downloads
from rota_api.backend import backend
from rota_api.endpoints import Params, endpoint
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.files import artifacts, kinds, queries
from rota_services.views import View, milliseconds


class FilesParams(Params):
    own: bool = False


class ArtifactView(View):
    id: str
    name: str
    kind: str
    task_id: str | None
    agent_id: str
    replaced: bool
    size: int
    sha256: str
    media_type: str
    created_at: int


class FileView(View):
    path: str
    version: int
    origin: queries.Origin
    run_id: str
    size: int
    sha256: str
    media_type: str
    created_at: int


@endpoint("GET /api/runs/<id>/artifacts")
def list_artifacts(tx: Tx, actor: Actor, id: str) -> list[ArtifactView]:
    """List what a run's members have delivered, oldest first."""
    return [
        ArtifactView(
            id=artifact.id,
            name=artifacts.name_of(artifact),
            kind=artifact.kind,
            task_id=artifact.task_id,
            agent_id=artifact.agent_id,
            replaced=queries.is_replaced(artifact),
            size=(content := artifacts.content_of(artifact)).size,
            sha256=content.sha256,
            media_type=content.media_type,
            created_at=milliseconds(artifact.created_at),
        )
        for artifact in queries.run_artifacts(tx, actor, id)
    ]


@endpoint("GET /api/runs/<id>/artifacts/<artifact>", kinds.BINARY)
def download_artifact(actor: Actor, id: str, artifact: str) -> Response:
    """Download an artifact."""
    return downloads.of_artifact(backend().database.do(queries.get_artifact, actor, id, artifact))


@endpoint("GET /api/runs/<id>/files")
def list_files(tx: Tx, actor: Actor, id: str, query: FilesParams) -> list[FileView]:
    """List the files of a run's thread; with `own`, those that this run stored."""
    return [
        FileView(
            path=file.path,
            version=file.version,
            origin=queries.origin_of(file),
            run_id=file.run_id,
            size=file.content.size,
            sha256=file.content.sha256,
            media_type=file.content.media_type,
            created_at=milliseconds(file.created_at),
        )
        for file in queries.run_files(tx, actor, id, own=query.own)
        if file.content
    ]


@endpoint("GET /api/runs/<id>/files/<version>", kinds.BINARY)
def download_file(actor: Actor, id: str, version: str) -> Response:
    """Download one version of one of the thread's files."""
    file = backend().database.do(queries.get_file, actor, id, version)
    assert file.content
    return downloads.of_file(file.path, file.content)
