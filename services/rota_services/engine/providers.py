"""What all workers must agree on about a provider: its pause, and its cap on calls."""

import hashlib
import random
from datetime import UTC, timedelta

import sqlalchemy as sa

from rota_services.budgets import shared
from rota_services.db.schema.cluster import ProviderState
from rota_services.db.schema.journal import Turn
from rota_services.db.statements import Query, Statement
from rota_services.db.tx import Tx
from rota_services.engine import turns, waiters
from rota_services.models.builtin import variable
from rota_services.models.catalog import ModelInfo, key_holder

_LONGEST_PAUSE = 3600.0
_table = ProviderState.table
_LOCK_ALL = Query(
    ProviderState, sa.select(_table).order_by(_table.c.name).with_for_update(key_share=True)
)
_CREATE = Statement("""
    INSERT INTO providers (name, in_flight, contended) VALUES (:name, 0, false)
    ON CONFLICT DO NOTHING RETURNING 1
""")


def key(name: str) -> str:
    return f"provider:{name}"


def note_pauses(tx: Tx, seconds_left: dict[str, float]) -> None:
    tx.memo.setdefault("pauses", seconds_left)


def any_paused(tx: Tx) -> bool:
    return bool(tx.memo["pauses"])


def paused_for(tx: Tx, info: ModelInfo) -> float:
    """Seconds until its provider may be called again."""
    return float(tx.memo["pauses"].get(account_of(info), 0))


def pause(tx: Tx, account: str, seconds: float) -> None:
    state, until = _locked(tx, account), tx.now + timedelta(seconds=min(seconds, _LONGEST_PAUSE))
    state.paused_until = max(until, state.paused_until or until)
    tx.memo["pauses"][state.name] = (state.paused_until - tx.now).total_seconds()


def name_of(info: ModelInfo) -> str:
    """A space's own provider shares no pause and no cap with another of the same name."""
    return f"{info.tenant.space_id}/{key_holder(info.provider)}" if info.tenant else info.provider


def account_of(info: ModelInfo) -> str:
    """A pause is asked of one key at one address, so changing either ends it."""
    key, source = info.config.api_key, info.config.api_key_env
    secret = key.get_secret_value() if key else variable(source) if source else ""
    return f"{name_of(info)} {hashlib.sha256(f'{info.base_url} {secret}'.encode()).hexdigest()[:8]}"


def slot_of(info: ModelInfo) -> str | None:
    return name_of(info) if info.max_calls else None


def admit(tx: Tx, turn: Turn, info: ModelInfo, *, wait: bool = True) -> bool:
    """Whether it may be called now. If so its slot is taken; if not, the turn may `wait`."""
    if any_paused(tx) and paused_for(tx, info):
        if wait:
            wait_out_pause(tx, turn, info)
        return False
    if not info.max_calls:
        return True
    state = _locked(tx, name_of(info))
    if state.in_flight < info.max_calls:
        state.in_flight += 1
        return True
    state.contended = True
    if wait:
        reason = f"The provider {info.provider} takes {info.max_calls} calls at a time."
        turns.wait_for_room(tx, turn, key(state.name), reason)
    return False


def wait_out_pause(tx: Tx, turn: Turn, info: ModelInfo) -> None:
    seconds = paused_for(tx, info)
    until = f"{tx.now.astimezone(UTC) + timedelta(seconds=seconds):%H:%M:%S} UTC"
    reason = f"The provider of {info.model} has asked for a pause until {until}."
    turns.park(tx, turn, reason, seconds=seconds + random.uniform(0.01, 0.25))


def free_slot(tx: Tx, name: str) -> None:
    state = _locked(tx, name)
    state.in_flight -= 1
    if state.contended:
        waiters.nudge(tx, key(name))


def lock_shared(tx: Tx) -> None:
    """Take the last lock in the order, which also guards who has which folder."""
    _locked(tx, "")


def _locked(tx: Tx, name: str) -> ProviderState:
    if not tx.tracked(ProviderState, name):
        shared.lock(tx)  # Always threads, then budgets, then providers.
        tx.load(_LOCK_ALL)
    if not tx.tracked(ProviderState, name):
        tx.execute(_CREATE, name=name)
        tx.load(_LOCK_ALL)
    return tx.get(ProviderState, name)
