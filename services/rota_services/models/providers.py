"""Where models are served."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator

from rota_services.models.prices import Price

Api = Literal["chat", "responses", "anthropic", "ollama"]
LimitField = Literal["max_tokens", "max_completion_tokens"]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
Seconds = Annotated[float, Field(gt=0, le=86_400)]

# Budgets and the stream's reader rely on these.
_OWN_BODY_FIELDS = frozenset(
    {"model", "messages", "input", "system", "instructions", "tools", "stream", "n"}
    | {"max_tokens", "max_completion_tokens", "max_output_tokens"}
)
_OWN_HEADERS = frozenset({"content-length", "transfer-encoding", "accept-encoding"})


class Provider(BaseModel):
    """Under a built-in's name, the fields that are set replace the built-in's."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    api: Api | None = None
    """`chat`, `responses`, `anthropic` or `ollama`. Default: by host and model, else chat."""
    base_url: str | None = None
    """Required, unless it is built in. It may hold a query, and a user and a password."""
    api_key: SecretStr | None = None
    """The key itself."""
    api_key_env: str | None = None
    """The variable that holds the key."""
    key_header: HeaderName | None = None
    """A header that carries the bare key, such as `api-key`, in place of the API's own."""
    headers: dict[HeaderName, SecretStr] = {}
    """Sent with each request."""
    ca_bundle: Path | None = None
    """A PEM file of the only issuers to trust. Default: the system's."""
    proxy: SecretStr | None = None
    """An `http://` proxy, or empty for none. Default: as the environment says, but for loopback."""
    extra_body: dict[str, Any] = {}
    """Fields added to each request, such as `thinking`. In JSON, `null` removes one."""
    limit_field: LimitField | None = None
    """`max_tokens` or `max_completion_tokens`, for chat. Default: by host and model."""

    connect_seconds: Seconds = 10
    """The time to connect."""
    first_token_seconds: Seconds = 600
    """Until the first text, reasoning or tool arguments. Some models think in silence."""
    stall_seconds: Seconds = 300
    """Between later pieces; keep-alives do not count. Some servers hold back a tool call."""

    prices: dict[str, Price] = {}
    """By model name; `*` stands for any."""
    price_list: str | None = None
    """The provider's id in genai-prices."""
    max_calls: int | None = Field(default=None, ge=1)
    """Calls at once, over all workers. Default: no cap."""
    context_tokens: int | None = Field(default=None, ge=256)
    """The size of the context, which Ollama is also asked for. Default: from the price list."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The output limit for members that set none."""
    temperature: float | None = None
    """For members that set none. It is not sent to models that refuse one."""
    web_search: bool | None = None
    """Whether `web` may use its search. Default: at Anthropic's and OpenAI's own addresses."""
    images: bool = True
    """With `false`, its models get a note in place of each image."""
    small: bool = False
    """A demonstration model: it gets fewer tools and one round of delegation."""

    @field_validator("extra_body")
    @classmethod
    def _spare_own_fields(cls, body: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(_OWN_BODY_FIELDS & body.keys()):
            raise ValueError(f"Rota sets {taken[0]} itself")
        return body

    @field_validator("headers")
    @classmethod
    def _spare_own_headers(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        if taken := sorted(_OWN_HEADERS & {name.lower() for name in headers}):
            raise ValueError(f"Rota sets {taken[0]} itself")
        return headers
