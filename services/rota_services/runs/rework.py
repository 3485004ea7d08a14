"""Sending a delivery back."""

from rota_services.actors import Actor
from rota_services.budgets import run_caps
from rota_services.db.schema.work import Run, RunKind
from rota_services.db.tx import Tx
from rota_services.engine import inbox, prompts
from rota_services.errors import Conflict, Invalid
from rota_services.items import driving, finding
from rota_services.runs.opening import open_like
from rota_services.tasks import carrying
from rota_services.teams.roster import roster


def start_rework(tx: Tx, actor: Actor, earlier: Run, note: str | None) -> Run:
    """A new run in the same thread, where the lead remembers the work and the files still are."""
    if not note:
        raise Invalid("Say what should change.")
    team = roster(tx, earlier.team_id)
    team.require_active()
    schema = earlier.output_schema
    run = open_like(tx, earlier, RunKind.GOAL, actor, started_by=actor.name, output_schema=schema)
    run_caps.keep_default_of(team, run, earlier)
    if item := finding.item_of_goal(tx, earlier):
        driving.take_up_again(tx, team, run, item)
    lead = inbox.thread_session(tx, run, team.lead.agent_id)
    if not carrying.carry_over(tx, run):
        raise Conflict("Another run is changing these files. Send them back when it has ended.")
    text = prompts.rework("a person", note, prompts.YOURS_STANDS, prompts.THEIRS_STANDS)
    inbox.deliver(tx, lead, run, text, opens_job=True)
    return run
