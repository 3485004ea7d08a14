"""Opening, naming and archiving conversations, and reaching one member in them."""

from rota_services.actors import Actor, Right
from rota_services.chat import direct
from rota_services.db.schema.work import RunKind, RunStatus, Thread, ThreadKind
from rota_services.db.tx import Tx
from rota_services.engine import ending
from rota_services.errors import Conflict, NotFound
from rota_services.events import emit_in
from rota_services.guests.presence import is_away
from rota_services.guests.scopes import sight_of
from rota_services.history import epochs
from rota_services.history.work import work_of
from rota_services.runs.models import check_models
from rota_services.runs.queries import open_runs_in, open_runs_of
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster, Seat
from rota_services.threads import lock_thread, open_thread
from rota_services.triggers.checks import drop_checks


class MemberAway(Conflict):
    """A message to it is not queued."""


def open_conversation(
    tx: Tx, actor: Actor, reference: str, title: str | None, member: str | None
) -> Thread:
    team = find_team(tx, actor, reference, Right.WORK)
    team.require_active()
    member_id = member_of(team, member).agent_id if member else None
    return begin(tx, team, ThreadKind.CONVERSATION, member_id, title)


def begin(
    tx: Tx, team: Roster, kind: ThreadKind, member_id: str | None, title: str | None = None
) -> Thread:
    thread = open_thread(tx, team, kind, title=_tidy(title), member_id=member_id)
    _announce(tx, thread, "opened")
    return thread


def rename(tx: Tx, actor: Actor, reference: str, epoch_id: str, title: str | None) -> None:
    """Without a title, it goes by a derived label."""
    thread = _lock(tx, actor, reference, epoch_id)
    thread.title = _tidy(title)
    _announce(tx, thread, "renamed")


def archive(tx: Tx, actor: Actor, reference: str, epoch_id: str) -> None:
    """Its work stops and its history stays."""
    thread = _lock(tx, actor, reference, epoch_id)
    if thread.kind is ThreadKind.MAIN:
        raise Conflict("That is the team's own chat, which lasts as long as the team.")
    if thread.kind is ThreadKind.RUN:
        raise Conflict("That epoch is a run, not a conversation. To stop it, pause the team.")
    if not thread.archived_at:
        for run in open_runs_in(tx, thread):
            ending.abort(tx, run, RunStatus.CANCELLED, "The conversation was archived.")
        thread.archived_at = tx.now
        drop_checks(tx, thread.id)
        _announce(tx, thread, "archived")


def send_to_member(
    tx: Tx, actor: Actor, reference: str, member: str, text: str, epoch_id: str | None
) -> direct.Sent:
    team = find_team(tx, actor, reference, Right.WORK)
    team.require_active()
    seat = member_of(team, member)
    sight_of(team, actor).require_contact(team, seat)
    if is_away(tx, seat):
        raise MemberAway(f"{seat.name}'s computer is away.")
    check_models(tx, team, needs_prices=bool(team.charter.budget.usd))
    thread_id = epochs.find_thread(tx, team, epoch_id).id if epoch_id else _to_send(tx, team, seat)
    if thread_id is None:
        lock_thread(tx, team.main_thread_id)  # Or two first messages would each open a chat.
        thread_id = _to_send(tx, team, seat)
    if thread_id is None:
        thread = begin(tx, team, ThreadKind.DIRECT, seat.agent_id)
    else:
        thread = lock_thread(tx, thread_id)
    return direct.send(tx, thread, seat, text, actor.name)


def stop_member(
    tx: Tx, actor: Actor, reference: str, member: str, epoch_id: str | None
) -> bool | None:
    """Whether it was working; None if it is no member. One epoch at a time, its usual one first."""
    team = find_team(tx, actor, reference, Right.WORK)
    if (seat := team.named(member)) is None:
        return None
    sight_of(team, actor).require_contact(team, seat)
    thread_id = thread_id_for(tx, team, seat, epoch_id)
    busy = [work.thread_id for work in work_of(tx, team) if work.agent_id == seat.agent_id]
    if busy and not epoch_id and thread_id not in busy:
        thread_id = busy[0]
    return thread_id is not None and direct.stop(tx, lock_thread(tx, thread_id), seat)


def member_of(team: Roster, member: str) -> Seat:
    """`find_seat`, in the words that the Teams API has for a chat."""
    if seat := team.named(member):
        return seat
    raise NotFound("App is not a member of this team")


def thread_id_for(tx: Tx, team: Roster, seat: Seat, epoch_id: str | None) -> str | None:
    """The one named; else the open run on the team's goal, the member's chat, or the latest."""
    if epoch_id:
        return epochs.find_thread(tx, team, epoch_id).id
    if standing := [run for run in open_runs_of(tx, team.id) if run.standing]:
        return max(standing, key=lambda run: run.created_at).thread_id
    return epochs.usual_id(tx, team, seat.agent_id)


def _to_send(tx: Tx, team: Roster, seat: Seat) -> str | None:
    """An open run on another goal is somebody else's, and a reply would replace its result."""
    runs = open_runs_of(tx, team.id)
    others = {run.thread_id for run in runs if run.kind is RunKind.GOAL and not run.standing}
    thread_id = thread_id_for(tx, team, seat, None)
    return None if thread_id in others else thread_id


def _lock(tx: Tx, actor: Actor, reference: str, epoch_id: str) -> Thread:
    team = find_team(tx, actor, reference, Right.WORK)
    return lock_thread(tx, epochs.find_thread(tx, team, epoch_id).id)


def _tidy(title: str | None) -> str | None:
    return (title or "").strip() or None


def _announce(tx: Tx, thread: Thread, change: str) -> None:
    emit_in(tx, thread.id, "thread.changed", {"change": change})
