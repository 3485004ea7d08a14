"""How a goal's run ends, by the state of its item. Its lead may say that all is well, and err."""

from rota_services.db.schema.board import Task
from rota_services.db.schema.items import Dispatch, Item
from rota_services.db.schema.work import Run, RunStatus
from rota_services.db.tx import Tx
from rota_services.items import casting, shipping, stages, state, views, wording
from rota_services.runs import holds
from rota_services.teams.roster import roster


def judge(tx: Tx, run: Run, item: Item) -> None:
    """Nothing holds the run open any more."""
    team, task = roster(tx, run.team_id), tx.get(Task, item.id)
    goes_on = item.run_id != run.id or state.live_dispatches(tx, item)
    if run.outcome is not RunStatus.COMPLETED or goes_on:
        return
    status, final = views.status_of(task), stages.final_gates(team.charter)
    was_let_in = final and task.stage == team.charter.all_stages[-1]
    unapproved = shipping.unapproved(tx, team, item)
    finished = bool(task.ended_at or (was_let_in and status is views.Status.WORKING))
    dispatches = tx.find(Dispatch, team_id=team.id, item=item.key)
    due = finished and casting.has_repository(team, item)
    held = wording.left_out(team, item, task, dispatches, due=due)
    if not finished:
        where = f"it is in the stage {task.stage}, and is {status}"
        error = f"The lead has left {item.key} unfinished: {where}. {wording.to_go_on(team, item)}"
    elif unapproved and final:
        again = wording.put(team, item, status="gate", gate={"name": final[-1], "state": "pending"})
        error = f"{unapproved} {wording.whereabouts(item)} For that: {again}"
    else:
        if run.output_schema is None:
            run.result = "\n\n".join(filter(None, (run.result, held, unapproved))) or run.result
        return
    steps = filter(None, (held, error))  # A merge is refused once a gate has been opened.
    holds.doom(run, RunStatus.FAILED, "\n".join(steps))
