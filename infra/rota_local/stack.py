"""The processes of one stack, and the order in which they start and stop."""

import errno
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rota_local import configuration, postgres, probes, small_model, valkey
from rota_local.child import START_SECONDS, Child
from rota_local.home import SECRET_KEY_FILE
from rota_local.ports import HOST, bind_error, free_port
from rota_local.roles import Api, Flower, Migration, Worker
from rota_services.errors import Conflict, Unavailable
from rota_services.host import programs
from rota_services.host.files import kept_secret

FLOWER_PASSWORD_FILE = "flower-password"

_POLL_SECONDS = 0.03
_DRAIN_MARGIN_SECONDS = 5


@dataclass(frozen=True)
class Options:
    port: int | None  # None: any free one.
    workers: int
    flower: bool = False
    elastic: bool = False  # All workers but one leave while there is no work.
    need_model: bool = True


class Stack:
    def __init__(self, home: Path, options: Options, say: Callable[[str], None]) -> None:
        """Check all that was given, then fetch what is missing. Starts nothing."""
        given = configuration.load(home)
        if options.port:
            _check_port(options.port)
        env = dict(os.environ)
        logs = home / "logs"
        self._drain_seconds = given.drain_seconds

        if given.redis_url:
            probes.ping_redis(given.redis_url.get_secret_value())
        if given.database_url:
            env["DATABASE_URL"] = given.database_url.get_secret_value()
            probes.schema_is_current(env["DATABASE_URL"])

        self._stores: list[Child] = []
        if not given.database_url:
            programs.fetch(*postgres.PROGRAM)
            database = postgres.Postgres(home / "postgres", log=logs / "postgres.log")
            env["DATABASE_URL"] = database.url
            self._stores.append(database)
        if not given.redis_url:
            programs.fetch(*valkey.PROGRAM)
            broker = valkey.Valkey(home / "valkey", log=logs / "valkey.log")
            env["REDIS_URL"] = broker.url
            self._stores.append(broker)

        self.model = configuration.own_model()
        self._models: list[Child] = []
        if options.need_model and configuration.leaves_room_for_small_model():
            if not small_model.is_fetched():
                say(f"No model is set, so Rota will use a small local one. {small_model.ADVICE}")
            small_model.fetch()
            model = small_model.SmallModel(home / small_model.FOLDER, log=logs / "model.log")
            env |= small_model.environment(home / small_model.FOLDER)
            self.model = small_model.MODEL
            if options.workers:  # The API needs only to know of it.
                self._models.append(model)

        token = given.token.get_secret_value() if given.token else kept_secret(home / "token")
        env["ROTA_TOKEN"] = token
        if not given.secret_key:
            env["ROTA_SECRET_KEY"] = kept_secret(home / SECRET_KEY_FILE)

        self._database_url = env["DATABASE_URL"]
        self._migration = Migration(home, env)
        api_port = options.port or free_port()
        env["ROTA_PUBLIC_URL"] = given.public_url or f"http://{HOST}:{api_port}"
        self.flower: Flower | None = None
        if options.flower:
            password = env.get("ROTA_FLOWER_PASSWORD") or kept_secret(home / FLOWER_PASSWORD_FILE)
            taken = api_port == Flower.DEFAULT_PORT
            port = free_port(None if taken else Flower.DEFAULT_PORT)
            self.flower = Flower(home, env | {"ROTA_FLOWER_PASSWORD": password}, port)
            env = env | {"ROTA_FLOWER_URL": given.flower_url or self.flower.url}
        self.busy_file = home / "busy" if options.elastic else None
        if self.busy_file:
            env = env | {"ROTA_BUSY_FILE": str(self.busy_file)}
        self.api = Api(home, env, api_port)
        self.workers = [Worker(home, env, n + 1, self.api) for n in range(options.workers)]
        self._fronts: list[Child] = [self.api, *([self.flower] if self.flower else [])]

    @property
    def children(self) -> list[Child]:
        return [*self._stores, *self._models, *self._fronts, *self.workers]

    def start(self, pause: Callable[[float], None]) -> None:
        """Return once a run can be served. `pause` sleeps, and may raise to abandon the start."""
        # Imports are most of the wait, so further workers and Flower stay out of the way for now.
        first = [*self._stores, *self._models, self.api, *self.workers[:1]]
        for child in first:
            child.launch()
        _await(self._stores, pause)
        if not probes.schema_is_current(self._database_url):
            self._migrate(pause)
        _await(first, pause)

    def start_the_rest(self) -> None:
        for child in (*self._fronts[1:], *self.workers[1:]):
            child.launch()

    def _migrate(self, pause: Callable[[float], None]) -> None:
        self._migration.launch()
        while self._migration.is_running():
            pause(_POLL_SECONDS)
        self._migration.stop()
        if not self._migration.has_succeeded():
            raise Unavailable(f"The database was not migrated: {self._migration.last_words()}.")

    def stop(self, hurried: Callable[[], bool]) -> None:
        """Workers drain while all that they need is still there, until `hurried` says otherwise."""
        for worker in self.workers:
            worker.ask_to_stop()
        deadline = time.monotonic() + self._drain_seconds + _DRAIN_MARGIN_SECONDS
        told_twice = False
        while any(w.is_running() for w in self.workers) and time.monotonic() < deadline:
            if not told_twice and (told_twice := hurried()):
                deadline = min(deadline, time.monotonic() + _DRAIN_MARGIN_SECONDS)
                for worker in self.workers:
                    worker.ask_to_stop()
            time.sleep(0.01)
        for worker in self.workers:
            worker.kill()
        for group in ([self._migration, *self._fronts, *self._models], self._stores):
            for child in group:
                child.ask_to_stop()
            for child in group:
                child.await_stop()


def _await(children: list[Child], pause: Callable[[float], None]) -> None:
    deadline = time.monotonic() + START_SECONDS
    for child in children:
        while not child.has_started(deadline):
            for other in children:
                other.require_running()  # It may be the reason that this one is not ready.
            pause(_POLL_SECONDS)


def _check_port(port: int) -> None:
    if error := bind_error(port):
        state = "is in use" if error.errno == errno.EADDRINUSE else "is closed to this user"
        raise Conflict(f"Port {port} {state}. Choose another with --port.")
