"""The forms of `delegate` that take on a subordinate, in a folder of its own, and retire one."""

from pathlib import PurePosixPath

from msgspec import Struct

from rota_services.agents.names import fits_a_team_file
from rota_services.db.rows import new_id
from rota_services.db.schema.journal import Turn
from rota_services.db.schema.organisation import Profile, Team, Worktree
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import folders, turns
from rota_services.engine.moves import MakeFolder, RemoveWorktree
from rota_services.errors import Conflict, Forbidden, Invalid
from rota_services.tasks.board import unfinished_tasks_of
from rota_services.teams import editing
from rota_services.teams.roster import Roster, Seat, roster
from rota_services.threads import lock_free_threads
from rota_services.tools.base import Errands

_MOST_HIRED = 20
_TEXT = {"type": "string"}
PROPERTIES = {
    "new": {
        "type": "object",
        "description": (
            "With brief, in place of member: take on a subordinate like yourself. With branch it "
            "works in a new git worktree, from base; without, in an empty folder."
        ),
        "properties": dict.fromkeys(("name", "responsibility", "branch", "base"), _TEXT),
        "required": ["name"],
    },
    "retire": {"type": "string", "description": "The name of a subordinate that you took on."},
}


class Newcomer(Struct, forbid_unknown_fields=True):
    name: str
    responsibility: str | None = None
    branch: str | None = None
    base: str | None = None
    repository: str | None = None


def may_hire(team: Roster, seat: Seat) -> bool:
    return bool(team.charter.new_members_in and not seat.profile.guest) and (
        seat is team.lead or bool(team.delegates_of(seat))
    )


def hire(tx: Tx, turn: Turn, newcomer: Newcomer, errands: Errands) -> Seat | None:
    """None: the team is being changed by someone else, and the turn will try again."""
    run = tx.get(Run, turn.run_id)
    team = roster(tx, run.team_id)
    boss = team.seats[turn.agent_id]
    if not team.charter.new_members_in or not may_hire(team, boss):
        raise Forbidden("You may not take on new members.")
    name = newcomer.name
    if not fits_a_team_file(name) or team.is_taken(name):
        raise Invalid("Give a name that no teammate has, of letters, digits, _ and -.")
    if sum(bool(seat.added_by) for seat in team.seats.values()) >= _MOST_HIRED:
        raise Invalid(f"The team has taken on {_MOST_HIRED} members. Retire one first.")
    worktree = None
    if newcomer.branch:
        repository = newcomer.repository or folders.folder_for(boss, run)
        if not repository or repository not in (
            run.folder,
            *(s.profile.folder for s in team.seats.values()),
        ):
            raise Forbidden("A worktree must come from the folder of a member of this team.")
        worktree = Worktree(repository, newcomer.branch)
    path = str(PurePosixPath(team.charter.new_members_in, name))
    made = errands.outcome(MakeFolder(errands.key, path, worktree, newcomer.base or "HEAD"))
    if not (row := _locked_team(tx, turn, team)):
        return None
    # The errand reports the machine that it ran on, which is where the folder now is.
    profile = Profile(folder=path, worktree=worktree, machine=made.text)
    agent = editing.put_agent(tx, team.space_id, new_id(), name, profile, made_for=team.id)
    role = (newcomer.responsibility or "")[:2000]
    editing.put_member(tx, row, agent, role=role, delegates_to=(), added_by=boss.agent_id)
    return editing.save(tx, row).seats[agent.id]


def retire(tx: Tx, turn: Turn, name: str, errands: Errands) -> str | None:
    """Never deletes uncommitted work, a branch or a plain folder."""
    team = roster(tx, tx.get(Run, turn.run_id).team_id)
    seat = team.named(name)
    if seat is None or seat.added_by != turn.agent_id:
        raise Forbidden("You can retire only a member that you took on.")
    if any(task.holding for task in unfinished_tasks_of(tx, team.id, seat.agent_id)):
        raise Conflict(f"{seat.name} still has work. Wait for it, or cancel it.")
    kept = f"Its folder {seat.profile.folder} is kept."
    if seat.profile.worktree and seat.profile.folder:
        errands.outcome(RemoveWorktree(errands.key, seat.profile.folder, seat.profile.worktree))
        kept = f"Its branch {seat.profile.worktree.branch} is kept."
    if not (row := _locked_team(tx, turn, team)):
        return None
    editing.drop_member(tx, row, seat.agent_id)
    editing.save(tx, row)
    return f"{seat.name} has left the team. {kept}"


def _locked_team(tx: Tx, turn: Turn, team: Roster) -> Team | None:
    """The turn already holds locks, so it must not wait for this one."""
    if not lock_free_threads(tx, [team.main_thread_id]):
        row = tx.get(Team, team.id)
        if row.revision == team.revision:
            return row
    if turn.call:
        raise Conflict("The team is being changed just now. Try again.")
    turns.park(tx, turn, "The team is being changed.", seconds=0.2)
    return None
