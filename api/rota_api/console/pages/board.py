"""A team's board, and one task of it."""

from typing import Annotated, Any

from flask import Response, url_for
from msgspec import Meta

from rota_api.console import replies
from rota_api.console.pages.run import Skip
from rota_api.console.pages.teams import team_page
from rota_api.console.replies import Done, Page
from rota_api.console.routes import Fields, route
from rota_api.console.wording import label
from rota_api.shapes import Prose
from rota_services.actors import Actor, Right
from rota_services.chat.messages import USER
from rota_services.db.schema.board import Priority, Task
from rota_services.db.tx import Tx
from rota_services.errors import NotFound
from rota_services.items.finding import item_of, items_of
from rota_services.tasks import actions, columns, moving, queries
from rota_services.tasks.standing import shown_status
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster

_CARDS = 25
_RELATED = 50


class Looking(Fields):
    q: Annotated[str, Meta(max_length=200)] = ""
    owner: str = ""
    column: str = ""
    skip: Skip = 0
    task: str | None = None


class Drafted(Fields):
    subject: str = ""
    brief: str = ""
    owner: str | None = None
    priority: Priority = Priority.NORMAL


class Moved(Fields):
    move: str
    seen: str


class Assigned(Fields):
    owner: str | None = None


class Comment(Fields):
    text: Prose = ""


@route("GET /teams/<team_id>/board", Right.READ)
def board_page(tx: Tx, actor: Actor, team_id: str, query: Looking) -> Page:
    team = find_team(tx, actor, team_id)
    window = columns.Window(
        cards=_CARDS, words=query.q, owner=query.owner, column=query.column, skip=query.skip
    )
    board = columns.read_board(tx, team, window)

    def moves_of(task: Task) -> list[moving.Move]:
        return [move for move in moving.moves_of(task) if actor.may(move.right, team.space_id)]

    facts = {
        "board": board,
        "items": items_of(tx, [task for column in board.stages for task in column.tasks]),
        "query": query,
        "cards": _CARDS,
        "owners": [(seat.agent_id, seat.name) for seat in team.seats.values()],
        "priorities": list(Priority),
        "moves_of": moves_of,
        "state_of": moving.state_of,
        "opened": _opened_task(tx, actor, team, query.task) if query.task else None,
    }
    return team_page(tx, team, "board_page", facts)


def _opened_task(tx: Tx, actor: Actor, team: Roster, task_id: str) -> dict[str, Any]:
    task = queries.get_task(tx, actor, task_id)
    if task.team_id != team.id:
        raise NotFound(f"{team.name} has no task {task_id}.")
    return {
        "task": task,
        "item": item_of(tx, task),
        "blockers": queries.blockers_of(tx, task, _RELATED),
        "attempts": queries.attempts_of(tx, task)[-_RELATED:],
        "comments": queries.comments_of(tx, task)[-_RELATED:],
    }


@route("GET /tasks/<task_id>", Right.READ)
def task_page(tx: Tx, actor: Actor, task_id: str) -> Response:
    task = queries.get_task(tx, actor, task_id)
    there = url_for("board_page", team_id=task.team_id, task=task.id)
    return replies.see_other(there)


@route("POST /teams/<team_id>/tasks", Right.WORK)
def create_task(tx: Tx, actor: Actor, team_id: str, form: Drafted) -> Done:
    draft = actions.Draft(
        subject=form.subject, brief=form.brief, owner=form.owner, priority=form.priority
    )
    tx.perform(actions.create_tasks, actor, team_id, [draft])
    return Done("Task added.")


@route("POST /tasks/<task_id>/move", Right.WORK)
def move_task(tx: Tx, actor: Actor, task_id: str, form: Moved) -> Done:
    task = tx.perform(moving.move_task, actor, task_id, form.move, form.seen)
    return Done(f"Now {label(shown_status(task)).lower()}.")


@route("POST /tasks/<task_id>/owner", Right.WORK)
def assign_task(tx: Tx, actor: Actor, task_id: str, form: Assigned) -> Done:
    task = tx.perform(actions.update_task, actor, task_id, owner=form.owner)
    return Done(f"Given to {task.owner_name}." if task.owner_name else "It has no owner now.")


@route("POST /tasks/<task_id>/comments", Right.WORK)
def comment_on_task(tx: Tx, actor: Actor, task_id: str, form: Comment) -> Done:
    tx.perform(actions.comment_on_task, actor, task_id, USER, form.text)
    return Done()
