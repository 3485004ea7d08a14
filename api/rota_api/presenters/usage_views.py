"""Summed usage, as REST shows it."""

from rota_services.budgets.usage import Used
from rota_services.views import UsageView, usage_view


def used_view(used: Used) -> UsageView:
    return usage_view(used.usage, used.usd, used.calls, used.unpriced_tokens)
