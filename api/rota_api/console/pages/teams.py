"""The list of teams, what each of a team's pages has in its head, and its own settings."""

from typing import Any

from rota_api.console.pages.run import Listing, listed_runs
from rota_api.console.replies import Done, Page, Watch
from rota_api.console.routes import Fields, route
from rota_api.shapes import CapInput, CapsInput, Dollars, Prose, Reference, Tokens
from rota_services.actors import Actor, Right
from rota_services.budgets import caps
from rota_services.db.tx import Tx
from rota_services.phrases import counted
from rota_services.runs import stopping
from rota_services.settings import settings
from rota_services.teams import adjusting
from rota_services.teams.directory import directory
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster
from rota_services.teams.spec import PeriodCaps
from rota_services.teams.status import status_of
from rota_services.triggers.daily_budget import set_team_caps

_LISTED = 200
TABS = {
    "chat_page": "Chat",
    "board_page": "Board",
    "plan_page": "Plan",
    "team_runs_page": "Runs",
    "members_page": "Members",
    "notes_page": "Notes",
    "triggers_page": "Triggers",
    "guests_page": "Guests",
    "snapshots_page": "Snapshots",
    "team_settings_page": "Settings",
}


class Search(Fields):
    q: str = ""


class Described(Fields):
    name: Reference
    goal: Prose = ""


class Caps(Fields):
    run_usd: Dollars | None = None
    run_tokens: Tokens | None = None
    day_usd: Dollars | None = None
    day_tokens: Tokens | None = None
    month_usd: Dollars | None = None
    month_tokens: Tokens | None = None

    def by_period(self) -> PeriodCaps:
        day = CapInput(usd=self.day_usd, tokens=self.day_tokens)
        month = CapInput(usd=self.month_usd, tokens=self.month_tokens)
        return CapsInput(per_day=day, per_month=month).caps()


def team_page(
    tx: Tx, team: Roster, tab: str, facts: dict[str, Any], watch: Watch | None = None
) -> Page:
    """`tab` is the page's route, and names its template."""
    head = {"team": team, "status": status_of(tx, team.id), "tabs": TABS, "tab": tab}
    template, title = f"{tab.removesuffix('_page')}.html", f"{TABS[tab]} · {team.name}"
    return Page(template, title, head | facts, team.space_id, watch or Watch(team=team.id))


@route("GET /teams", Right.READ)
def teams_page(tx: Tx, actor: Actor, query: Search) -> Page:
    teams = directory(tx, actor, limit=_LISTED, words=query.q)
    return Page("teams.html", "Teams", {"teams": teams, "most": _LISTED, "query": query})


@route("GET /teams/<team_id>/runs", Right.READ)
def team_runs_page(tx: Tx, actor: Actor, team_id: str, query: Listing) -> Page:
    team = find_team(tx, actor, team_id)
    return team_page(tx, team, "team_runs_page", listed_runs(tx, actor, query, team.id))


@route("POST /teams/<team_id>/stop", Right.WORK)
def stop_team(tx: Tx, actor: Actor, team_id: str) -> Done:
    stopped = tx.perform(stopping.cancel_team_runs, actor, team_id)
    return Done(f"Stopped {counted(len(stopped), 'run')}.")


@route("GET /teams/<team_id>/settings", Right.READ)
def team_settings_page(tx: Tx, actor: Actor, team_id: str) -> Page:
    team = find_team(tx, actor, team_id)
    usual = {"usd": settings().run_budget_usd, "tokens": settings().run_budget_tokens}
    facts = {"budgets": caps.team_budgets(tx, actor, team.id), "usual": usual}
    return team_page(tx, team, "team_settings_page", facts)


@route("POST /teams/<team_id>/settings", Right.MANAGE)
def change_team(tx: Tx, actor: Actor, team_id: str, form: Described) -> Done:
    changes = adjusting.TeamChanges(name=form.name, goal=form.goal)
    adjusting.change_team(tx, actor, team_id, changes)
    return Done("Saved.")


@route("POST /teams/<team_id>/budget", Right.MANAGE)
def set_team_budget(tx: Tx, actor: Actor, team_id: str, form: Caps) -> Done:
    for_a_run = CapInput(usd=form.run_usd, tokens=form.run_tokens).cap()
    adjusting.change_team(tx, actor, team_id, adjusting.TeamChanges(run_budget=for_a_run))
    set_team_caps(tx, actor, team_id, form.by_period())
    return Done("Budgets saved.")
