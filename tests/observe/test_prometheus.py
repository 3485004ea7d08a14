"""The files in infra/monitoring, under a real Prometheus."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from rota.testing import eventually
from rota.testing.cluster import status_of
from rota.testing.ports import free_port
from rota_services.host.programs import fetch
from tests.observe.scraping import METRICS_TOKEN, Scrape
from tests.support.http import opened

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "infra/monitoring"
RULES = yaml.safe_load((SHIPPED / "alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((SHIPPED / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


@pytest.fixture
def prometheus(stack, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "monitoring")
    config = (folder / "prometheus.yml").read_text().replace("15s", "500ms")
    (folder / "prometheus.yml").write_text(config.replace(":7682", f":{stack.apis[0].port}"))
    (folder / "metrics-token").write_text(f"{METRICS_TOKEN}\n")
    address = f"127.0.0.1:{free_port()}"

    def ask(path, **query):
        with opened(f"http://{address}", None, "GET", f"/api/v1/{path}?{urlencode(query)}") as got:
            answer = json.load(got)
        assert answer["status"] == "success", (query, answer)
        return answer["data"]

    program = fetch("prometheus", ["prometheus"]) / "bin/prometheus"
    with subprocess.Popen([program, f"--web.listen-address={address}"], cwd=folder) as server:
        try:
            eventually(lambda: server.poll() or status_of(f"http://{address}/-/ready") == 200)
            assert server.poll() is None
            yield ask
        finally:
            server.kill()


def test_prometheus_scrapes_rota_and_evaluates_every_rule_and_panel(prometheus):
    eventually(lambda: prometheus("query", query="rate(rota_runs_total[1m])")["result"])

    for query in QUERIES:
        prometheus("query", query=re.sub(r"\$__\w+", "1m", query))
    rules = prometheus("rules")["groups"][0]["rules"]
    assert [rule["health"] for rule in rules] == ["ok"] * len(RULES)
    assert prometheus("query", query="up")["result"][0]["value"][1] == "1"


def test_every_metric_that_is_named_is_exposed_and_every_one_is_documented(stack):
    exposed = dict(re.findall(r"^# TYPE (\S+) (\S+)", Scrape(stack.apis[0]).text, re.MULTILINE))
    series = {f"{name}_bucket" if kind == "histogram" else name for name, kind in exposed.items()}
    expressions = " ".join([*QUERIES, *(rule["expr"] for rule in RULES)])
    manual = (ROOT / "docs/operations/monitoring.md").read_text()

    assert set(re.findall(r"rota_\w+", expressions)) <= series
    assert set(re.findall(r"`(rota_\w+)`", manual)) == set(exposed)


def test_every_alert_says_what_to_do():
    assert all(rule["annotations"].keys() == {"summary", "action"} for rule in RULES)
