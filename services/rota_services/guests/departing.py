"""A guest leaves or is put out. Where there is no actor, the caller holds the team's lock."""

from rota_services.actors import Actor, Right
from rota_services.db.schema.guests import Guest, Invite
from rota_services.db.schema.organisation import Team
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, NotFound
from rota_services.guests import hosting, scopes
from rota_services.guests.presence import still_in
from rota_services.history.work import work_of
from rota_services.teams import editing
from rota_services.teams.finding import lock_team
from rota_services.teams.roster import Roster, Seat
from rota_services.threads import lock_threads


def leave(tx: Tx, actor: Actor, reference: str) -> None:
    team = lock_team(tx, actor, reference, Right.MANAGE)
    if not (actor.visit and actor.visit.guest_id):
        raise Conflict(f"The team {team.name} is hosted here, so it cannot be left. Dissolve it.")
    put_out(tx, team, [tx.get(Guest, actor.visit.guest_id)])


def remove_guest(tx: Tx, actor: Actor, reference: str, guest_id: str) -> None:
    team = lock_team(tx, actor, reference, Right.MANAGE)
    for guest in still_in(tx, team.id):
        if guest.id == guest_id:
            _expel(tx, team, guest)
            return
    raise NotFound(f"The team {team.name} has no guest {guest_id}.")


def remove_seat(tx: Tx, team: Roster, seat: Seat) -> Roster:
    """With its last member, the guest goes too."""
    guest = tx.get(Guest, scopes.guest_of(seat) or "")
    if scopes.seats_of(team, guest.id) == [seat]:
        return _expel(tx, team, guest)
    return _unseat(tx, team, [seat], [])


def put_out(tx: Tx, team: Roster, guests: list[Guest]) -> Roster:
    for guest in guests:
        guest.removed_at = guest.removed_at or tx.now
        for invite in tx.find(Invite, team_id=team.id, guest_id=guest.id):
            invite.expires_at = min(invite.expires_at, tx.now)
    seats = [seat for guest in guests for seat in scopes.seats_of(team, guest.id)]
    return _unseat(tx, team, seats, guests)


def invite_and_offspring(tx: Tx, team_id: str, invite_id: str) -> dict[str, Invite]:
    found: dict[str, Invite] = {}
    for invite in sorted(tx.find(Invite, team_id=team_id), key=lambda each: each.created_at):
        if invite.id == invite_id or invite.parent_id in found:
            found[invite.id] = invite
    return found


def _expel(tx: Tx, team: Roster, guest: Guest) -> Roster:
    """It could come back with an invite that it has seen, so those take nobody new."""
    for invite in invite_and_offspring(tx, team.id, guest.invite_id).values():
        invite.expires_at = min(invite.expires_at, tx.now)
    return put_out(tx, team, [guest])


def _unseat(tx: Tx, team: Roster, seats: list[Seat], guests: list[Guest]) -> Roster:
    """Their turns fail now. A task of theirs that has yet to start fails when it does."""
    gone, row = {seat.agent_id for seat in seats}, tx.get(Team, team.id)
    held = [turn for guest in guests for turn in hosting.owed(tx, guest.id)]
    live = [(work.thread_id, work.turn_id) for work in work_of(tx, team) if work.agent_id in gone]
    lock_threads(tx, {thread_id for thread_id, _ in (*held, *live)})
    for agent_id in gone:
        editing.drop_member(tx, row, agent_id)
    after = editing.save(tx, row)
    hosting.dismiss(tx, list(dict.fromkeys(turn_id for _, turn_id in (*held, *live))))
    return after
