"""Follows a run to its end, asking its decisions on the way, and reports the outcome."""

import os
import queue
import sys
import threading
from collections.abc import Iterator

from rota import Client, Decision, Event, Run
from rota.cli import wording
from rota.cli.asking import NoAnswer, ask, can_ask, describe, how_to_answer
from rota.cli.exits import Exit
from rota.cli.ids import short
from rota.cli.output import note, say, say_json
from rota.cli.results import note_unfinished_result
from rota.cli.saving import written_files
from rota.cli.views.plain import PlainView
from rota.cli.views.progress import View
from rota.client import api_path
from rota.records import parse

_TICK_SECONDS = 0.1
_SMALL_MODEL_ADVICE = (
    "That is a small demonstration model. For better answers, do one of these:",
    "  set OPENAI_API_KEY or ANTHROPIC_API_KEY",
    "  use a model that your Ollama has: ROTA_MODEL=ollama:NAME",
    "  serve a larger one with llama.cpp or vLLM: ROTA_MODEL=openai:NAME OPENAI_BASE_URL=URL",
)


def follow(client: Client, run: Run, *, may_ask: bool = True, view: View | None = None) -> None:
    """Returns when the run has ended, or waits for a decision that cannot be asked here."""
    events = _events_and_pauses(client, run.id)  # First: words that are missed are not sent again.
    view = view or _view_for(run)
    asking = may_ask and can_ask()
    opened: dict[str, Decision] = {}
    result, waiting = None, False
    try:
        for event in events:
            if event is not None:
                view.take(event)
                result = event.result
                if event.decision and event.type == "decision.opened":
                    opened[event.decision.id] = event.decision
                    asking = asking and _ask_if_open(client, view, event.decision)
                elif event.decision:
                    opened.pop(event.decision.id, None)
                elif event.type in ("run.waiting", "run.resumed"):
                    waiting = event.type == "run.waiting"
                # A decision can be replaced while the run goes on waiting.
                asks = waiting and event.type in ("run.waiting", "decision.opened")
                if asks and not asking and _waits(client, run, opened):
                    return
            view.tick()
    finally:
        view.pause(result)


def report(
    client: Client,
    run_id: str,
    *,
    as_json: bool = False,
    with_result: bool = True,
    saves: bool = False,
) -> Exit:
    data = client.request("GET", api_path("runs", run_id))
    run = parse(data, Run)
    if as_json:
        say_json(data)
    elif with_result and run.status != "completed":
        note_unfinished_result(run)
    elif with_result and run.result and run.kind != "chore":  # A chore's is for Rota itself.
        say(run.result.rstrip("\n"))

    note()
    state = run.status.capitalize() if run.ended else "Waiting"
    note(f"{state} after {wording.elapsed(run)}: {wording.spend(run.usage)}.")
    _note_models(client, run)
    if not saves and (client.artifacts(run.id) or written_files(client, run.id)):
        note(f"Save its files with: rota show {short(run.id)} --out FOLDER")
    for decision in client.decisions(run.id) if run.status == "completed" else ():
        note(f"{decision.question} {how_to_answer(decision)}")
    return outcome(client, run)


def outcome(client: Client, run: Run) -> Exit:
    """Says why the run failed or was cancelled, or what it waits for."""
    if run.status == "completed":
        return Exit.OK
    if run.ended:
        note(f"rota: {run.error or f'The run is {run.status}.'}")
        return Exit.FAILED
    for decision in client.decisions(run.id):
        for line in ("", *describe(decision), how_to_answer(decision)):
            note(line)
    note(f"Then follow the run with: rota watch {short(run.id)}")
    return Exit.WAITING


def can_redraw() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def _view_for(run: Run) -> View:
    if not can_redraw():
        return PlainView()
    from rota.cli.views.live import LiveView

    return LiveView(run.created_at)


def _events_and_pauses(client: Client, run_id: str) -> Iterator[Event | None]:
    """The run's events, with None for each quiet moment, in which a view can redraw."""
    arrivals: queue.SimpleQueue[Event | Exception] = queue.SimpleQueue()

    def receive() -> None:
        try:
            for event in client.events(run_id):
                arrivals.put(event)
            arrivals.put(EOFError())
        except Exception as error:
            arrivals.put(error)

    threading.Thread(target=receive, daemon=True).start()
    return _drain(arrivals)


def _drain(arrivals: queue.SimpleQueue[Event | Exception]) -> Iterator[Event | None]:
    while True:
        try:
            arrival = arrivals.get(timeout=_TICK_SECONDS)
        except queue.Empty:
            yield None
            continue
        if isinstance(arrival, EOFError):
            return
        if isinstance(arrival, Exception):
            raise arrival
        yield arrival


def _ask_if_open(client: Client, view: View, decision: Decision) -> bool:
    """Gives whether the person is still willing to be asked."""
    if client.get_decision(decision.id).status == "open":
        view.pause()
        try:
            ask(client, decision)
        except NoAnswer:
            return False
    return True


def _waits(client: Client, run: Run, opened: dict[str, Decision]) -> bool:
    """Whether a `run.waiting` event still holds: the stream also replays the past."""
    still_open = any(decision.id in opened for decision in client.decisions(run.id))
    return still_open and client.get_run(run.id).status == "waiting_user"


def _note_models(client: Client, run: Run) -> None:
    if not run.models:
        return
    note(f"Model{'s' if len(run.models) > 1 else ''}: {', '.join(run.models)}")
    server = client.server()
    if server.small_model and server.default_model in run.models:
        for line in _SMALL_MODEL_ADVICE:
            note(line)
