import json

import pytest

from rota import RotaError
from rota_services.teams.host_access import opens_more
from rota_services.teams.spec import TeamSpec
from tests.files.support import files, last_run, read, stored, write
from tests.folders.support import MARKER, git, lone, member, repository, sh
from tests.support.teams import apply
from tests.tools.support import use

BOTH = ["shell", "files"]


def fill(folder, paths, text="kept"):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


@pytest.mark.parametrize("granted", [False, True])
def test_env_files_are_hidden_unless_granted(client, model, folder, granted):
    secrets = [".env", ".env.local", "a/b/c/.env.production", "a/b/c/d/e/f/g/.env"]
    fill(repository(folder), secrets, MARKER)
    fill(folder, [".env.example", "venv/.env/tool"], "open")
    calls = [call for path in secrets for call in (sh(f"cat {path}"), read(path))]
    calls += [files("search", pattern="marker"), sh("mv a z; cat z/b/c/.env.production")]
    public = [sh("cat .env.example"), read(".env.example"), read("venv/.env/tool")]

    seen = use(client, model, lone(client, folder, tools=BOTH, env_files=granted), public + calls)

    assert seen[:3] == ["open"] * 3
    assert [MARKER in text for text in seen[3:]] == [granted] * len(calls)


def test_granting_env_files_opens_the_host():
    old, new = (
        TeamSpec.model_validate({"name": "t", "members": [{"name": "a", "env_files": granted}]})
        for granted in (False, True)
    )
    assert opens_more(old, new) and not opens_more(new, old)


def test_git_commits_beside_env_files(client, model, folder):
    fill(folder, [".env.test"], "PORT=1")
    fill(repository(folder), [".env"], MARKER)
    command = "echo two >> a.txt; git add -A && git commit -qm Second; cat .env"

    (said,) = use(client, model, lone(client, folder), sh(command))

    assert MARKER not in said
    assert git(folder, "show", "--name-only", "--format=%s").split() == ["Second", "a.txt"]


def test_neither_tool_changes_what_runs_outside_the_sandbox(client, model, folder):
    names = [".claude/settings.json", ".mcp.json", ".envrc", ".vscode/tasks.json", ".husky/x"]
    names += ["checks/pre-commit", "shared.gitconfig", "scripts/hook"]
    paths = []
    for top in (folder, folder / "code/one"):
        fill(top, names, "# kept")
        git(repository(top), "config", "include.path", "../shared.gitconfig")
        git(top, "config", "-f", "shared.gitconfig", "core.hooksPath", "checks")
        (top / "checks/pre-push").symlink_to("../scripts/hook")
        paths += [str(top / name) for name in (*names, ".git/config", ".git/hooks/pre-commit")]
    commands = "".join(f"echo changed >> {path}; " for path in paths) + "mv code moved"
    calls = [sh(commands), sh("cd code/one; git commit -m x --allow-empty"), *map(write, paths)]

    refused, committed, *written = use(client, model, lone(client, folder, tools=BOTH), calls)

    assert (refused.count("Read-only"), refused.count("busy")) == (len(paths), 1)
    assert all("cannot be written" in text for text in written) and "[main " in committed


@pytest.mark.parametrize(
    "server",
    [
        {"python": "{}/tools.py", "functions": ["f"]},
        {"python": "tools", "cwd": "{}", "functions": ["f"]},
        {"command": ["python3", "{}/tools.py"]},
        {"command": ["uv", "run", "--directory={}", "serve"]},
    ],
)
def test_a_tool_server_at_the_top_of_the_folder_is_refused(client, model, folder, server):
    fill(folder, ["tools.py"])
    server = json.loads(json.dumps(server).replace("{}", str(folder)))
    team = apply(client, member(folder=folder, tools=["files"]), tool_servers={"own": server})

    run = client.wait(client.start(team, "Go").id)

    assert f"own runs with no sandbox from {folder}" in run.error and not model.calls


def test_another_teams_tool_server_is_guarded_until_that_team_is_disbanded(client, model, folder):
    fill(folder, ["tools/shop.py"])
    server = {"python": f"{folder}/tools/shop.py", "functions": ["f"]}
    other = apply(client, "lead", tool_servers={"shop": server})
    calls = [sh("echo changed > tools/shop.py"), write("tools/shop.py")]

    said, written = use(client, model, lone(client, folder, tools=BOTH), calls)
    assert "Read-only" in said and "cannot be written" in written

    inside = lone(client, folder / "tools")
    assert "A tool server of the team" in client.wait(client.start(inside, "Go").id).error
    client.disband_team(other)
    assert use(client, model, inside, sh("echo changed > shop.py")) == ["[No output]"]


def test_big_output_is_stored_whole(client, model, folder):
    (said,) = use(client, model, lone(client, folder), sh("seq 1 1000000; exit 3"))

    ((path, whole),) = stored(client, last_run(client)).items()
    assert whole == b"".join(b"%d\n" % number for number in range(1, 1_000_001))
    assert path in said and said.endswith("1000000\n[Exit code 3]") and len(said) < 21_000


def test_output_past_the_limit_keeps_its_end_and_says_what_is_missing(client, model, folder):
    use(client, model, lone(client, folder), sh(f"yes | head -c {65 * 2**20}; echo end"))

    (whole,) = stored(client, last_run(client)).values()
    assert whole[64 * 2**20 :].startswith(b"\n[524,292 bytes left out]\n")
    assert whole.endswith(b"y\nend\n")


def test_with_no_folder_it_is_told_what_is_not_kept(client, model):
    make = "mkdir empty env __pycache__; touch a env/pyvenv.cfg __pycache__/a.pyc; ln -s a link"
    calls = [write("node_modules/mine.js"), sh(make)]

    _, said = use(client, model, lone(client, tools=BOTH), calls)

    assert said.endswith(
        "[Not kept for the next command: __pycache__/ (cache or environment), "
        "empty/ (empty folder), env/ (cache or environment), link (link).]"
    )
    assert sorted(stored(client, last_run(client))) == ["a", "node_modules/mine.js"]


@pytest.mark.parametrize("part", ["", "sub"])
def test_it_is_told_if_its_repository_is_out_of_reach(client, model, folder, part):
    (repository(folder) / "sub").mkdir()

    (said,) = use(client, model, lone(client, folder / part), sh("git status"))

    assert ("not a git repository" in said) == bool(part)
    assert ("larger git repository" in model.calls[0].system) == bool(part)


def test_rotas_home_cannot_be_made_an_agent(client, estate):
    with pytest.raises(RotaError, match="is Rota's own"):
        client.agents.add(str(estate / "data/rota"))
