"""Which members have their team's notes, and which notes they are given with a job."""

from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Input, Session
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import prompts
from rota_services.notes.searching import search
from rota_services.teams.roster import Roster, Seat, roster

_OFFERED = 5


def remembers(team: Roster, seat: Seat) -> bool:
    """A guest's member does not: notes come from all of the team's work, and reach all of it."""
    return team.charter.memory and not seat.profile.guest


def offers(tx: Tx, session: Session, run: Run, openings: list[Input]) -> list[str]:
    """For the job that these inputs open. None that its transcript still has."""
    team = roster(tx, run.team_id)
    seat = team.seats.get(session.agent_id)
    if not (seat and remembers(team, seat)):
        return []
    found = search(tx, team.id, _topic(tx, session, run, openings), _OFFERED)
    held = _still_held(tx, session) if found and session.next_step else set()
    return [text for text in map(prompts.kept_note, found) if text not in held]


def _still_held(tx: Tx, session: Session) -> set[str]:
    summarised = session.first_step or -1
    given = tx.find(Input, session_id=session.id, ambient=True)
    return {each.text for each in given if each.step is None or each.step > summarised}


def _topic(tx: Tx, session: Session, run: Run, openings: list[Input]) -> str:
    """What the job is about, where possible without Rota's own words around it."""
    if session.next_step or openings[-1].hop is not None:
        said = (prompts.without_tags(each.text).removeprefix("user: ") for each in openings[::-1])
        return "\n".join(said)
    task = tx.get(Task, session.task_id) if session.task_id else None
    return f"{task.subject}\n{task.brief}\n{run.goal}" if task else run.goal
