"""A server process's settings: the environment first, then the settings file."""

import functools
import os
import re
import socket
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from rota_services.access.oidc_settings import OidcSettings
from rota_services.addresses import Allowed
from rota_services.ceilings import LONGEST_RETENTION_DAYS, MOST_DOLLARS, MOST_TOKENS
from rota_services.errors import Invalid
from rota_services.files.s3_settings import S3Settings
from rota_services.models.providers import Provider
from rota_services.syntax_errors import explained
from rota_services.web_settings import WebSettings

_PROXY_VARIABLE = re.compile(r"ROTA_(WEB|PROVIDERS__((?!__).)+)__PROXY", re.IGNORECASE)


class Settings(BaseSettings):
    """Each field is ROTA_<NAME> in the environment, or a key in the file at ROTA_SETTINGS."""

    model_config = SettingsConfigDict(
        env_prefix="ROTA_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    database_url: SecretStr | None = Field(default=None, validation_alias="DATABASE_URL")
    """Postgres. The variable has no `ROTA_` prefix."""
    redis_url: SecretStr | None = Field(default=None, validation_alias="REDIS_URL")
    """Redis. The variable has no `ROTA_` prefix."""
    token: SecretStr | None = None
    """The operator's token."""
    metrics_token: SecretStr | None = None
    """Opens `/metrics`, and nothing else."""
    secret_key: SecretStr | None = Field(default=None, min_length=16)
    """Encrypts stored secrets: 16 characters or more, the same on every API and worker."""
    spare_secret_keys: Annotated[list[SecretStr], NoDecode] = []
    """Keys that only decrypt, while you rotate it."""
    rate_limit: int = Field(default=10_000, ge=1)
    """Requests a second that one token may make of each API process."""
    model: str | None = None
    """The default model, as `provider:name`."""
    providers: dict[str, Provider] = {}
    """Where models are served, by name."""
    shared_providers: Annotated[list[str], NoDecode] = []
    """The installation's providers that a new space may use; `*` is all."""
    web: WebSettings = WebSettings()
    """How the `web` tool searches and fetches."""
    oidc: OidcSettings = OidcSettings()
    """The identity provider that people sign in with."""
    s3: S3Settings | None = None
    """A bucket for stored files, in place of Postgres."""
    retention_days: int = Field(default=0, ge=0, le=LONGEST_RETENTION_DAYS)
    """How long ended work is kept, in spaces with no figure of their own. 0 is for ever."""
    allow_addresses: Annotated[list[str], NoDecode] = []
    """Private hosts, addresses and networks that the space `default` may reach."""

    run_budget_usd: Decimal = Field(default=Decimal(5), gt=0, le=MOST_DOLLARS)
    """The budget of a run that is given none, for its priced calls."""
    run_budget_tokens: int = Field(default=2_000_000, gt=0, le=MOST_TOKENS)
    """The same, in tokens."""
    daily_budget_usd: Decimal = Field(default=Decimal(20), gt=0)
    """The daily cap of a team that has triggers or checks, and no `per_day`."""
    daily_budget_tokens: int = Field(default=10_000_000, gt=0)
    """The same, in tokens."""
    retries: int = Field(default=8, ge=0, le=100)
    """Further tries of a failed model call."""
    retry_seconds: float = Field(default=0.5, gt=0)
    """The first back-off between those."""
    task_retry_seconds: float = Field(default=5, gt=0)
    """The first back-off before a task's next attempt."""

    machine: str = Field(default_factory=socket.gethostname)
    """This worker's name, on which members can be placed. Default: its host name."""
    labels: Annotated[list[str], NoDecode] = []
    """Further such names of this worker."""
    concurrency: int = Field(default=3000, ge=4)
    """Turns that this worker holds at once."""
    keep_turns: int = Field(default=250, ge=0)
    """Until it holds this many, a worker itself takes the turns that it starts, unless they can run
    programs. That is quicker than the queue. With 0, each goes to whichever worker is next."""
    drain_seconds: float = Field(default=25, ge=0)
    """How long this worker's calls may take to finish after SIGTERM."""
    alive_file: Path | None = None
    """A file that this worker touches at each heartbeat, for a container's probe."""
    busy_file: Path | None = None
    """Likewise, but only while it has a turn. `rota up` sets it."""
    bubblewrap: str | None = None
    """The sandbox's program. Default: the system's, or else one that Rota fetches."""
    sandbox_paths: Annotated[list[str], NoDecode] = []
    """Further folders that commands may read, separated by `:`."""

    public_url: str | None = Field(default=None, pattern=r"^https?://[^\s?#|<>]+$")
    """Where people reach the console, for links. `rota up` uses its own address."""
    flower_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    """Where the console links to Flower. `rota up --flower` sets it."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug`, `info`, `warning` or `error`. Libraries log from `warning` up."""

    @field_validator(
        "labels", "allow_addresses", "shared_providers", "spare_secret_keys", mode="before"
    )
    @classmethod
    def _split(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("allow_addresses")
    @classmethod
    def _hosts_or_networks(cls, entries: list[str]) -> list[str]:
        Allowed.of(entries)
        return entries

    @field_validator("sandbox_paths", mode="before")
    @classmethod
    def _split_paths(cls, value: object) -> object:
        return value.split(os.pathsep) if isinstance(value, str) else value

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        named = os.environ.get("ROTA_SETTINGS")
        if named and not Path(named).is_file():
            raise Invalid(f"ROTA_SETTINGS names {named}, which is not a file.")
        written = _read_file(named) if named else {}
        assert isinstance(env_settings, EnvSettingsSource)
        env_settings.env_vars = {**env_settings.env_vars, **_proxy_variables()}
        return init_settings, env_settings, InitSettingsSource(settings_cls, written)


def _proxy_variables() -> dict[str, str]:
    """These count even when empty, which means no proxy."""
    names = filter(_PROXY_VARIABLE.fullmatch, os.environ)
    return {name.lower(): os.environ[name] for name in names}


def _read_file(name: str) -> dict[str, object]:
    """An empty value counts as left out, as it does in the environment."""
    try:
        source = Path(name).read_text("utf-8-sig")
        return {key: value for key, value in tomllib.loads(source).items() if value != ""}
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        cause = explained(error, source)
    raise Invalid(f"The settings cannot be read from {name}: {cause}.")


@functools.cache
def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise Invalid(f"The setting {name} is wrong: {first['msg']}.") from None
    except ValueError as error:
        raise Invalid(f"The settings cannot be read: {error}.") from None
