"""The client for async code."""

import ssl
from typing import TYPE_CHECKING, Self, Unpack, overload

import anyio
import httpx2

from rota.calls.base import Awaited
from rota.calls.everything import AllCalls
from rota.calls.runs import RunOptions
from rota.records import Run
from rota.transport import RETRY_SECONDS, SILENCE_SECONDS, Transport, locate
from rota.wire import Lost, Reply, Request, is_tls, may_use_proxy

if TYPE_CHECKING:
    from rota.records import Model

_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class AsyncClient(AllCalls[Awaited]):
    """`Client`, with every method awaited. The tasks of one event loop may share it.

    It keeps connections open: use it in `async with`, or call `aclose`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        space: str | None = None,
        retry_seconds: float = RETRY_SECONDS,
        silence_seconds: float = SILENCE_SECONDS,
    ) -> None:
        url, token = locate(url, token)
        self._wire = _AsyncWire(url)
        transport = Transport(self._wire, url, token, retry_seconds, silence_seconds, space)
        super().__init__(transport, Awaited())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._wire.http.aclose()

    @overload
    async def run(
        self, team: str, goal: str | None = None, **options: Unpack[RunOptions]
    ) -> Run: ...
    @overload
    async def run(
        self,
        team: str,
        goal: str | None = None,
        *,
        output: "type[Model]",
        **options: Unpack[RunOptions],
    ) -> "Model": ...
    async def run(
        self,
        team: str,
        goal: str | None = None,
        *,
        output: "type[Model] | None" = None,
        **options: Unpack[RunOptions],
    ) -> "Run | Model":
        """Start a run and see it complete. With `output`, gives its result as that model."""
        return await self._run(team, goal, output, options)


class _AsyncWire:
    def __init__(self, url: str) -> None:
        self.http = httpx2.AsyncClient(
            # Loading the system's certificates is slow, and only https needs them.
            verify=ssl.create_default_context()
            if is_tls(url)
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=may_use_proxy(url),
            # Each run that is waited for holds a connection, and must not hold up other calls.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        )

    async def send(self, request: Request, timeout: float) -> Reply:
        method, url, headers, data = request
        built = self.http.build_request(method, url, headers=headers, content=data, timeout=timeout)
        try:
            return _Reply(await self.http.send(built, stream=True))
        except httpx2.RequestError as error:
            raise Lost(error, sent=not isinstance(error, _NOT_SENT)) from None

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)


class _Reply:
    def __init__(self, response: httpx2.Response) -> None:
        self._response, self.status = response, response.status_code
        self._pieces = response.aiter_bytes()

    def header(self, name: str) -> str:
        return self._response.headers.get(name) or ""

    async def read(self) -> bytes:
        try:
            return await anext(self._pieces, b"")
        except httpx2.RequestError as error:
            raise Lost(error) from None

    async def aclose(self) -> None:
        await self._response.aclose()
