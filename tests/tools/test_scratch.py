from pathlib import Path

from rota_services.errors import Unavailable
from rota_services.files import thread_files
from rota_workers.tools import scratch


def test_a_copy_of_the_threads_files_waits_for_postgres(monkeypatch):
    """No real outage can be timed to fall between a claim and this read."""
    answers = iter([Unavailable("Postgres cannot be used."), []])

    class Storage:
        def do(self, action, thread_id):
            assert action is thread_files.listing
            if isinstance(answer := next(answers), Exception):
                raise answer
            return answer

    monkeypatch.setattr(scratch, "storage", Storage)
    with scratch.scratch_copy("thread") as copy:
        assert Path(copy.path).is_dir() and next(answers, None) is None
