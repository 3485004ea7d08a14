"""Starting, reading, following and stopping runs."""

from typing import Annotated, Any, Literal

from flask import Response, request
from msgspec import Meta

from rota_api.backend import backend
from rota_api.endpoints import Input, Paged, Params, endpoint
from rota_api.live.streams import RunEvents, wait_for_run
from rota_api.presenters.run_views import RunView, run_view
from rota_api.rest.inputs import TeamFileInput
from rota_api.shapes import CapInput, FullPath, Machine, PageParams, Prose, Reference, cap_of
from rota_services.actors import Actor
from rota_services.ceilings import MOST_TIMEOUT_DAYS
from rota_services.db.schema.work import RunStatus
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.files import uploads
from rota_services.runs import given, labels, queries, starting, stopping

_LONGEST_WAIT = 300


class FileInput(Input):
    name: Annotated[str, Meta(min_length=1, max_length=255)]
    text: str | None = None
    base64: bytes | None = None

    def content(self) -> str | bytes:
        given = [each for each in (self.text, self.base64) if each is not None]
        if len(given) != 1:
            raise Invalid(f"Give the file {self.name} either `text` or `base64`.")
        return given[0]


class RunInput(Input):
    team_id: Reference | None = None
    team_file: TeamFileInput | None = None
    goal: Prose | None = None
    input: Any = None
    labels: dict[str, str] = {}
    output_schema: dict[str, Any] | None = None
    files: Annotated[list[FileInput], Meta(max_length=uploads.MOST_FILES)] = []
    folder: FullPath | None = None
    machine: Machine | None = None
    budget: CapInput | None = None
    timeout_seconds: Annotated[float, Meta(gt=0, le=MOST_TIMEOUT_DAYS * 86400)] | None = None
    on_wait: Literal["wait", "fail"] = "wait"


class RunsParams(PageParams):
    team_id: Reference | None = None
    status: RunStatus | None = None
    label: list[str] = []
    input: list[str] = []
    file: str | None = None


class WaitParams(Params):
    wait: Annotated[float, Meta(ge=0)] = 0


def _read_files(actor: Actor, body: RunInput) -> list[uploads.Upload]:
    return uploads.prepare(actor, [(file.name, file.content()) for file in body.files])


@endpoint("POST /api/runs", prepare=_read_files)
def start_run(tx: Tx, actor: Actor, body: RunInput, prepared: list[uploads.Upload]) -> RunView:
    """Start a run, in a thread of its own."""
    order = starting.Order(
        goal=body.goal,
        input=body.input,
        labels=body.labels,
        output_schema=body.output_schema,
        files=prepared,
        folder=body.folder,
        machine=body.machine,
        budget=cap_of(body.budget),
        timeout_seconds=body.timeout_seconds,
        fails_on_wait=body.on_wait == "fail",
    )
    if body.team_id and not body.team_file:
        return run_view(tx.perform(starting.start_run, actor, body.team_id, order))
    if body.team_file and not body.team_id:
        return run_view(tx.perform(starting.apply_and_start, actor, body.team_file.spec(), order))
    raise Invalid("Give the run either `teamId` or `teamFile`.")


@endpoint("GET /api/runs")
def list_runs(tx: Tx, actor: Actor, query: RunsParams) -> Paged[RunView]:
    """List runs, newest first. `label` and `input` take name=value, and may be repeated."""
    page = queries.list_runs(
        tx,
        actor,
        team=query.team_id,
        status=query.status,
        limit=query.limit,
        cursor=query.cursor,
        pairs=labels.wanted_pairs(query.label, query.input, query.file),
    )
    return Paged([run_view(run) for run in page.rows], page.next_cursor)


@endpoint("GET /api/runs/<id>")
def get_run(actor: Actor, id: str, query: WaitParams) -> RunView:
    """Read a run; with `wait`, as soon as it stops running."""
    return run_view(wait_for_run(actor, id, min(query.wait, _LONGEST_WAIT)))


@endpoint("GET /api/runs/<id>/input")
def get_run_input(tx: Tx, actor: Actor, id: str) -> Any:
    """Read the JSON that a run was given."""
    return given.input_of(tx, actor, id)


@endpoint("GET /api/runs/<id>/events", "text/event-stream")
def follow_run(actor: Actor, id: str) -> Response:
    """Stream a run's events from the start, or from Last-Event-ID."""
    after = request.headers.get("Last-Event-ID", "").strip() or "0"
    if not (after.isascii() and after.isdecimal() and len(after) < 18):
        raise Invalid("Last-Event-ID must be the id of an event from this stream.")
    return RunEvents(actor, backend().database.do(queries.get_run, actor, id), int(after))


@endpoint("POST /api/runs/<id>/cancel")
def cancel_run(tx: Tx, actor: Actor, id: str) -> RunView:
    """Stop a run and everything in it."""
    return run_view(tx.perform(stopping.cancel_run, actor, id))


@endpoint("POST /api/teams/<id>/cancel")
def cancel_team_runs(tx: Tx, actor: Actor, id: str) -> list[RunView]:
    """Stop all of a team's open runs."""
    return [run_view(run) for run in tx.perform(stopping.cancel_team_runs, actor, id)]
