"""Who in a team is working now, on what, and who waits for a person."""

from msgspec import Struct

from rota_services.db.schema.work import Decision, DecisionKind
from rota_services.db.statements import Statement, decoder
from rota_services.db.tx import Tx
from rota_services.teams.roster import Roster

_OPEN_RUNS = "SELECT id FROM runs WHERE team_id = :team_id AND ended_at IS NULL"
_LIVE_TURNS = Statement(f"""
    SELECT agent_id, CAST(thread_id AS text), CAST(decision_id AS text), CAST(task_id AS text),
        (SELECT subject FROM tasks WHERE id = task_id), CAST(id AS text)
    FROM turns WHERE run_id = ANY(ARRAY({_OPEN_RUNS} AND kind <> 'naming')) AND ended_at IS NULL
    ORDER BY created_at DESC
""")
_WAITING = Statement(f"""
    SELECT CAST(json_agg(d ORDER BY created_at) AS text) FROM (
        SELECT * FROM decisions WHERE run_id = ANY(ARRAY({_OPEN_RUNS} AND open_decisions > 0))
        OFFSET 0) d
    WHERE status = 'open'
""")


class Work(Struct):
    """A turn that has not ended, whether or not a worker has it."""

    agent_id: str
    thread_id: str
    decision_id: str | None
    task_id: str | None
    task_subject: str | None
    turn_id: str


class Escalation(Struct):
    decision: Decision
    agent_id: str
    task_id: str | None


def work_of(tx: Tx, team: Roster) -> list[Work]:
    """Newest first."""
    return [Work(*row) for row in tx.execute(_LIVE_TURNS, team_id=team.id)]


def work_and_escalations(tx: Tx, team: Roster) -> tuple[list[Work], list[Escalation]]:
    """With the decisions that hold the work up, oldest first, and one for each budget."""
    ((found,),) = tx.execute(_WAITING, team_id=team.id)
    work = work_of(tx, team)  # Read second, so that it has the turn of each decision.
    tasks = {each.decision_id: each.task_id for each in work}
    distinct: dict[str, Decision] = {}
    for decision in decoder(Decision).decode(found or "[]"):
        if decision.kind.holds_run:
            is_budget = decision.kind is DecisionKind.BUDGET
            distinct.setdefault(decision.about if is_budget else decision.id, decision)
    return work, [
        Escalation(decision, asker_of(team, decision.member), _task_of(decision, tasks))
        for decision in distinct.values()
    ]


def asker_of(team: Roster, member_name: str) -> str:
    """The lead answers for a decision that names no member of today's team."""
    return (team.named(member_name) or team.lead).agent_id


def _task_of(decision: Decision, tasks: dict[str | None, str | None]) -> str | None:
    return decision.about if decision.kind is DecisionKind.REVIEW else tasks.get(decision.id)
