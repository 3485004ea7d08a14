"""What people do in a team's chat."""

from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.chat import messages, naming, talk
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.work import Message, MessageKind, Run, RunKind, RunStatus
from rota_services.db.tx import Tx
from rota_services.engine import ending
from rota_services.errors import Invalid, NotFound
from rota_services.runs.models import check_models
from rota_services.runs.opening import open_run
from rota_services.teams.applying import apply_team
from rota_services.teams.finding import find_team, lock_team
from rota_services.teams.roster import Roster
from rota_services.teams.spec import TeamSpec
from rota_services.threads import lock_thread

HISTORY = 200


class Stopped(Struct):
    run: Run
    turns: int  # Those that were live, all of which have now been stopped.


def send_message(tx: Tx, actor: Actor, reference: str, text: str) -> Run:
    """Gives the run that holds every reply to it."""
    return say_to(tx, actor, lock_team(tx, actor, reference, Right.WORK), text)


def apply_and_send(tx: Tx, actor: Actor, name: str, spec: TeamSpec, text: str) -> Run:
    """If the message is refused, the team stays as it was."""
    team = actor.reach(apply_team(tx, actor, spec, for_run=True).team, Right.WORK, "such team")
    if name not in (team.id, team.name):
        raise Invalid(f"The team file is for {team.name}, so send the message to that team.")
    return say_to(tx, actor, team, text)


def say_to(tx: Tx, actor: Actor, team: Roster, text: str, thread_id: str | None = None) -> Run:
    """By default in its main thread. The caller holds the lock, and has checked who may."""
    team.require_active()
    messages.checked(text)
    check_models(tx, team, needs_prices=bool(team.charter.budget.usd))
    run = open_run(tx, thread_id or team.main_thread_id, RunKind.CHAT, text, started_by=actor.name)
    message = messages.post(
        tx, run.thread_id, MessageKind.CHAT, messages.USER, text, actor.name, run_id=run.id
    )
    talk.fan_out(tx, run, message, hop=0)
    if team.awaits_name:
        naming.begin(tx, team, text, actor.name)
    return run


def cancel_replies(tx: Tx, actor: Actor, run_id: str) -> Stopped:
    """Unlike `cancel_run`, it refuses a run that has ended."""
    seen = actor.reach(tx.peek(Run, run_id), Right.WORK, f"open run {run_id}")
    lock_thread(tx, seen.thread_id)
    run = tx.get(Run, run_id)
    if not run.status.is_open:
        raise NotFound(f"There is no open run {run_id}.")
    live = len(tx.find(Turn, run_id=run.id, ended_at=None))
    ending.abort(tx, run, RunStatus.CANCELLED, "The replies were cancelled.")
    return Stopped(run, live)


def history(tx: Tx, actor: Actor, reference: str, limit: int = HISTORY) -> list[Message]:
    """The newest messages and notices, oldest first."""
    return messages.newest(tx, find_team(tx, actor, reference).main_thread_id, limit)
