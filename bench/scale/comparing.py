"""Sets two samples of a job side by side, and marks what grew too much."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.scale.interfaces import INTERFACES
from bench.scale.measuring import MEMORY, MOCKS, WALL, Sample, Timing

MISSED = ": missed"
CALL_COLUMNS = ("Job", "Through", "Call", "ms", "CPU ms")
_LEAST_MB = 2  # The peak often does not move at all, which is nothing to multiply.


@dataclass(frozen=True)
class Comparison:
    title: str
    small: Sample
    large: Sample
    most_growth: float

    @property
    def columns(self) -> tuple[str, ...]:
        return ("Job", *self.small.figures, *INTERFACES)

    @property
    def missed(self) -> bool:
        return any(MISSED in cell for cell in self.row())

    def row(self) -> list[str]:
        return [self.title, *map(self._figure, self.small.figures), *map(self._through, INTERFACES)]

    def row_for_each_call(self) -> Iterator[list[str]]:
        for small, large in self._calls():
            cells = self._timing(small.ms, large.ms), _cell(small.cpu_ms, large.cpu_ms)
            yield [self.title, small.use.interface, f"`{small.use.name}`", *cells]

    def _figure(self, name: str) -> str:
        return _cell(self.small.figures[name], self.large.figures[name], self._outgrew(name))

    def _outgrew(self, name: str) -> bool:
        small, large = self.small.figures, self.large.figures
        if name == WALL:  # A model is sent the whole transcript each time, and the mock checks it.
            return self._grew_too_much(small[WALL] - small[MOCKS], large[WALL] - large[MOCKS])
        least = _LEAST_MB if name == MEMORY else 0
        return name != MOCKS and self._grew_too_much(max(small[name], least), large[name])

    def _through(self, interface: str) -> str:
        """A call that missed, or else the slowest."""
        calls = [(a.ms, b.ms) for a, b in self._calls() if a.use.interface == interface]
        if not calls:
            return ""
        return self._timing(*max(calls, key=lambda ms: (self._grew_too_much(*ms), ms[1])))

    def _calls(self) -> Iterator[tuple[Timing, Timing]]:
        return zip(self.small.timings, self.large.timings, strict=True)

    def _grew_too_much(self, small: float, large: float) -> bool:
        return large > self.most_growth * small

    def _timing(self, small: float, large: float) -> str:
        return _cell(small, large, self._grew_too_much(small, large))


def _cell(small: float, large: float, missed: bool = False) -> str:
    return f"{small:.0f}; {large:.0f}{MISSED * missed}"
