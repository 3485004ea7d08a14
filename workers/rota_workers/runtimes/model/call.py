"""One attempt at a model call."""

import codecs
import contextlib
import socket
import time
from collections.abc import Callable
from typing import Any

import msgspec

from rota_services.errors import Forbidden, Invalid, Unavailable
from rota_services.models.calls import Failure, Fault, Outcome, Progress, Reply, Request
from rota_services.models.catalog import ModelInfo
from rota_services.text import storable, storable_json
from rota_workers.runtimes.model import failures, images, truncation
from rota_workers.runtimes.model.chat import ChatDraft
from rota_workers.runtimes.model.connections import UNCONNECTED
from rota_workers.runtimes.model.draft import Draft, ReportedError
from rota_workers.runtimes.model.endpoint import Endpoint, endpoint_for, endpoint_of
from rota_workers.runtimes.model.events import MOST_EVENT_BYTES, Events
from rota_workers.runtimes.model.exchange import Broken, Response, Stalled, WebPage
from rota_workers.runtimes.model.history import for_the_wire, from_the_wire
from rota_workers.runtimes.model.messages import MessagesDraft
from rota_workers.runtimes.model.ollama import OllamaDraft
from rota_workers.runtimes.model.ollama_abilities import THINKING, VISION, lacking
from rota_workers.runtimes.model.responses import ResponsesDraft

MOST_REPLY_BYTES = 8 * 1024 * 1024
MOST_ERROR_BYTES = 64 * 1024
STALE_SECONDS = 1  # A later hang-up may come after paid work, so it is a failure.
USAGE_SECONDS = 10  # How long the usage may lag behind the finish.
LINGER_SECONDS = 0.25  # How long to wait for the body's end, to keep the connection.

_DRAFTS: dict[str, type[Draft[Any]]] = {
    "chat": ChatDraft,
    "anthropic": MessagesDraft,
    "responses": ResponsesDraft,
    "ollama": OllamaDraft,
}


class Stale(Exception):
    """The server closed a kept connection as the request set out, as llama.cpp often does."""


class TooLarge(Exception):
    pass


def call_model(
    request: Request,
    on_text: Callable[[str], None],
    progress: Progress,
    own: ModelInfo | None = None,
) -> Outcome:
    """Never raises for a provider's trouble. Retries only without images, if they were refused.

    An exception thrown into it, or raised by `on_text`, closes the connection and passes through.
    """
    try:
        endpoint = endpoint_of(own) if own else endpoint_for(request.model)
    except Invalid as error:
        return Outcome(Failure(Fault.SETUP, storable(str(error))), accepted=False)
    info, has_images = endpoint.info, bool(images.images_of(request))
    lacks = lacking(endpoint) if info.api == "ollama" and (has_images or request.effort) else ()
    if THINKING in lacks:
        request = msgspec.structs.replace(request, effort=None)
    if has_images:
        if info.config.images and not info.small and VISION not in lacks:
            newest = images.keeping(request, images.MOST, images.TOO_OLD)
            outcome = Attempt(newest, endpoint, on_text, progress).run()
            if not images.may_be_why(outcome, request.model):
                return outcome
            progress.sent = False
        request = images.keeping(request, 0, images.UNSEEN)
    return Attempt(request, endpoint, on_text, progress).run()


class Attempt:
    def __init__(
        self,
        request: Request,
        endpoint: Endpoint,
        on_text: Callable[[str], None],
        progress: Progress,
    ) -> None:
        self.request = request
        self.endpoint = endpoint
        self.config = endpoint.info.config
        self.on_text = on_text
        self.progress = progress
        self.draft = _DRAFTS[endpoint.info.api](for_the_wire(request), endpoint.info)

    def run(self) -> Outcome:
        try:
            self.draft.images = {i: images.encoded(i) for i in images.images_of(self.request)}
        except Unavailable as error:
            return Outcome(Failure(Fault.UNREACHABLE, str(error)), accepted=False)
        connections = self.endpoint.connections
        if idle := connections.take_idle():
            try:
                return self._over(idle, reused=True)
            except Stale:
                self.progress.sent = False
        try:
            connection = connections.open()
        except Forbidden as refusal:
            return Outcome(Failure(Fault.SETUP, str(refusal)), accepted=False)
        except UNCONNECTED as error:
            return Outcome(failures.unconnected(self.endpoint, error), accepted=False)
        return self._over(connection, reused=False)

    def _over(self, connection: socket.socket, *, reused: bool) -> Outcome:
        response, keep = Response(connection), False
        try:
            outcome = self._exchange(connection, response, reused)
            keep = response.reusable and self.progress.sent
            return outcome
        except RecursionError:
            return self._broken(Broken("it is nested too deeply"))
        finally:
            response.release()
            if keep:
                self.endpoint.connections.give_back(connection)
            else:
                connection.close()

    def _exchange(self, connection: socket.socket, response: Response, reused: bool) -> Outcome:
        began = time.monotonic()
        deadline = began + self.config.first_token_seconds
        try:
            self._send(connection)
            response.read_head(deadline)
            if response.status >= 300:
                return self._refused(response)
            self._read(response, deadline)
        except ReportedError as reported:
            return self._failed(failures.reported(self.endpoint, reported.error))
        except TooLarge:
            problem = f"{self.request.model} ignores its output limit; use another model."
            return self._failed(failures.failure(self.endpoint, Fault.REJECTED, problem))
        except Broken as error:
            hung_up = not response.received and not isinstance(error, Stalled)
            if reused and hung_up and time.monotonic() - began < STALE_SECONDS:
                raise Stale from None
            if self.draft.finish is None:  # Otherwise only the usage is lost.
                return self._broken(error)
        return self._replied()

    def _send(self, connection: socket.socket) -> None:
        body = self.draft.payload()
        try:
            data = msgspec.json.encode(body)
        except UnicodeEncodeError:
            data = msgspec.json.encode(storable_json(body))
        connection.settimeout(self.config.stall_seconds)
        # A server may refuse and hang up without reading it all; its answer then says why.
        with contextlib.suppress(OSError):
            connection.sendall(self.endpoint.request(data))
            self.progress.sent = True

    def _read(self, response: Response, deadline: float) -> None:
        draft = self.draft
        while True:
            data = response.read(deadline).lstrip().removeprefix(codecs.BOM_UTF8)
            if data or response.complete:
                break
        # The content type is no guide: servers get it wrong in both directions.
        if draft.framing is Events and data.startswith((b"{", b"[")):
            data += response.read_all(deadline, MOST_EVENT_BYTES)
            draft.absorb_whole(data)
            self._pass_on()
        else:
            self._read_stream(response, data, deadline)
        if draft.finish is None:
            raise WebPage if data.startswith(b"<") else Broken("it ended unfinished")

    def _read_stream(self, response: Response, data: bytes, deadline: float) -> None:
        draft = self.draft
        events = draft.framing(draft.decoder)
        while True:
            draft.absorb(events.feed(data, last=response.complete))
            # Only output moves the deadline, so keep-alives cannot hold a dead call open.
            if self._pass_on():
                deadline = time.monotonic() + self.config.stall_seconds
            if response.complete:
                return
            if events.done or draft.ended:
                with contextlib.suppress(Broken):
                    response.read_all(time.monotonic() + LINGER_SECONDS, MOST_ERROR_BYTES)
                return
            if draft.finish:
                deadline = min(deadline, time.monotonic() + USAGE_SECONDS)
            del data  # Not worth holding through the wait, thousands of times over.
            data = response.read(deadline)

    def _pass_on(self, last: bool = False) -> bool:
        """Hand over the new text, and tell whether the reply has grown."""
        draft = self.draft
        text = draft.take_text(last)
        grew = draft.size > self.progress.streamed_bytes
        self.progress.streamed_bytes = draft.size
        if draft.size + draft.opaque_size > MOST_REPLY_BYTES and not last:
            raise TooLarge
        if text:
            self.on_text(text)
        return grew

    def _replied(self) -> Outcome:
        draft = self.draft
        assert draft.finish
        self._pass_on(last=True)
        usage = draft.usage()
        if usage and truncation.was_cut(self.endpoint.info, self.request, usage):
            problem = (
                f"{self.request.model} read only {usage.input_tokens:,} tokens of a longer prompt. "
                f"{failures.more_room(self.endpoint.info)}."
            )
            return self._failed(failures.failure(self.endpoint, Fault.OVERFLOW, problem))
        calls = from_the_wire([call.whole() for call in draft.calls], self.request)
        reply = Reply(draft.text.decode(), calls, draft.finish, storable_json(draft.echo()))
        return Outcome(reply, usage, streamed_bytes=draft.size)

    def _refused(self, response: Response) -> Outcome:
        body = b""
        with contextlib.suppress(Broken):
            deadline = time.monotonic() + self.config.connect_seconds
            body = response.read_all(deadline, MOST_ERROR_BYTES)[:MOST_ERROR_BYTES]
        failure = failures.refusal(self.endpoint, response.status, response.headers, body)
        return Outcome(failure, accepted=False)

    def _broken(self, error: Broken) -> Outcome:
        return self._failed(failures.broken(self.endpoint, error, began=bool(self.draft.size)))

    def _failed(self, failure: Failure) -> Outcome:
        draft = self.draft
        draft.take_text(last=True)
        self.progress.streamed_bytes = draft.size
        usage = draft.usage() if draft.finish or draft.ended else None
        # Some servers send their status before they look at the request, and then refuse it.
        refused = failure.fault is not Fault.TRANSIENT and not draft.size and not usage
        return Outcome(failure, usage, self.progress.sent and not refused, draft.size)
