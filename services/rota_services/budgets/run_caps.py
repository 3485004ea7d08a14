"""The budget that a team sets for each run, above which only an admin may go."""

from decimal import Decimal

from rota_services.actors import Actor, Right
from rota_services.db.schema.work import Run
from rota_services.errors import Forbidden
from rota_services.settings import settings
from rota_services.teams.roster import Roster
from rota_services.teams.spec import Cap


def require_allowed(actor: Actor, team: Roster, usd: Decimal | None, tokens: int | None) -> None:
    if actor.may(Right.MANAGE, team.space_id):
        return
    is_person = actor.may(Right.DECIDE, team.space_id)
    most = team.charter.budget if is_person else with_defaults(team.charter.budget)
    if usd and most.usd and usd > most.usd:
        raise _takes_an_admin(team, f"${most.usd:,f}")
    if tokens and most.tokens and tokens > most.tokens:
        raise _takes_an_admin(team, f"{most.tokens:,} tokens")


def with_defaults(budget: Cap) -> Cap:
    return Cap(
        usd=budget.usd or settings().run_budget_usd,
        tokens=budget.tokens or settings().run_budget_tokens,
    )


def like_earlier(actor: Actor, team: Roster, earlier: Run, given: Cap | None = None) -> Cap:
    """For each limit not given. What an admin allowed one run is not a member's to spend again."""
    usd, tokens = earlier.limit_usd if earlier.needs_prices else None, earlier.limit_tokens
    if not actor.may(Right.MANAGE, team.space_id):
        most = team.charter.budget
        usd = usd and min(usd, most.usd or usd)
        tokens = tokens and min(tokens, most.tokens or tokens)
    given = given or Cap()
    return Cap(usd=given.usd or usd, tokens=given.tokens or tokens)


def keep_default_of(team: Roster, run: Run, earlier: Run) -> None:
    """A person may have raised the default. It is no `Cap`, which needs every model priced.

    In a team with stages that limit has also grown by what its seats spent, which is their item's.
    """
    if not (run.needs_prices or earlier.needs_prices or team.charter.is_staged):
        run.limit_usd = earlier.limit_usd


def _takes_an_admin(team: Roster, most: str) -> Forbidden:
    return Forbidden(f"The team {team.name} allows a run {most}. Only an admin may give it more.")
