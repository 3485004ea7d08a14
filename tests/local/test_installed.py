"""The main job, from a package that is installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.uv import find_uv

CHECKOUT = Path(__file__).parents[2]
GOAL = "Should a two-person bakery start delivering?"

pytestmark = [pytest.mark.xdist_group("installed"), pytest.mark.timeout(600)]  # A cold cache.


def call(*argv, cwd):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def uv():
    return find_uv()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A commit of the tracked files as they are now, so one that was never added is missed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "-z", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for command in (
        ["init"],
        ["add", "-f", "."],
        [*author, "commit", "--no-gpg-sign", "-m", "All"],
    ):
        call("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def environment(uv, repository, tmp_path_factory):
    """The resolved dependencies, without those for development. uv links them from its cache."""
    folder = tmp_path_factory.mktemp("environment")
    pins = call(uv, "export", "--no-dev", "--no-emit-project", cwd=repository)
    (folder / "pins.txt").write_text(pins)
    call(uv, "venv", "--python", sys.executable, cwd=folder)
    call(uv, "pip", "install", "--python", ".venv", "--no-deps", "-r", "pins.txt", cwd=folder)
    borrow_bytecode(*folder.glob(".venv/lib/*/site-packages"))
    return folder


def borrow_bytecode(packages):
    """From this environment. Python uses a compiled file only if it matches its source."""
    own = Path(sysconfig.get_path("purelib"))
    for folder, _, _ in list(os.walk(packages)):
        compiled = own / Path(folder).relative_to(packages) / "__pycache__"
        # What is there already, uv has linked from its cache, which must not be written to.
        if compiled.is_dir() and not Path(folder, "__pycache__").exists():
            shutil.copytree(compiled, Path(folder, "__pycache__"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_the_main_job(source, uv, repository, environment, machine, model, tmp_path):
    if source == "wheel":
        call(uv, "build", "--wheel", "--out-dir", tmp_path / "dist", cwd=repository)
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        package = f"git+{repository.as_uri()}"
    install = ("pip", "install", "--python", ".venv", "--reinstall-package", "rota", package)
    call(uv, *install, cwd=environment)
    machine.program = environment / ".venv/bin/rota"
    machine.env.pop("PYTHONPATH", None)

    done = machine.run("run", "strategy-room", GOAL)

    assert (done.returncode, done.stdout) == (0, "ok\n"), done.stderr
    assert len(model.calls) == 4 and all(GOAL in each.system + each.text for each in model.calls)
    assert machine.processes() == []
    (origin,) = environment.glob(".venv/lib/*/site-packages/rota-*.dist-info/direct_url.json")
    assert ("vcs_info" if source == "git" else ".whl") in origin.read_text()
    if source == "wheel":
        assert_the_manuals_tests_pass(uv, environment, tmp_path / "project")


def assert_the_manuals_tests_pass(uv, environment, project):
    call(uv, "pip", "install", "--python", ".venv", f"pytest=={version('pytest')}", cwd=environment)
    project.mkdir()
    manual = (CHECKOUT / "docs/guides/testing.md").read_text()
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", manual, re.DOTALL):
        with (project / name).open("a") as file:
            file.write(code)
    pytest_command = (environment / ".venv/bin/pytest", "-Werror", "--basetemp", project / "tmp")
    assert "2 passed" in call(*pytest_command, cwd=project)
