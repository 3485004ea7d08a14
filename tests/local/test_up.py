"""rota up."""

import json
import os
import signal
import socket
import stat

import psutil
import pytest

from rota.testing import Hold, Say, eventually
from rota.testing.ports import free_port
from rota_local import leftovers, loopback
from rota_local.postgres import Postgres
from rota_local.valkey import Valkey
from tests.console.support import Plain
from tests.local.machine import finish, is_alive

CHILDREN = ("run/api.json", "run/worker-1.json", "postgres/process.json", "valkey/process.json")


def test_it_serves_privately_from_any_folder_and_leaves_nothing(machine):
    for module in ("redis", "secrets", "psutil", "rota_api"):
        (machine.folder / f"{module}.py").write_text("raise SystemExit('imported from here')")
    port = free_port()
    up = machine.up("--port", str(port), "--workers", "2")

    assert machine.server["url"] == f"http://127.0.0.1:{port}"
    link = up.stderr.readline().split()[1].removeprefix(machine.server["url"])
    assert "What should the team do?" in Plain(machine.server["url"]).get(link).text
    eventually(lambda: [n.status for n in machine.client().nodes()] == ["online", "online"])
    assert machine.run("run", "solo.yaml", "Hello").stdout == "ok\n"

    addresses = {
        connection.laddr.ip
        for process in machine.processes()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert addresses == {"127.0.0.1"}
    secrets = ["server.json", "token", "postgres/password", "valkey/password", "logs/api.log"]
    assert {stat.S_IMODE((machine.home / name).stat().st_mode) for name in secrets} == {0o600}
    assert machine.server["url"] in machine.refusal("up", "--port", str(free_port()))
    checks = json.loads(machine.run("doctor", "--json").stdout)
    assert {c["name"]: c["ok"] for c in checks}.items() >= {("schema", True), ("workers", True)}

    up.terminate()
    assert finish(up).returncode == 0
    assert machine.processes() == []
    assert not (machine.home / "server.json").exists()


@pytest.mark.usefixtures("warm")
def test_two_servers_that_want_one_port_get_one_each(machine):
    (machine.home / "valkey").mkdir()
    wanted = Postgres(machine.home / "postgres").port  # Chosen here, and not yet listened on.
    (machine.home / "valkey/port").write_text(f"{wanted}\n")

    machine.up()

    ports = [int((machine.home / name / "port").read_text()) for name in ("postgres", "valkey")]
    assert len({wanted, *ports}) == 3


@pytest.mark.usefixtures("warm")
def test_it_restarts_each_child_that_dies(machine):
    port = free_port()
    machine.up("--port", str(port))
    before = {record: machine.pid_of(record) for record in CHILDREN}

    for pid in before.values():
        os.kill(pid, signal.SIGKILL)

    eventually(lambda: all(machine.pid_of(r) not in (None, pid) for r, pid in before.items()))
    eventually(lambda: loopback.get(port, "/readyz"))
    assert machine.run("run", "solo.yaml", "Hello").stdout == "ok\n"


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core has one worker")
@pytest.mark.usefixtures("warm")
def test_further_workers_leave_while_there_is_no_work(machine, model):
    def online():
        return sum(node.status == "online" for node in machine.client().nodes())

    machine.up(workers=())
    eventually(lambda: online() > 1)
    os.utime(machine.home / "busy", (0, 0))
    eventually(lambda: online() == 1)

    held = Hold(Say("done"))
    model.script = lambda call: held
    run = machine.run("run", "solo.yaml", "Hello", "--detach").stdout.strip()
    eventually(lambda: online() > 1)
    held.gate.set()
    assert machine.client().wait(run).result == "done"


@pytest.mark.usefixtures("warm")
def test_workers_drain_before_the_rest_stops(machine, model):
    held = Hold(Say("worth the wait"))
    model.script = lambda call: held
    up = machine.up()
    run = machine.run("run", "solo.yaml", "Hello", "--detach").stdout.strip()
    model.wait_for(len)

    up.send_signal(signal.SIGINT)
    eventually(lambda: "Stopping" in up.stderr.readline())
    held.gate.set()

    assert finish(up).returncode == 0
    assert machine.processes() == []
    assert json.loads(machine.run("show", run, "--json").stdout)["result"] == "worth the wait"
    assert len(model.calls) == 1


@pytest.mark.usefixtures("warm")
def test_it_recovers_from_unclean_stops(machine):
    port = str(free_port())
    up = machine.up("--port", port)
    token = machine.server["token"]
    machine.run("apply", "solo.yaml")

    # With their guards dead too, the children are left for the next start to find.
    orphans = [machine.pid_of(record) for record in CHILDREN]
    guards = [p for p in psutil.Process(up.pid).children() if p.pid not in orphans]
    leftovers.kill([*guards, psutil.Process(up.pid)])
    assert all(map(is_alive, orphans))

    up = machine.up("--port", port)
    assert not any(map(is_alive, orphans))
    assert machine.server["token"] == token
    assert machine.client().get_team("solo").name == "solo"

    up.kill()
    eventually(lambda: not machine.processes())
    assert "No server is running" in machine.refusal("nodes")


def test_it_embeds_only_what_it_was_not_given(machine, tmp_path, request):
    database, broker = Postgres(tmp_path / "outside-db"), Valkey(tmp_path / "outside-broker")
    for server in (database, broker):
        server.start()
        request.addfinalizer(server.stop)
    machine.home.mkdir()
    (machine.home / "settings.toml").write_text('labels = ["from-the-file"]')

    up = machine.up(
        DATABASE_URL=database.url.replace("postgresql://", "postgres://"),
        REDIS_URL=broker.url,
        ROTA_TOKEN="a-token-of-my-own-choosing",
    )

    assert machine.server["token"] == "a-token-of-my-own-choosing"
    assert [list(node.labels) for node in machine.client().nodes()] == [["from-the-file"]]
    assert not {"postgres", "valkey", "model", "token"} & {p.name for p in machine.home.iterdir()}
    up.terminate()
    finish(up)
    assert database.is_running() and broker.is_running()


def test_a_port_in_use_is_refused(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in machine.refusal("up", "--port", str(port))
    assert not (machine.home / "postgres").exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgres://rota:hunter2@127.0.0.1:{closed}/rota"),
        ("DATABASE_URL", "hunter2"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:{closed}/0"),
        ("REDIS_URL", "hunter2"),
        ("ROTA_TOKEN", "hunter2 and more"),
        ("ROTA_MODEL", "no-provider"),
        ("ROTA_HOME", "solo.yaml/home"),
        ("ROTA_CACHE", "solo.yaml/cache"),
    ],
)
def test_a_bad_variable_gets_one_line_and_starts_nothing(machine, name, value):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        value = value.format(closed=closed.getsockname()[1])
        line = machine.refusal("up", "--port", str(free_port()), **{name: value})

    assert name in line
    assert "hunter2" not in line
    assert machine.processes() == []
    assert not (machine.home / "postgres").exists()
