"""Workers that `rota up` keeps only while there is work, since each holds about 90 MB."""

import time
from collections.abc import Sequence
from pathlib import Path

from rota_local.restarts import Restarter

IDLE_SECONDS = 30


class Spares:
    def __init__(self, workers: Sequence[Restarter], busy_file: Path) -> None:
        self.resting = False
        self._workers, self._busy_file = workers, busy_file
        busy_file.touch()

    def tend(self) -> None:
        try:
            self.resting = time.time() - self._busy_file.stat().st_mtime > IDLE_SECONDS
        except OSError:
            self.resting = False
        for worker in self._workers:
            worker.wanted = not self.resting
