"""An artifact as a file, whether a member delivered a file or a text."""

import hashlib
from collections.abc import Iterable

from rota_services.db.database import Database
from rota_services.db.schema.board import Artifact
from rota_services.files import contents, kinds
from rota_services.models.calls import Stored


def name_of(artifact: Artifact) -> str:
    return artifact.title if artifact.content else kinds.document_file_name(artifact.title)


def content_of(artifact: Artifact) -> Stored:
    if artifact.content:
        return artifact.content
    data = artifact.text.encode()
    return Stored(artifact.id, len(data), hashlib.sha256(data).hexdigest(), kinds.MARKDOWN)


def parts(database: Database, artifact: Artifact, start: int = 0) -> Iterable[bytes]:
    """Read them outside a transaction: they may be in S3."""
    if artifact.content:
        return contents.parts(database, artifact.content, start)
    return [artifact.text.encode()[start:]]
