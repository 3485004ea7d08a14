"""What `docker-compose config` makes of the compose file. No container is started."""

import json
import os
import re
import shutil
import stat
import subprocess

import pytest

from rota_services.host import programs
from tests.deploy.conftest import ROOT, program
from tests.support.balancer import CONFIGURATION

SECRETS = [
    "POSTGRES_PASSWORD",
    "REDIS_PASSWORD",
    "ROTA_TOKEN",
    "ROTA_SECRET_KEY",
    "ROTA_FLOWER_PASSWORD",
]


@pytest.fixture
def project(tmp_path):
    """The compose file, beside the .env that the manual's line writes."""
    program("openssl")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    (line,) = re.findall(
        r"^\(umask .*", (ROOT / "docs/operations/deploy.md").read_text(), re.MULTILINE
    )
    subprocess.run(["sh", "-c", line], cwd=tmp_path, check=True)
    return tmp_path


def config(project, **env):
    compose = programs.fetch("docker-compose", ["docker-compose 5.*"]) / "bin" / "docker-compose"
    env |= {"HOME": str(project), "PATH": os.defpath}
    argv = [compose, "config", "--format", "json"]
    return subprocess.run(argv, cwd=project, env=env, capture_output=True, text=True)


def services(project, **env):
    done = config(project, **env)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def test_only_the_balancer_and_flower_are_published_and_only_to_this_host(project):
    found = services(project)

    published = {
        name: (port["host_ip"], port["target"])
        for name, service in found.items()
        for port in service.get("ports", [])
    }
    assert published == {"nginx": ("127.0.0.1", 8080), "flower": ("127.0.0.1", 5555)}
    assert stat.S_IMODE((project / ".env").stat().st_mode) == 0o600


def test_nginx_names_the_apis_and_they_wait_for_the_migration(project):
    found = services(project)

    upstreams = dict(re.findall(r"server (\S+):(\d+)", CONFIGURATION.read_text()))
    apis = {name: each for name, each in found.items() if "api" in (each.get("command") or [])}
    assert len(apis) == 2
    assert upstreams == {name: each["command"][-1] for name, each in apis.items()}
    for name in (*apis, "worker"):
        wait = found[name]["depends_on"]["migrate"]["condition"]
        assert wait == "service_completed_successfully"


def test_the_servers_are_one_machine_whose_name_and_disk_outlast_them(project):
    found = services(project)

    for each in (found[name] for name in ("api-1", "api-2", "worker")):
        (disk,) = each["volumes"]
        assert (disk["type"], disk["source"], disk["target"]) == ("volume", "home", "/home/rota")
        assert each["environment"]["ROTA_MACHINE"] == "docker"


@pytest.mark.parametrize("drain, grace", [("", "35s"), ("110", "2m0s")])
def test_a_worker_is_given_longer_than_its_drain(project, drain, grace):
    worker = services(project, ROTA_DRAIN_SECONDS=drain)["worker"]

    assert worker["environment"]["ROTA_DRAIN_SECONDS"] == (drain or "25")
    assert worker["stop_grace_period"] == grace


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(project, secret):
    done = config(project, **{secret: ""})

    assert done.returncode != 0 and secret in done.stderr
