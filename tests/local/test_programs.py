"""The cache of programs."""

import subprocess
import sys

import pytest

from rota_services.errors import Unavailable
from rota_services.host import programs

FETCH = "from rota_services.host.programs import fetch; print(fetch('zones', ['tzdata']))"


def test_parallel_fetches_download_once_into_a_cache_that_all_can_read(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTA_CACHE", str(tmp_path / "cache"))
    prefix = programs.prefix("zones", ["tzdata"])
    prefix.mkdir(parents=True)
    (prefix / "from-an-interrupted-install").touch()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    fetches = [subprocess.Popen([sys.executable, "-c", FETCH], umask=0o077, **pipes) for _ in "ab"]
    outputs, notices = zip(*(fetch.communicate() for fetch in fetches), strict=True)

    assert outputs == (f"{prefix}\n",) * 2
    assert "".join(notices).count("Downloading zones") == 1
    assert (prefix / "share/zoneinfo").stat().st_mode & 0o005 == 0o005
    assert not (prefix / "from-an-interrupted-install").exists()


def test_a_failed_fetch_is_one_line_and_is_not_taken_for_done(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTA_CACHE", str(tmp_path))
    for _ in range(2):
        with pytest.raises(Unavailable, match=r"\ACould not fetch zones: .*\Z"):
            programs.fetch("zones", ["tzdata >>> 1"])
