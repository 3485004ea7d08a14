"""The plain MCP server over HTTP, behind a key."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.http import serving
from tests.tools import plain_server
from tests.tools.support import SERVICE_KEY

BEARER = {"Authorization": "Bearer ${SERVICE_KEY}"}


class Plain(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name = request.get("params", {}).get("name")
        if "heard" in (arguments := request.get("params", {}).get("arguments", {})):
            arguments["heard"] = self.headers["Authorization"]
        self.server.called += filter(None, [name])
        if self.headers["Authorization"] != f"Bearer {SERVICE_KEY}":
            self.send(401)
        elif self.headers["Mcp-Session-Id"] not in (None, self.server.session):
            self.send(404)
        elif "id" not in request:
            self.send(202)
        elif name != "crash":  # That one is hung up on.
            self.send(200, plain_server.answer(request).encode())

    def do_GET(self):
        self.send(405)

    do_DELETE = do_GET

    def send(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Mcp-Session-Id", self.server.session)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving_plainly():
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Plain)) as server:
        server.session, server.called = "first", []
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        yield server
