"""Parts of requests that REST, the console, MCP and the OpenAI endpoints share."""

from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta

from rota_api.endpoints import Input, Params
from rota_services.agents.places import LONGEST_MACHINE, MACHINE_PATTERN
from rota_services.ceilings import MOST_DOLLARS, MOST_TOKENS
from rota_services.db.schema.access import Role
from rota_services.teams.spec import Cap, PeriodCaps

LONGEST_PROSE = 100_000
MOST_TOKEN_DAYS = 36_500

Dollars = Annotated[float, Meta(gt=0, le=MOST_DOLLARS)]
Tokens = Annotated[int, Meta(gt=0, le=MOST_TOKENS)]
Reference = Annotated[str, Meta(min_length=1, max_length=200)]
Url = Annotated[str, Meta(min_length=1, max_length=2000)]
FullPath = Annotated[str, Meta(pattern=r"^/[^\x00]*$", max_length=2000)]
Machine = Annotated[str, Meta(pattern=MACHINE_PATTERN, max_length=LONGEST_MACHINE)]
Prose = Annotated[str, Meta(max_length=LONGEST_PROSE)]
TokenRole = Literal["viewer", "runner", "member", "admin", "operator"]


class Tolerant(Input, forbid_unknown_fields=False):
    """A body of the Teams API, whose clients may send fields that mean nothing here."""


class PageParams(Params, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: str | None = None


class CapInput(Input):
    usd: Dollars | None = None
    tokens: Tokens | None = None

    def cap(self) -> Cap:
        return Cap(usd=exact(self.usd), tokens=self.tokens)


class CapsInput(Input):
    per_day: CapInput | None = None
    per_month: CapInput | None = None

    def caps(self) -> PeriodCaps:
        return PeriodCaps(per_day=cap_of(self.per_day), per_month=cap_of(self.per_month))


def cap_of(given: CapInput | None) -> Cap | None:
    return given.cap() if given else None


def role_of(given: TokenRole) -> Role | None:
    """An operator's token has no role in any one space."""
    return None if given == "operator" else Role(given)


def exact(usd: float | None) -> Decimal | None:
    """The decimal that was typed, not the binary fraction nearest to it."""
    return None if usd is None else Decimal(repr(usd))
