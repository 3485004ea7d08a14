"""Runs: the list, and one run with its timeline and turns."""

from typing import Annotated, Any

from flask import url_for
from msgspec import Meta

from rota_api.console import graph, timeline
from rota_api.console.pages.artifacts import deliveries
from rota_api.console.pages.inbox import cards
from rota_api.console.replies import Done, Page, Watch
from rota_api.console.routes import Fields, route
from rota_api.console.stream import MOST_DRAFTS
from rota_api.console.wording import excerpt
from rota_services.actors import Actor, Right
from rota_services.cluster import presence
from rota_services.db.schema.journal import TurnState
from rota_services.db.schema.work import DecisionStatus, Run, RunStatus
from rota_services.db.tx import Tx
from rota_services.decisions.queries import list_decisions
from rota_services.forks.starting import ways_to_redo
from rota_services.runs import queries, stopping, turn_queries
from rota_services.tasks import columns
from rota_services.teams.finding import look_up
from rota_services.views import run_usage

RUNS, TURNS, STEPS, TASKS = 50, 40, 40, 40
_DECISIONS = 5
Skip = Annotated[int, Meta(ge=0, le=10**9)]


class Listing(Fields):
    status: RunStatus | None = None
    cursor: str | None = None


class Looking(Fields):
    turns: Skip | None = None  # Where the page of turns starts. Default: the last page.
    turn: str | None = None  # The one that is open,
    steps: Skip = 0  # and where its page of steps starts.
    fork: Skip | None = None  # The index of its step that has the form for a fork.
    artifact: str | None = None


def listed_runs(tx: Tx, actor: Actor, query: Listing, team: str | None) -> dict[str, Any]:
    page = queries.list_runs(
        tx, actor, team=team, status=query.status, limit=RUNS, cursor=query.cursor
    )
    runs = [(run, run_usage(run)) for run in page.rows]
    return {"runs": runs, "cursor": page.next_cursor, "query": query, "states": list(RunStatus)}


@route("GET /runs", Right.READ)
def runs_page(tx: Tx, actor: Actor, query: Listing) -> Page:
    return Page("runs.html", "Runs", listed_runs(tx, actor, query, None), watch=Watch(seconds=10))


@route("GET /runs/<run_id>", Right.READ)
def run_page(tx: Tx, actor: Actor, run_id: str, query: Looking) -> Page:
    run = queries.get_run(tx, actor, run_id)
    counts = turn_queries.count_turns(tx, run)
    total = sum(counts.values())
    skip = max(0, total - TURNS) if query.turns is None else query.turns
    turns = turn_queries.page_of_turns(tx, run, skip, TURNS)
    live = turn_queries.live_turns(tx, run, MOST_DRAFTS) if run.status.is_open else []
    opened = _opened_turn(tx, actor, run, query) if query.turn else None
    asked = list_decisions(
        tx, actor, run_id=run.id, status=DecisionStatus.OPEN, limit=_DECISIONS, cursor=None
    )
    tasks, task_count = columns.newest_of(tx, TASKS, run_id=run.id)
    every_turn = (*turns, *live, *([opened["turn"]] if opened else []))
    facts = {
        "run": run,
        "team": look_up(tx, actor, run.team_id),  # Rota's own teams have no page.
        "usage": run_usage(run),
        "counts": counts,
        "live": live,
        "cards": cards(tx, asked.rows),
        "more_decisions": bool(asked.next_cursor),
        "turns": turns,
        "paging": {"skip": skip, "size": TURNS, "total": total},
        "tallies": turn_queries.tallies(tx, turns),
        "subjects": columns.subjects_of(tx, [turn.task_id for turn in every_turn if turn.task_id]),
        "timeline": timeline.of(turns, run.created_at, tx.now),
        "plan": graph.of_tasks(tasks, lambda task: url_for("task_page", task_id=task.id)),
        "task_count": task_count,
        "opened": opened,
        "redo": ways_to_redo(tx, actor, run.id) if opened or run.ended_at else (),
        **deliveries(tx, actor, run, query.artifact),
    }
    speaking = [turn.id for turn in live if turn.state is TurnState.RUNNING]
    ticks = 2 if run.status is RunStatus.RUNNING else None
    watch = Watch(thread=run.thread_id, turns=speaking, seconds=ticks)
    return Page("run.html", excerpt(run.goal, 60), facts, run.space_id, watch)


def _opened_turn(tx: Tx, actor: Actor, run: Run, query: Looking) -> dict[str, Any]:
    turn = turn_queries.turn_of(tx, run, query.turn or "")
    tally = turn_queries.tallies(tx, [turn])[turn.id]
    node = presence.look_up_node(tx, actor, turn.ran_on or "")
    journal = turn_queries.journal_of(tx, turn, query.steps, STEPS)
    forked = [step for step in journal.steps if step.index == query.fork]
    return {
        "turn": turn,
        "tally": tally,
        "journal": journal,
        "forking": {step.index: queries.number_of_step(tx, run, step) for step in forked},
        "node": node and presence.name_of(node),
        "paging": {"skip": query.steps, "size": STEPS, "total": tally.steps},
    }


@route("POST /runs/<run_id>/stop", Right.RUN)
def stop_run(tx: Tx, actor: Actor, run_id: str) -> Done:
    run = tx.perform(stopping.cancel_run, actor, run_id)
    return Done("Stopped." if run.status is RunStatus.CANCELLED else "It had already ended.")


@route("POST /turns/<turn_id>/stop", Right.WORK)
def stop_turn(tx: Tx, actor: Actor, turn_id: str) -> Done:
    turn = tx.perform(stopping.cancel_turn, actor, turn_id)
    return Done("Stopped." if turn.state is TurnState.CANCELLED else "It had already ended.")
