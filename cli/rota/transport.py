"""HTTP to one server: authentication, the reply's envelope, and retries."""

import json
import os
import random
import time
from collections.abc import Mapping
from contextlib import aclosing
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from rota.errors import RotaError
from rota.wire import Lost, Reply, Request, Wire, checked_url

REPLY_SECONDS = 15.0
RETRY_SECONDS = 60
SILENCE_SECONDS = 35  # Over two of a stream's keep-alives.
_OF_ANOTHER_SERVER = ("JOIN_FAILED", "HOST_UNREACHABLE")  # A team's host may be away for days.
PASSING_STATUSES = (429, 502, 503, 504)
_ENVELOPE = dict[str, Any]


def _plain(value: Any) -> object:
    if hasattr(value, "model_dump"):  # A Pydantic model, known without importing Pydantic.
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=_plain)


def _encoded(body: object) -> bytes:
    plain = msgspec.to_builtins(body, enc_hook=_plain)
    try:
        # msgspec would send NaN as null, which for a budget means the default.
        json.dumps(plain, allow_nan=False)
        return _encoder.encode(body)
    except UnicodeEncodeError:
        raise RotaError("The text to send is not valid UTF-8.") from None
    except ValueError:
        raise RotaError("A number to send is NaN or infinite, which JSON cannot hold.") from None


class Backoff:
    """Growing pauses between attempts, for a bounded time from the first failure."""

    def __init__(self, wire: Wire, seconds: float) -> None:
        self._wire, self._seconds = wire, seconds
        self.reset()

    def reset(self) -> None:
        self._deadline: float | None = None
        self._pause = 0.05

    async def pause_or_raise(self, error: RotaError) -> None:
        now = time.monotonic()
        if self._deadline is None:
            self._deadline = now + self._seconds
        if now >= self._deadline:
            raise error from None
        pause = (error.retry_after or 0) + self._pause * random.uniform(0.5, 1)
        await self._wire.sleep(min(pause, self._deadline - now))
        self._pause = min(self._pause * 2, 1.0)


class Transport:
    def __init__(
        self,
        wire: Wire,
        url: str,
        token: str | None,
        retry_seconds: float,
        silence_seconds: float,
        space: str | None = None,
    ) -> None:
        self.url, self.silence_seconds = url, silence_seconds
        self._wire, self._retry_seconds = wire, retry_seconds
        self._headers = _authorization(token)
        self.space = space or os.environ.get("ROTA_SPACE")
        if self.space:
            self._headers["Rota-Space"] = quote(self.space, errors="replace")
        self._was_reached = False

    def backoff(self) -> Backoff:
        return Backoff(self._wire, self._retry_seconds)

    async def call(
        self,
        method: str,
        path: str,
        body: object,
        query: Mapping[str, object],
        work_seconds: float = 0,
        shape: Any = _ENVELOPE,
    ) -> dict[str, Any]:
        """The whole envelope of a successful reply. `work_seconds` is for a slow request."""
        request, backoff = self.prepare(method.upper(), path, body, query), self.backoff()
        timeout = REPLY_SECONDS + work_seconds + float(str(query.get("wait") or 0))
        while True:
            try:
                return await self._envelope(await self.open(request, timeout, backoff), shape)
            except Lost as lost:
                await backoff.pause_or_raise(self.unreachable(lost))

    def prepare(
        self, method: str, path: str, body: object = None, query: Mapping[str, object] = {}
    ) -> Request:
        """A list in the `query` repeats its parameter."""
        given = urlencode({k: value for k, value in query.items() if value is not None}, doseq=True)
        headers, data = dict(self._headers), None
        if method == "POST":
            headers["Idempotency-Key"] = os.urandom(16).hex()
        if body is not None or method == "POST":
            headers["Content-Type"] = "application/json"
            data = _encoded({} if body is None else body)
        return Request(method, self.url + path + (f"?{given}" if given else ""), headers, data)

    async def open(self, request: Request, timeout: float, backoff: Backoff) -> Reply:
        """Send the request until a successful response begins."""
        while True:
            try:
                return await self._attempt(request, timeout)
            except RotaError as error:
                passing = error.code == "UNREACHABLE" or error.status in PASSING_STATUSES
                if not (passing and self._was_reached) or error.code in _OF_ANOTHER_SERVER:
                    raise
                await backoff.pause_or_raise(error)

    def unreachable(self, cause: object) -> RotaError:
        return RotaError(
            f"No answer from Rota at {self.url} ({cause}). "
            "Check the address, and that the server is up.",
            "UNREACHABLE",
        )

    def not_rota(self, status: int) -> RotaError:
        return RotaError(
            f"{self.url} answered with HTTP {status}, but not as Rota does. Check the address.",
            "UNAVAILABLE" if status in PASSING_STATUSES else "BAD_RESPONSE",
            status,
        )

    async def _attempt(self, request: Request, timeout: float) -> Reply:
        try:
            reply = await self._wire.send(request, timeout)
            self._was_reached = True
            if reply.status < 300:
                return reply
            refusal = await self._envelope(reply)
        except Lost as lost:
            self._was_reached |= lost.sent
            raise self.unreachable(lost) from None
        if "error" not in refusal or "code" not in refusal:
            raise self.not_rota(reply.status)
        error = RotaError(str(refusal["error"]), str(refusal["code"]), reply.status)
        if reply.status == 429 and (seconds := reply.header("Retry-After")).isdecimal():
            error.retry_after = int(seconds)
        raise error

    async def _envelope(self, reply: Reply, shape: Any = _ENVELOPE) -> dict[str, Any]:
        content = bytearray()
        async with aclosing(reply):
            while piece := await reply.read():
                content += piece
        try:
            envelope: dict[str, Any] = msgspec.json.decode(content, type=shape)
            return envelope
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self.not_rota(reply.status) from None


def locate(url: str | None, token: str | None) -> tuple[str, str | None]:
    """The server's address and token, with what was not given filled in."""
    url = url or os.environ.get("ROTA_URL")
    token = token or os.environ.get("ROTA_TOKEN")
    if url and token:
        return checked_url(url), token

    from rota_local.home import running_server

    local = running_server()
    # The home's token is never sent to any other server.
    if local and (not url or url.rstrip("/") == local.url):
        return local.url, token or local.token
    if not url:
        raise RotaError("No server is running. Start `rota up`, or set ROTA_URL.", "NO_SERVER")
    return checked_url(url), None


def _authorization(token: str | None) -> dict[str, str]:
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise RotaError("The token holds characters that no token has; copy it again.")
    return {"Authorization": f"Bearer {token}"} if token else {}
