"""A host's prompt on the guest: an ordinary run of an agent that was brought, in a hidden team.

So its owner's tools, approvals and budgets hold for it, and it outlives a restart. The host's tools
are lent to its session, and a call to one parks the turn until the link has the answer.
"""

import uuid

import msgspec

from rota_services.actors import SYSTEM
from rota_services.db.schema.guests import Assignment, JoinedTeam
from rota_services.db.schema.journal import Lent, Turn, TurnState
from rota_services.db.schema.work import Run, RunKind, RunStatus, Thread, ThreadKind
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.decisions import asking
from rota_services.engine import borrowed, ending, inbox, journal, prompts, turns, working_set
from rota_services.errors import Conflict, Forbidden, Invalid
from rota_services.guests import frames
from rota_services.models.calls import Stored, Tool
from rota_services.runs.opening import open_run
from rota_services.teams.roster import roster
from rota_services.text import storable, storable_json
from rota_services.threads import lock_thread, lock_threads, open_thread
from rota_services.tools.table import TEAM_TOOLS
from rota_services.views import run_usage

_OF_TEAM = matching(Assignment, ("joined_id",), ())
_LONGEST_GOAL = 200
_MOST_AT_ONCE = 500
_STOPPED_BY_HOST = "The team's host stopped it."
_LENDABLE = TEAM_TOOLS.keys() - {"ask_user"}  # So none can pass for one of the owner's.

Report = frames.Progress | frames.Call | frames.Outcome


def assignments(tx: Tx, joined_id: str) -> list[Assignment]:
    return tx.read(_OF_TEAM, joined_id=joined_id)


def take(tx: Tx, joined_id: str, work: frames.Work) -> Assignment:
    """Work that it already has is not started again."""
    in_hand = assignments(tx, joined_id)
    if known := next((each for each in in_hand if each.key == work.key), None):
        return known
    joined = tx.peek(JoinedTeam, joined_id)
    if joined is None or work.agent not in joined.agents:
        raise Forbidden("This computer did not bring that agent.")
    if not (work.usd.is_finite() and work.usd > 0):
        raise Invalid("That allowance is no amount of money.")
    if len(in_hand) >= _MOST_AT_ONCE:
        raise Conflict(f"A guest takes {_MOST_AT_ONCE} turns at once at most.")
    team = roster(tx, joined.agents[work.agent])
    thread_id = str(uuid.uuid5(uuid.UUID(team.id), work.session))
    lock_threads(tx, [thread_id])
    if is_new := not tx.tracked(Thread, thread_id):
        open_thread(tx, team, ThreadKind.RUN, id=thread_id)
    prompt = storable(work.prompt)
    run = open_run(tx, thread_id, RunKind.GOAL, prompt[:_LONGEST_GOAL], started_by=SYSTEM.name)
    run.limit_usd = min(work.usd, run.limit_usd or work.usd)
    run.limit_tokens = min(work.tokens, run.limit_tokens or work.tokens)
    session = inbox.thread_session(tx, run, team.lead.agent_id)
    tools = storable_json(msgspec.to_builtins([t for t in work.tools if t.name in _LENDABLE]))
    session.lent = Lent(storable(work.system), msgspec.convert(tools, tuple[Tool, ...]))
    text = prompts.cli_prompt("", storable(work.history) if is_new else "", prompt)
    inbox.deliver(tx, session, run, text, opens_job=True)
    assignment = Assignment(
        joined_id=joined_id, key=work.key, space_id=run.space_id, thread_id=thread_id, run_id=run.id
    )
    return tx.add(assignment)


def standing(tx: Tx, joined_id: str, key: str) -> tuple[list[Report], dict[str, Stored]]:
    """All that the host should know of it now, and the files that go with a call."""
    found = tx.find(Assignment, joined_id=joined_id, key=key)
    runs = tx.find(Run, id=found[0].run_id) if found else []  # It may be deleted at any moment.
    if not runs:
        return [], {}
    (run,) = runs
    usd = None if run_usage(run).usd is None else run.spent_usd
    live = tx.find(Turn, run_id=run.id)
    if run.ended_at and not any(turn.node_id for turn in live):  # So its cost is final.
        used_up = run.error == borrowed.USED_UP
        error = None if run.status is RunStatus.COMPLETED else (run.error or "Stopped.")[:600]
        if len(text := run.result or "") > frames.LONGEST_TEXT:
            text, error = "", f"Its answer has over {frames.LONGEST_TEXT:,} characters."
        by_owner = run.status is RunStatus.CANCELLED and run.error != _STOPPED_BY_HOST
        outcome = frames.Outcome(
            key=key,
            usage=run.usage,
            usd=usd,
            text=text,
            error=error,
            used_up=used_up,
            by_owner=by_owner,
        )
        return [outcome], {}
    waiting = "It waits for its owner." if asking.open_decisions(tx, run) else run.stalled
    waiting = None if any(map(borrowed.is_waiting, live)) else waiting
    reports: list[Report] = [frames.Progress(key=key, usage=run.usage, usd=usd, waiting=waiting)]
    for turn in filter(borrowed.is_waiting, live):
        made = turn.open_calls[0]
        call_id = borrowed.id_for_host(turn)
        reports.append(frames.Call(key=key, id=call_id, name=made.name, arguments=made.arguments))
    return reports, found[0].files


def answer(tx: Tx, joined_id: str, frame: frames.Answer) -> None:
    for run in _locked_run(tx, joined_id, frame.key):
        for turn in filter(borrowed.is_waiting, tx.find(Turn, run_id=run.id, ended_at=None)):
            if borrowed.id_for_host(turn) != frame.id:
                continue
            working_set.preload(tx, [turn.id])
            text = storable(frame.text)
            journal.answer_call(tx, turn, turn.open_calls[0], text, is_error=frame.is_error)
            turn.yields |= frame.yields
            if turn.state is TurnState.PARKED:
                turns.requeue(tx, turn)
            else:
                turns.move(tx, turn, TurnState.RUNNING)


def stop(tx: Tx, joined_id: str, key: str) -> bool:
    """False if it has no such work."""
    runs = _locked_run(tx, joined_id, key)
    for run in runs:
        ending.abort(tx, run, RunStatus.CANCELLED, _STOPPED_BY_HOST)
    return bool(runs)


def forget(tx: Tx, joined_id: str, key: str) -> None:
    stop(tx, joined_id, key)
    for assignment in tx.find(Assignment, joined_id=joined_id, key=key):
        tx.delete(assignment)


def _locked_run(tx: Tx, joined_id: str, key: str) -> list[Run]:
    found = tx.find(Assignment, joined_id=joined_id, key=key)
    for assignment in found:
        lock_thread(tx, assignment.thread_id)
    return [tx.get(Run, assignment.run_id) for assignment in found]
