"""What every way of searching has in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from rota_services.db.schema.journal import Fee
from rota_services.models.calls import Usage

MOST_HITS = 10


class Hit(NamedTuple):
    url: str
    title: str | None = None
    excerpt: str | None = None
    date: str | None = None


@dataclass(frozen=True)
class Findings:
    usd: Decimal | None  # None: unknown, so the whole fee stands.
    hits: Sequence[Hit] = ()
    summary: str = ""
    failure: str | None = None
    usage: Usage = field(default_factory=Usage)
    retry_after: float | None = None


@dataclass(frozen=True)
class Searcher:
    fee: Fee | None
    search: Callable[[str], Findings]
