"""A cluster's Flower, and someone who knows its password."""

import base64
import json

from rota.testing import eventually
from rota.testing.cluster import Role, status_of
from rota.testing.ports import free_port
from rota_local.child import python_module
from tests.support.http import opened

PASSWORD = "open, sesame: 42"


class Flower(Role):
    def __init__(self, cluster):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        argv = python_module("rota_workers.flower", "--port", str(port))
        super().__init__(cluster, "flower", argv, {"ROTA_FLOWER_PASSWORD": PASSWORD})

    def is_ready(self):
        return status_of(f"{self.url}/healthcheck") == 200

    def ask(self, method, path, password=PASSWORD):
        signed = base64.b64encode(f"rota:{password}".encode()).decode()
        headers = {"Authorization": f"Basic {signed}"} if password else {}
        with opened(self.url, None, method, path, headers=headers) as reply:
            return reply.status, reply.read().decode()

    def get(self, path):
        status, text = self.ask("GET", path)
        assert status == 200, text
        return json.loads(text)

    def task_of(self, turn, state):
        def found():
            tasks = self.get("/api/tasks").values()
            return [t for t in tasks if turn.id in (t["kwargs"] or "") and t["state"] == state]

        return eventually(found, 10, f"a task that is {state}")[0]
