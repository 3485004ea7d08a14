"""Runs a shell command where a member works."""

import shutil
from contextlib import ExitStack
from typing import IO

from rota_services.engine.moves import ListTools, ToolOutput
from rota_services.errors import Invalid
from rota_services.settings import settings
from rota_workers.children.running import Ended, run_to_end
from rota_workers.confinement import Confinement
from rota_workers.folder_locks import folder_lock
from rota_workers.sandbox import why_no_sandbox
from rota_workers.workplace import writable_paths

LONGEST_COMMAND = 100_000  # In bytes. Linux refuses an argument of 128 KB.
_SHELL = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"
_UNATTENDED = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_EDITOR": "true"}


def run_command(
    wanted: ListTools,
    command: str,
    seconds: float,
    *,
    approved: bool = False,
    keep_changes: bool = True,
    copy: IO[bytes] | None = None,
) -> ToolOutput:
    """In its folder, or else in a scratch copy of the thread's files.

    Where there is no sandbox, only a command that a person has `approved` runs.
    """
    if not command.strip() or "\0" in command or len(command.encode()) > LONGEST_COMMAND:
        raise Invalid(f"Give a command of 1 to {LONGEST_COMMAND:,} bytes, with no NUL in it.")
    with ExitStack() as stack:
        scratch, writable = None, writable_paths(wanted)
        if not writable:
            from rota_workers.tools.scratch import scratch_copy

            scratch = stack.enter_context(scratch_copy(wanted.thread_id))
            writable = [scratch.path]
        argv, cwd = [_SHELL, "-c", command], writable[0]
        confinement = Confinement(wanted, cwd)
        confined = confinement.sandboxed(argv, writable=writable, network=wanted.profile.network)
        if confined is None and not approved:
            raise no_sandbox("the command")
        watch = confinement.watch()
        try:
            ended = run_to_end(
                confined or argv,
                cwd=cwd,
                seconds=seconds,
                env=confinement.environment(_UNATTENDED),
                lock=None if scratch else folder_lock(cwd),
                copy=copy,
            )
        finally:
            undone = watch.end() if watch else ""
        text, failed = _told(ended, seconds), ended.code != 0
        if undone:
            text = f"{text.rstrip()}\n[{undone}]"
        if not (scratch and keep_changes):
            return ToolOutput(text, failed)
        try:
            written, note = scratch.changes()
        except Invalid as refusal:
            return ToolOutput(f"{text}\n[{refusal}]", is_error=True)
        text = f"{text.rstrip()}\n[{note}]" if note else text
        return ToolOutput(text, failed, written=written, read=scratch.read)


def no_sandbox(what: str) -> Invalid:
    return Invalid(f"There is no sandbox on {settings().machine} for {what}: {why_no_sandbox()}.")


def _told(ended: Ended, seconds: float) -> str:
    if ended.code == 0:
        return ended.output or "[No output]"
    how = f"Stopped after {seconds:g} s" if ended.code is None else f"Exit code {ended.code}"
    return f"{ended.output.rstrip()}\n[{how}]".lstrip("\n")
