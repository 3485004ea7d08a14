"""Who is told today's date. A model takes it to be the day on which its training ended."""

from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import prompts
from rota_services.teams.roster import roster


def offers(tx: Tx, run: Run) -> list[str]:
    """For work that is about the present: on a schedule, or with the web to read."""
    seats = roster(tx, run.team_id).seats.values()
    timely = run.cause == "schedule" or any("web" in seat.profile.tools for seat in seats)
    return [prompts.today(tx.now)] if timely else []
