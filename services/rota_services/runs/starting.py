"""Starting a run."""

from datetime import timedelta
from typing import Any

from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.budgets import run_caps
from rota_services.db.rows import new_id
from rota_services.db.schema.files import Attachment
from rota_services.db.schema.journal import Purpose
from rota_services.db.schema.work import Run, RunKind, Thread, ThreadKind
from rota_services.db.tx import Tx
from rota_services.engine import inbox, prompts
from rota_services.engine.folders import can_make_files
from rota_services.errors import Conflict, Invalid
from rota_services.files import contents, kinds, thread_files
from rota_services.files.uploads import Upload, check_together
from rota_services.items import driving
from rota_services.models.calls import Stored
from rota_services.outputs import usable_schema
from rota_services.runs.given import with_input
from rota_services.runs.labels import label_run
from rota_services.runs.models import check_models
from rota_services.runs.opening import open_run
from rota_services.runs.queries import earlier_in_series, open_runs_of
from rota_services.settings import settings
from rota_services.tasks import board, plan
from rota_services.teams.applying import apply_team, team_or_template
from rota_services.teams.finding import lock_team
from rota_services.teams.roster import Roster
from rota_services.teams.spec import Cap, TeamSpec
from rota_services.threads import open_thread


class Order(Struct, kw_only=True):
    """What a run is asked to do, and within which limits."""

    goal: str | None = None
    input: Any = None
    files: list[Upload] = []
    folder: str | None = None
    machine: str | None = None  # The one that has the folder. Default: the server's own.
    budget: Cap | None = None
    timeout_seconds: float | None = None
    fails_on_wait: bool = False
    labels: dict[str, str] = {}
    output_schema: dict[str, Any] | None = None
    cause: str = "manual"
    reports_to: str | None = None


def start_run(tx: Tx, actor: Actor, team_reference: str, order: Order) -> Run:
    """In a thread of its own."""
    team = actor.reach(team_or_template(tx, actor, team_reference), Right.RUN, "such team")
    return start_for(tx, actor, team, order)


def apply_and_start(tx: Tx, actor: Actor, spec: TeamSpec, order: Order) -> Run:
    """If the run is refused, the team stays as it was."""
    team = actor.reach(apply_team(tx, actor, spec, for_run=True).team, Right.RUN, "such team")
    return start_for(tx, actor, team, order)


def start_only_run(tx: Tx, actor: Actor, team_reference: str, order: Order) -> Run:
    """Refused while a run on the team's own goal is open, whatever started it."""
    team = lock_team(tx, actor, team_reference, Right.RUN)
    for run in open_runs_of(tx, team.id):
        if run.standing:
            raise Conflict(f"Team {team_reference} already has a running epoch ({run.thread_id})")
    return start_for(tx, actor, team, order)


def start_for(tx: Tx, actor: Actor, team: Roster, order: Order) -> Run:
    """For a team that the actor has been shown to have the right to."""
    goal = (order.goal or "").strip() or team.charter.goal
    if not goal:
        raise Invalid(f"The team {team.name} has no goal of its own, so give the run one.")
    require_runnable(team, by_its_conversation=bool(order.reports_to))
    if order.folder:
        actor.require_operator()  # It opens a host's disk to the team.
        if not any(can_make_files(s) and not s.profile.folder for s in team.seats.values()):
            raise Invalid(
                f"No member of {team.name} would work in {order.folder}. That takes a member "
                "with `files`, `shell` or a `cli`, and no `folder` of its own."
            )
    elif order.machine:
        raise Invalid("A machine says where the run's folder is, so give the folder too.")
    asked = order.budget or Cap()
    run_caps.require_allowed(actor, team, asked.usd, asked.tokens)
    check_models(tx, team, needs_prices=bool(asked.usd or team.charter.budget.usd))
    uploads = with_input(order.files, order.input)
    check_together(uploads)

    thread = open_thread(tx, team, ThreadKind.RUN)
    files = [_attach(tx, thread, upload) for upload in uploads]
    timeout, schema = order.timeout_seconds, order.output_schema
    run = open_run(
        tx,
        thread.id,
        RunKind.GOAL,
        goal,
        order.budget,
        started_by=actor.name,
        file_ids=tuple(attachment.id for attachment, _ in files),
        folder=order.folder,
        machine=order.folder and (order.machine or settings().machine),
        deadline=tx.now + timedelta(seconds=timeout) if timeout else None,
        fails_on_wait=order.fails_on_wait,
        standing=not (order.goal or "").strip(),
        cause=order.cause,
        labels=order.labels,
        output_schema=team.charter.output_schema if schema is None else usable_schema(schema),
        reports_to=order.reports_to,
    )
    label_run(tx, run, order.input, (upload.name for upload in order.files))
    for attachment, content in files:
        thread_files.write(tx, run, None, attachment.name, content)
    brief_lead(tx, team, run)
    return run


def require_runnable(team: Roster, *, by_its_conversation: bool = False) -> None:
    team.require_active()
    if team.temporary and not by_its_conversation:
        raise Conflict(f"{team.name} is a temporary collaboration. Keep it before you run it.")
    if team.coordinator and not by_its_conversation:
        raise Conflict(f"The collaboration {team.name} is still going. Run it when that is over.")


def brief_lead(tx: Tx, team: Roster, run: Run) -> None:
    """Give a new run's goal to its lead, and start its plan if the team has one."""
    lead = inbox.open_session(tx, run, team.lead.agent_id, Purpose.THREAD)
    planned, driven = bool(team.charter.tasks), driving.drives(tx, team)
    for earlier in earlier_in_series(tx, run):
        inbox.deliver(tx, lead, run, prompts.earlier_run(earlier), wakes=False, ambient=True)
    parts = [run.goal, *([prompts.PLAN_RUNNING] if planned else [])]
    parts += [driving.take_up(tx, team, run)] if driven else []
    parts += [] if run.output_schema is None else [prompts.answer_in(run.output_schema)]
    text, at_once = "\n\n".join(parts), not (planned or driven)
    inbox.deliver(tx, lead, run, text, wakes=at_once, opens_job=True, file_ids=run.file_ids)
    if planned:
        board.start_ready(tx, plan.lay_out(tx, run, team, lead))


def _attach(tx: Tx, thread: Thread, upload: Upload) -> tuple[Attachment, Stored]:
    data = upload.text.encode() if upload.data is None else upload.data
    content = contents.save_with(tx, thread.id, data, kinds.media_type_of(upload.name))
    attachment = Attachment(
        id=new_id(),
        space_id=thread.space_id,
        thread_id=thread.id,
        name=thread_files.checked_path(upload.name),
        text=upload.text,
        image=contents.save_with(tx, thread.id, *upload.image) if upload.image else None,
    )
    return tx.add(attachment), content
