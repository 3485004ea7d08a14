"""The sandbox on macOS."""

import os
from collections.abc import Sequence
from pathlib import Path

from rota_services.host.places import cache
from rota_workers.sandbox.view import Access, Layers

_PROGRAM = "/usr/bin/sandbox-exec"
# Of the rules that match, the last one decides. Two keep other processes' environments from a
# command: `default` does not cover process-info, and sysctls are allowed only by name.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata ipc-posix-sem pseudo-tty)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel"
    "kern.usrstack64" "kern.version" "sysctl.proc_cputype" "sysctl.proc_translated" "vm.loadavg"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.bsd.dirhelper"))
(allow file-read* file-map-executable
  (literal "/") (subpath "/System/Library") (subpath "/System/Volumes/Preboot/Cryptexes")
  (subpath "/Library/Apple") (subpath "/Library/Developer") (subpath "/Applications/Xcode.app")
  (subpath "/opt/homebrew/Cellar") (subpath "/opt/homebrew/opt") (subpath "/private/etc/ssl")
  (subpath "/opt/homebrew/etc/openssl@3") (subpath "/opt/homebrew/etc/ca-certificates")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select")
  (literal "/private/etc/hosts") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup
  (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"""
_SOCKETS = """(allow system-socket (socket-domain AF_UNIX))
(allow network-outbound (remote unix-socket (subpath {0})))
"""
_RULES = {
    Access.WRITE: "(allow file-read* file-map-executable file-write* (subpath {0}))\n"
    "(deny file-write-unlink (literal {0}))\n",
    Access.READ: "(allow file-read* file-map-executable (subpath {0}))\n"
    "(deny file-write* (subpath {0}))\n",
    Access.NONE: "(deny file-read* file-write* (subpath {0}))\n",
}
# There are no private mounts, so each command gets a temporary folder of its own.
# Nor is the home folder empty, but closed, and git stops at a config that it may not read.
_WITH_TMPDIR = (
    'export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL="${GIT_CONFIG_GLOBAL:-/dev/null}"; '
    'TMPDIR=$(cd "$(mktemp -d)" && pwd -P) || exit; export TMPDIR; '
    f"""trap 'rm -rf "$TMPDIR"' EXIT; {_PROGRAM} -D "TMP=$TMPDIR" "$@\""""
)


def why_missing() -> str | None:
    return None if os.access(_PROGRAM, os.X_OK) else f"{_PROGRAM} is missing"


def freezing(folders: list[Path]) -> list[str]:
    profile, parameters = "(version 1)\n(allow default)\n", []
    for number, folder in enumerate(folders):
        profile += _RULES[Access.READ].format(f'(param "P{number}")')
        parameters += ["-D", f"P{number}={folder}"]
    return [_PROGRAM, *parameters, "-p", profile, "--"]


def command(layers: Layers, cwd: str, network: bool, linked: Sequence[Path]) -> list[str]:
    """Links need no rule here."""
    profile = _BASE + (_NETWORK if network else "") + _RULES[Access.WRITE].format('(param "TMP")')
    parameters = []
    for number, (path, (_, access)) in enumerate(layers):
        profile += _RULES[access].format(f'(param "P{number}")')
        if access is Access.READ and path.parent == cache() / "sockets":
            profile += _SOCKETS.format(f'(param "P{number}")')
        parameters += ["-D", f"P{number}={path}"]  # So that a path is never read as a rule.
    return ["/bin/sh", "-c", _WITH_TMPDIR, "sandbox", *parameters, "-p", profile, "--"]
