"""A team's fixed plan, as the tasks of one run."""

import graphlib

from rota_services.budgets import caps
from rota_services.db.schema.board import Priority, Reviewer, Task, Terms
from rota_services.db.schema.journal import Session
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.tasks import board
from rota_services.teams.roster import Roster
from rota_services.teams.spec import TaskSpec
from rota_services.teams.templates import fill


def lay_out(tx: Tx, run: Run, team: Roster, lead: Session) -> list[Task]:
    specs = {spec.key: spec for spec in team.charter.tasks}
    needed = {key for spec in specs.values() for key in spec.after}
    last = [spec for spec in specs.values() if spec.key not in needed]
    values = {"goal": run.goal, "team_name": team.name, "leader": team.lead.name}
    tasks: dict[str, Task] = {}
    for spec in _in_order(specs):
        owner = team.named(spec.owner)
        assert owner
        terms = Terms(
            retries=spec.retries,
            timeout_seconds=spec.timeout,
            review=Reviewer(spec.review) if spec.review else None,
            criteria=spec.criteria,
            verify=spec.verify,
            output_schema=spec.output_schema,
        )
        task = tasks[spec.key] = board.add(
            tx,
            run.thread_id,
            owner,
            delegation=(run, lead),
            key=spec.key,
            subject=fill(spec.subject or spec.key, {k: v[:200] for k, v in values.items()}),
            brief=fill(spec.brief, values),
            priority=Priority(spec.priority),
            after=tuple(tasks[key].id for key in spec.after),
            terms=terms,
            metadata={"template_name": team.template_name} if team.template_name else {},
        )
        task.concludes_run = len(last) == 1 and last[0] is spec and owner is team.lead
        if spec.budget:
            task.budget_ids = (caps.cap_task(tx, task, spec.budget.usd, spec.budget.tokens).id,)
    return list(tasks.values())


def _in_order(specs: dict[str, TaskSpec]) -> list[TaskSpec]:
    order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter(dict.fromkeys(specs, ()))
    for key, spec in specs.items():
        order.add(key, *spec.after)
    return [specs[key] for key in order.static_order()]
