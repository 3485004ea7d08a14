"""Whether a team's models can be used, and paid for."""

from collections.abc import Iterable

from rota_services.budgets import shared
from rota_services.db.schema.organisation import Budget, Meter, Scope
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.teams.roster import Roster
from rota_services.teams.spec import needs_model

NO_MODEL = (
    "No model is set. Name one in the team file, or give the server ROTA_MODEL, "
    "OPENAI_API_KEY or ANTHROPIC_API_KEY."
)


def no_price(model: str) -> Invalid:
    return Invalid(
        f"A USD budget cannot hold for {model}, which has no known price. "
        "Give it one under `prices` in the team file, or use a token budget."
    )


def unfit_for_unattended_work(team: Roster) -> str | None:
    """Why, if it would fall back on a demonstration model: nobody would know who had answered."""
    rules = team.rules
    if rules.policy.default_model or not rules.default_is_small:
        return None
    if all(team.models_of(s, None) for s in team.seats.values() if needs_model(s.profile)):
        return None
    return (
        f"The server's default model is {rules.default_model}, a demonstration model, which does "
        "no unattended work. Start the server with ANTHROPIC_API_KEY, OPENAI_API_KEY or another "
        "ROTA_MODEL; or, to use it anyway, name it as `model` in the team file."
    )


def require_operators_price(team: Roster, model: str, meters: Iterable[Meter]) -> None:
    """Or a price of nothing would take a space past any budget."""
    if not (team.guesses_price(model) and team.price_of(model)):
        return
    if any(isinstance(m, Budget) and m.scope is Scope.SPACE and m.limit_usd for m in meters):
        raise Invalid(
            f"The space's USD budget cannot hold for {model}, which the operator has not priced. "
            f"The operator gives it a price in {team.rules.info(model).source('prices')}."
        )


def check_models(tx: Tx, team: Roster, *, needs_prices: bool) -> None:
    """Refuse now what would otherwise fail midway, after money has been spent."""
    default = team.rules.default_model
    key = ("models", default)
    if key not in team.derived:
        models: dict[str, None] = {}
        for seat in team.seats.values():
            if seat.profile.cli:
                team.rules.require_cli(seat.profile.cli.harness)
            if not needs_model(seat.profile):
                continue
            if not (own := team.models_of(seat, default)):
                raise Invalid(NO_MODEL)
            models |= dict.fromkeys((*own, *seat.profile.advisors))
        for model in models:
            team.rules.usable(model)
        team.derived[key] = (
            [m for m in models if not team.tariff(m)],
            list(filter(team.guesses_price, models)),
        )
    unpriced, guessed = team.derived[key]
    for model in guessed:
        require_operators_price(team, model, shared.read_of(tx, [team.space_id]))
    if unpriced:
        for task in team.charter.tasks:
            owner = team.named(task.owner)
            if task.budget and task.budget.usd and owner:
                for model in set(team.models_of(owner, default)).intersection(unpriced):
                    raise no_price(model)
        if needs_prices or any(b.limit_usd for b in shared.read_of(tx, [team.id, team.space_id])):
            raise no_price(unpriced[0])
