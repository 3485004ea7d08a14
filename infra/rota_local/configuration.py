"""What the user's settings leave for the embedded stack to provide."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rota_local import small_model
from rota_services.errors import Invalid
from rota_services.host.places import home as own_home
from rota_services.models.builtin import URL_VARIABLES, builtin_providers
from rota_services.models.catalog import check_provider, default_model
from rota_services.settings import Settings, settings

_PREFIXES = ("ROTA_", "OPENAI_", "OTEL_", "FLOWER_", "HF_", "SSL_CERT_")


def load(home: Path) -> Settings:
    """Read the settings, and point this process's future children at the same file."""
    own_file = home / "settings.toml"
    if named := os.environ.get("ROTA_SETTINGS"):
        os.environ["ROTA_SETTINGS"] = str(Path(named).absolute())  # Children start elsewhere.
    elif os.path.isfile(own_file):  # noqa: PTH113 (unlike Path's, it allows an unreadable home)
        os.environ["ROTA_SETTINGS"] = str(own_file)
    given = settings()
    if given.token and not re.fullmatch(r"[!-~]+", given.token.get_secret_value()):
        raise Invalid("ROTA_TOKEN may hold only ASCII letters, digits and punctuation.")
    if model := own_model():
        check_provider(model)
    return given


def variables(asked_for: Sequence[str] = ()) -> dict[str, str]:
    """What Rota's servers read of this process's environment. Refuses a wrong setting."""
    has_own_settings = bool(os.environ.get("ROTA_SETTINGS"))
    providers = load(own_home()).providers.values()
    names = {
        *asked_for,
        "DATABASE_URL",
        "REDIS_URL",
        *URL_VARIABLES.values(),
        *(provider["api_key_env"] for provider in builtin_providers().values()),
        *(provider.api_key_env for provider in providers),
    }
    unwanted = {"ROTA_URL"} if has_own_settings else {"ROTA_URL", "ROTA_SETTINGS"}
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if value and (name in names or name.startswith(_PREFIXES)) and name not in unwanted
    }


def own_model() -> str | None:
    """The user's default model. None leaves the choice to the embedded stack."""
    model = default_model()
    if model == small_model.MODEL and small_model.PROVIDER not in settings().providers:
        return None
    return model


def leaves_room_for_small_model() -> bool:
    """A provider of the user's own with the same name must not be replaced."""
    return not own_model() and small_model.PROVIDER not in settings().providers
