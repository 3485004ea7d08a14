"""What every benchmark needs: the model server, Postgres, a Rota stack, and what they use."""

import os
import re
import resource
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import psycopg
import urllib3

from bench.peers.harness import Json, control
from rota_local.postgres import Postgres

ROTA = Path(sys.executable).with_name("rota")
CALLS_PER_RUN = 6  # With no tools.
_OWN_SETTINGS = ("ROTA_", "OPENAI_", "ANTHROPIC_", "DATABASE_URL", "REDIS_URL")

Processes = Mapping[str, list[psutil.Process]]


class Failed(Exception):
    """A sample could not be taken."""


def prepare() -> None:
    """Call first: children inherit the file limit, and SIGTERM unwinds, which stops them."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def environment(**settings: str) -> dict[str, str]:
    """Without the caller's own keys and servers, which a benchmark must never reach."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_SETTINGS)}
    return kept | settings


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="rota-bench-") as name:
        Path(name).chmod(0o711)  # Under root, Postgres runs as another user.
        yield Path(name)


@contextmanager
def process(
    *command: object, limit: float | None = None, **settings: str
) -> Iterator[subprocess.Popen[str]]:
    """A child on pipes. Its group is killed on the way out, or after `limit` seconds."""
    with subprocess.Popen(
        [*map(str, command)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=environment(**settings),
        start_new_session=True,
    ) as child:

        def kill() -> None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)

        timer = threading.Timer(limit, kill)
        timer.start()
        try:
            yield child
        finally:
            timer.cancel()
            kill()


def expect(child: subprocess.Popen[str], prefix: str) -> str:
    """The child's next line that starts with `prefix`."""
    for line in child.stdout:
        if line.startswith(prefix):
            return line.strip()
    raise Failed("timed out" if child.wait() == -signal.SIGKILL else "ended early")


@dataclass
class ModelServer:
    url: str
    pid: int

    def stats(self) -> Json:
        return control(self.url)

    def reset(self) -> None:
        control(self.url, "/reset")

    def check_calls(self, runs: int, each: int = CALLS_PER_RUN) -> None:
        stats = self.stats()
        if {stats["started"], stats["streamed"], stats["finished"]} != {each * runs}:
            raise Failed(f"{runs} runs did not make {each} streamed, finished calls each: {stats}")


@contextmanager
def model_server(*flags: object) -> Iterator[ModelServer]:
    script = Path(__file__).with_name("model_server.py")
    with process(sys.executable, script, "--port", 0, *flags) as server:
        yield ModelServer(expect(server, "http"), server.pid)


@contextmanager
def postgres_server() -> Iterator[Postgres]:
    with scratch_folder() as folder:
        server = Postgres(folder / "postgres")
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def database(server: Postgres) -> Iterator[str]:
    """The URL of a new database. Dropping it leaves no vacuum for the next sample to pay for."""
    name = f"bench_{secrets.token_hex(4)}"
    with psycopg.connect(server.url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server.url)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@dataclass
class RotaStack:
    url: str
    token: str
    pid: int
    ready_seconds: float = 0
    all_workers_seconds: float = 0

    @property
    def client_settings(self) -> dict[str, str]:
        return {"ROTA_URL": self.url, "ROTA_TOKEN": self.token}

    def processes(self) -> Processes:
        roles = defaultdict(list)
        for member in family(self.pid):
            with suppress(psutil.NoSuchProcess):
                roles[_role(member)].append(member)
        return roles

    def online_workers(self) -> int:
        headers = {"Authorization": f"Bearer {self.token}"}
        nodes = urllib3.request("GET", f"{self.url}/api/nodes", headers=headers).json()["data"]
        return sum(node["status"] == "online" for node in nodes)


def _role(member: psutil.Process) -> str:
    if member.name().startswith(("valkey", "redis")):
        return "redis"
    if member.name().startswith("postgres"):
        return "postgres"
    words = member.cmdline()
    return "workers" if "rota_workers" in words else "api" if "rota_api" in words else "supervisor"


@contextmanager
def rota_stack(home: Path, model_url: str, *flags: object, **settings: str) -> Iterator[RotaStack]:
    """`rota up`, once its API answers and every worker is online. `settings`: its environment."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex(16)
    env = environment(
        ROTA_HOME=str(home),
        ROTA_TOKEN=token,
        ROTA_MODEL="openai:lead",
        OPENAI_BASE_URL=model_url,
        OPENAI_API_KEY="unused",
        **settings,
    )
    command = [*map(str, (ROTA, "up", "--port", port, *flags))]
    start = time.monotonic()
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True) as up,
    ):
        stack = RotaStack(f"http://127.0.0.1:{port}", token, up.pid)

        def wait_for(condition: Callable[[str], Any]) -> Any:
            while not (found := condition(said := Path(log.name).read_text())):
                if up.poll() is not None or time.monotonic() > start + 300:
                    raise Failed(f"rota up did not get ready: {said[-2000:]}")
                time.sleep(0.02)
            return found

        try:
            workers = int(wait_for(re.compile(r"Workers +(\d+)\D").search)[1])
            stack.ready_seconds = time.monotonic() - start
            wait_for(lambda _: stack.online_workers() >= workers)
            stack.all_workers_seconds = time.monotonic() - start
            yield stack
        finally:
            up.terminate()


def family(*pids: int) -> list[psutil.Process]:
    """These processes and all their descendants."""
    parents = [psutil.Process(pid) for pid in pids]
    return parents + [child for parent in parents for child in parent.children(recursive=True)]


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """User and system time, with that of children that have ended."""
    seconds = 0.0
    for member in processes:
        with suppress(psutil.NoSuchProcess, OSError):
            used = member.cpu_times()
            # Linux's clock id for a process's CPU time, which is finer than psutil's 10 ms ticks.
            own = time.clock_gettime(~member.pid << 3 | 2)
            seconds += own + used.children_user + used.children_system
    return seconds


def forget_peaks(processes: Iterable[psutil.Process]) -> None:
    """Each one's peak of memory starts afresh. A child may have ended since it was listed."""
    for member in processes:
        with suppress(FileNotFoundError, ProcessLookupError):
            Path(f"/proc/{member.pid}/clear_refs").write_text("5")


def peak_rss_mb(processes: Iterable[psutil.Process]) -> float:
    """The sum of each process's own peak. Linux only."""
    kilobytes = 0
    for member in processes:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{member.pid}/status").read_text()
            kilobytes += int(status.split("VmHWM:")[1].split()[0])
    return kilobytes / 1024
