"""The Manager's tools that only look."""

from typing import Any

import yaml
from msgspec import UNSET, UnsetType

from rota_services.actors import Actor
from rota_services.agents import queries as agents
from rota_services.db.schema.board import Task
from rota_services.db.schema.work import DecisionKind, DecisionStatus, Run
from rota_services.db.tx import Tx
from rota_services.decisions.queries import list_decisions
from rota_services.manager.tool import Arguments, OfTeam, Reference
from rota_services.policy.granting import read_rules
from rota_services.runs import queries as runs
from rota_services.tasks import queries as tasks
from rota_services.tasks import standing
from rota_services.teams import finding, templates
from rota_services.teams.changes import spec_of
from rota_services.teams.roster import roster
from rota_services.teams.spec import TeamSpec
from rota_services.text import shortened
from rota_services.views import run_error, run_usage

_MOST_LISTED, _EXCERPT = 50, 300


class OfTemplate(Arguments):
    template: Reference


class OfRun(Arguments):
    run_id: Reference


class OfAnyTeam(Arguments):
    team: Reference | UnsetType = UNSET


def overview(tx: Tx, actor: Actor, args: Arguments) -> object:
    """List the teams, the templates, the agents that teams can share, and the default model."""
    shared_agents = agents.list_agents(tx, actor)
    seats = agents.memberships(tx, shared_agents)
    return {
        "teams": [
            {
                "name": team.name,
                "description": _excerpt(team.charter.description),
                "members": [seat.name for seat in team.seats.values()],
                **({"disbanded": True, "id": team.id} if team.disbanded_at else {}),
            }
            for team in finding.list_teams(tx, actor)
        ],
        "templates": {
            name: _excerpt(spec.description)
            for name, spec in templates.list_templates(tx, actor).items()
        },
        "agents": [
            {
                "id": agent.id,
                "folder": agent.profile.folder,
                "model": agent.profile.model,
                "teams": [seat.team_name for seat in seats[agent.id] if not seat.disbanded],
            }
            for agent in shared_agents
        ],
        "default_model": read_rules(tx, actor, None).default_model,
    }


def show_team(tx: Tx, actor: Actor, args: OfTeam) -> str:
    """Read a team as a team file, with its revision."""
    team = finding.find_team(tx, actor, args.team)
    hired = ", ".join(seat.name for seat in team.seats.values() if seat.added_by)
    notes = f"# Also taken on by the team itself: {hired}\n" if hired else ""
    brought = ", ".join(seat.name for seat in team.seats.values() if seat.profile.guest)
    notes += f"# Also brought by guests: {brought}\n" if brought else ""
    return f"# revision: {team.revision}\n{notes}{_as_file(spec_of(tx, team))}"


def show_template(tx: Tx, actor: Actor, args: OfTemplate) -> str:
    """Read a template as a team file."""
    return _as_file(templates.find_template(tx, actor, args.template).team())


def list_runs(tx: Tx, actor: Actor, args: OfAnyTeam) -> object:
    """List the newest runs, of one team or of all."""
    team = args.team or None
    page = runs.list_runs(tx, actor, team=team, status=None, limit=4 * _MOST_LISTED, cursor=None)
    return [_run(run) for run in page.rows if not roster(tx, run.team_id).hidden][:_MOST_LISTED]


def show_run(tx: Tx, actor: Actor, args: OfRun) -> object:
    """Read a run: its status, spend, tasks and result."""
    run = runs.get_run(tx, actor, args.run_id)
    return _run(run) | _tasks(runs.run_tasks(tx, actor, run.id)) | {"result": run.result}


def list_tasks(tx: Tx, actor: Actor, args: OfTeam) -> object:
    """List a team's tasks: the unfinished first, then the newest."""
    found = tasks.list_tasks(tx, actor, args.team)
    found.sort(key=lambda task: (not task.ended_at, task.created_at), reverse=True)
    return _tasks(found)


def show_inbox(tx: Tx, actor: Actor, args: Arguments) -> object:
    """List what waits for the person. Only they can answer it."""
    page = list_decisions(
        tx, actor, run_id=None, status=DecisionStatus.OPEN, limit=1000, cursor=None
    )
    return [
        {"id": d.id, "team": d.team_name, "kind": d.kind, "question": _excerpt(d.question)}
        for d in page.rows
        if d.kind is not DecisionKind.NOTICE
    ]


def as_keys(spec: TeamSpec) -> dict[str, Any]:
    return {"name": spec.name} | spec.model_dump(mode="json", exclude_defaults=True)


def _as_file(spec: TeamSpec) -> str:
    return yaml.safe_dump(as_keys(spec), sort_keys=False, allow_unicode=True, width=1000)


def _run(run: Run) -> dict[str, object]:
    return {
        "id": run.id,
        "team": run.team_name,
        "goal": _excerpt(run.goal),
        "status": run.status,
        "error": run_error(run),
        "usd": run_usage(run).usd,
        "tokens": run.spent_tokens,
        "started": run.created_at,
    }


def _tasks(found: list[Task]) -> dict[str, object]:
    listed = [
        {
            "id": task.id,
            "subject": _excerpt(task.subject),
            "owner": task.owner_name,
            "status": standing.shown_status(task),
            "outcome": _excerpt(task.error or task.result or ""),
        }
        for task in found[:_MOST_LISTED]
    ]
    return {"tasks": listed, "tasks_left_out": len(found) - len(listed)}


def _excerpt(text: str) -> str:
    return shortened(text, _EXCERPT)


TOOLS = (overview, show_team, show_template, list_runs, show_run, list_tasks, show_inbox)
