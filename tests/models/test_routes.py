"""Keys, headers, TLS, proxies and kept connections."""

import contextlib
import socket
import socketserver
import ssl
import threading
from urllib.parse import urlsplit

import pytest
import trustme

from rota.testing import Fail, ModelServer, Say
from rota_services.models.calls import Fault, Usage
from rota_services.settings import settings
from rota_workers.runtimes.model.endpoint import endpoint_for, proxy_for
from tests.models.calling import ask, play
from tests.support.http import serving


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    authority = trustme.CA()
    authority.path = str(tmp_path_factory.mktemp("ca") / "ca.pem")
    authority.cert_pem.write_to_path(authority.path)
    return authority


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """On a busy machine the server may be slow to end a body, or to hang up."""
    monkeypatch.setattr("rota_workers.runtimes.model.call.LINGER_SECONDS", 20)
    monkeypatch.setattr("rota_workers.runtimes.model.call.STALE_SECONDS", 20)


def secure_server(authority, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return ModelServer(tls=context)


class Relay(socketserver.StreamRequestHandler):
    """A proxy for one upstream, which wants the password `open sesame`."""

    rbufsize = 0

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        self.server.heads.append(head.decode())
        if b"Basic bWU6b3BlbiBzZXNhbWU=" not in head:
            self.wfile.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", self.server.upstream.port)) as upstream:
            if head.startswith(b"CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(head + b"\r\n")
            threading.Thread(target=pipe, args=(self.connection, upstream), daemon=True).start()
            pipe(upstream, self.connection)


def pipe(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


@contextlib.contextmanager
def proxy_to(upstream):
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)) as proxy:
        proxy.daemon_threads, proxy.upstream, proxy.heads = True, upstream, []
        proxy.url = f"http://me:open%20sesame@127.0.0.1:{proxy.server_address[1]}"
        yield proxy


def test_a_provider_gets_its_own_key_headers_and_fields(server, configure):
    provider = {
        "base_url": f"{server.url}/v1/?api-version=1",
        "api_key_env": "GATE_KEY",
        "headers": {"X-Team": "blue"},
        "extra_body": {"seed": 7, "stream_options": None},
        "temperature": 0.2,
    }
    configure({"gate": provider}, GATE_KEY=f"{server.key}\n")

    assert ask("gate:org/name:7b").result.text == "ok"
    (call,) = server.calls
    assert (call.model, call.path) == ("org/name:7b", "/v1/chat/completions?api-version=1")
    assert (call.headers["x-team"], call.body["seed"], call.body["temperature"]) == ("blue", 7, 0.2)
    assert "stream_options" not in call.body


def test_no_provider_gets_anothers_key(server, configure):
    with ModelServer(key=None) as other:
        url = {"base_url": f"{other.url}/v1"}
        configure({"a": url, "b": url | {"api": "anthropic"}}, OLLAMA_HOST=f"0.0.0.0:{other.port}")
        for name in ("a:m", "b:m", "ollama:m"):
            assert ask(name).result.text == "ok"
    assert not any(server.key in str(call.headers) for call in other.calls)


def test_an_answer_to_a_prompt_that_ollama_has_cut_is_not_taken(server, configure):
    configure(OLLAMA_HOST=server.url, OLLAMA_API_KEY=server.key)
    long, short_count = "word " * 5000, Say("ok", Usage(4096, 1))

    cut = play(server, short_count, "ollama:m", system=long)

    assert (cut.result.fault, cut.usage) == (Fault.OVERFLOW, Usage(4096, 1))
    assert "only 4,096 tokens" in cut.result.message
    assert play(server, Say("ok", Usage(5050, 1)), "ollama:m", system=long).result.text == "ok"
    assert play(server, short_count, system=long).result.text == "ok"


def test_azure_is_called_at_its_v1_path_with_its_own_header(server, configure):
    configure(AZURE_OPENAI_ENDPOINT=f"{server.url}/", AZURE_OPENAI_API_KEY=server.key)
    ask("azure:deployed")
    (call,) = server.calls
    assert (call.path, call.headers["api-key"]) == ("/openai/v1/chat/completions", server.key)
    assert "max_completion_tokens" in call.body


@pytest.mark.parametrize(
    ("name", "fields", "words"),
    [
        ("nobody:m", {}, "no provider named nobody"),
        ("azure:m", {}, "AZURE_OPENAI_ENDPOINT"),
        ("openai:m", {"api_key_env": "UNSET_KEY"}, "UNSET_KEY"),
        ("openai:m", {"api_key": "a\r\nX-Other: b"}, "api_key"),
        ("openai:m", {"headers": {"X": "a\r\nX-Other: b"}}, "headers"),
        ("openai:m", {"proxy": "socks5://127.0.0.1:1"}, "proxy"),
    ],
)
def test_a_wrong_setup_is_reported_before_anything_is_sent(server, configure, name, fields, words):
    configure({"openai": fields})
    outcome = ask(name)
    assert (outcome.result.fault, outcome.accepted) == (Fault.SETUP, False)
    assert words in outcome.result.message
    assert server.calls == server.refusals == []


def test_a_connection_is_reused_also_after_a_refusal(server, model):
    for reply in (Say("a"), Fail(429), Say("b")):
        play(server, reply, model)
    assert len(server.calls) == 3 and len({call.port for call in server.calls}) == 1


def test_a_connection_that_the_server_closed_is_not_used(server):
    ask()
    server.drop_connections()
    assert ask().result.text == "ok"
    assert server.calls[0].port != server.calls[1].port


def hanging_up(server, times):
    def script(call):
        if len(server.calls) <= times:
            server.drop_connections()
        return Say("again")

    server.reset()
    server.script = script


def test_a_kept_connection_that_closes_as_the_request_leaves_is_replaced(server):
    ask()
    hanging_up(server, times=1)
    assert ask().result.text == "again"


def test_a_hang_up_on_a_new_connection_is_a_failure(server):
    ask()
    hanging_up(server, times=9)
    assert (ask().result.fault, len(server.calls)) == (Fault.TRANSIENT, 2)


def test_a_late_hang_up_is_not_sent_again(server, monkeypatch):
    monkeypatch.setattr("rota_workers.runtimes.model.call.STALE_SECONDS", 0)
    ask()
    hanging_up(server, times=1)
    outcome = ask()
    assert (outcome.result.fault, outcome.accepted, len(server.calls)) == (Fault.TRANSIENT, True, 1)


def test_tls_trusts_the_providers_bundle_and_keeps_its_connection(authority, configure):
    with secure_server(authority) as server:
        configure({"openai": {"ca_bundle": authority.path}}, **server.env)
        for _ in range(2):
            assert play(server, Say("word " * 900, chunks=900)).result.text == "word " * 900
        server.drop_connections()
        assert play(server, Say("again")).result.text == "again"
    first, second, third = (call.port for call in server.calls)
    assert first == second != third


@pytest.mark.parametrize("case", ["unknown issuer", "other name", "no such file"])
def test_tls_that_cannot_be_verified_is_a_setup_fault(authority, configure, case):
    bundle = {"other name": authority.path, "no such file": f"{authority.path}.gone"}.get(case)
    with secure_server(authority, "other.test" if case == "other name" else "127.0.0.1") as server:
        configure({"openai": {"ca_bundle": bundle}}, **server.env)
        failure = ask().result
    assert failure.fault is Fault.SETUP and "ca_bundle" in failure.message
    assert server.calls == []


def test_tls_is_tunnelled_through_a_proxy_that_sees_no_key(authority, configure):
    with secure_server(authority) as server, proxy_to(server) as proxy:
        configure({"openai": {"ca_bundle": authority.path, "proxy": proxy.url}}, **server.env)
        assert ask().result.text == "ok"

        wrong = proxy.url.replace("sesame", "barley")
        configure({"openai": {"ca_bundle": authority.path, "proxy": wrong}})
        failure = ask().result

    assert proxy.heads[0].startswith(f"CONNECT 127.0.0.1:{server.port} ")
    assert server.key not in proxy.heads[0] and "proxy-authorization" not in server.calls[0].headers
    assert failure.fault is Fault.SETUP and "barley" not in failure.message


def test_the_environments_proxy_is_used_but_not_for_loopback(server, configure):
    with proxy_to(server) as proxy:
        far = {"base_url": "http://models.invalid/v1", "api_key": server.key}
        configure({"far": far}, HTTP_PROXY=proxy.url)
        assert ask("far:m").result.text == ask().result.text == "ok"

    (head,) = proxy.heads
    assert head.startswith("POST http://models.invalid/v1/chat/completions ")
    assert urlsplit(proxy.url).netloc.partition("@")[2] in endpoint_for("far:m").place
    configure(NO_PROXY=".invalid")
    assert endpoint_for("far:m").place == "http://models.invalid/v1"


def test_an_empty_proxy_variable_means_none_and_other_empty_ones_are_left_out(server, configure):
    far = {"base_url": "http://models.invalid/v1", "api_key": server.key}
    configure({"far": far}, HTTP_PROXY=server.url, ROTA_WEB__FETCH_SECONDS="")
    page = urlsplit("http://pages.invalid")
    assert "through the proxy" in endpoint_for("far:m").place
    assert proxy_for(page, settings().web.proxy, "web.proxy")

    configure(ROTA_PROVIDERS__FAR__PROXY="", ROTA_WEB__PROXY="")
    assert endpoint_for("far:m").place == "http://models.invalid/v1"
    assert proxy_for(page, settings().web.proxy, "web.proxy") is None
