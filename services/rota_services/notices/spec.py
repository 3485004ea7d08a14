"""What can be told, and a team file's `notify`."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from rota_services.phrases import quoted, suggestion
from rota_services.teams import references
from rota_services.teams.mistakes import FieldMistake
from rota_services.teams.spec_parts import Name, Section

Format = Literal["standard", "slack"]
EventType = Literal[
    "run.completed",
    "run.failed",
    "run.cancelled",
    "decision.waiting",
    "budget.nearly_spent",
    "trigger.switched_off",
]
EVENTS: tuple[EventType, ...] = get_args(EventType)
TEST = "webhook.test"
MOST_WEBHOOKS = 20  # Of a team, and of a space itself.


class NotifySpec(Section):
    name: Name = "slack"
    """Tells a team's entries apart."""
    url: Annotated[str, Field(max_length=8000)] | None = None
    """${NAME}: the workers' variable that holds the address of a Slack incoming webhook.
    Without it, give the address with `rota webhooks set`."""
    events: list[Annotated[str, Field(json_schema_extra={"enum": [*EVENTS]})]] = Field(
        default=[*EVENTS], min_length=1, max_length=50
    )
    """What to tell of. Default: everything."""


def check_notify(entries: list[NotifySpec]) -> None:
    for index, entry in enumerate(entries):
        if any(entry.name.lower() == other.name.lower() for other in entries[:index]):
            advice = "give each a `name` of its own"
            raise FieldMistake(("notify", index), f"two are named {quoted(entry.name)}; {advice}")
        if entry.url and (mistake := _mistake_in(entry.url)):
            raise FieldMistake(("notify", index, "url"), mistake)
        for event in entry.events:
            if event not in EVENTS:
                raise FieldMistake(
                    ("notify", index, "events"),
                    f"there is no event {quoted(event)}; {suggestion(event, EVENTS)}",
                )


def _mistake_in(url: str) -> str | None:
    if references.is_reference(url):
        return references.mistake_in("url", url)
    return (
        "a Slack address is a secret, which would be stored; put it in the workers' environment "
        "and write ${NAME} here, or leave url out and give it with `rota webhooks set`"
    )
