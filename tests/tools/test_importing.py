import sys
import threading
from types import SimpleNamespace

import gevent
import pytest

from rota_workers.importing import import_in_thread


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    return lambda name, code: (tmp_path / f"{name}.py").write_text(code)


def test_two_slow_imports_never_overlap(module, monkeypatch):
    monkeypatch.setitem(sys.modules, "marks", SimpleNamespace(second=threading.Event()))
    module("slow_first", "import marks\noverlapped = marks.second.wait(0.2)")
    module("slow_second", "import marks\nmarks.second.set()")
    both = [gevent.spawn(import_in_thread, name) for name in ("slow_first", "slow_second")]
    gevent.joinall(both, raise_error=True)

    assert not sys.modules["slow_first"].overlapped


def test_an_import_that_failed_is_tried_again(module):
    module("flaky", "raise OSError('too many open files')")
    with pytest.raises(OSError, match="too many"):
        import_in_thread("flaky")
    module("flaky", "loaded = True")
    import_in_thread("flaky")

    assert sys.modules["flaky"].loaded
