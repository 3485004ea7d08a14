"""What an invite's scope lets its holder, and the members that it brought, see of a team."""

from typing import NamedTuple

from rota_services.actors import Actor
from rota_services.db.schema.guests import Contactable, InviteScope, Visibility
from rota_services.errors import Forbidden
from rota_services.guests.frames import PLACE
from rota_services.teams.roster import Roster, Seat

_SAY_NOTHING_OF_WORK = ("team:updated", "team:presence")


class Sight(NamedTuple):
    scope: InviteScope = InviteScope()
    own: frozenset[str] = frozenset()  # Agent ids.

    def sees_task(self, *concerned: str | None) -> bool:
        return self.scope.visibility is not Visibility.ASSIGNED or self._owns_any(concerned)

    def sees_finding(self, author: str) -> bool:
        return self.scope.discoverable or author in self.own

    def sees_work(self, *concerned: str | None) -> bool:
        """Transcripts, files, and all else that tells what members have said."""
        return self.scope.sees_all or self._owns_any(concerned)

    def require_work(self, seat: Seat) -> None:
        if not self.sees_work(seat.agent_id):
            raise Forbidden("Forbidden")

    def require_contact(self, team: Roster, seat: Seat) -> None:
        anyone = self.scope.contactable is Contactable.ALL
        if not (anyone or seat is team.lead or seat.agent_id in self.own):
            raise Forbidden("Forbidden")

    def _owns_any(self, agent_ids: tuple[str | None, ...]) -> bool:
        return not self.own.isdisjoint(agent_ids)


def hears(scope: InviteScope, channel: str) -> bool:
    """Under a narrow scope, a visitor hears only that there is something to read."""
    return channel.startswith("team:") if scope.sees_all else channel in _SAY_NOTHING_OF_WORK


def guest_of(seat: Seat) -> str | None:
    return (seat.profile.machine or "").removeprefix(PLACE) if seat.profile.guest else None


def seats_of(team: Roster, guest_id: str | None) -> list[Seat]:
    """With None, the host's own."""
    return [seat for seat in team.seats.values() if guest_of(seat) == guest_id]


def is_at_home(seat: Seat, actor: Actor | None) -> bool:
    """Whether the member runs on the actor's own computer."""
    if actor and actor.visit:
        return bool(seat.profile.guest) and guest_of(seat) == actor.visit.guest_id
    return not seat.profile.guest


def sight_of(team: Roster, actor: Actor) -> Sight:
    if actor.visit is None:
        return Sight()
    own = (key for key, seat in team.seats.items() if is_at_home(seat, actor))
    return Sight(actor.visit.scope, frozenset(own))


def sight_of_member(team: Roster, agent_id: str) -> Sight:
    seat = team.seats.get(agent_id)
    if seat is None or seat.profile.owner is None:
        return Sight()
    own = (other.agent_id for other in seats_of(team, guest_of(seat)))
    return Sight(seat.profile.owner.scope, frozenset(own))
