"""A member that is a coding CLI. One process serves all the prompts of one claim."""

import re
import zlib
from contextlib import ExitStack

import gevent
import msgspec
from acp import RequestError
from pydantic import ValidationError

from rota_services.db.schema.journal import CliSession
from rota_services.engine import prompts
from rota_services.engine.moves import RunCli
from rota_services.errors import Invalid, Refusal, Unavailable
from rota_services.models.calls import Failure, Fault, Finish, Outcome, Progress, Reply
from rota_services.settings import settings
from rota_services.text import storable
from rota_workers.asyncio_bridge import run_async
from rota_workers.children.child import Child
from rota_workers.folder_locks import folder_lock
from rota_workers.guards.newcomers import Watch
from rota_workers.runtimes.acp.account import Account
from rota_workers.runtimes.acp.calls import Call, Line
from rota_workers.runtimes.acp.host import Host
from rota_workers.runtimes.acp.launch import Launch
from rota_workers.runtimes.acp.link import NOT_LOGGED_IN, Link
from rota_workers.runtimes.acp.meter import Meter
from rota_workers.runtimes.acp.presets import NO_PRESET
from rota_workers.runtimes.acp.prompt import POLL_SECONDS, Prompt, Unruly
from rota_workers.runtimes.acp.state import State
from rota_workers.sandbox import why_no_sandbox
from rota_workers.tools.scratch import scratch_copy
from rota_workers.tools.secrets import Secrets

_START_SECONDS = 120.0
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_BREAKAGE = (Refusal, RequestError, ConnectionError, ValidationError, Unruly)


class CliMember:
    def __init__(self, host: Host) -> None:
        self._host, self._secrets = host, Secrets()
        self._preset = NO_PRESET
        self._state: State | None = None
        self._renewing: gevent.Greenlet[[], None] | None = None
        self._child: Child | None = None
        self._link: Link | None = None
        self._watch: Watch | None = None
        self._started_for: object = None
        self._session = CliSession("")
        self._copies, self._news = ExitStack(), ""

    def run(self, move: RunCli, seen: Progress) -> Outcome:
        """Whatever this raises, the CLI's processes are gone by then."""
        meter = prompt = None
        try:
            link = self._running(move)
            text = self._words_for(move)
            meter, account = Meter(self._session, self._preset), Account(move.tools, self._secrets)
            prompt = Prompt(self._host, move, link, meter, account, seen)
            reason = prompt.run(text)
            self._session = meter.session
            self._news = self._watch.check() if self._watch else ""
            result = _verdict(move.member, reason, account, interrupted=prompt.interrupted)
        except _BREAKAGE as error:
            cut_off = prompt and prompt.interrupted
            result = Reply(finish=Finish.CUT_OFF) if cut_off else self._failure(move, error)
            self.close(at_once=isinstance(error, Unruly))
        except BaseException:
            self.close(at_once=True)
            raise
        not_set_up = isinstance(result, Failure) and result.fault is Fault.SETUP
        return Outcome(
            result,
            usage=meter.counted if meter else None,
            accepted=seen.sent and not (not_set_up and prompt and not prompt.began),
            streamed_bytes=seen.streamed_bytes,
            usd=meter.usd if meter else None,
        )

    def close(self, *, at_once: bool = False) -> None:
        child, link, self._child, self._link = self._child, self._link, None, None
        watch, self._watch = self._watch, None
        try:
            if child and link:
                if at_once:
                    child.stop()
                run_async(link.close())
                child.stop()
                child.wait()
        finally:
            if watch:
                watch.end()
        if self._renewing:
            self._renewing.kill()
        self._copies.close()

    def _running(self, move: RunCli) -> Link:
        # A CLI lists the team's tools once, when it starts.
        if self._link and not self._link.broken and self._started_for == (move.cli, move.tools):
            return self._link
        self.close()
        stop = self._host.stop
        copying = scratch_copy(self._host.claim.thread_id)
        shared = stop.interruptible(self._copies.enter_context, copying)
        self._news = prompts.shared_files_at(shared.path) if shared.read else ""
        launch = stop.interruptible(Launch, move.cli, self._host.wanted, self._secrets, shared.path)
        self._preset, self._started_for = launch.preset, (move.cli, move.tools)
        self._state = launch.state
        if launch.confined is None:
            self._ask_to_run_unconfined(move, launch)
        self._watch = launch.confinement.watch()
        with folder_lock(launch.folder) as locks:
            argv = launch.confined or launch.argv
            self._child = Child(argv, env=launch.env, cwd=launch.folder, holds=locks)
        link = self._link = Link(self._child)
        self._renewing = gevent.spawn(launch.state.keep_logins_alike)
        link.team.tools, earlier = move.tools, move.session
        seconds = min(_START_SECONDS, move.cli.silence)
        with gevent.Timeout(seconds, Unruly(f"did not start in {seconds:g} s")):
            opening = link.open(launch, earlier.id if earlier else None, move.cli.model)
            session_id = stop.interruptible(run_async, opening)
        self._session = (
            earlier if earlier and earlier.id == session_id else CliSession(storable(session_id))
        )
        return link

    def _ask_to_run_unconfined(self, move: RunCli, launch: Launch) -> None:
        detail = {
            "command": [self._secrets.redact(word) for word in launch.argv],
            "folder": launch.folder,
            "warning": f"{settings().machine} has no sandbox: {why_no_sandbox()}. The CLI could "
            "read and change all that the worker can, Rota's own data and keys included.",
        }
        name = f"{move.cli.harness} without a sandbox"
        call = Call.of(name, msgspec.json.encode(detail).decode(), permission=True)
        line = Line(self._host, move.cli.wait)
        line.calls.append(call)
        line.serve()
        while line.calls:
            self._host.stop.interruptible(gevent.sleep, POLL_SECONDS)
            line.serve()
        if call.answer.result().is_error:
            raise Invalid(f"{move.member} was not allowed to run without a sandbox.")

    def _words_for(self, move: RunCli) -> str:
        """A session is told only what it does not yet know."""
        briefing, known = zlib.crc32(move.system.encode()), self._session.briefing
        self._session = msgspec.structs.replace(self._session, briefing=briefing)
        system = f"{move.system} {self._preset.advice}".rstrip() if briefing != known else ""
        system, self._news = "\n\n".join(filter(None, (system, self._news))), ""
        return prompts.cli_prompt(system, "" if known else move.history, move.prompt)

    def _failure(self, move: RunCli, error: Exception) -> Failure:
        fault, link = Fault.TRANSIENT, self._link
        who = f"{move.member}'s CLI ({move.cli.harness})"
        if isinstance(error, Unavailable):
            said = f"{who} could not be started. {error}"
        elif isinstance(error, Refusal):
            fault, said = Fault.SETUP, f"{who} cannot be used: {error}." if link else str(error)
        elif isinstance(error, RequestError) and error.code == NOT_LOGGED_IN:
            how = f"Run `{self._preset.log_in}`" if self._preset.log_in else "Log in"
            if not (self._state and self._state.login_was_renewed()):
                fault = Fault.SETUP
            said = (
                f"{who} is not logged in. {how} as the worker's user on {settings().machine}, "
                "or give it a key under `cli.env`."
            )
        elif isinstance(error, RequestError):
            details = error.data.get("details", "") if isinstance(error.data, dict) else ""
            said = f"{who} failed: {error} {details}"
        elif isinstance(error, ValidationError):
            said = f"{who} sent an answer that is not valid ACP."
        elif isinstance(error, ConnectionError) and link:
            words = link.fault or link.stderr.line(self._secrets.redact)
            said = f"{who} ended before it had finished{f': {words}' if words else '.'}"
        else:
            said = f"{who} {error}, so it was ended."
        return Failure(fault, _one_line(self._secrets.redact(said)))


def _verdict(member: str, reason: str, account: Account, *, interrupted: bool) -> Reply | Failure:
    answer = account.answer
    if reason == "refusal":
        return Reply(answer, finish=Finish.REFUSED)
    # Once it has been interrupted, even an `end_turn` does not show that it finished.
    if interrupted or reason in ("max_tokens", "max_turn_requests"):
        return Reply(answer, finish=Finish.CUT_OFF)
    setback, said = account.setback, f" It said: {answer}" if answer.strip() else ""
    if setback and setback.refused:
        message = f"{member} stopped after it was refused permission for {setback.title}.{said}"
        return Failure(Fault.SETUP, _one_line(message))
    if reason != "end_turn":
        return Failure(Fault.TRANSIENT, f"{member}'s CLI gave up the prompt unasked.")
    if account.ended_on_error:
        return Failure(Fault.TRANSIENT, _one_line(f"{member}'s CLI ended on an error: {answer}"))
    if setback:
        message = f"{member} stopped after an edit that failed: {setback.title}.{said}"
        return Failure(Fault.TRANSIENT, _one_line(message))
    return Reply(answer)


def _one_line(text: str) -> str:
    return storable(" ".join(_COLOURS.sub("", text).split())[:600])
