"""What `rota doctor` looks at. It starts nothing, writes nothing and pays for nothing."""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from pydantic import SecretStr

from rota_local import (
    configuration,
    loopback,
    model_probe,
    postgres,
    probes,
    small_model,
    valkey,
)
from rota_local.home import SERVER_FILE, Server, home, running_server
from rota_local.stores import embedded_url
from rota_services.db.schema.access import SpacePolicy
from rota_services.errors import Invalid, Refusal, Unavailable
from rota_services.host import downloads, programs
from rota_services.host.places import cache
from rota_services.policy import searching
from rota_services.policy.rules import Rules
from rota_services.settings import settings
from rota_services.spaces import DEFAULT

_SECRETS = (SERVER_FILE, "token", "flower-password", "*/password")
_STOPPED = "embedded, not running; `rota up` or `rota run` starts it"
_HOME_ROOM = 200e6
_PROGRAMS_ROOM = 400e6
_SMALL_MODEL_ROOM = 2.5e9  # The server, and the weights before and after conversion.


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    advice: str = ""


def checks() -> list[Check]:
    found = [_run("home", _home), _run("cache", _cache), _run("settings", _settings)]
    if not found[-1].ok:
        return found  # All the rest depends on them.
    server = running_server()
    found += [_run("disk", _disk), _run("programs", _programs)]
    found.append(database := _run("postgres", lambda: _postgres(server)))
    if database.ok:
        found.append(_run("schema", lambda: _schema(server)))
    return [
        *found,
        _run("redis", lambda: _redis(server)),
        _run("workers", lambda: _workers(server)),
        _run("model", lambda: _model(server)),
        _search(),
        *team_checks(_team_warnings(server)),
    ]


def team_checks(warnings: list[tuple[str, str]]) -> list[Check]:
    """Each comes with its team's name. None fails: a team may be meant to do without."""
    return [Check(f"team {name}", True, warning) for name, warning in warnings]


def _run(name: str, look: Callable[[], str]) -> Check:
    try:
        return Check(name, True, look())
    except Refusal as refusal:
        # A refusal names its cause, then says what to do.
        cause, _, advice = str(refusal).rpartition(". ")
        return Check(name, False, cause, advice) if cause else Check(name, False, advice)
    except OSError as error:
        return Check(name, False, str(error), "Check the permissions of ROTA_HOME and ROTA_CACHE.")


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))


def _is_writable(folder: Path) -> bool:
    return _nearest(folder).is_dir() and os.access(_nearest(folder), os.W_OK | os.X_OK)


def _home() -> str:
    folder = home()
    advice = "Set ROTA_HOME to a folder of your own."
    if not _is_writable(folder):
        raise Invalid(f"{folder} is not writable. {advice}")
    if (folder / "run").exists() and (folder / "run").stat().st_uid != os.geteuid():
        raise Invalid(f"{folder} belongs to another user. {advice}")
    for pattern in _SECRETS:
        for secret in folder.glob(pattern):
            if stat.S_IMODE(secret.stat().st_mode) & 0o077:
                raise Invalid(f"other users may read {secret}. Run chmod 600 on it.")
    return str(folder)


def _cache() -> str:
    if _is_writable(cache()):
        return str(cache())
    if downloads.is_complete(programs.prefix(*postgres.PROGRAM)):
        return f"{cache()} (read-only)"
    raise Invalid(f"{cache()} is not writable. Set ROTA_CACHE to a folder of your own.")


def _settings() -> str:
    configuration.load(home())
    file = os.environ.get("ROTA_SETTINGS")
    return f"valid, from the environment{f' and {file}' if file else ''}"


def _needed_programs() -> dict[str, bool]:
    """Whether each program that these settings call for is installed."""
    wanted = [
        *([] if settings().database_url else [postgres.PROGRAM]),
        *([] if settings().redis_url else [valkey.PROGRAM]),
    ]
    found = {name: downloads.is_complete(programs.prefix(name, specs)) for name, specs in wanted}
    if configuration.leaves_room_for_small_model():
        found[small_model.NAME] = small_model.is_fetched()
    return found


def _disk() -> str:
    to_fetch = sum(
        _SMALL_MODEL_ROOM if name == small_model.NAME else _PROGRAMS_ROOM / 2
        for name, installed in _needed_programs().items()
        if not installed
    )
    for folder, room in ((home(), _HOME_ROOM), (cache(), to_fetch)):
        if (free := shutil.disk_usage(_nearest(folder)).free) < room:
            raise Unavailable(f"{free / 1e9:.1f} GB free at {folder}. Free {room / 1e9:.1f} GB.")
    return f"{shutil.disk_usage(_nearest(home())).free / 1e9:.0f} GB free"


def _programs() -> str:
    states = [
        f"{name} {'installed' if installed else 'downloads on first use'}"
        for name, installed in _needed_programs().items()
    ]
    return ", ".join(states) or "none needed"


def _url(given: SecretStr | None, server: Server | None, kind: ModuleType) -> str | None:
    if given:
        return given.get_secret_value()
    return embedded_url(kind) if server else None


def _absent(server: Server | None) -> str:
    return "not checked: the running server was given its own URL" if server else _STOPPED


def _postgres(server: Server | None) -> str:
    if not (url := _url(settings().database_url, server, postgres)):
        return _absent(server)
    probes.schema_is_current(url)
    return "answers"


def _schema(server: Server | None) -> str:
    if not (url := _url(settings().database_url, server, postgres)):
        return "checked at each start"
    if not probes.schema_is_current(url):
        raise Unavailable("not that of this release. Run `rota migrate`, or restart `rota up`.")
    return "up to date"


def _redis(server: Server | None) -> str:
    if not (url := _url(settings().redis_url, server, valkey)):
        return _absent(server)
    probes.ping_redis(url)
    return "answers"


def _workers(server: Server | None) -> str:
    if not server:
        return "no server runs from this home; set ROTA_URL to check another"
    if not server.has_workers:
        return "none is needed: the server was started for a command that only reads"
    nodes = loopback.api_list(server.url, "/api/nodes", server.token)
    if nodes is None:
        raise Unavailable(f"{server.url} does not answer. See {home() / 'logs' / 'api.log'}.")
    if not (online := sum(node["status"] == "online" for node in nodes)):
        raise Unavailable(f"none is online. See {home() / 'logs' / 'worker-1.log'}.")
    return f"{online} online"


def _model(server: Server | None) -> str:
    if model := configuration.own_model():
        return f"{model}: {model_probe.probe(model)}"
    if not configuration.leaves_room_for_small_model():
        return "no default, so each member must name its own; ROTA_MODEL sets one"
    folder = home() / small_model.FOLDER
    serving = server and (folder / "process.json").exists()
    if serving and loopback.get(small_model.port_of(folder), "/health") is None:
        log = home() / "logs" / "model.log"
        raise Unavailable(f"{small_model.MODEL} does not answer. See {log}.")
    return f"{small_model.MODEL}, a demonstration model. {small_model.ADVICE}"


def _search() -> Check:
    """For the default model in a new space. Having no way is no failure: a team may need none."""
    rules, model = Rules(DEFAULT, SpacePolicy(space_id=""), {}), configuration.own_model()
    if not searching.can_search(rules, model):
        cause = f"{model or 'the default model'} cannot search, and no search service is set"
        return Check("search", True, f"{cause}, so `web` only fetches", searching.advice(rules))
    way = "the search service" if searching.has_service(rules) else f"the provider of {model}"
    return Check("search", True, f"through {way}")


def _team_warnings(server: Server | None) -> list[tuple[str, str]]:
    teams = loopback.api_list(server.url, "/api/teams", server.token) if server else None
    return [(team["name"], each) for team in teams or () for each in team.get("warnings", ())]
