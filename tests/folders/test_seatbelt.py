"""The command that the macOS sandbox would run, with a stand-in for `sandbox-exec`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rota_workers.sandbox import seatbelt
from rota_workers.sandbox.view import layers_of, view_of

SHOWS = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"


@pytest.mark.parametrize("network", [False, True])
def test_paths_are_parameters_and_a_hidden_one_has_the_last_word(tmp_path, network):
    (folder := tmp_path / 'a") (allow default) ("').mkdir()
    (secret := folder / ".env").touch()
    (stand_in := tmp_path / "sandbox-exec").write_text(f"#!{sys.executable}\n{SHOWS}")
    stand_in.chmod(0o755)
    layers = layers_of(view_of([str(folder)], [], hidden=[secret]), {})
    shell, flag, script, *rest = seatbelt.command(layers, str(folder), network, [])

    command = [shell, flag, script.replace("/usr/bin/sandbox-exec", str(stand_in)), *rest, "ls"]
    (*options, _, profile, end, program), env = json.loads(subprocess.check_output(command))

    assert (end, program) == ("--", "ls") and "(allow default)" not in profile
    assert profile.count("(") == profile.count(")")
    assert ("(remote ip)" in profile) is network
    names = {path: name for name, path in (each.split("=", 1) for each in options[1::2])}
    assert set(names.values()) == set(re.findall(r'\(param "(\w+)"\)', profile))
    hides = f'(deny file-read* file-write* (subpath (param "{names[str(secret)]}")))'
    assert profile.index(hides) > profile.rindex(f'"{names[str(folder)]}"')
    assert names[env["TMPDIR"]] == "TMP" and not Path(env["TMPDIR"]).exists()
