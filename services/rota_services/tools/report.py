"""`report`: deliver a result with files and notes, or say what is blocking the work."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from rota_services.db.schema.board import ExitJournal, Task
from rota_services.db.schema.journal import Delivery, Session, Turn
from rota_services.db.schema.organisation import Profile
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import fitting, folders, journal, prompts
from rota_services.engine.moves import Deliver
from rota_services.errors import Invalid
from rota_services.files import thread_files
from rota_services.models.calls import Stored, Tool
from rota_services.tasks import carrying, handing_in
from rota_services.teams.roster import Roster, Seat, roster
from rota_services.tools import ask_user, delegate
from rota_services.tools.base import Errands, Place, TeamTool

Line = Annotated[str, Meta(max_length=4000)]
Lines = Annotated[list[Line], Meta(max_length=100)]

_TEXT = {"type": "string"}
_LINES = {"type": "array", "items": _TEXT}
_PATHS = "Paths of the files that you deliver, with any of a teammate's that you changed."
_FILES = {"artifacts": {**_LINES, "description": _PATHS}}
_DONE = {"type": "boolean", "description": "Whether you did all that you were asked."}
_ON_TASK = {
    "documents": {
        "type": "array",
        "items": {
            "type": "object",
            "properties": {"title": _TEXT, "content": _TEXT, "type": _TEXT},
            "required": ["title", "content"],
        },
    },
    "evidence": _LINES,
    "decisions": _LINES,
    "next_steps": _LINES,
    "confidence": {"type": "integer", "description": "0 to 100."},
    "blocked": {
        "type": "object",
        "description": "In place of the rest: what you need, and from whom (user, or a teammate).",
        "properties": {"responder": _TEXT, "action": _TEXT},
        "required": ["responder", "action"],
    },
}


class Document(Struct):
    title: Annotated[str, Meta(min_length=1, max_length=200)]
    content: Annotated[str, Meta(max_length=2**20)]
    type: Annotated[str, Meta(max_length=60)] | None = None


class Blocker(Struct):
    responder: str
    action: Annotated[str, Meta(pattern=r"\S", max_length=10_000)]


class Arguments(Struct, forbid_unknown_fields=True):  # Or misnamed files would be lost.
    summary: Annotated[str, Meta(max_length=100_000)] | None = None
    done: bool | None = None
    outcome: Line | None = None  # A headline, for models that know other systems.
    artifacts: Lines | None = None
    documents: Annotated[list[Document], Meta(max_length=100)] | None = None
    evidence: Lines | None = None
    decisions: Lines | None = None
    next_steps: Lines | None = None
    confidence: Annotated[int, Meta(ge=0, le=100)] | None = None
    blocked: Blocker | None = None


def offer(team: Roster, seat: Seat, place: Place) -> Tool | None:
    if place.plain or not (place.on_task or place.has_files):
        return None
    properties: dict[str, Any] = {"summary": {"type": "string", "description": "Your result."}}
    properties |= (_FILES if place.has_files else {}) | (_ON_TASK if place.on_task else {})
    if place.vouches:
        shape = {"type": "object", "properties": properties | {"done": _DONE}, "required": ["done"]}
        return Tool("report", "Finish, and hand in your work.", shape)
    description = "Finish, when you have more to hand in than a plain reply."
    return Tool("report", description, {"type": "object", "properties": properties})


def perform(tx: Tx, turn: Turn, arguments: Arguments, errands: Errands) -> str | None:
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    task = tx.get(Task, turn.task_id) if turn.task_id else None
    if turn.report is not None or turn.blocker:
        raise Invalid("You have already reported.")
    if journal.job_of(session, run).awaiting:
        raise Invalid("Work that you delegated is still out. Wait for it, or cancel it.")
    if task and arguments.blocked:
        return _report_blocker(tx, turn, task, arguments.blocked, errands)
    team = roster(tx, run.team_id)
    profile = session.profile or team.seats[turn.agent_id].profile
    if arguments.done is False or not (profile.has_model or arguments.done):
        instead = (
            "report what has `blocked` it" if task and profile.has_model else "end by saying why"
        )
        raise Invalid(f"Report only work that is `done`. If it is not, {instead}.")
    summary = "\n\n".join(filter(None, (arguments.outcome, arguments.summary))).strip()
    if not summary:
        raise Invalid("Give a `summary`.")
    before = handing_in.so_far(tx, turn)  # What it does not mention stands.
    if before and arguments.artifacts is None:
        files, sources, step = before.files, before.sources, before.step
    else:
        files, sources = _fetch(profile, tuple(arguments.artifacts or ()), errands)
        carrying.require_no_bypass(tx, turn, files, handing_in.standing(tx, turn))
        step = session.next_step + 1

    own = handing_in.LEAD if turn.agent_id == team.lead.agent_id else turn.serial
    place = handing_in.place_of(task.serial if task else own)
    texts = tuple((it.type or "report", it.title, it.content) for it in arguments.documents or ())
    texts = before.documents if before and arguments.documents is None else texts
    notes = ExitJournal(
        agent_id=turn.agent_id,
        summary=summary,
        decisions=tuple(arguments.decisions or ()),
        artifacts=(*(title for _, title, _ in texts), *files),
        next_steps=tuple(arguments.next_steps or ()),
        confidence=arguments.confidence,
        written_at=tx.now,
    )
    delivery = Delivery(place, texts, files, notes, sources, step)
    journal.update_job(session, run, delivery=delivery)
    # All of it is part of the result, so that it reaches whoever depends on the task.
    parts = [summary, *(f"## {title}\n\n{text}" for _, title, text in texts)]
    parts.append(prompts.listed("Evidence", arguments.evidence or []))
    whole = summary if fitting.schemas_for(tx, turn) else "\n\n".join(filter(None, parts))
    turn.report, turn.yields = whole, True
    return "Reported." if profile.has_model else prompts.REPORTED


def _fetch(
    profile: Profile, paths: tuple[str, ...], errands: Errands
) -> tuple[dict[str, Stored], dict[str, str]]:
    """The files and their sources, by title."""
    if not paths:
        return {}, {}
    folders.require_files(profile)
    found = errands.outcome(Deliver(errands.key, paths))
    for path in found.files:  # It must still fit under the longest place.
        thread_files.checked_path(f"{handing_in.place_of(2**31)}/{path}")
    files = {thread_files.checked_path(path): content for path, content in found.files.items()}
    return files, found.sources


def _report_blocker(
    tx: Tx, turn: Turn, task: Task, blocker: Blocker, errands: Errands
) -> str | None:
    """A person is asked, the delegator is told, and anyone else is given a task."""
    team = roster(tx, task.team_id)
    responder = team.named(blocker.responder)
    boss = tx.get(Session, task.delegator_id).agent_id if task.delegator_id else None
    upwards = blocker.responder.lower() == "supervisor" or (
        responder and responder.agent_id == boss
    )
    if upwards and boss and not task.key:
        turn.blocker, turn.yields = blocker.action, True
        return "Reported. You will be told the answer."
    if not upwards and responder:
        asked = delegate.Arguments(member=responder.name, brief=blocker.action)
        return delegate.perform(tx, turn, asked, errands)
    if not upwards and blocker.responder.lower() != "user":
        raise Invalid("The responder must be user, supervisor, or a teammate's name.")
    if not team.seats[turn.agent_id].asks:
        raise Invalid("You may not ask a person. Do what you can, and say what is missing.")
    return ask_user.perform(tx, turn, ask_user.Arguments(blocker.action), errands)


TOOL = TeamTool("report", Arguments, offer, perform)
