"""What a team file may not take away when it is applied only so that it can be run."""

from collections.abc import Iterator
from decimal import Decimal

from rota_services.errors import Conflict
from rota_services.teams.spec import Cap, TeamSpec


def require_kept(old: TeamSpec, new: TeamSpec) -> None:
    if losses := [*_looser_caps(old, new), *_removals(old, new)]:
        raise Conflict(
            f"This file would change the team {old.name}: it would {'; '.join(losses)}. "
            "Running a file never does that. If you mean it, use `rota apply` first. Otherwise "
            "put that in the file, give the file another `name`, or run the stored team by name."
        )


def _looser_caps(old: TeamSpec, new: TeamSpec) -> Iterator[str]:
    for period in ("per_day", "per_month"):
        before, after = (getattr(spec.budget, period) or Cap() for spec in (old, new))
        for unit, had in before:
            wanted = getattr(after, unit)
            if had and wanted is None:
                yield f"remove budget.{period}.{unit} ({_plain(had)})"
            elif had and wanted > had:
                yield f"raise budget.{period}.{unit} from {_plain(had)} to {_plain(wanted)}"


def _removals(old: TeamSpec, new: TeamSpec) -> Iterator[str]:
    kinds = {trigger.name: trigger.type for trigger in new.triggers}
    for trigger in old.triggers:
        if kinds.get(trigger.name) != trigger.type:
            yield f"remove the {trigger.type} trigger {trigger.name}"
    urls = {entry.name: entry.url for entry in new.notify}
    for entry in old.notify:
        if entry.name not in urls or (entry.url and not urls[entry.name]):
            yield f"stop the notices to {entry.name}"


def _plain(amount: Decimal | int) -> str:
    return f"{Decimal(amount).normalize():f}"
