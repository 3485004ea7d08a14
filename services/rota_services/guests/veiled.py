"""A team's work as an actor may see it: all of it, less what an invite's scope withholds.

Each takes a team that the actor has been shown to see.
"""

from msgspec import Struct
from msgspec.structs import replace

from rota_services.actors import Actor
from rota_services.chat.conversations import member_of
from rota_services.db.schema.triggers import Trigger
from rota_services.db.schema.work import Message, Thread
from rota_services.db.tx import Tx
from rota_services.guests.scopes import Sight, sight_of
from rota_services.history import boards, epochs
from rota_services.history.activity import Activity, Kind, activity_in
from rota_services.history.boards import BoardTask, Published
from rota_services.history.epochs import Epoch
from rota_services.history.work import Escalation, Work, work_and_escalations
from rota_services.teams.roster import Roster, Seat
from rota_services.triggers.checks import checks_of


class BoardContents(Struct):
    tasks: list[BoardTask]
    findings: list[Message]
    activities: list[Activity]


class Doings(Struct):
    """What a team's members are busy with, and what they wait for."""

    work: list[Work]
    epochs: dict[str, Epoch]  # Of that work, by thread.
    asking: set[str]  # Agent ids. That a member waits is never withheld, only what it asks.
    escalations: list[Escalation]


class _UntoldEpoch(Epoch):
    """With nothing that says what it is about."""

    @property
    def title(self) -> None:
        return None

    @property
    def summary(self) -> None:
        return None

    @property
    def label(self) -> str:
        return "Run" if self.is_run else "Conversation"


def board(tx: Tx, team: Roster, actor: Actor, thread_id: str) -> BoardContents:
    sight = sight_of(team, actor)
    tasks = (_task_in_sight(each, sight) for each in boards.tasks_in(tx, thread_id))
    return BoardContents(
        [each for each in tasks if each],
        [each for each in boards.findings_in(tx, thread_id) if sight.sees_finding(each.author)],
        [each for each in activity_in(tx, team, thread_id) if _sees_activity(each, sight)],
    )


def described(tx: Tx, team: Roster, actor: Actor, threads: list[Thread]) -> list[Epoch]:
    found = epochs.describe(tx, team, threads)
    if sight_of(team, actor).scope.sees_all:
        return found
    return [_UntoldEpoch(each.team, each.thread, each.facts) for each in found]


def doings(tx: Tx, team: Roster, actor: Actor) -> Doings:
    sight = sight_of(team, actor)
    work, escalations = work_and_escalations(tx, team)
    threads = tx.get_many(Thread, list({each.thread_id for each in work}))
    places = described(tx, team, actor, threads) if threads else []
    return Doings(
        work=[w if sight.sees_task(w.agent_id) else replace(w, task_subject=None) for w in work],
        epochs={each.thread.id: each for each in places},
        asking={each.agent_id for each in escalations},
        escalations=[each for each in escalations if sight.sees_work(each.agent_id)],
    )


def checks(tx: Tx, team: Roster, actor: Actor) -> list[Trigger]:
    sight = sight_of(team, actor)
    return [check for check in checks_of(tx, team.id) if sight.sees_work(check.agent_id)]


def published(tx: Tx, team: Roster, actor: Actor, thread_id: str) -> list[Published]:
    sight = sight_of(team, actor)
    return [each for each in boards.published_in(tx, thread_id) if sight.sees_work(each.agent_id)]


def readable_member(team: Roster, actor: Actor, member: str) -> Seat:
    """One whose transcripts and live output the actor may read."""
    seat = member_of(team, member)
    sight_of(team, actor).require_work(seat)
    return seat


def _task_in_sight(listed: BoardTask, sight: Sight) -> BoardTask | None:
    concerned = (listed.task.owner_id, listed.task.created_by)
    if sight.sees_work(*concerned):
        return listed
    return replace(listed, note=None, result_ref=None) if sight.sees_task(*concerned) else None


def _sees_activity(activity: Activity, sight: Sight) -> bool:
    if activity.kind is Kind.FINDING:
        return sight.sees_finding(activity.actor)
    return sight.sees_work(activity.actor, activity.target)
