"""Opens connections to one server, through a proxy and TLS as needed, and keeps idle ones."""

import base64
import collections
import contextlib
import functools
import http.client
import socket
import ssl
import time
from pathlib import Path
from urllib.parse import SplitResult, unquote

import certifi

from rota_services import addresses
from rota_services.addresses import Allowed

# Under the minute after which most load balancers drop a connection, some without a word.
IDLE_SECONDS = 50
MOST_IDLE = 1024
UNCONNECTED = (OSError, http.client.HTTPException, UnicodeError)  # What opening one may raise.


class Connections:
    def __init__(
        self,
        url: SplitResult,
        proxy: SplitResult | None,
        ca_bundle: Path | None,
        timeout: float,
        allowed: Allowed | None,
    ) -> None:
        """Without `allowed` the operator chose the address, and none is refused."""
        self._allowed = allowed
        self._url = url
        self._proxy = proxy
        self._tls = tls_context(ca_bundle) if url.scheme == "https" else None
        self._timeout = timeout
        self._idle: collections.deque[tuple[float, socket.socket]] = collections.deque()

    def take_idle(self) -> socket.socket | None:
        """As with `open`, the caller must close the connection or give it back."""
        oldest = time.monotonic() - IDLE_SECONDS
        while self._idle and self._idle[0][0] < oldest:
            self._idle.popleft()[1].close()
        while self._idle:
            connection = self._idle.pop()[1]
            if _is_quiet(connection):
                return connection
            connection.close()
        return None

    def give_back(self, connection: socket.socket) -> None:
        self._idle.append((time.monotonic(), connection))
        if len(self._idle) > MOST_IDLE:
            self._idle.popleft()[1].close()

    def open(self) -> socket.socket:
        host, port = _address(self._url)
        if self._allowed is None:
            return self._open(host, port)
        *first, last = addresses.resolve(addresses.web_url(self._url.geturl()), self._allowed)
        for address in first:
            with contextlib.suppress(OSError):
                return self._open(str(address), port)
        return self._open(str(last), port)

    def _open(self, host: str, port: int) -> socket.socket:
        peer = _address(self._proxy) if self._proxy else (host, port)
        link = http.client.HTTPConnection(*peer, self._timeout)
        if self._proxy and (self._tls or self._allowed):  # A proxy must not look the name up again.
            link.set_tunnel(host, port, basic_auth("Proxy-Authorization", self._proxy))
        try:
            link.connect()
            if self._tls:
                # Shaking hands apart from wrapping leaves a socket to close if it is interrupted.
                link.sock = self._tls.wrap_socket(
                    link.sock, server_hostname=self._url.hostname, do_handshake_on_connect=False
                )
                link.sock.do_handshake()
        except BaseException:
            link.close()
            raise
        connection: socket.socket = link.sock
        return connection


def basic_auth(header: str, url: SplitResult) -> dict[str, str]:
    if not url.username:
        return {}
    pair = f"{unquote(url.username)}:{unquote(url.password or '')}"
    return {header: f"Basic {base64.b64encode(pair.encode()).decode()}"}


def _address(url: SplitResult) -> tuple[str, int]:
    return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


def _is_quiet(connection: socket.socket) -> bool:
    """An idle connection with something to read was closed by the server, or is out of step."""
    try:
        connection.settimeout(0)
        connection.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    return False


@functools.cache
def tls_context(ca_bundle: Path | None) -> ssl.SSLContext:
    if ca_bundle:
        return ssl.create_default_context(cafile=ca_bundle.expanduser())
    system = ssl.get_default_verify_paths()
    # Some builds of Python for macOS come with no roots.
    return ssl.create_default_context(cafile=None if system.cafile else certifi.where())
