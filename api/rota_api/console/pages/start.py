"""Starting a run: with a team, a template, or members that a model proposes."""

from flask import request, url_for

from rota_api.backend import backend
from rota_api.console.replies import Done, Page, Part
from rota_api.console.routes import Fields, route
from rota_api.live.streams import wait_for_proposal
from rota_api.shapes import CapInput, Dollars, Prose, Reference
from rota_services.actors import Actor, Right
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.files import uploads
from rota_services.policy.granting import read_rules
from rota_services.runs import starting
from rota_services.spaces import find_space
from rota_services.teams import proposals, provisioning, templates
from rota_services.teams.directory import directory
from rota_services.teams.finding import find_team

_TEAMS_OFFERED = 6


class Chosen(Fields):
    team: Reference | None = None


class Ordered(Fields):
    goal: Prose = ""
    team: Reference | None = None
    usd: Dollars | None = None

    def order(self, actor: Actor) -> starting.Order:
        """Reads the files, so call it outside a transaction."""
        sent = request.files.getlist("files")
        files = uploads.prepare(actor, [(f.filename, f.read()) for f in sent if f.filename])
        budget = CapInput(usd=self.usd).cap() if self.usd else None
        return starting.Order(goal=self.goal, files=files, budget=budget)


class Proposed(Ordered):
    team_name: str = ""
    name: list[str] = []
    role: list[str] = []
    duty: list[str] = []

    def posts(self) -> list[provisioning.Post]:
        """A member whose name was cleared is left out."""
        blank = [""] * len(self.name)
        rows = zip(self.name, self.role or blank, self.duty or blank, strict=False)
        return [provisioning.Post(name=n, role=r, duty=d) for n, r, d in rows if n.strip()]


@route("GET /", Right.READ)
def start_page(tx: Tx, actor: Actor, query: Chosen) -> Page:
    chosen = find_team(tx, actor, query.team) if query.team else None
    actor = actor.within(chosen.space_id) if chosen else actor
    teams = directory(tx, actor, limit=_TEAMS_OFFERED, first=chosen.id if chosen else None)
    taken = {team.name for team in teams}
    offered = [t.spec for name, t in templates.available(tx, actor).items() if name not in taken]
    rules = read_rules(tx, actor, None)
    model = {"model": rules.default_model, "is_small": rules.default_is_small}
    facts = {"teams": teams, "templates": offered, "chosen": chosen, **model}
    return Page("start.html", "New run", facts, actor.home)


@route("POST /runs", Right.RUN)
def start_run(actor: Actor, form: Ordered) -> Done:
    if not form.team:
        raise Invalid("Choose a team or a template.")
    return _go_to(backend().database.do(starting.start_run, actor, form.team, form.order(actor)))


@route("POST /proposals", Right.WORK)
def propose_members(actor: Actor, form: Ordered) -> Done:
    run = backend().database.do(proposals.start_proposal, actor, actor.home or "", form.goal)
    roles = wait_for_proposal(actor, run.id)
    return Done(part=Part("parts/proposal.html", {"roles": roles, "goal": form.goal}))


@route("POST /teams", Right.MANAGE)
def start_with_new_team(actor: Actor, form: Proposed) -> Done:
    order = form.order(actor)
    founding = provisioning.Founding(
        name=form.team_name, goal=form.goal, posts=form.posts(), proposed=True
    )

    def found_and_start(tx: Tx) -> Run:
        team = provisioning.found_team(tx, actor, actor.home or "", founding)
        return starting.start_for(tx, actor, team, order)

    return _go_to(backend().database.do(found_and_start))


def _go_to(run: Run) -> Done:
    return Done(to=url_for("run_page", run_id=run.id))


@route("GET /spaces/<space_id>", Right.READ)
def switch_space(tx: Tx, actor: Actor, space_id: str) -> Page:
    """Any page makes its space the current one."""
    return start_page(tx, actor.within(find_space(tx, actor, space_id).id), Chosen())
