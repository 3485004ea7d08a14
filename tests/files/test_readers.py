"""The processes that read documents and pages."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from rota.testing import eventually
from rota_services.files import reader_process
from rota_services.files.reader_process import Readers, Unreadable
from tests.tools.support import await_gone


@pytest.fixture
def readers(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    return Readers("toy_reader", seconds=600, at_once=1)


def test_one_process_serves_reading_after_reading_each_with_a_deadline(readers):
    first, large = readers.read(b"pid"), os.urandom(3 * 2**20)

    assert readers.read(large, "a\nb", None) == b"('a\\nb', None)" + large
    assert readers.read(b"") == b"()"
    assert all(int(readers.read(b"alarm")) > 0 for _ in range(2))
    assert readers.read(b"pid") == first


@pytest.mark.parametrize(
    ("data", "why"),
    [(b"refuse", "^It is torn$"), (b"crash", "status 7"), (b"swell", "over 1,024 MB of memory")],
)
def test_a_process_that_failed_is_not_used_again(readers, data, why):
    first = int(readers.read(b"pid"))
    with pytest.raises(Unreadable, match=why):
        readers.read(data)

    assert not psutil.pid_exists(first) and int(readers.read(b"pid")) != first


@pytest.mark.usefixtures("readers")
def test_a_reading_ends_at_its_deadline():
    with pytest.raises(Unreadable, match="over 1 s"):
        Readers("toy_reader", seconds=1, at_once=1).read(b"hang")


def test_one_that_died_while_it_waited_is_replaced(readers):
    first = int(readers.read(b"pid"))
    os.kill(first, signal.SIGKILL)
    await_gone([first])

    assert int(readers.read(b"pid")) != first


def test_an_idle_one_is_ended(readers, monkeypatch):
    monkeypatch.setattr(reader_process, "IDLE_SECONDS", 0)
    pid = int(readers.read(b"pid"))

    eventually(lambda: not psutil.pid_exists(pid))
