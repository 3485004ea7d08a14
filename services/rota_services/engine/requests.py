"""Prepares a turn's next model call, and lets it go only if every limit has room for it."""

from rota_services.budgets import spend, walls
from rota_services.db.schema.journal import Reservation, Session, StepKind, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import (
    advice,
    compaction,
    ending,
    inbox,
    journal,
    prompts,
    providers,
    transcript,
)
from rota_services.engine.charges import BYTES_PER_TOKEN
from rota_services.engine.moves import CallModel, Claim
from rota_services.engine.setup import Setup, setup_for
from rota_services.errors import Invalid
from rota_services.models.calls import Message, UserMessage
from rota_services.models.catalog import ModelInfo
from rota_services.models.families import USUAL_IMAGE_TOKENS, image_tokens
from rota_services.runs.models import NO_MODEL, no_price, require_operators_price
from rota_services.teams.roster import Roster, Seat

_SUMMARISER = Setup.of(prompts.SUMMARISER)
_SHORTEST_REPLY = 512  # A default output limit shrinks to fit a budget, but not below this.
_USUAL_REPLY = 2048  # Nor below this, to make room for other turns.
_FULL = 0.8  # The share of the context at which a transcript is compacted.


def current_model(turn: Turn, team: Roster, seat: Seat, run: Run) -> str:
    models = team.models_of(seat, run.default_model)
    if not models:
        raise Invalid(NO_MODEL)
    return models[turn.model_index % len(models)]


def offered(tx: Tx, turn: Turn, team: Roster, seat: Seat, claim: Claim) -> Setup:
    run = tx.get(Run, turn.run_id)
    plain = seat.profile.has_model and team.rules.info(current_model(turn, team, seat, run)).small
    session = tx.get(Session, turn.session_id)
    setup = setup_for(team, seat, session, run, plain=plain)
    if session.advises and (background := advice.background(tx, session, run)):
        setup = Setup.of(f"{setup.system}\n\n{background}")
    if lent := session.lent:  # Of this computer's own team tools, it may only ask its owner.
        own = tuple(tool for tool in setup.tools if tool.name == "ask_user")
        setup = Setup.of(f"{setup.system}\n\n{lent.system}", (*own, *(() if plain else lent.tools)))
    if claim.equipment and not journal.job_of(session, run).concluding:
        return setup.equipped(claim.equipment)
    return setup


def next_call(tx: Tx, turn: Turn, team: Roster, seat: Seat, claim: Claim) -> CallModel | None:
    """None: the turn has parked or ended. Asked again, it gives the call that is reserved."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    if not turn.call and not _choose_model(tx, turn, team, seat):
        return None
    model = turn.call.model if turn.call else current_model(turn, team, seat, run)
    info = team.rules.usable(model)
    if turn.call and bool(turn.call.own_account) != bool(info.tenant):
        raise Invalid(f"The key of {model} was changed in the middle of a call. Try again.")
    if not turn.call and not turn.compaction:
        notes = inbox.readable(tx, session, run)
        inbox.read(tx, session, run, notes)
        if advice.is_due(seat, notes):
            advice.consult(tx, session, run, seat, notes)
            ending.complete(tx, turn)
            return None
        job = journal.job_of(session, run)
        if info.small and job.rounds and not job.concluding:
            compaction.reduce_to_notes(tx, turn)
            journal.update_job(session, run, concluding=True)

    setup = offered(tx, turn, team, seat, claim)
    counted_with = f"{model} {setup.checksum}"
    if session.counted_with != counted_with:
        session.counted_with, session.counted_tokens = counted_with, 0
    counted = session.counted_tokens
    added = session.uncounted_bytes if counted else setup.size + session.total_bytes
    full = info.context_tokens and counted + added / BYTES_PER_TOKEN > _FULL * info.context_tokens
    if full and not turn.call and not turn.compaction:
        compaction.begin(tx, turn, info.context_tokens)

    chosen_limit = seat.profile.max_tokens
    if turn.compaction:
        text, chosen_limit = compaction.next_request(tx, turn)
        setup, counted, added = _SUMMARISER, 0, _SUMMARISER.size + journal.size(text)
    call = turn.call or _reserve(tx, turn, team, seat, info, counted, added, chosen_limit)
    if call is None:
        return None

    messages: list[Message]
    if turn.compaction:
        messages, extends = [UserMessage(text)], False
    else:
        messages, extends = transcript.messages(tx, session, claim.cursor)
    if info.small:
        messages = [
            UserMessage(prompts.without_tags(m.text), m.images) if isinstance(m, UserMessage) else m
            for m in messages
        ]
    return CallModel(
        run_id=run.id,
        member=turn.member,
        step=call.step,
        model=model,
        system=setup.system,
        tools=setup.tools,
        max_tokens=call.max_tokens,
        temperature=seat.profile.temperature,
        effort=seat.profile.effort,
        messages=messages,
        extends=extends,
        cursor=None if turn.compaction else call.step,
        own=info if info.tenant else None,
        spoken=not turn.compaction and not session.advises,
    )


def _choose_model(tx: Tx, turn: Turn, team: Roster, seat: Seat) -> bool:
    """Pass over models whose provider has asked for a pause; if all have, park."""
    if not providers.any_paused(tx):
        return True
    models = team.models_of(seat, tx.get(Run, turn.run_id).default_model)
    ruled_out = turn.trouble.ruled_out if turn.trouble else ()
    order = ((turn.model_index + n) % len(models) for n in range(len(models)))
    waits = {
        index: providers.paused_for(tx, team.rules.info(models[index]))
        for index in order
        if index not in ruled_out
    }
    if not waits:
        return True
    turn.model_index = min(waits, key=waits.__getitem__)
    if waits[turn.model_index]:
        providers.wait_out_pause(tx, turn, team.rules.info(models[turn.model_index]))
    return not waits[turn.model_index]


def _reserve(
    tx: Tx,
    turn: Turn,
    team: Roster,
    seat: Seat,
    info: ModelInfo,
    counted_tokens: int,
    added_bytes: int,
    chosen_limit: int | None,
) -> Reservation | None:
    model = info.model
    rates, meters = team.tariff(model, tx.now), spend.meters_above(tx, turn)
    if rates is None and any(map(spend.needs_prices, meters)):
        raise no_price(model)
    require_operators_price(team, model, meters)
    session = tx.get(Session, turn.session_id)
    images = session.uncounted_images if counted_tokens else session.total_images
    surcharge = 0 if turn.compaction else images * (image_tokens(info.name) - USUAL_IMAGE_TOKENS)
    bound = counted_tokens + added_bytes + surcharge
    likely = counted_tokens + -(-added_bytes // BYTES_PER_TOKEN)
    most = chosen_limit or info.max_tokens
    if info.context_tokens:
        # Some servers refuse a request whose input and output limit together exceed the context.
        room = info.context_tokens - counted_tokens - added_bytes // (BYTES_PER_TOKEN - 1)
        most = min(most, max(room, info.context_tokens // 10))
    least = most if chosen_limit else min(most, max(_SHORTEST_REPLY, turn.least_output))

    max_tokens = spend.affordable_output(meters, rates, bound, least, most)
    if isinstance(max_tokens, spend.Shortfall):
        walls.wait_at_wall(tx, turn, max_tokens)
        return None
    if not chosen_limit and (rivals := tx.get(Run, turn.run_id).active_turns) > 1:
        # Turns that are at work together share what is left, or the first would hold up the rest.
        together = spend.affordable_output(meters, rates, bound * rivals, 0, most * rivals)
        share = 0 if isinstance(together, spend.Shortfall) else together // rivals
        max_tokens = min(max_tokens, max(least, _USUAL_REPLY, share))
    call = Reservation(
        step=session.next_step,
        kind=StepKind.COMPACTION if turn.compaction else StepKind.MODEL,
        model=model,
        agent_revision=seat.agent_revision,
        input_tokens=bound,
        likely_input_tokens=likely,
        max_tokens=max_tokens,
        usd=rates.worst_case(bound, max_tokens) if rates else None,
        started_at=tx.now,
        budget_ids=tuple(meter.id for meter in meters[1:]),
        squeezed=max_tokens < most,
        slot=providers.slot_of(info),
        rates=rates if info.tenant or team.price_of(model) else None,
        own_account=providers.account_of(info) if info.tenant else None,
    )
    if meter := spend.crowded(meters, call.usd, bound + max_tokens):
        walls.wait_for_others(tx, turn, meter)
        return None
    if not providers.admit(tx, turn, info):
        return None
    spend.hold(meters, call)
    turn.call = call
    return call
