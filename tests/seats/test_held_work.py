"""What reaches an item's trunk in a local checkout, and what does not."""

import shutil

from rota.testing import Fail, UseTools
from tests.console.support import Plain
from tests.files.support import write
from tests.folders.support import Stubborn, git, results_of
from tests.seats.support import Team, commit, seat

NOBODY = {"claude": [], "codex": []}


def test_failed_stopped_and_dirty_work_is_held_until_the_lead_merges_it(client, model, site):
    team = Team.beside(site, client, model, seat("fails"), seat("stops"), seat("litters"))
    team.put(path="workspaces/site", stage="execute", owner=["fails", "stops", "litters"])
    stubborn, first = Stubborn(), git(site, "rev-parse", "HEAD")
    failing = team.start("fails", commit("f.txt"), then=Fail(400, "No."), maxUsd=1)
    stopping = team.start("stops", commit("s.txt"), stubborn.command, maxUsd=1)
    littering = team.start("litters", f"{commit('l.txt')} && touch litter", maxUsd=1)
    stubborn.await_running()
    client.cancel(stopping["runId"])

    rows = [team.end(each) for each in (failing, stopping, littering)]
    assert [(row["status"], row["commits"], row["merged"]) for row in rows] == [
        ("failed", 1, False),
        ("killed", 1, False),
        ("blocked", 1, False),
    ]
    assert not stubborn.alive()
    assert [git(site, "rev-parse", team.branch(row["member"])) for row in rows] == [
        row["head"] for row in rows
    ]
    assert git(site, "rev-parse", team.branch()) == first
    assert team.item()["builders"] == NOBODY
    assert [post["from"] for post in team.posts("blocker")] == ["dispatch"] * 3
    kept = site.parent / f"_worktrees/{team.name}/fix/litters"
    assert [path for path in kept.parent.iterdir() if path.is_dir()] == [kept]

    assert "1 unmerged commit" in team.refusal("dispatch", member="fails", item="fix")
    assert "still there" in team.refusal("dispatch", member="litters", item="fix")
    assert "still there" in team.refusal("merge", member="litters", item="fix")
    assert (kept / "litter").exists()

    # The credit goes to the stage that the work was done in.
    team.put(stage="verify")
    git(site, "switch", "-q", team.branch())
    assert "is checked out" in team.refusal("merge", member="fails", item="fix")
    git(site, "switch", "-q", "main")
    assert team.ask("merge", member="fails", item="fix")["commits"] == 1
    assert team.item()["builders"] == NOBODY | {"openai": ["fails"]}
    (note,) = team.posts("note")
    assert (note["from"], note["signedBy"]) == ("lead", "operator")
    assert note["text"].endswith("Asked for by operator.")
    assert "no held commits" in team.refusal("merge", member="fails", item="fix")
    shutil.rmtree(kept)
    team.ask("merge", member="litters", item="fix")
    assert git(site, "ls-tree", "--name-only", team.branch()).split() == ["a.txt", "f.txt", "l.txt"]
    assert (git(site, "rev-parse", "main"), git(site, "status", "--porcelain")) == (first, "")


def test_a_gate_says_first_what_is_held_and_compiled_python_holds_nothing(client, model, site):
    team = Team.beside(site, client, model, seat("litters"), seat("tests"), gates=["ship"])
    team.put(path="workspaces/site", stage="execute", owner=["litters", "tests"])

    def first_line():
        (gate,) = client.decisions()
        return gate.detail.splitlines()[0]

    team.run("litters", f"{commit('l.txt')} && touch litter")
    team.put(stage="verify", gate={"name": "ship", "state": "pending"})
    assert first_line().startswith("Nothing is merged. Held back: 1 commit(s) of litters. To take")

    client.answer(client.decisions()[0].id, "redirect", text="Get it merged.")
    team.put(stage="execute", owner="tests")
    compiled = "mkdir __pycache__ && touch __pycache__/a.cpython-311.pyc"
    assert team.run("tests", f"{commit('t.txt')} && {compiled}")["merged"]
    team.put(stage="verify", gate={"name": "ship", "state": "pending"})
    assert first_line().startswith("Not merged: 1 commit(s) of litters. To take")


def test_what_a_seat_without_a_shell_writes_is_committed_for_it(client, model, site):
    def write(path):
        return UseTools(("files", {"action": "write", "path": path, "content": "Text"}))

    team = Team.beside(site, client, model, seat("ann", tools=["files"]))
    team.put(path="workspaces/site", stage="execute", owner="ann")
    rows = [
        team.run("ann", write("notes/plan.md")),
        team.run("ann"),
        team.run("ann", write("half.md"), then=Fail(400, "No.")),
    ]

    assert [(row["status"], row["commits"], row["merged"]) for row in rows] == [
        ("ok", 1, True),
        ("ok", 0, False),
        ("failed", 1, False),
    ]
    assert git(site, "log", "-1", "--format=%an %s", team.branch()) == "ann fix: execute"
    assert git(site, "show", f"{team.branch()}:notes/plan.md") == "Text"
    assert git(site, "diff", "--name-only", team.branch(), team.branch("ann")) == "half.md"
    assert "committed for you" in model.calls[0].context


def test_a_seat_moves_no_branch_but_its_own_and_two_teams_share_none(client, model, site):
    one, other = (Team.beside(site, client, model, seat("ann")) for _ in range(2))
    for team in (one, other):
        team.put(path="workspaces/site", stage="execute", owner="ann")
    first = git(site, "rev-parse", "HEAD")
    moves = (
        f"{commit('mine.txt')} && git branch -f {one.branch()} && git branch main && echo moved;"
        f"git push {site} HEAD:{one.branch()} || echo no push;"
        f"touch {site}/.git/objects/planted || echo no write"
    )
    assert one.run("ann", moves, then=Fail(400, "No."))["status"] == "failed"
    said = results_of(model, "ann")[0]
    assert all(words in said for words in ("moved", "no push", "no write"))
    assert git(site, "rev-parse", one.branch(), "main").split() == [first, first]

    row = other.run("ann", commit("theirs.txt"))
    assert (row["status"], row["base"], row["merged"]) == ("ok", first, True)
    assert git(site, "rev-parse", one.branch(), other.branch()).split() == [first, row["head"]]
    assert "mine.txt" in git(site, "ls-tree", one.branch("ann"))


def test_a_path_must_be_a_repository_inside_the_workspaces(client, model, site, tmp_path):
    team = Team.beside(site, client, model, seat("ann"))
    git(tmp_path, "clone", "-q", str(site), "outside")
    (site.parent / "link").symlink_to(tmp_path / "outside")
    (site / "docs").mkdir()
    for path, why in {
        "workspaces/link": "not one of the repositories",
        "workspaces/../outside": "needs a `path`",
        "workspaces/site/docs": "not the top of a git repository",
    }.items():
        team.put(path=path, owner="ann")
        assert why in team.refusal("dispatch", member="ann", item="fix")
    team.put(path="workspaces/site")
    plan = team.ask("dispatch", member="ann", item="fix", dryRun=True)
    assert plan["worktree"] == f"{site.parent}/_worktrees/{team.name}/fix/ann"
    (site.parent / "_worktrees").symlink_to(tmp_path / "outside")
    assert "through a link" in team.refusal("dispatch", member="ann", item="fix")
    assert not model.calls
    for each in (site, tmp_path / "outside"):
        assert not git(each, "branch", "--list", "team/*")


def test_ignored_files_outlive_their_worktree_but_for_litter(client, model, site):
    (site / ".gitignore").write_text("*.csv\ndata/\nlogs/\nnode_modules/\ndist/\n*.pyc\n")
    git(site, "add", ".gitignore")
    git(site, "commit", "-qm", "Ignore")
    team = Team.beside(site, client, model, seat("ann"), seat("bob"), gates=["ship"])
    team.put(path="workspaces/site", stage="execute", owner=["ann", "bob"])
    litter = (
        "mkdir -p node_modules/x logs env/bin && echo '*' > env/.gitignore && "
        "touch node_modules/x/a.js a.pyc env/pyvenv.cfg env/bin/python && "
        "mkdir -p conda/conda-meta && echo '*' > conda/.gitignore && touch conda/conda-meta/history"
    )
    assert team.run("ann", f"{commit('one.txt')} && {litter}")["merged"]
    worktrees = site.parent / "_worktrees" / team.name / "fix"
    assert not worktrees.exists() and not team.posts("note")

    work = "mkdir data build dist && touch data/raw dist/a.sh build/é.csv $(printf 'x\\377.csv')"
    row = team.run("ann", f"{commit('two.txt')} && {litter} && {work} && echo 7 > prices.csv")
    assert (row["status"], row["merged"]) == ("ok", True)
    folder = worktrees / f"ann@{row['run'][:8]}"
    kept = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    assert kept == {"data/raw", "dist/a.sh", "build/é.csv", "x\udcff.csv", "prices.csv"}
    assert (folder / "prices.csv").read_text() == "7\n"

    # A worktree that was held gives them up when it goes.
    team.run("bob", f"{commit('three.txt')} && touch draft late.csv")
    (worktrees / "bob/draft").unlink()
    team.ask("merge", member="bob", item="fix")
    assert len(list(worktrees.glob("bob@*/late.csv"))) == 1
    assert sum("git ignores" in post["text"] for post in team.posts("note")) == 2

    team.put(stage="verify", gate={"name": "ship", "state": "pending"})
    first, second, *rest = client.decisions()[0].detail.splitlines()
    assert "ann's build/é.csv, data/, dist/, prices.csv, x" in first and str(folder) in first
    assert "bob's late.csv." in second
    assert not any("git ignores" in line for line in rest)


def test_a_change_may_touch_start_up_files_and_its_gate_names_them(client, model, site):
    for name in (".bashrc", "lefthook.yml"):
        (site / name).write_text("old")
    git(site, "add", "-A")
    git(site, "commit", "-qm", "Start up")
    team = Team.beside(site, client, model, seat("ann", tools=["files", "shell"]), gates=["ship"])
    team.put(path="workspaces/site", stage="execute", owner=["ann"])
    steps = (
        commit(".envrc", "first"),
        commit(".envrc", "second"),
        UseTools(write(".vscode/settings.json"), write("lefthook.yml", "new")),
        "git rm -q .bashrc && git add -A && git commit -qm Tidy",
    )

    assert team.run("ann", *steps)["merged"]
    held = git(site, "ls-tree", "--name-only", team.branch()).split()
    assert held == [".envrc", ".vscode", "a.txt", "lefthook.yml"]
    assert git(site, "show", f"{team.branch()}:.envrc") == "second"
    assert git(site, "show", f"{team.branch()}:lefthook.yml") == "new"
    team.put(stage="verify", gate={"name": "ship", "state": "pending"})
    named = "run unasked: .bashrc, .envrc, .vscode/settings.json, lefthook.yml."
    assert named in client.decisions()[0].detail


def test_a_seat_cannot_give_orders_to_a_coding_cli_in_its_worktree(client, model, site):
    team = Team.beside(site, client, model, seat("ann", tools=["files", "shell"]))
    team.put(path="workspaces/site", stage="execute", owner=["ann"])

    orders = UseTools(write(".claude/settings.json")), "echo {} > .mcp.json"
    assert team.run("ann", *orders, "touch b.txt && git add -A && git commit -qm All")["merged"]
    by_files, by_shell, _ = results_of(model, "ann")
    assert "cannot be written" in by_files and "Set aside" in by_shell
    assert git(site, "ls-tree", "--name-only", team.branch()).split() == ["a.txt", "b.txt"]
    assert ".mcp.json.off" in team.posts("note")[0]["text"]


def test_the_console_shows_a_gates_whole_summary_as_a_diff(client, model, site, stack):
    team = Team.beside(site, client, model, seat("ann"), gates=["ship"])
    team.put(path="workspaces/site", stage="execute", owner=["ann"])
    team.run("ann", commit("__init__.py"), commit("app.py"))
    team.put(stage="verify", gate={"name": "ship", "state": "pending"})

    page = Plain.signed_in(stack).get("/inbox").text
    assert "__init__.py | 1 +" in page.partition('<pre class="diff"')[2]
