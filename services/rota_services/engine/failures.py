"""What follows a failed model call: another model, another try, a shorter prompt, or the end."""

import random

from rota_services.db.schema.journal import Session, Trouble, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import breakers, charges, compaction, ending, providers, turns
from rota_services.engine.setup import seat_of
from rota_services.models.calls import Failure, Fault, Outcome
from rota_services.models.catalog import model_info
from rota_services.settings import settings
from rota_services.teams.roster import roster

_LONGEST_BACK_OFF = 60.0
_MOST_OVERFLOWS = 3
# A server that this run has never reached is more likely misconfigured than restarting.
_TRIES_IF_NEVER_REACHED = 3


def handle(tx: Tx, turn: Turn, outcome: Outcome, failure: Failure) -> None:
    assert turn.call
    model, own_account = turn.call.model, turn.call.own_account
    charges.charge(tx, turn, outcome)
    charges.release(tx, turn)
    if failure.retry_after:
        account = own_account or providers.account_of(model_info(model))
        providers.pause(tx, account, failure.retry_after)
    if failure.fault is not Fault.OVERFLOW or not _shrink(tx, turn):
        _try_again(tx, turn, model, failure)


def _shrink(tx: Tx, turn: Turn) -> bool:
    if turn.compaction:
        return compaction.halve(turn)
    turn.overflows += 1
    # The provider has just shown that its context is not what was thought, so go by halves.
    return turn.overflows <= _MOST_OVERFLOWS and compaction.begin(tx, turn, None)


def _try_again(tx: Tx, turn: Turn, model: str, failure: Failure) -> None:
    """Each model gets a try, in order; then, after a back-off, each that might yet work."""
    run = tx.get(Run, turn.run_id)
    team = roster(tx, run.team_id)
    seat = seat_of(team, tx.get(Session, turn.session_id))
    models = len(team.models_of(seat, run.default_model)) if seat else 1
    trouble, index = turn.trouble or Trouble(), turn.model_index % max(1, models)
    lasting = failure.fault in (Fault.SETUP, Fault.REJECTED, Fault.OVERFLOW)
    ruled_out = (*trouble.ruled_out, index) if lasting else trouble.ruled_out
    usable = [other for other in range(models) if other not in ruled_out]
    later = [other for other in usable if other > index]
    rounds = trouble.rounds + (not later)
    has_lapsed = failure.fault is Fault.SETUP and model in run.models
    lapse = trouble.lapse or (failure.message if has_lapsed else None)
    is_over = not usable or rounds >= _most_rounds(run, failure)

    if is_over and lapse:  # Credit has run out, or a key has gone. The work is kept.
        turn.trouble, turn.model_index = None, 0
        breakers.wait_for_setup(tx, turn, lapse)
        return
    if is_over:
        futile = failure.fault in (Fault.SETUP, Fault.OVERFLOW, Fault.UNREACHABLE)
        ending.fail(tx, turn, failure.message, final=futile)
        return
    turn.trouble = Trouble(rounds=rounds, ruled_out=ruled_out, lapse=lapse)
    turn.model_index = (later or usable)[0]
    if not later and not failure.retry_after:  # A pause is waited out before the next call.
        seconds = min(settings().retry_seconds * 2 ** (rounds - 1), _LONGEST_BACK_OFF)
        seconds *= random.uniform(0.75, 1.25)
        turns.park(tx, turn, f"Trying again in {seconds:.1f} s.", seconds=seconds)


def _most_rounds(run: Run, failure: Failure) -> int:
    tries = settings().retries + 1
    if failure.fault is Fault.UNREACHABLE and not run.calls:
        return min(tries, _TRIES_IF_NEVER_REACHED)
    return tries * 3 if failure.fault is Fault.RATE_LIMITED else tries
