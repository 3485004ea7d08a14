"""What the command does before it needs a server."""

import json
import socket
import subprocess
import sys

import pytest

from rota.cli import COMMANDS, main
from rota.cli.inputs import read_attachments
from rota_services.teams.files import json_schema, parse_team

FILES = {
    "typo.yaml": b"name: a\nmembrs: []\n",
    "latin.yaml": "café".encode("latin-1"),
    "wide.yaml": "notes".encode("utf-16-le"),
}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("rnu", "Did you mean `rota run`?"),
        ("run", "required: TEAM"),
        ("run strategy-room", "no goal"),
        ("run strategy-rom go", "did you mean 'strategy-room'"),
        ("run strategy-room open a bakery", "quotes"),
        ("run strategy-room go --budgte 2", "--budgte"),
        ("run strategy-room go --budget 1,500", "'1,500' is not an amount"),
        ("run strategy-room go --tokens 0", "'0' is not a whole number"),
        ("run strategy-room go --timeout soon", "'soon' is not a duration"),
        ("run strategy-room go --timeout 400d", "at most 366d"),
        ("run strategy-room go --budget 9999999999", "at most 1000000000"),
        ("run strategy-room go --tokens 9999999999999999", "at most 1,000,"),
        ("run strategy-room go --file gone.txt", "Cannot read gone.txt"),
        ("run strategy-room go --file .", "Cannot read ."),
        ("run latin.yaml go", "latin.yaml is not UTF-8 text"),
        ("run wide.yaml go", "wide.yaml is not UTF-8 text"),
        ("run gone.yaml go", "Cannot read gone.yaml"),
        ("run typo.yaml go", "typo.yaml:2:"),
        ("apply typo.yaml", "typo.yaml:2:"),
        ("show latest", "'latest' is not an id"),
        ("cancel", "Say what to cancel"),
        ("cancel abcd --team a", "Say what to cancel"),
        ("inbox --text yes", "Say which decision"),
        ("budget --team a --day-usd 1", "team file"),
        ("api --port 70000", "'70000' is not a port"),
        ("init typo.yaml", "exists already"),
    ],
)
def test_bad_input_gets_one_line_and_starts_nothing(line, complaint, tmp_path, monkeypatch, capfd):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROTA_HOME", str(tmp_path / "home"))
    for variable in ("ROTA_URL", "ROTA_SETTINGS", "DATABASE_URL"):
        monkeypatch.delenv(variable, raising=False)

    status = main(line.split())

    stdout, stderr = capfd.readouterr()
    assert (status, stdout) == (2, "")
    assert complaint in stderr and stderr.count("\n") == 1
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == FILES


def test_an_unreachable_rota_url_is_not_replaced_by_the_embedded_stack(lone_rota):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        done = lone_rota("run", "strategy-room", "go", ROTA_URL=url)
    assert done.returncode == 1
    assert url in done.stderr and done.stderr.count("\n") == 1
    assert not (lone_rota.folder / "home").exists()


def test_files_never_hide_each_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a/x.txt", "b/x.txt", "b/y.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(name.encode())
    assert read_attachments(["a/x.txt", "b/x.txt", "b/y.txt", "./b/y.txt"]) == {
        "a/x.txt": b"a/x.txt",
        "b/x.txt": b"b/x.txt",
        "y.txt": b"b/y.txt",
    }


def test_init_writes_a_team_and_schema_describes_it(lone_rota):
    assert lone_rota("init").returncode == 0
    assert parse_team((lone_rota.folder / "team.yaml").read_text(), "team.yaml").members
    assert json.loads(lone_rota("schema").stdout) == json_schema()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: rota {name}")


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("rota.cli", {"msgspec", "http.client", "pydantic", "rich"}),
        ("rota.cli.commands.runs", {"pydantic", "rich", "sqlalchemy", "urllib3"}),
    ],
)
def test_start_up_imports_nothing_heavy(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unwanted.isdisjoint(loaded)
