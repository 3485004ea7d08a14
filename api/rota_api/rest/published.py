"""What members have published in an epoch, and its content."""

import base64
from collections import defaultdict
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Literal

from rota_api.backend import backend
from rota_api.endpoints import Params, endpoint
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.files import artifacts, kinds
from rota_services.guests import artifact_paths, veiled
from rota_services.history import epochs
from rota_services.history.boards import Published
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster
from rota_services.teams.status import status_of
from rota_services.views import View, iso_time

_LARGEST = 10 * 2**20


class ContentParams(Params):
    path: str


class PublishedView(View, kw_only=True):
    id: str
    name: str
    type: Literal["file"] = "file"
    path: str
    relative_path: str
    extension: str
    size: int | None
    space_id: str
    conversation_id: str = ""
    icon: str = ""
    created_at: str


class MemberArtifacts(View):
    app_id: str
    member_name: str
    space_id: str
    epoch_id: str
    artifacts: list[PublishedView]


class ContentView(View):
    content: str
    mime_type: str
    encoding: Literal["utf-8", "base64"]
    size: int


@endpoint("GET /api/teams/<id>/artifacts")
def list_latest_artifacts(tx: Tx, actor: Actor, id: str) -> list[MemberArtifacts]:
    """List what each member has delivered in the current or latest run."""
    team = find_team(tx, actor, id)
    thread_id = status_of(tx, team.id).current_epoch_id or epochs.latest_run_id(tx, team)
    return _by_member(tx, actor, team, thread_id) if thread_id else []


@endpoint("GET /api/teams/<id>/epochs/<epoch>/artifacts")
def list_epoch_artifacts(tx: Tx, actor: Actor, id: str, epoch: str) -> list[MemberArtifacts]:
    """List what each member has delivered in one epoch."""
    team = find_team(tx, actor, id)
    return _by_member(tx, actor, team, epochs.find_thread(tx, team, epoch).id)


@endpoint("GET /api/artifacts/content")
def read_artifact(actor: Actor, query: ContentParams) -> ContentView:
    """Read an artifact by the `path` that a list gave for it."""
    database = backend().database
    artifact = database.do(artifact_paths.artifact_at, actor, query.path)
    if (stored := artifact.content) and stored.size > _LARGEST:
        download = f"/api/runs/{artifact.run_id}/artifacts/{artifact.id}"
        raise Invalid(f"That artifact has over {_LARGEST // 2**20} MB. Download {download}.")
    data = b"".join(artifacts.parts(database, artifact))
    media_type = artifacts.content_of(artifact).media_type
    if media_type.startswith("text/") or media_type in (kinds.BINARY, "application/json"):
        with suppress(UnicodeDecodeError):
            text = data.decode()
            return ContentView(content=text, mime_type=media_type, encoding="utf-8", size=len(data))
    text = base64.b64encode(data).decode()
    return ContentView(content=text, mime_type=media_type, encoding="base64", size=len(data))


def _by_member(tx: Tx, actor: Actor, team: Roster, thread_id: str) -> list[MemberArtifacts]:
    found, root = defaultdict(list), artifact_paths.root_for(team, actor)
    for published in veiled.published(tx, team, actor, thread_id):
        found[published.agent_id].append(_view(published, team, root))
    return [
        MemberArtifacts(
            app_id=agent_id,
            member_name=team.seats[agent_id].name if agent_id in team.seats else agent_id,
            space_id=team.space_id,
            epoch_id=thread_id,
            artifacts=own,
        )
        for agent_id, own in found.items()
    ]


def _view(published: Published, team: Roster, root: str) -> PublishedView:
    is_file = published.size is not None
    file = PurePosixPath(published.title if is_file else kinds.document_file_name(published.title))
    path = f"{root}{published.id}/{file.name}"
    return PublishedView(
        id=path,
        name=file.name,
        path=path,
        relative_path=published.ref,
        extension=file.suffix.removeprefix("."),
        size=published.size,
        space_id=team.space_id,
        created_at=iso_time(published.created_at),
    )
