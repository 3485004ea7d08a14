"""A coding CLI as a member. It makes its own model calls, so it gets an allowance per prompt."""

from decimal import Decimal

import msgspec
from msgspec import Struct

from rota_services.budgets import spend, walls
from rota_services.db.schema.journal import (
    CliSession,
    Reservation,
    Session,
    Step,
    StepKind,
    Turn,
    TurnState,
)
from rota_services.db.schema.organisation import Cli, Meter
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import (
    borrowed,
    charges,
    confirming,
    ending,
    inbox,
    journal,
    outside,
    prompts,
    requests,
    team_calls,
    transcript,
    turns,
)
from rota_services.engine.moves import Claim, Errand, RunCli, ToolOutput
from rota_services.models.calls import (
    Failure,
    Fault,
    Finish,
    Outcome,
    Reply,
    ToolCall,
    ToolResult,
    Usage,
)
from rota_services.teams.roster import Roster, Seat
from rota_services.text import storable
from rota_services.tools.table import TEAM_TOOLS

# Below this an allowance would not get a CLI through its first call.
_LEAST_USD, _LEAST_TOKENS = Decimal("0.10"), 20_000
_MOST_ALLOWANCES = 20
_PARTS = (1, 2, 4, 8)  # An allowance is divided by one of these, to make room for others.
_GUEST = Cli("guest")


class Activity(Struct, frozen=True):
    """One of the CLI's own tool calls, once it has ended."""

    id: str
    title: str
    output: str
    is_error: bool


class CliProgress(Struct, frozen=True, kw_only=True):
    session: CliSession | None = None
    usage: Usage | None = None  # For this prompt so far, as is `usd`.
    usd: Decimal | None = None
    activities: tuple[Activity | str, ...] = ()  # In order. Text is what it said on the way.


def next_prompt(tx: Tx, turn: Turn, team: Roster, seat: Seat, claim: Claim) -> RunCli | None:
    """None: the turn has parked. Asked again, it gives the prompt that is reserved."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    cli = seat.profile.cli or _GUEST
    only_asks = journal.job_of(session, run).unconfirmed is not None
    if not (turn.call or only_asks):
        inbox.read(tx, session, run, inbox.readable(tx, session, run))
    reserved = turn.call or _reserve(tx, turn, team, seat, cli, short=only_asks)
    if reserved is None:
        return None
    steps, inputs = transcript.entries(tx, session)
    answered = max((step.index for step in steps if step.reply), default=-1)
    new = [note for note in inputs if note.step is not None and note.step > answered]
    texts = [transcript.input_text(tx, note) for note in new]
    if not only_asks and any(step.failure and step.index > answered for step in steps):
        texts.append(prompts.INTERRUPTED)
    setup = requests.offered(tx, turn, team, seat, claim)
    return RunCli(
        run_id=run.id,
        member=turn.member,
        step=reserved.step,
        cli=cli,
        session=session.cli_session,
        system=setup.system if cli is _GUEST else f"{setup.system}\n\n{prompts.FOR_CLI}",
        history=transcript.as_text(tx, steps, [note for note in inputs if note not in new]),
        prompt="\n\n".join(texts),
        tools=tuple(
            t for t in setup.tools if t.name in TEAM_TOOLS or borrowed.is_lent(session, t.name)
        ),
        allowance_usd=reserved.usd or Decimal(0),
        allowance_tokens=reserved.max_tokens,
    )


def note(tx: Tx, turn: Turn, progress: CliProgress) -> int:
    assert turn.call
    session = tx.get(Session, turn.session_id)
    if progress.session:
        session.cli_session = progress.session
    turn.call = msgspec.structs.replace(
        turn.call,
        reported=progress.usage or turn.call.reported,
        reported_usd=turn.call.reported_usd if progress.usd is None else progress.usd,
    )
    for each in progress.activities:
        if isinstance(each, str):
            journal.append(
                tx, turn, StepKind.CLI, model=turn.call.model, reply=Reply(storable(each))
            )
        else:
            result = ToolResult(storable(each.id), storable(each.output), each.is_error)
            journal.append(tx, turn, StepKind.TOOL, tool=storable(each.title), result=result)
    return session.next_step


def call(
    tx: Tx, turn: Turn, claim: Claim, made: ToolCall, *, permission: bool, abandon: bool
) -> ToolOutput | Errand | None:
    if answer := _result(tx, turn, made):
        return answer
    turn.open_calls = (made,)
    if abandon:
        turns.move(tx, turn, TurnState.RUNNING)
        journal.answer_call(tx, turn, made, prompts.UNANSWERED, is_error=True)
    elif turn.decision_id or borrowed.is_waiting(turn):
        return None
    elif made.id in turn.approved_calls:
        journal.answer_call(tx, turn, made, "Allowed.")
    elif permission:
        outside.ask_for_approval(tx, turn, made)
    elif errand := team_calls.make(tx, turn, claim):
        return errand
    return _result(tx, turn, made)


def record(tx: Tx, turn: Turn, outcome: Outcome) -> None:
    """A CLI that failed, or gave no answer, never counts as having done the work."""
    assert turn.call
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    first_step = turn.call.step
    worked = session.next_step > first_step
    charges.charge(tx, turn, outcome)
    charges.release(tx, turn)
    for unanswered in turn.open_calls:
        journal.answer_call(tx, turn, unanswered, prompts.NOT_RUN, is_error=True)
    result = outcome.result
    journal.grow(session, 1)
    if held := journal.job_of(session, run).unconfirmed:
        journal.update_job(session, run, unconfirmed=None)
    if isinstance(result, Failure):
        ending.fail(tx, turn, result.message, final=result.fault is Fault.SETUP)
    elif result.finish is Finish.REFUSED:
        ending.fail(tx, turn, f"{turn.member} refused: {result.text.strip()[:300]}", final=True)
    elif turn.yields:
        if turn.report and not held and confirming.is_due(tx, session, run):
            confirming.question_report(tx, turn, turn.report, first_step, result.text)
    elif result.finish is Finish.CUT_OFF and turn.cuts < _MOST_ALLOWANCES:
        turn.cuts += 1
        if held:
            confirming.ask(tx, session, run, held)
        else:
            inbox.deliver(tx, session, run, prompts.INTERRUPTED, wakes=False)
    elif result.finish is Finish.CUT_OFF:
        ending.fail(tx, turn, f"{turn.member} used {_MOST_ALLOWANCES} allowances.", final=True)
    elif held:
        confirming.settle(tx, turn, held, result.text, worked=worked)
    elif not (text := result.text.strip()) and confirming.owes_answer(session, run):
        ending.fail(tx, turn, f"{turn.member} ended without an answer.")
    elif confirming.is_due(tx, session, run):
        confirming.ask(tx, session, run, text)
    else:
        turn.report, turn.yields = text, True


def _result(tx: Tx, turn: Turn, made: ToolCall) -> ToolOutput | None:
    """Calls come one at a time, so an answered one is among the session's last steps."""
    session = tx.get(Session, turn.session_id)
    assert turn.call
    if made not in turn.open_calls:
        transcript.load(tx, session, max(turn.call.step, session.next_step - 50))
        for step in tx.group(Step, session.id):
            if step.result and step.result.call_id == made.id:
                return ToolOutput(step.result.text, step.result.is_error)
    return None


def _reserve(
    tx: Tx, turn: Turn, team: Roster, seat: Seat, cli: Cli, *, short: bool
) -> Reservation | None:
    meters = spend.meters_above(tx, turn)
    usd, tokens = cli.allowance_usd, cli.allowance_tokens
    # A guest stops before a call that its allowance lacks room for, so the same one is no use.
    times = 2**turn.cuts if cli is _GUEST else 1
    least_usd, least_tokens = min(usd, times * _LEAST_USD), min(tokens, times * _LEAST_TOKENS)
    if shortfall := spend.shortfall(meters, least_usd, least_tokens):
        walls.wait_at_wall(tx, turn, shortfall)
        return None
    if short and not turn.cuts:  # All of it is charged if the CLI reports no cost.
        usd = max(least_usd, usd / _PARTS[-1])
    for_question = 0 if short or cli is _GUEST else least_usd
    for left in (m.limit_usd - m.spent_usd for m in meters if m.limit_usd):
        usd = min(usd, max(least_usd, left - for_question))
    tokens = min([tokens, *(m.limit_tokens - m.spent_tokens for m in meters if m.limit_tokens)])
    if sum(not each.profile.has_model for each in team.seats.values()) > 1:
        shares = [(max(least_usd, usd / n), max(least_tokens, tokens // n)) for n in _PARTS]
        # It leaves as much again for the next, unless it has shown that it needs more.
        room = 1 if turn.cuts else 2
        fitting = (share for share in shares if _is_free(meters, share[0] * room, share[1] * room))
        usd, tokens = next(fitting, shares[-1])
    reserved = Reservation(
        step=tx.get(Session, turn.session_id).next_step,
        kind=StepKind.CLI,
        model=f"cli:{cli.harness}",
        agent_revision=seat.agent_revision,
        input_tokens=0,
        likely_input_tokens=0,
        max_tokens=tokens,
        usd=usd,
        started_at=tx.now,
        budget_ids=tuple(meter.id for meter in meters[1:]),
    )
    if meter := spend.crowded(meters, reserved.usd, reserved.max_tokens):
        walls.wait_for_others(tx, turn, meter)
        return None
    spend.hold(meters, reserved)
    turn.call = reserved
    return reserved


def _is_free(meters: list[Meter], usd: Decimal, tokens: int) -> bool:
    return all(spend.fits_now(meter, usd, tokens) for meter in meters)
