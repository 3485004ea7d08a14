"""What a team's members were given and cannot use. The team still runs."""

from rota_services.policy import searching
from rota_services.teams.roster import Roster, Seat
from rota_services.teams.spec import needs_model


def warnings(team: Roster) -> list[str]:
    names = [seat.name for seat in team.seats.values() if _cannot_search(team, seat)]
    if team.disbanded_at or not names:
        return []
    who = ", ".join(names)
    return [f"{who} can fetch pages but not search the web. {searching.advice(team.rules)}"]


def _cannot_search(team: Roster, seat: Seat) -> bool:
    if "web" not in seat.profile.tools or not needs_model(seat.profile):
        return False
    model = next(iter(team.models_of(seat, team.rules.default_model)), None)
    return not searching.can_search(team.rules, model)
