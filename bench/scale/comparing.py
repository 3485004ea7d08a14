"""Sets two samples of a job side by side, and marks what grew too much."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.scale.interfaces import INTERFACES
from bench.scale.measuring import Sample, Timing

MISSED = ": missed"
CALL_COLUMNS = ("Job", "Through", "Call", "ms", "CPU ms")
_UNJUDGED = ("wall ms", "more MB")  # One has the model server's time, and the other is often 0.


@dataclass(frozen=True)
class Comparison:
    title: str
    small: Sample
    large: Sample
    most_growth: float

    @property
    def columns(self) -> tuple[str, ...]:
        return ("Job", *self.small.figures, *INTERFACES)

    def row(self) -> list[str]:
        figures = (
            self._cell(small, self.large.figures[name], judged=name not in _UNJUDGED)
            for name, small in self.small.figures.items()
        )
        return [self.title, *figures, *map(self._through, INTERFACES)]

    def row_for_each_call(self) -> Iterator[list[str]]:
        for small, large in self._calls():
            cells = self._cell(small.ms, large.ms), self._cell(small.cpu_ms, large.cpu_ms, False)
            yield [self.title, small.use.interface, f"`{small.use.name}`", *cells]

    def _through(self, interface: str) -> str:
        """A call that missed, or else the slowest."""
        calls = [(a.ms, b.ms) for a, b in self._calls() if a.use.interface == interface]
        if not calls:
            return ""
        return self._cell(*max(calls, key=lambda ms: (self._grew_too_much(*ms), ms[1])))

    def _calls(self) -> Iterator[tuple[Timing, Timing]]:
        return zip(self.small.timings, self.large.timings, strict=True)

    def _grew_too_much(self, small: float, large: float) -> bool:
        return large > self.most_growth * small

    def _cell(self, small: float, large: float, judged: bool = True) -> str:
        return f"{small:.0f}; {large:.0f}{MISSED * (judged and self._grew_too_much(small, large))}"
