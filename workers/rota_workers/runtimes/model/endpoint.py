"""Where a model's requests go, and with which credentials."""

import functools
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import SecretStr

from rota_services.errors import Invalid
from rota_services.models.builtin import variable
from rota_services.models.catalog import ModelInfo, is_loopback, model_info, url_source
from rota_services.models.price_list import list_for_url
from rota_services.settings import settings
from rota_workers.runtimes.model.connections import Connections, basic_auth

_PATHS = {
    "chat": "/chat/completions",
    "responses": "/responses",
    "anthropic": "/v1/messages",
    "ollama": "/api/chat",
}
_HEADERS = {
    "content-type": "application/json",
    "accept": "application/json, text/event-stream",
    "accept-encoding": "identity",
    "user-agent": "rota",
}
_SHORTEST_SECRET = 6  # Hiding a placeholder such as "x" would garble every message.

_connections = functools.lru_cache(maxsize=4096)(Connections)  # Models on one server share them.


@dataclass(frozen=True, slots=True)
class Endpoint:
    info: ModelInfo
    place: str  # The address as messages show it.
    key_source: str
    connections: Connections
    head: bytes = field(repr=False)  # Up to the value of Content-Length.
    secrets: tuple[str, ...] = field(repr=False)

    def request(self, body: bytes) -> bytes:
        return b"%b%d\r\n\r\n%b" % (self.head, len(body), body)


@functools.lru_cache(maxsize=1024)
def endpoint_for(model: str) -> Endpoint:
    """Raises Invalid if this process cannot call the model as it is set up."""
    return endpoint_of(model_info(model))


@functools.lru_cache(maxsize=1024)
def endpoint_of(info: ModelInfo) -> Endpoint:
    config, setting = info.config, f"the setting providers.{info.provider}"
    if not info.base_url:
        raise Invalid(
            f"The provider {info.provider} has no address; set {url_source(info.provider)}."
        )
    url = urlsplit(info.base_url)
    origin = urlsplit(f"{url.scheme}://{url.netloc.rpartition('@')[2]}")
    key, key_source = _key(info, url)
    proxy = proxy_for(origin, config.proxy, f"{setting}.proxy")

    own = {name: value.get_secret_value() for name, value in config.headers.items()}
    credentials = _key_headers(info, key) | basic_auth("authorization", url)
    credentials |= {name.lower(): value for name, value in own.items()}
    proxy_credentials = basic_auth("proxy-authorization", proxy) if proxy else {}
    headers = {"host": origin.netloc, **_HEADERS}
    if info.api == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    base_path = url.path.rstrip("/")
    target = base_path.removesuffix("/v1") if info.api in ("anthropic", "ollama") else base_path
    target += _PATHS[info.api] + (f"?{url.query}" if url.query else "")
    if (
        proxy and url.scheme == "http" and not info.tenant
    ):  # Not tunnelled: the proxy reads this request.
        target = origin.geturl() + target
        headers |= proxy_credentials
    if not all(map(_is_printable, own.values())):
        raise Invalid(f"A value in {setting}.headers is not one line of ASCII; correct it.")
    lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | credentials).items())

    allowed = info.tenant.addresses if info.tenant else None
    try:
        connections = _connections(origin, proxy, config.ca_bundle, config.connect_seconds, allowed)
    except OSError:
        raise Invalid(
            f"{config.ca_bundle} holds no certificates; correct {setting}.ca_bundle."
        ) from None
    hidden = [*credentials.values(), *proxy_credentials.values(), *re.split("[&=]", url.query)]
    hidden += [unquote(each.password or "") for each in (url, proxy) if each]
    words = {word for word in " ".join(hidden).split() if len(word) >= _SHORTEST_SECRET}
    route = f" (through the proxy {proxy.netloc.rpartition('@')[2]})" if proxy else ""
    return Endpoint(
        info=info,
        place=origin.geturl() + base_path + route,
        key_source=key_source,
        connections=connections,
        head=f"POST {target} HTTP/1.1\r\n{lines}content-length: ".encode(),
        secrets=tuple(sorted(words - {"Bearer"}, key=len, reverse=True)),
    )


def _key(info: ModelInfo, url: SplitResult) -> tuple[str, str]:
    """The key, which may be empty, and where an operator changes it."""
    config = info.config
    if config.api_key is not None or not config.api_key_env:
        key = config.api_key.get_secret_value().strip() if config.api_key else ""
        source = info.source("api_key")
    else:
        key, source = variable(config.api_key_env), config.api_key_env
        if not key and _needs_key(info, url):
            raise Invalid(
                f"The provider {info.provider} needs a key; set {source} for every worker."
            )
    if not _is_printable(key):
        raise Invalid(f"The key in {source} is not one line of ASCII; copy it again.")
    return key, source


def _needs_key(info: ModelInfo, url: SplitResult) -> bool:
    """A server of one's own may take none, and a gateway's may be among the headers."""
    own = settings().providers.get(info.provider)
    if own and (own.api_key_env or own.headers):
        return bool(own.api_key_env)
    return not is_loopback(url.hostname or "") and list_for_url(info.base_url) is not None


def _key_headers(info: ModelInfo, key: str) -> dict[str, str]:
    if not key:
        return {}
    if info.config.key_header:
        return {info.config.key_header.lower(): key}
    bearer = {"authorization": f"Bearer {key}"}
    # Anthropic's SDK has moved from x-api-key to a bearer token; gateways know one or the other.
    return bearer | {"x-api-key": key} if info.api == "anthropic" else bearer


def proxy_for(origin: SplitResult, chosen: SecretStr | None, source: str) -> SplitResult | None:
    """The one that the setting `source` has chosen, or else the environment's."""
    if chosen is not None:
        address = chosen.get_secret_value()
    else:
        address, source = _environment_proxy(origin)
    if not address:
        return None
    try:
        proxy = urlsplit(address if "://" in address else f"http://{address}")
        if proxy.scheme == "http" and proxy.hostname and proxy.port != 0:
            return proxy
    except ValueError:
        pass
    raise Invalid(f"Only a proxy at an http:// URL can be used; correct {source}.")


def _environment_proxy(origin: SplitResult) -> tuple[str, str]:
    if is_loopback(origin.hostname or ""):
        return "", ""
    import urllib.request  # Slow to import, and of no use to a local model.

    proxies = urllib.request.getproxies_environment()
    if not proxies or urllib.request.proxy_bypass(origin.netloc):
        return "", ""
    scheme = origin.scheme if origin.scheme in proxies else "all"
    return proxies.get(scheme, ""), f"{scheme.upper()}_PROXY"


def _is_printable(value: str) -> bool:
    return value.isascii() and value.isprintable()
