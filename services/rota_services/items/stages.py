"""Which gates stand before a stage."""

from rota_services.db.schema.items import Item
from rota_services.errors import Conflict
from rota_services.teams.stage_spec import Staging


def position(plan: Staging, stage: str | None) -> int:
    """A stage that the team does not have is behind its first gate."""
    return plan.all_stages.index(stage) if stage in plan.all_stages else 1


def end(plan: Staging) -> int:
    """The position of an item that is done."""
    return len(plan.all_stages)


def guarded_by(plan: Staging, gate: str) -> int:
    """The first position that needs this gate approved."""
    if gate in plan.all_stages:
        return max(1, position(plan, gate))
    return 1 if plan.gates[:1] == [gate] else max(1, end(plan) - 1)


def final_gates(plan: Staging) -> list[str]:
    """Those before the last stage."""
    return [gate for gate in plan.gates if guarded_by(plan, gate) >= end(plan) - 1]


def first_unpassed(plan: Staging, passed: tuple[str, ...], at: int) -> str | None:
    shut = (gate for gate in plan.gates if gate not in passed and guarded_by(plan, gate) <= at)
    return min(shut, key=lambda gate: guarded_by(plan, gate), default=None)


def require_passed(plan: Staging, passed: tuple[str, ...], at: int, what: str) -> None:
    if gate := first_unpassed(plan, passed, at):
        raise Conflict(f"{what} needs the {gate} gate approved by a person. Open that gate first.")


def void_approvals_beyond(plan: Staging, item: Item, stage: str | None) -> None:
    """They were given for work that has since changed, or is about to."""
    at = position(plan, stage)
    item.passed = tuple(gate for gate in item.passed if guarded_by(plan, gate) <= at)


def builds(plan: Staging, stage: str | None) -> bool:
    if plan.build_stages is not None:
        return stage in plan.build_stages
    return stage == "execute" or "execute" not in plan.all_stages
