"""Times, money and usage, in words."""

import time
from typing import TYPE_CHECKING

from rota_services.phrases import money

if TYPE_CHECKING:  # Slow to import, and `rota team` does without them.
    from rota.records import NewSecret, Run, Usage


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{max(seconds, 0):.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s"
    return f"{minutes // 60} h {minutes % 60} min"


def moment(epoch_ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(epoch_ms / 1000))


def elapsed(run: "Run") -> str:
    return duration(((run.ended_at or time.time() * 1000) - run.created_at) / 1000)


def cost(usage: "Usage") -> str:
    """For a table. What has no price is never shown as free."""
    if usage.unpriced_tokens and not usage.usd:
        return "unpriced"
    if usage.usd is None:
        return "-"
    return money(usage.usd) + (" + unpriced" if usage.unpriced_tokens else "")


def spend(usage: "Usage") -> str:
    if not usage.calls and not usage.tokens:
        return "no tokens used"
    tokens = f"{usage.tokens:,} tokens ({usage.input_tokens:,} in, {usage.output_tokens:,} out)"
    if usage.usd is None or (usage.unpriced_tokens and not usage.usd):
        return f"{tokens}, cost unknown (unpriced)"
    unpriced = f" plus {usage.unpriced_tokens:,} unpriced tokens" if usage.unpriced_tokens else ""
    return f"{tokens}, {money(usage.usd)}{unpriced}"


def cap(usd: float | None, tokens: int | None) -> str:
    limits = (usd is not None and money(usd), tokens is not None and f"{tokens:,} tokens")
    return " and ".join(limit for limit in limits if limit) or "none"


def new_secret(made: "NewSecret") -> str:
    return f"The {made.key} of {made.trigger} ({made.hook_path}), shown only now: {made.value}"
