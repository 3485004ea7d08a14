"""Nothing here makes a call."""

import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest
from genai_prices.data import providers
from hypothesis import given, settings
from hypothesis import strategies as st

from rota_services.errors import Invalid
from rota_services.models.calls import Usage
from rota_services.models.catalog import default_model, model_info
from rota_services.models.price_list import listed_tariff
from rota_services.models.prices import Price, flat_tariff, standing_tariff
from rota_workers.runtimes.model.endpoint import endpoint_for

MILLION = Usage(1_000_000, 1_000_000)


def tariff(model):
    return standing_tariff(model_info(model))


def test_the_default_model_follows_the_environment(configure):
    assert default_model() is None
    for variables, provider, api in [
        ({"OPENAI_API_KEY": "k"}, "openai", "responses"),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}, "openai", "chat"),
        ({"ANTHROPIC_API_KEY": "k"}, "anthropic", "anthropic"),
        ({"ROTA_MODEL": "ollama:qwen3:4b"}, "ollama", "ollama"),
    ]:
        configure(**variables)
        info = model_info(default_model())
        assert (info.provider, info.api) == (provider, api)
        assert tariff(default_model()) is not None


@pytest.mark.parametrize(
    ("providers", "variables", "words"),
    [
        ({}, {"ROTA_MODEL": "gpt-5"}, "ROTA_MODEL"),
        ({}, {"ROTA_MODEL": "antropic:m"}, "Did you mean anthropic"),
        ({}, {"ROTA_MODEL": "openai:m", "OPENAI_BASE_URL": "localhost:80"}, "OPENAI_BASE_URL"),
        ({"own": {}}, {"ROTA_MODEL": "own:m"}, "providers.own.base_url"),
        ({"own": {"base_url": "http://h:port"}}, {"ROTA_MODEL": "own:m"}, "providers.own.base_url"),
        ({"openai": {"price_list": "nope"}}, {"ROTA_MODEL": "openai:m"}, "no price list"),
        ({"openai": {"extra_body": {"max_tokens": 9}}}, {}, "sets max_tokens itself"),
    ],
)
def test_a_mistake_gets_a_line_that_names_it(configure, providers, variables, words):
    configure(providers, **variables)
    with pytest.raises(Invalid, match=words):
        model_info(default_model())


def test_a_public_provider_needs_its_key_only_to_be_called():
    assert model_info("anthropic:claude-haiku-4-5").context_tokens == 200_000
    with pytest.raises(Invalid, match="ANTHROPIC_API_KEY"):
        endpoint_for("anthropic:claude-haiku-4-5")


@pytest.mark.parametrize(
    ("name", "api", "limit"),
    [
        ("openai:gpt-4", "chat", 2048),
        ("openai:gpt-4-turbo", "chat", 4096),
        ("openai:gpt-4o-mini", "chat", 16_384),
        ("openai:gpt-5-chat-latest", "chat", 16_384),
        ("openai:gpt-5-mini", "chat", 32_000),
        ("openai:gpt-5-pro", "responses", 32_000),
        ("openai:gpt-5.1-codex", "responses", 32_000),
        ("azure:gpt-6-sol", "responses", 32_000),
        ("openrouter:openai/gpt-6-sol", "chat", 32_000),
        ("anthropic:claude-3-haiku-20240307", "anthropic", 4096),
        ("anthropic:claude-3-5-haiku-latest", "anthropic", 8192),
        ("anthropic:claude-opus-4-1", "anthropic", 32_000),
        ("ollama:qwen3:4b", "ollama", 8192),
    ],
)
def test_each_family_gets_its_api_and_output_limit(name, api, limit):
    assert (model_info(name).api, model_info(name).max_tokens) == (api, limit)


def test_an_override_keeps_the_rest_of_a_built_in(configure):
    configure({"anthropic": {"max_calls": 3, "context_tokens": 4000}})
    info = model_info("anthropic:m")
    assert (info.max_calls, info.max_tokens, info.api) == (3, 1000, "anthropic")
    assert info.base_url == "https://api.anthropic.com"


def test_a_gateways_key_stays_at_the_gateway_on_both_of_openais_apis(configure):
    configure({"openai": {"base_url": "http://127.0.0.1:1/v1"}})
    assert model_info("openai-responses:m").base_url == "http://127.0.0.1:1/v1"


def test_the_teams_price_comes_first_then_the_providers_then_the_lists(configure):
    assert tariff("openai:gpt-4o").cost(MILLION) == Decimal("12.5")
    assert tariff("openai:house") is None

    prices = {"gpt-4o": {"input": "0.1", "output": "0.2"}, "*": {"input": 1, "output": 1}}
    configure({"openai": {"prices": prices}})
    assert tariff("openai:gpt-4o").cost(MILLION) == Decimal("0.3")
    assert tariff("openai:house").cost(MILLION) == 2
    assert flat_tariff(Price(input=3, output=4)).cost(MILLION) == 7


def test_a_list_is_found_by_address_or_by_name_and_never_guessed(configure):
    own = {"base_url": "http://127.0.0.1:1/v1"}
    configure(
        {"us": {"base_url": "https://api.openai.com/v1"}, "own": own}
        | {"gate": own | {"price_list": "openai"}}
    )
    assert tariff("us:gpt-4o") == tariff("gate:gpt-4o") == tariff("openai:gpt-4o")
    assert tariff("own:gpt-4o") is None


def test_ollama_is_free_except_in_its_cloud(configure):
    assert tariff("ollama:qwen3").cost(MILLION) == 0
    assert tariff("ollama:gpt-oss:120b-cloud") is None
    configure(OLLAMA_HOST="https://ollama.com")
    assert tariff("ollama:qwen3") is None


@pytest.mark.parametrize("hour", [2, 20])
def test_costs_agree_with_genai_prices(hour):
    when = datetime(2026, 12, 1, hour, tzinfo=UTC)
    compared = 0
    for provider in (each for each in providers if each.id in ("anthropic", "openai", "deepseek")):
        for listing in provider.models:
            ours = listed_tariff(listing, when.timestamp())
            for size in (1000, 200_000, 200_001, 300_000) if ours else ():
                counts = {"cache_read_tokens": 300, "cache_write_tokens": 200}
                theirs = genai_prices.Usage(input_tokens=size, output_tokens=70, **counts)
                price = listing.calc_price(theirs, provider, genai_request_timestamp=when)
                assert ours.cost(Usage(size, 70, **counts)) == price.total_price, listing.id
                compared += 1
    assert compared > 400


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.builds(Usage, *[st.integers(0, 400_000)] * 5), st.integers(0, 300_000))
def test_the_worst_case_bounds_every_split(usage, slack):
    tiered = tariff("anthropic:claude-sonnet-4-5")
    assert (
        0
        <= tiered.cost(usage)
        <= tiered.worst_case(usage.input_tokens + slack, usage.output_tokens)
    )


def test_the_worst_case_is_the_dearest_split_and_no_more():
    tiered = tariff("anthropic:claude-sonnet-4-5")
    assert tiered.worst_case(1000, 50) == tiered.cost(Usage(1000, 50, cache_write_tokens=1000))


def test_the_price_list_is_not_imported_until_it_is_needed():
    code = "import sys, rota_workers.runtimes.model; sys.exit('genai_prices' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
