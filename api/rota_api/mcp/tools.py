"""What an assistant may do. Nothing here answers a decision, sets a budget or changes a team."""

import codecs
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, get_type_hints

import msgspec
from msgspec import Meta, Struct

from rota_api.backend import backend
from rota_api.live.streams import wait_for_run
from rota_api.shapes import Prose, Reference
from rota_services.actors import Actor
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.decisions.queries import open_in_run
from rota_services.errors import Invalid
from rota_services.files import queries as files
from rota_services.files import uploads
from rota_services.files.artifacts import content_of, name_of, parts
from rota_services.runs import queries, starting, stopping
from rota_services.tasks.standing import shown_status
from rota_services.teams import finding, templates
from rota_services.text import storable
from rota_services.views import iso_time, run_error, run_output, run_usage

Json = dict[str, Any]
# Clients give up on a request after a minute.
Seconds = Annotated[float, Meta(ge=0, le=50, description="How long to wait for the run to stop.")]

_MOST_TASKS = 100
_PAGE_BYTES = 50_000


class Arguments(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Start(Arguments, kw_only=True):
    team: Annotated[Reference, Meta(description="A team's or a template's `name`.")]
    goal: Annotated[Prose, Meta(description="Default: the team's own goal.")] = ""
    files: Annotated[
        dict[str, str], Meta(max_length=uploads.MOST_FILES, description="Texts, by file name.")
    ] = {}
    wait_seconds: Seconds = 0


class OfRun(Arguments, kw_only=True):
    run_id: Reference


class Follow(OfRun, kw_only=True):
    wait_seconds: Seconds = 0


class Recent(Arguments, kw_only=True):
    team: Reference | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


class Read(OfRun, kw_only=True):
    artifact_id: Reference
    offset: Annotated[int, Meta(ge=0, description="The last page's `next_offset`.")] = 0


@dataclass(frozen=True)
class Tool:
    act: Callable[[Actor, Any], Json]
    reads: bool

    @cached_property
    def arguments(self) -> Any:
        return get_type_hints(self.act)["asked"]

    @cached_property
    def description(self) -> Json:
        _, schemas = msgspec.json.schema_components([self.arguments])
        return {
            "name": self.act.__name__,
            "description": inspect.getdoc(self.act),
            "inputSchema": schemas[self.arguments.__name__],
            "annotations": {"readOnlyHint": self.reads},
        }


def list_teams(actor: Actor, asked: Arguments) -> Json:
    """List the teams that you can run, and the templates, which become teams when first run."""
    database = backend().database
    teams = database.do(finding.runnable_teams, actor)
    return {
        "teams": [
            {
                "name": reference,
                "description": team.charter.description,
                "goal": team.charter.goal,
                "members": {seat.name: seat.role for seat in team.seats.values()},
            }
            for reference, team in teams.items()
        ],
        "templates": [
            {"name": name, "description": spec.description}
            for name, spec in database.do(templates.list_templates, actor).items()
            if name not in teams
        ],
    }


def start_run(actor: Actor, asked: Start) -> Json:
    """Give a team a goal. The team sees nothing of your conversation, so say all that it needs.

    Each call starts a new run, which costs money and may take minutes. Follow it with get_run.
    """
    order = starting.Order(goal=asked.goal, files=uploads.prepare(actor, asked.files.items()))
    run = backend().database.do(starting.start_run, actor, asked.team, order)
    if not asked.wait_seconds:
        return _summary(run)
    return get_run(actor, Follow(run_id=run.id, wait_seconds=asked.wait_seconds))


def get_run(actor: Actor, asked: Follow) -> Json:
    """Read a run's progress and, once it is completed, its result and artifacts.

    While it is `running`, call again with wait_seconds. If it is `waiting_user`, tell the user
    what it asks: only a person can answer, in Rota's console or with `rota inbox`.
    """
    run = wait_for_run(actor, asked.run_id, asked.wait_seconds)
    return _summary(run) | backend().database.do(_details, actor, run)


def list_runs(actor: Actor, asked: Recent) -> Json:
    """List the newest runs."""
    page = backend().database.do(
        queries.list_runs, actor, team=asked.team, status=None, limit=asked.limit, cursor=None
    )
    return {"runs": [_summary(run) for run in page.rows]}


def read_artifact(actor: Actor, asked: Read) -> Json:
    """Read a text file or a document that a run delivered, a page at a time."""
    database = backend().database
    artifact = database.do(files.get_artifact, actor, asked.run_id, asked.artifact_id)
    name = name_of(artifact)
    page = b""
    for part in parts(database, artifact, asked.offset):
        page += part
        if len(page) > _PAGE_BYTES:
            break
    is_last = len(page) <= _PAGE_BYTES
    try:
        text, used = codecs.utf_8_decode(page[:_PAGE_BYTES], "strict", is_last)
    except UnicodeDecodeError:
        raise Invalid(
            f"{name} is not UTF-8 text at that offset. A person can download it in the console."
        ) from None
    next_offset = None if is_last else asked.offset + used
    return {"name": name, "text": storable(text), "next_offset": next_offset}


def cancel_run(actor: Actor, asked: OfRun) -> Json:
    """Stop a run and everything in it."""
    return _summary(backend().database.do(stopping.cancel_run, actor, asked.run_id))


def _summary(run: Run) -> Json:
    return {
        "run_id": run.id,
        "team": run.team_name,
        "goal": run.goal[:200],
        "status": run.status,
        "started": iso_time(run.created_at),
        "usd": run_usage(run).usd,
    }


def _details(tx: Tx, actor: Actor, run: Run) -> Json:
    tasks = queries.run_tasks(tx, actor, run.id)
    return {
        "result": run.result,
        "output": run_output(run),
        "error": run_error(run),
        "waiting_for": run.stalled,
        "task_count": len(tasks),
        "tasks": [
            {"subject": task.subject, "owner": task.owner_name, "status": shown_status(task)}
            for task in tasks[-_MOST_TASKS:]
        ],
        "decisions": [
            {"member": each.member, "question": each.question, "choices": each.choices}
            for each in open_in_run(tx, actor, run.id)
        ],
        "artifacts": [
            {"artifact_id": each.id, "name": name_of(each), "size": content_of(each).size}
            for each in files.standing_artifacts(tx, run.id)
        ],
    }


TOOLS = {
    tool.act.__name__: tool
    for tool in (
        Tool(list_teams, reads=True),
        Tool(start_run, reads=False),
        Tool(get_run, reads=True),
        Tool(list_runs, reads=True),
        Tool(read_artifact, reads=True),
        Tool(cancel_run, reads=False),
    )
}
