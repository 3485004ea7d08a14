"""Names a team after its first message, in a run of its own, so that the call is counted."""

from rota_services.db.schema.journal import Purpose
from rota_services.db.schema.organisation import Naming, Team
from rota_services.db.schema.work import Run, RunKind
from rota_services.db.tx import Tx
from rota_services.engine import inbox
from rota_services.runs import opening
from rota_services.teams import editing
from rota_services.teams.roster import Roster

_SHOWN, _LONGEST_TITLE, _FALLBACK_LENGTH = 2000, 60, 20


def begin(tx: Tx, roster: Roster, text: str, actor_id: str) -> None:
    team = tx.get(Team, roster.id)
    if team.naming is Naming.ARMED:
        team.naming = Naming.UNDER_WAY
        run = opening.open_run(
            tx, team.main_thread_id, RunKind.NAMING, text[:_SHOWN], started_by=actor_id
        )
        session = inbox.open_session(tx, run, team.lead_id, Purpose.NAMING)
        inbox.deliver(tx, session, run, run.goal, opens_job=True)


def finish(tx: Tx, run: Run, answer: str | None) -> None:
    """Without an answer, the message's first words serve. A name given by hand meanwhile stays."""
    team = tx.get(Team, run.team_id)
    if team.naming is not Naming.UNDER_WAY or team.disbanded_at:
        return
    title = (answer or "").strip().partition("\n")[0].strip(" \t\r\"'`*#.“”「」")
    message = run.goal.strip()
    fallback = message[:_FALLBACK_LENGTH] + "…" * (len(message) > _FALLBACK_LENGTH)
    name = title if title.strip() and len(title) <= _LONGEST_TITLE else fallback
    team.name = run.result = editing.free_name(tx, team.space_id, name, own=team.id, numbered=True)
    team.naming = None
    editing.save(tx, team)
