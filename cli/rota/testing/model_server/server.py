"""The HTTP side: a thread for each connection."""

import contextlib
import itertools
import json
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from rota.testing.model_server.checks import Refused, read_call
from rota.testing.model_server.gates import Gates
from rota.testing.model_server.script import Call, Fail, Hold, Raw, Reply, Say, UseTools
from rota.testing.model_server.streams import CHUNK, STREAMS, error_body
from rota_services.models.calls import Usage

T = TypeVar("T")

APIS = {
    "/v1/chat/completions": "chat",
    "/v1/messages": "anthropic",
    "/v1/responses": "responses",
    "/api/chat": "ollama",
}


class ModelServer:
    """Streams what `script` answers to each call. An error in a script is raised on exit."""

    def __init__(
        self,
        key: str | None = "sk-test-0123456789abcdef",
        port: int = 0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.key = key  # None: any request is let in.
        self.tls = tls  # A server's SSLContext.
        self.connections: set[socket.socket] = set()
        self.reasoned: dict[tuple[str, str, str], str] = {}
        self._numbers = itertools.count(1)
        self._changed = threading.Condition()
        self._script_errors: list[Exception] = []
        self.reset()
        self._listener = Listener(("127.0.0.1", port), Handler)
        self._listener.model = self
        self.port = self._listener.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.env = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": key or "",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": key or "",
        }

    def __enter__(self) -> Self:
        self.gates = Gates()
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown()
        self._listener.server_close()
        self.gates.close()
        self.drop_connections()
        self.raise_script_error()

    def raise_script_error(self) -> None:
        """The first since this was last called, if there was one."""
        errors, self._script_errors = self._script_errors, []
        if errors:
            raise errors[0]

    def reset(self) -> None:
        """Forget the calls and the script."""
        self.script: Callable[[Call], Reply] = lambda call: Say("ok")
        self.calls: list[Call] = []
        self.refusals: list[str] = []  # Why requests were turned away before the script.

    def wait_for(self, condition: Callable[[list[Call]], T], timeout: float = 60) -> T:
        """Wait until condition(calls) is true, and return it. Checked as calls arrive and end."""
        with self._changed:
            if result := self._changed.wait_for(lambda: condition(self.calls), timeout):
                return result
        seen = [(call.model, call.last[:80]) for call in self.calls[-10:]]
        raise TimeoutError(f"{len(self.calls)} calls, the last {seen}; refused: {self.refusals}")

    def drop_connections(self) -> None:
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def begin(self, call: Call) -> Reply:
        with self._changed:
            self.calls.append(call)
            self._changed.notify_all()
        try:
            return self.script(call)
        except Exception as error:
            self._script_errors.append(error)
            return Fail(400, f"the script raised {error!r}")

    def end(self, call: Call, how: threading.Event) -> None:
        with self._changed:
            call.closed_at = time.monotonic()
            how.set()
            self._changed.notify_all()

    def events(self, call: Call, reply: Say | UseTools) -> Iterator[object]:
        ids = [f"call_{next(self._numbers)}" for _ in reply.calls]
        if reply.reasoning:
            context = call.context if call.api == "anthropic" else ""
            self.reasoned.update({(call.model, each, context): reply.reasoning for each in ids})
        return STREAMS[call.api](call, reply, ids, reply.usage or plausible_usage(call, reply))


def plausible_usage(call: Call, reply: Say | UseTools) -> Usage:
    def tokens(*texts: str) -> int:
        return sum(len(text.encode("utf-8", "replace")) for text in texts) // 4

    calls = [each for message in call.messages for each in message["tool_calls"]]
    sent = tokens(call.system, call.text, json.dumps([call.body.get("tools"), calls]))
    reasoning = reply.reasoning or ""
    written = min(
        1 + tokens(reply.text, reasoning, *itertools.chain(*reply.calls)), call.max_tokens
    )
    return Usage(sent, written, reasoning_tokens=min(tokens(reasoning), written))


def framed(event: Any, api: str) -> bytes:
    if isinstance(event, dict) and api == "ollama":
        event = f"{json.dumps(event)}\n".encode()
    elif isinstance(event, dict):
        name = f"event: {event['type']}\n" if "type" in event else ""
        event = f"{name}data: {json.dumps(event)}\n\n".encode()
    elif isinstance(event, str):
        event = f"data: {event}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)


class Listener(socketserver.ThreadingTCPServer):
    model: ModelServer
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def finish_request(self, request: Any, client_address: Any) -> None:
        with contextlib.suppress(OSError):
            if self.model.tls:
                request = self.model.tls.wrap_socket(request, server_side=True)
            self.model.connections.add(request)
            with request:
                super().finish_request(request, client_address)
        self.model.connections.discard(request)


class Handler(BaseHTTPRequestHandler):
    server: Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        model, path = self.server.model, urlsplit(self.path).path
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        api = APIS.get(path.removeprefix("/openai"))
        try:
            call = self.admit(api, data)
        except Refused as refusal:
            model.refusals.append(str(refusal))
            self.fail(api, Fail(refusal.status, str(refusal)))
            return
        try:
            self.answer(call, model.begin(call))
        except OSError:
            self.close_connection = True
            model.end(call, call.aborted)
        else:
            model.end(call, call.finished)

    def admit(self, api: str | None, data: bytes) -> Call:
        model = self.server.model
        headers = {name.lower(): value for name, value in self.headers.items()}
        if api is None:
            raise Refused(f"no such path: {self.path}", 404)
        bearer = headers.get("authorization", "").partition("Bearer ")[2]
        key = headers.get("x-api-key" if api == "anthropic" else "api-key", bearer)
        if model.key and key != model.key:
            raise Refused(f"Incorrect API key provided: {key}", 401)
        if api == "anthropic" and "anthropic-version" not in headers:
            raise Refused("the anthropic-version header is required")
        if headers.get("content-type") != "application/json":
            raise Refused("the content type must be application/json")
        call = read_call(api, data, model.reasoned)
        if not call.body.get("stream"):
            raise Refused("this server only streams")
        call.headers, call.path, call.port = headers, self.path, self.client_address[1]
        return call

    def answer(self, call: Call, reply: Reply) -> None:
        holds = []
        while isinstance(reply, Hold):
            holds.append(reply)
            reply = reply.reply
        self.pause(holds, 0)
        if isinstance(reply, Fail):
            self.fail(call.api, reply)
            return
        events: Iterable[object]
        if isinstance(reply, Raw):
            raw, events = reply, (each for event in reply.events for each in (event, CHUNK))
        else:
            raw, events = Raw(()), self.server.model.events(call, reply)
            if call.api == "ollama":
                raw = Raw((), content_type="application/x-ndjson")
        self.start(raw.status, {"Content-Type": raw.content_type, "Transfer-Encoding": "chunked"})
        sent = 0
        for event in events:
            if event is CHUNK:
                sent += 1
                self.pause(holds, sent)
            else:
                self.wfile.write(framed(event, call.api))
        if raw.drop:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def pause(self, holds: list[Hold], sent: int) -> None:
        gates = self.server.model.gates
        for hold in holds:
            if hold.after_chunks == sent and not gates.wait(self.connection, hold.gate):
                raise ConnectionAbortedError

    def fail(self, api: str | None, fail: Fail) -> None:
        body = json.dumps(error_body(api, fail)).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        self.start(fail.status, headers | fail.headers)
        self.wfile.write(body)

    def start(self, status: int, headers: Mapping[str, object]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
