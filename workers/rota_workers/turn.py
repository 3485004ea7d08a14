"""The turn loop: do what the engine says, report what came of it, and repeat."""

from typing import TYPE_CHECKING, Any, Protocol

import gevent
import structlog
from gevent.queue import Queue
from msgspec.structs import replace

from rota_services.db.database import Database
from rota_services.db.tx import Action, P, T
from rota_services.engine import claims
from rota_services.engine.charges import interrupted
from rota_services.engine.moves import CallModel, Claim, Errand, ListTools, Move, RunCli, RunTools
from rota_services.errors import Refusal
from rota_services.models.calls import Message, Outcome, Progress, Request, ToolCall
from rota_services.signals import Delta
from rota_workers.equipping import equip
from rota_workers.errands import run_errand
from rota_workers.folder_locks import await_leftovers
from rota_workers.guards.newcomers import settle
from rota_workers.guards.survey import deep_folders
from rota_workers.runtimes.acp import load_cli_member
from rota_workers.runtimes.acp.host import Host
from rota_workers.runtimes.model import call_model
from rota_workers.stop import StopFlag, Stopped, Why
from rota_workers.telemetry import TurnWatch
from rota_workers.tools.toolbox import Toolbox
from rota_workers.workplace import real_folder

if TYPE_CHECKING:
    from rota_workers.runtimes.acp.member import CliMember
    from rota_workers.team_command.server import TeamSocket

log = structlog.get_logger(__name__)


class Engine(Protocol):
    """How a turn reaches storage and its audience."""

    for_commands: Database

    def do(self, action: Action[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Commit one of the engine's actions for this turn, however long an outage lasts."""

    def speak(self, delta: Delta) -> None: ...

    def await_lease(self) -> None:
        """Return once the node is sure that nobody has taken it for dead."""


class TurnLoop:
    def __init__(self, engine: Engine, claim: Claim) -> None:
        self.claim, self.stop = claim, StopFlag()
        self._engine, self.watch = engine, TurnWatch(engine, claim)
        self._messages: list[Message] = []
        self._progress = Progress()
        self._toolbox = Toolbox(claim.turn_id)
        self._wanted: ListTools | None = None
        self._cli: CliMember | None = None
        self._socket: TeamSocket | None = None

    def run(self) -> None:
        try:
            move = self.watch.do(claims.claim_turn, self.claim)
            while move:
                move = self._make(move)
        except Stopped:
            self._stopped()
        except Refusal as refusal:
            self.watch.do(claims.give_up, self.claim, self._seen(), str(refusal))
        except Exception as error:
            log.exception("turn failed", run_id=self.watch.run_id, turn_id=self.claim.turn_id)
            message = f"Rota failed in this turn ({type(error).__name__}). See the worker's log."
            self.watch.do(claims.give_up, self.claim, self._seen(), message)
        finally:
            if self._cli:
                self._cli.close()
            if self._socket:
                self._socket.close()
            self.watch.end()

    def _make(self, move: CallModel | Errand | ListTools | RunCli | RunTools) -> Move:
        self.stop.interruptible(self._engine.await_lease)
        if isinstance(move, CallModel | RunCli):
            if isinstance(move, RunCli):
                outcome = self.watch.run_cli(self._run_cli, move)
            else:
                outcome = self.watch.call_model(self._call, move)
            following = self.watch.do(claims.record_call, self.claim, move.step, outcome)
            self._progress = Progress()
            return following
        if isinstance(move, ListTools):
            return self._equip(move)
        if isinstance(move, Errand):
            self.claim.finding = self.stop.interruptible(run_errand, move, self._wanted)
            return self.watch.do(claims.report, self.claim)
        return self._run_tools(move.calls)

    def _equip(self, wanted: ListTools) -> Move:
        if wanted.has_items and (wanted.profile.cli or "shell" in wanted.granted):
            from rota_workers.team_command.server import TeamSocket

            self._socket = self._socket or TeamSocket(self._engine.for_commands, self.claim)
            wanted = replace(wanted, command_folder=self._socket.folder)
        if not wanted.profile.env_files and (folder := real_folder(wanted)):
            wanted = replace(wanted, deep_folders=self.stop.interruptible(deep_folders, folder))
        self._wanted = wanted
        equipment = self.claim.equipment = self.stop.interruptible(equip, self._toolbox, wanted)
        move = self.watch.do(claims.report, self.claim)
        if move and equipment.writes_to:  # The folder is now this turn's.
            self.stop.interruptible(await_leftovers, equipment.writes_to[1])
            settle(equipment.writes_to[1])
        return move

    def _run_tools(self, calls: tuple[ToolCall, ...]) -> Move:
        """Each result is recorded as it comes, so that a crash loses none that was finished."""
        self.stop.check()
        self._toolbox.line_up(calls)
        finished: Queue[Any] = Queue()
        running = {
            gevent.spawn(self.watch.run_tool, self._toolbox.run, call): call for call in calls
        }
        for each in running:
            each.link(finished.put)
        try:
            for _ in calls:
                done = self.stop.interruptible(finished.get)
                move = self.watch.do(claims.record_tool, self.claim, running[done], done.get())
                if move is None:
                    break
                self._toolbox.recorded(running[done])
            return move
        finally:
            gevent.killall(list(running))

    def _call(self, move: CallModel) -> Outcome:
        self._messages = self._messages + move.messages if move.extends else move.messages
        self.claim.cursor, spoken = move.cursor, 0
        thread_id, turn_id = self.claim.thread_id, self.claim.turn_id

        def on_text(text: str) -> None:
            nonlocal spoken
            if move.spoken:
                delta = Delta(thread_id, move.run_id, turn_id, move.member, move.step, spoken, text)
                self._engine.speak(delta)
                spoken += len(text)

        request = Request(
            move.model,
            move.system,
            self._messages,
            move.tools,
            move.max_tokens,
            move.temperature,
            move.effort,
        )
        return self.stop.interruptible(call_model, request, on_text, self._progress, move.own)

    def _run_cli(self, move: RunCli) -> Outcome:
        if self._cli is None:
            assert self._wanted
            host = Host(self.claim, self._wanted, self.stop, self.watch, self._engine.speak)
            self._cli = self.stop.interruptible(load_cli_member)(host)
        return self._cli.run(move, self._progress)

    def _stopped(self) -> None:
        if self.stop.why is Why.CANCELLED:
            # Nearly always the turn has already ended. If not, the stop came through Celery.
            reason = "A person terminated the turn."
            self.watch.do(claims.give_up, self.claim, self._seen(), reason, cancelled=True)
        elif self.stop.why is Why.HANDED_OVER:
            self.watch.do(claims.hand_back, self.claim, self._seen())

    def _seen(self) -> Outcome:
        sent, streamed = self._progress.sent, self._progress.streamed_bytes
        return interrupted("The call was stopped.", sent=sent, streamed_bytes=streamed)
