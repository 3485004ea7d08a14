"""What a run has delivered: previews and downloads."""

from functools import cached_property
from typing import Any

from flask import Response

from rota_api import downloads
from rota_api.backend import backend
from rota_api.console.routes import route
from rota_services.actors import Actor, Right
from rota_services.db.schema.board import Artifact
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.files import artifacts, contents, kinds, queries

_MOST_LISTED = 100
_MOST_BYTES = 200_000
_HTML = "text/html"
# With no `allow-same-origin` and no `allow-scripts`: it is nobody's origin, and runs nothing.
_SANDBOX = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; "
    "form-action 'none'; frame-ancestors 'self'"
)


def deliveries(tx: Tx, actor: Actor, run: Run, opened: str | None) -> dict[str, Any]:
    standing = queries.standing_artifacts(tx, run.id)
    listed = [_Shown(each) for each in standing[-_MOST_LISTED:]]
    facts = {"artifacts": listed, "artifact_count": len(standing), "preview": None}
    if opened:
        return facts | {"preview": _Shown(queries.get_artifact(tx, actor, run.id, opened))}
    return facts


class _Shown:
    """Its text is read as the page is rendered, after the transaction: it may be in S3."""

    def __init__(self, artifact: Artifact) -> None:
        self._artifact, content = artifact, artifacts.content_of(artifact)
        self.id, self.name = artifact.id, artifacts.name_of(artifact)
        self.size, self._media_type = content.size, content.media_type

    @property
    def shown_as(self) -> str:
        if kinds.is_image(self._media_type):
            return "image"
        if self._media_type == _HTML:
            return "frame"
        if self._media_type == kinds.DOCUMENTS[".pdf"] or "\0" in self.text:
            return "nothing"
        return "markdown" if self._media_type == kinds.MARKDOWN else "text"

    @cached_property
    def text(self) -> str:
        if not (stored := self._artifact.content):
            return self._artifact.text[:_MOST_BYTES]
        start = next(contents.parts(backend().database, stored), b"")
        return start[:_MOST_BYTES].decode(errors="replace")

    @property
    def is_cut(self) -> bool:
        return self.shown_as in ("markdown", "text") and self.size > _MOST_BYTES


@route("GET /runs/<run_id>/artifacts/<artifact_id>", Right.READ)
def download_artifact(actor: Actor, run_id: str, artifact_id: str) -> Response:
    found = backend().database.do(queries.get_artifact, actor, run_id, artifact_id)
    return downloads.of_artifact(found)


@route("GET /runs/<run_id>/artifacts/<artifact_id>/view", Right.READ)
def view_artifact(actor: Actor, run_id: str, artifact_id: str) -> Response:
    found = backend().database.do(queries.get_artifact, actor, run_id, artifact_id)
    media_type = artifacts.content_of(found).media_type
    if media_type != _HTML and not kinds.is_image(media_type):
        raise NotFound("Only an image or a web page can be shown by itself. Download it.")
    response = downloads.of_artifact(found)
    response.mimetype = media_type
    response.headers["Content-Security-Policy"] = _SANDBOX
    del response.headers["Content-Disposition"]
    return response
