"""What the Manager may change in a team. Whatever is not named here, it may not."""

from collections.abc import Iterator
from typing import Any

from rota_services.budgets.run_caps import with_defaults
from rota_services.errors import Forbidden
from rota_services.teams.host_access import TOOLS_OFF_HOST
from rota_services.teams.roster import Roster, Seat
from rota_services.teams.spec import Cap, MemberSpec, TaskSpec, TeamBudget, TeamSpec

_TEAM_KEYS = {"name", "description", "goal", "protocol", "model", "structured"}
_CHECKED_APART = {"budget", "limits", "members", "tasks"}
_MEMBER_KEYS = {"name", "role", "instructions", "lead", "delegates_to", "asks"}
_MODEL_KEYS = {"model", "fallbacks", "advisors", "max_tokens", "temperature"}
_ON_A_HOST = ("folder", "cli", "agent")
_TASK_KEYS = {
    *("key", "owner", "brief", "subject", "after", "priority", "criteria", "timeout", "retries"),
    *("review", "budget"),  # These two may only be made stricter.
}


def require_within_bounds(old: TeamSpec | None, new: TeamSpec) -> None:
    """A new team is held to the server's defaults."""
    old = old or TeamSpec.model_construct(name=new.name, members=[])
    for what in _oversteps(old, new):
        raise _only_a_person(what)


def require_within_run_budget(standing: TeamBudget, asked: Cap) -> None:
    most = with_defaults(standing)
    if _loosens(most, Cap(usd=asked.usd or most.usd, tokens=asked.tokens or most.tokens)):
        raise _only_a_person(f"give a run over ${most.usd} or {most.tokens:,} tokens")


def require_no_gates(team: Roster) -> None:
    """A task that has an owner starts by itself, and no gate stands before it."""
    if team.charter.gates:
        raise _only_a_person(f"give work to a member of {team.name} outside its gates")


def require_models_kept(team: Roster, model: str | None) -> None:
    """The team's model is also that of each member that names none."""
    if model != team.charter.model:
        for seat in filter(_takes_teams_model, team.seats.values()):
            raise _only_a_person(f"change the team's `model`, since {seat.name} runs on it")


def require_model_kept_on_joining(team: Roster, seat: Seat) -> None:
    """Or it could set a team's model first, and seat the agent afterwards."""
    if team.charter.model not in (None, team.rules.default_model) and _takes_teams_model(seat):
        raise _only_a_person(f"seat {seat.name}, which has no model, in a team that sets one")


def _takes_teams_model(seat: Seat) -> bool:
    is_guarded = bool(seat.profile.folder) or not seat.private
    return is_guarded and not (seat.profile.model or seat.profile.cli)


def _only_a_person(what: str) -> Forbidden:
    return Forbidden(f"Only a person may {what}. Nothing was changed.")


def _oversteps(old: TeamSpec, new: TeamSpec) -> Iterator[str]:
    for key in _changed(old, new, but=_TEAM_KEYS | _CHECKED_APART):
        yield f"change the team's `{key}`"
    most = with_defaults(old.budget)
    if _loosens(old.budget, new.budget) or _loosens(most, with_defaults(new.budget)):
        yield f"raise or remove a run's budget, which is ${most.usd} and {most.tokens:,} tokens"
    for period in ("per_day", "per_month"):
        if _loosens(getattr(old.budget, period), getattr(new.budget, period)):
            yield f"raise or remove the `{period}` budget"
    was, now = old.budget.per_item, new.budget.per_item
    if was != now and not (was and now and now.usd < was.usd):
        yield "set, raise or remove the `per_item` budget"
    for key, value in new.limits:
        if value > getattr(old.limits, key):
            yield f"raise the limit `{key}`"
    members = {member.name.lower(): member for member in old.members}
    for member in new.members:
        blank = MemberSpec.model_construct(name=member.name)
        yield from _member_oversteps(members.get(member.name.lower(), blank), member)
    yield from _plan_oversteps(old.tasks, new.tasks)


def _member_oversteps(old: MemberSpec, new: MemberSpec) -> Iterator[str]:
    on_a_host = any(getattr(old, key, None) for key in _ON_A_HOST)
    free = _MEMBER_KEYS if on_a_host else _MEMBER_KEYS | _MODEL_KEYS
    for key in _changed(old, new, but=free | {"tools"}):
        yield f"change `{key}` of {new.name}"
    for tool in new.tools:
        if tool not in old.tools and (on_a_host or tool not in TOOLS_OFF_HOST):
            yield f"give {new.name} the tool `{tool}`"


def _plan_oversteps(old: list[TaskSpec], new: list[TaskSpec]) -> Iterator[str]:
    before, after = ({task.key: task for task in plan} for plan in (old, new))
    is_gated = any(task.review == "user" for task in old)
    for key in before | after:
        blank = TaskSpec.model_construct(key=key, owner="", brief="")
        was, now = before.get(key, blank), after.get(key, blank)
        for field in _changed(was, now, but=_TASK_KEYS):
            yield f"change `{field}` of the task {key}"
        if was.review == "user" and now.review != "user":
            yield f"lift a person's review of the task {key}"
        if _loosens(was.budget, now.budget):
            yield f"raise or remove the budget of the task {key}"
        # Either would let work go ahead that now waits for the review.
        if is_gated and key in before and (key not in after or set(was.after) - set(now.after)):
            yield f"remove {key}, or a task that it waits for, from a plan that a person reviews"


def _changed(old: Any, new: Any, *, but: set[str]) -> list[str]:
    was, now = old.model_dump(exclude=but), new.model_dump(exclude=but)
    return [key for key in now if was.get(key) != now[key]]


def _loosens(old: Cap | None, new: Cap | None) -> bool:
    old, new = old or Cap(), new or Cap()
    pairs = ((old.usd, new.usd), (old.tokens, new.tokens))
    return any(was is not None and (now is None or now > was) for was, now in pairs)
