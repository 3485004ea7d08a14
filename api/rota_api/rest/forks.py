"""Forking a run, and retrying one."""

from typing import Annotated

from msgspec import Meta

from rota_api.endpoints import Input, endpoint
from rota_api.presenters.run_views import RunView, run_view
from rota_api.shapes import CapInput, Prose, Reference, cap_of
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.forks import starting


class RetryInput(Input):
    budget: CapInput | None = None


class ForkInput(RetryInput, kw_only=True):
    at: Annotated[int, Meta(ge=1, le=10**9)]
    model: Reference | None = None
    instructions: Prose | None = None
    result: Prose | None = None


@endpoint("POST /api/runs/<id>/fork")
def fork_run(tx: Tx, actor: Actor, id: str, body: ForkInput) -> RunView:
    """Start a new run from a step of this one. What does not depend on the change is reused."""
    change = starting.Change(
        at=body.at, model=body.model, instructions=body.instructions, result=body.result
    )
    return run_view(tx.perform(starting.fork_run, actor, id, change, cap_of(body.budget)))


@endpoint("POST /api/runs/<id>/retry")
def retry_run(tx: Tx, actor: Actor, id: str, body: RetryInput) -> RunView:
    """Start a new run that redoes only what failed in this one."""
    return run_view(tx.perform(starting.retry_run, actor, id, cap_of(body.budget)))
