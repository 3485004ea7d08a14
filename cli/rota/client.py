"""The client that blocks. Its methods are in `rota.calls`."""

from typing import TYPE_CHECKING, Unpack, overload

from rota.blocking_wire import BlockingWire
from rota.calls.base import PAGE_SIZE, Blocking, api_path, given
from rota.calls.everything import AllCalls
from rota.calls.runs import RunOptions
from rota.records import Run
from rota.transport import RETRY_SECONDS, SILENCE_SECONDS, Transport, locate
from rota.wire import finish

if TYPE_CHECKING:
    from rota.records import Model

__all__ = ["PAGE_SIZE", "Client", "api_path", "given"]


class Client(AllCalls[Blocking]):
    """Talks to one Rota server. Threads may share it.

    `url` and `token` default to ROTA_URL and ROTA_TOKEN, then to the stack running in ROTA_HOME.
    `space`, by default ROTA_SPACE, is where it works, if not in the token's default space.
    Once the server has been reached, requests ride out an outage of up to `retry_seconds`.
    An event stream that is silent for `silence_seconds` is taken for dead, and reopened.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        space: str | None = None,
        retry_seconds: float = RETRY_SECONDS,
        silence_seconds: float = SILENCE_SECONDS,
    ) -> None:
        url, token = locate(url, token)
        transport = Transport(BlockingWire(url), url, token, retry_seconds, silence_seconds, space)
        super().__init__(transport, Blocking())

    @overload
    def run(self, team: str, goal: str | None = None, **options: Unpack[RunOptions]) -> Run: ...
    @overload
    def run(
        self,
        team: str,
        goal: str | None = None,
        *,
        output: "type[Model]",
        **options: Unpack[RunOptions],
    ) -> "Model": ...
    def run(
        self,
        team: str,
        goal: str | None = None,
        *,
        output: "type[Model] | None" = None,
        **options: Unpack[RunOptions],
    ) -> "Run | Model":
        """Start a run and see it complete. With `output`, gives its result as that model."""
        return finish(self._run(team, goal, output, options))
