"""What a team's members were given and cannot use. The team still runs."""

import os

from rota_services.engine.folders import can_make_files
from rota_services.policy import searching
from rota_services.teams import references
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


def unset_addresses(team: Roster) -> list[str]:
    """Only a guess at what the workers have, so it is said once, to whoever applies the file."""
    names = {e.name: references.name_in(e.url) for e in team.charter.notify if e.url}
    return [
        f"{variable} is not set for this server. Unless a worker has it, no notice reaches "
        f"{name}: set it, and restart the server."
        for name, variable in names.items()
        if not os.environ.get(variable)
    ]


def _cannot_open_folder(seat: Seat) -> bool:
    return bool(seat.profile.folder) and not can_make_files(seat)


def _cannot_search(team: Roster, seat: Seat) -> bool:
    if "web" not in seat.profile.tools or not needs_model(seat.profile):
        return False
    model = next(iter(team.models_of(seat, team.rules.default_model)), None)
    return not searching.can_search(team.rules, model)
