"""A real nginx with the shipped configuration. Only its addresses and folders are changed."""

import json
import os
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

from rota import Client
from rota.testing.ports import free_port
from rota_local.child import Child, Command
from rota_services.host import programs

CONFIGURATION = Path(__file__).parents[2] / "infra" / "nginx" / "nginx.conf"


class Balancer(Child):
    """`with Balancer(folder, api_urls, token) as front:` gives a `url`, a `token` and a client."""

    def __init__(self, folder, api_urls, token=None):
        self.folder = folder / "nginx"
        self.folder.mkdir()
        super().__init__("nginx", self.folder / "process.json", self.folder / "nginx.log")
        self.api_urls, self.token, self.port = api_urls, token, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    @classmethod
    def before(cls, cluster):
        return cls(cluster.folder, [api.url for api in cluster.apis], cluster.token)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def client(self):
        return Client(self.url, self.token)

    def requests(self):
        """The access log's entries, for the requests that have ended."""
        lines = self.log.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line[0] == "{" and line[-1] == "\n"]

    def command(self):
        file = self.folder / "nginx.conf"
        file.write_text(self._configuration())
        nginx = programs.fetch("nginx", ["nginx 1.*"]) / "sbin" / "nginx"
        # Root's workers would become `nobody`, who cannot enter a test's folder.
        directives = "daemon off;" + (" user root root;" if os.geteuid() == 0 else "")
        argv = [nginx, "-p", self.folder, "-c", file, "-e", "stderr", "-g", directives]
        return Command(argv, self.folder)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _configuration(self):
        def servers(found):
            return "".join(f"\nserver {urlsplit(url).netloc}{found[1]}" for url in self.api_urls)

        text = CONFIGURATION.read_text().replace(" /tmp/", f" {self.folder}/")
        text, listeners = re.subn(r"listen 8080\b", f"listen 127.0.0.1:{self.port}", text)
        text, upstreams = re.subn(r"(?:\s+server api-\d:7682(.*;))+", servers, text)
        assert (listeners, upstreams) == (1, 1)
        return text
