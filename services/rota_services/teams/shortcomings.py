"""What a team's members were given and cannot use. The team still runs."""

from rota_services.engine.folders import can_make_files
from rota_services.policy import searching
from rota_services.teams.roster import Roster, Seat
from rota_services.teams.spec import needs_model


def warnings(team: Roster) -> list[str]:
    if team.disbanded_at:
        return []
    found, seats = [], team.seats.values()
    if who := ", ".join(seat.name for seat in seats if _cannot_search(team, seat)):
        advice = searching.advice(team.rules)
        found.append(f"{who} can fetch pages but not search the web. {advice}")
    if who := ", ".join(seat.name for seat in seats if _cannot_open_folder(seat)):
        found.append(f"{who} cannot open a folder without the tool `files` or `shell`.")
    return found


def _cannot_open_folder(seat: Seat) -> bool:
    return bool(seat.profile.folder) and not can_make_files(seat)


def _cannot_search(team: Roster, seat: Seat) -> bool:
    if "web" not in seat.profile.tools or not needs_model(seat.profile):
        return False
    model = next(iter(team.models_of(seat, team.rules.default_model)), None)
    return not searching.can_search(team.rules, model)
