"""Whether a call took effect as often as the model was told that it had."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.chaos_work import job_of
from rota.testing.model_server.script import Call
from rota_services.engine.prompts import OUTCOME_UNKNOWN


@dataclass(frozen=True)
class Effect:
    what: str
    times: int
    told: str  # The call's result.
    success: str  # How the result begins if the call has worked.

    @property
    def is_unknown(self) -> bool:
        return OUTCOME_UNKNOWN in self.told

    @property
    def is_once(self) -> bool:
        """Or not at all, if the model was told that it could be either."""
        if self.is_unknown:
            return self.times <= 1
        return self.times == 1 and self.told.startswith(self.success)

    @property
    def is_refused(self) -> bool:
        return self.times == 0 and "a person refused" in self.told


def calling_once(
    calls_for: Callable[[str], list[tuple]], told: dict[str, list[str]]
) -> Callable[[Call], list[tuple]]:
    """A member's part: it makes a job's calls, notes in `told` what came of them, and stops."""

    def part(call: Call) -> list[tuple]:
        job = job_of(call)
        if results := _last_results(call):
            told[job] = results
            return []
        return calls_for(job)

    return part


def _last_results(call: Call) -> list[str]:
    """What came of the model's last calls, in their order. Empty if it has been spoken to since."""
    if not call.messages[-1]["call_id"]:
        return []
    results = {message["call_id"]: message["text"] for message in call.messages}
    asked = next(message for message in reversed(call.messages) if message["tool_calls"])
    return [results[each["id"]] for each in asked["tool_calls"]]
