"""rota doctor."""

import json
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rota_local.postgres import Postgres
from tests.support.http import serving


def failures(machine, **env):
    done = machine.run("doctor", "--json", **env)
    failed = {c["name"]: c for c in json.loads(done.stdout) if not c["ok"]}
    assert done.returncode == (1 if failed else 0)
    return {name: f"{check['detail']} | {check['advice']}" for name, check in failed.items()}


class ModelList(BaseHTTPRequestHandler):
    def do_GET(self):
        anthropic = "anthropic-version" in self.headers
        key = self.headers["x-api-key" if anthropic else "authorization"]
        right = key == ("right" if anthropic else "Bearer right")
        self.send_response_only(404 if self.path != "/v1/models" else 200 if right else 401)
        self.end_headers()


def test_a_fresh_machine_is_healthy_and_stays_untouched(machine, model, tmp_path):
    assert failures(machine, ROTA_CACHE=str(tmp_path / "cache")) == {}
    assert not machine.home.exists()
    assert not (tmp_path / "cache").exists()
    assert model.calls == []


@pytest.mark.parametrize(("provider", "path"), [("OPENAI", "/v1"), ("ANTHROPIC", "")])
def test_it_tells_a_wrong_key_from_a_right_one(machine, provider, path):
    with serving(HTTPServer(("127.0.0.1", 0), ModelList)) as server:
        machine.env["ROTA_MODEL"] = f"{provider.lower()}:any"
        machine.env[f"{provider}_BASE_URL"] = f"http://127.0.0.1:{server.server_port}{path}"
        key = f"{provider}_API_KEY"

        assert failures(machine, **{key: "right"}) == {}
        assert failures(machine, **{key: "wrong"})["model"].endswith(f"the key | Check {key}.")


def test_it_names_each_thing_that_is_wrong(machine, tmp_path, request):
    unmigrated = Postgres(tmp_path / "outside")
    unmigrated.start()
    request.addfinalizer(unmigrated.stop)
    machine.home.mkdir()
    (machine.home / "token").touch()
    (machine.home / "token").chmod(0o644)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        found = failures(
            machine,
            DATABASE_URL=unmigrated.url,
            REDIS_URL=f"redis://{address}",
            OPENAI_BASE_URL=f"http://{address}/v1",
        )

    assert found.keys() == {"home", "schema", "redis", "model"}
    assert "chmod 600" in found["home"]
    assert "rota migrate" in found["schema"]
    assert "REDIS_URL" in found["redis"]
    assert "OPENAI_BASE_URL" in found["model"]


def test_it_finds_a_typo_in_the_settings_file(machine):
    machine.home.mkdir()
    (machine.home / "settings.toml").write_text("drain_secnods = 3")
    assert "drain_secnods" in failures(machine)["settings"]


def test_it_says_whether_members_can_search(machine):
    def search(**env):
        checks = json.loads(machine.run("doctor", "--json", **env).stdout)
        return next(check for check in checks if check["name"] == "search")

    none = search()
    assert "openai:gpt-4o cannot search" in none["detail"] and "SEARXNG_URL" in none["advice"]
    for env in ({"ROTA_WEB__BRAVE_KEY": "k"}, {"ROTA_PROVIDERS__OPENAI__WEB_SEARCH": "true"}):
        found = search(**env)
        assert found["detail"].startswith("through") and not found["advice"]


@pytest.mark.usefixtures("warm")
def test_apply_run_and_doctor_name_the_members_that_lack_something(machine):
    (machine.folder / "desk.yaml").write_text(
        "name: desk\nmembers:\n"
        "  - {name: editor, folder: .}\n"
        "  - {name: scout, tools: [web]}\n"
        "  - {name: able, tools: [web], model: 'gateway:gpt-4.1'}\n"
    )
    url = machine.env["OPENAI_BASE_URL"]
    gateway = {"base_url": url, "price_list": "openai", "web_search": True}
    machine.env["ROTA_PROVIDERS"] = json.dumps({"gateway": gateway})
    warning = "scout can fetch pages but not search"

    applied = machine.run("apply", "desk.yaml").stderr
    assert warning in applied and "editor cannot open a folder" in applied
    assert "search" not in machine.run("apply", "desk.yaml", ROTA_WEB__BRAVE_KEY="k").stderr
    machine.up()
    assert warning in machine.run("run", "desk", "Go").stderr
    assert warning in machine.run("run", "desk", "Go", "--detach").stderr
    assert f"team desk: {warning}" in machine.run("doctor").stdout
    remote = {"ROTA_URL": machine.server["url"], "ROTA_TOKEN": machine.server["token"]}
    assert f"team desk: {warning}" in machine.run("doctor", **remote).stdout
