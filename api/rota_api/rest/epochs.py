"""A team's runs and conversations as epochs: starting, pausing and reading them."""

from typing import Any

from msgspec.structs import asdict

from rota_api.endpoints import Paged, endpoint
from rota_api.presenters.epoch_views import Board, EpochView, board_view, epoch_view
from rota_api.presenters.team_views import MemberView, member_view
from rota_api.shapes import CapInput, PageParams, Prose, Tolerant, cap_of
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.guests import veiled
from rota_services.history import epochs
from rota_services.runs import starting, stopping
from rota_services.teams.finding import find_team
from rota_services.views import View


class StartInput(Tolerant):
    goal: Prose | None = None
    input: Any = None
    labels: dict[str, str] = {}
    budget: CapInput | None = None


class StartedView(View):
    epoch_id: str
    run_id: str


class BoardView(Board, kw_only=True):
    epoch: EpochView
    members: list[MemberView]


@endpoint("POST /api/teams/<id>/run")
def run_team(tx: Tx, actor: Actor, id: str, body: StartInput) -> StartedView:
    """Start a run, by default on the team's own goal, unless one on that goal is open."""
    budget = cap_of(body.budget)
    order = starting.Order(
        goal=body.goal, input=body.input, labels=body.labels, budget=budget, cause="http"
    )
    run = tx.perform(starting.start_only_run, actor, id, order)
    return StartedView(epoch_id=run.thread_id, run_id=run.id)


@endpoint("POST /api/teams/<id>/pause")
def pause_team(tx: Tx, actor: Actor, id: str) -> None:
    """Stop the team's current run, if it has one, and suspend the checks that its runs set."""
    stopping.pause_team(tx, actor, id)


@endpoint("GET /api/teams/<id>/epochs")
def list_epochs(tx: Tx, actor: Actor, id: str, query: PageParams) -> Paged[EpochView]:
    """List a team's runs and conversations, newest first."""
    team = find_team(tx, actor, id)
    page = epochs.threads_of(tx, team, limit=query.limit, cursor=query.cursor)
    described = veiled.described(tx, team, actor, page.rows)
    return Paged(list(map(epoch_view, described)), page.next_cursor)


@endpoint("GET /api/teams/<id>/epochs/<epoch>/board")
def get_board(tx: Tx, actor: Actor, id: str, epoch: str) -> BoardView | None:
    """Read one epoch's tasks, findings and activity; null if the team has no such epoch."""
    team = find_team(tx, actor, id)
    if (thread := epochs.look_up_thread(tx, team, epoch)) is None:
        return None
    return BoardView(
        **asdict(board_view(team, veiled.board(tx, team, actor, thread.id))),
        epoch=epoch_view(veiled.described(tx, team, actor, [thread])[0]),
        members=[member_view(team, seat, actor) for seat in team.seats.values()],
    )
