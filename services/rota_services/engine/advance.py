"""Takes a claimed turn as far as the database can, up to the next thing its node must do."""

from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import Session, Turn, TurnState
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import (
    breakers,
    cli,
    ending,
    fitting,
    folders,
    following,
    outside,
    requests,
    team_calls,
    turns,
    verifying,
)
from rota_services.engine.moves import Claim, ListTools, Move
from rota_services.engine.setup import seat_of
from rota_services.errors import Invalid
from rota_services.forks import replaying
from rota_services.items import chore_turns, seating
from rota_services.teams.neighbours import others_servers
from rota_services.teams.roster import Roster, Seat, roster
from rota_services.triggers import watched


def advance(tx: Tx, turn: Turn, claim: Claim) -> Move:
    if turn.state is not TurnState.RUNNING:
        return None
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    if session.chore:
        return chore_turns.advance(tx, turn, session, claim)
    if session.seated and (
        (errand := seating.open_seat(tx, turn, session, claim)) or turn.ended_at
    ):
        return errand
    team = roster(tx, run.team_id)
    seat = seat_of(team, session)
    if seat is None:
        ending.fail(tx, turn, f"{turn.member} is not a member of the team.", final=True)
        return None
    if seat.profile.guest and turn.task_id and tx.get(Task, turn.task_id).terms.verify:
        error = f"{turn.member} is on a guest computer, where no `verify` command may be run."
        ending.fail(tx, turn, error, final=True)
        return None
    if breakers.out_of_turns(tx, turn, team):
        return None
    if session.replay and not session.replay.parted:
        replaying.catch_up(tx, turn, seat, claim)
        if turn.state is not TurnState.RUNNING:
            return None
    if claim.equipment is None and (wanted := _equipment_wanted(tx, turn, team, seat)):
        return wanted
    writes_to = claim.equipment.writes_to if claim.equipment else None
    if writes_to and (key := folders.take(tx, turn, *writes_to)):
        turns.wait_for_room(tx, turn, key, "Another turn is working in its folder.")
        return None

    while turn.open_calls and turn.state is TurnState.RUNNING:
        make = outside.start if outside.is_outside(claim, turn.open_calls[0]) else team_calls.make
        if move := make(tx, turn, claim):
            return move
    fitting.check(tx, turn)
    check = following.look(tx, turn, team, seat, claim) or verifying.check(tx, turn, seat, claim)
    return check or _finish_or_call(tx, turn, team, seat, claim)


def _finish_or_call(tx: Tx, turn: Turn, team: Roster, seat: Seat, claim: Claim) -> Move:
    if turn.state is not TurnState.RUNNING:
        return None
    if turn.yields:
        ending.complete(tx, turn, turn.report)
    elif claim.leaving and not turn.call:
        turns.requeue(tx, turn)
    elif seat.profile.guest:
        return cli.next_prompt(tx, turn, team, seat, claim)
    else:
        try:
            if seat.profile.cli:
                team.rules.require_cli(seat.profile.cli.harness)
                return cli.next_prompt(tx, turn, team, seat, claim)
            return requests.next_call(tx, turn, team, seat, claim)
        except Invalid as refusal:  # Its model is not set up, or not allowed.
            ending.fail(tx, turn, str(refusal), final=True)
    return None


def _equipment_wanted(tx: Tx, turn: Turn, team: Roster, seat: Seat) -> ListTools | None:
    profile, run = seat.profile, tx.get(Run, turn.run_id)
    verify = tx.get(Task, turn.task_id).terms.verify if turn.task_id else None
    needs = profile.tools or profile.folder or profile.cli or profile.skills or verify
    if profile.guest or not needs:
        return None
    folder = folders.folder_for(seat, run)
    servers = team.charter.tool_servers
    on_disk = folder or any(name in servers and not servers[name].url for name in profile.tools)
    return ListTools(
        space_id=run.space_id,
        team_id=team.id,
        run_id=run.id,
        granted=profile.tools,
        servers=servers,
        thread_id=run.thread_id,
        session_id=turn.session_id,
        member=seat.name,
        profile=profile,
        folder=folder,
        default_model=next(iter(team.models_of(seat, run.default_model)), None),
        team_folders=folders.all_of(team, run),
        others_servers=others_servers(tx, team) if folder else (),
        verify=verify,
        has_items=team.charter.is_staged or tx.get(Session, turn.session_id).seated,
        file_triggers=watched.triggers_of(tx, team.id) if on_disk else (),
    )
