"""Runs a task's `verify` command, and tells a fault of the machine from one of the delivery."""

import os
import re
import shlex
from itertools import takewhile
from pathlib import Path

from rota_services.engine.moves import Finding, ListTools, Verify
from rota_services.errors import Invalid
from rota_services.host.private import real
from rota_services.settings import settings
from rota_workers.commands import no_sandbox, run_command
from rota_workers.sandbox import why_no_sandbox
from rota_workers.tools.deliver import retake
from rota_workers.workplace import writable_paths

SECONDS = 1800
_START, _END = 4000, 16_000  # Test runners sum up at the end.
_NOT_STARTED = ("[Exit code 126]", "[Exit code 127]")
_NOT_A_CHAIN = re.compile(r"[;|\n#(){}`]|<<|PATH|(?<![&>])&(?![&>])")
_PROGRAM = re.compile(r"(?:\w+=[\w./:,-]*\s+)*([\w./+-]+)(?:\s|$)")
# After one of these, the shell may find other programs.
_BUILT_INS = frozenset({".", "source", "eval", "alias", "hash", "builtin", "command"})


def verify(errand: Verify, wanted: ListTools) -> Finding:
    changed, gone = retake(errand, wanted) if errand.sources else ({}, ())
    if gone:
        text = f"{', '.join(gone)}: gone, and so left out unless you report it again."
        return Finding(errand.key, ok=False, text=text, files=changed, gone=gone)
    if not errand.command:
        return Finding(errand.key, ok=True, files=changed)
    output = run_command(wanted, errand.command, SECONDS, keep_changes=False)
    text = output.text
    not_started = output.is_error and text.endswith(_NOT_STARTED)
    if not_started and (why := _why_not(_programs(errand.command), wanted)):
        return Finding(errand.key, ok=False, text=why, hopeless=True)
    if (excess := len(text) - _START - _END) > 0:
        text = f"{text[:_START]}\n[{excess:,} characters left out]\n{text[-_END:]}"
    return Finding(errand.key, ok=not output.is_error, text=text, files=changed)


def require_runnable(command: str, wanted: ListTools) -> None:
    """Only its first program can be judged beforehand: that may install the others."""
    if why_no_sandbox():
        raise no_sandbox("this task's `verify` command")
    if why := _why_not(_programs(command)[:1], wanted):
        raise Invalid(why)


def _programs(command: str) -> list[str]:
    """Those that must run for it to pass. Only a plain chain of `&&` shows that."""
    if _NOT_A_CHAIN.search(command):
        return []
    names = []
    for part in command.split("&&"):
        found = _PROGRAM.match(part.strip())
        is_whole = not (part.count("'") % 2 or part.count('"') % 2)
        names.append(found[1] if found and is_whole else "")
    sure = takewhile(lambda name: name and name not in _BUILT_INS, names)
    return [name for name in sure if name != "cd"]


def _why_not(programs: list[str], wanted: ListTools) -> str | None:
    """Names one that the sandbox lacks, and that no delivery could supply."""
    writable = writable_paths(wanted)

    def is_outside(place: str) -> bool:
        return Path(place).is_absolute() and not any(map(real(place).is_relative_to, writable))

    for name in programs:
        if all(map(is_outside, [name] if "/" in name else os.get_exec_path())):
            probe = run_command(
                wanted, f"command -v -- {shlex.quote(name)}", 30, keep_changes=False
            )
            if probe.text == "[Exit code 1]":
                return (
                    f"The `verify` command needs {name}, which the sandbox on "
                    f"{settings().machine} cannot run. Install it on the worker's PATH, or add "
                    "its folder to ROTA_SANDBOX_PATHS."
                )
    return None
